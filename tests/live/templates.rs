//! Every chat template of llama.cpp shows the model the whole of a conversation.
//!
//! The agent resumes a stored thread against a real server that has the template. A proxy keeps
//! the chat request, which the server must then accept and render with nothing left out.

use std::io::{BufRead, BufReader, Read, Write};
use std::net::TcpStream;
use std::sync::mpsc;

use crate::prelude::*;
use crate::support::model::replies::say;

/// The templates with which build 9222 does not start, and why.
const NOT_LOADED: &[(&str, &str)] = &[
    ("MiniMaxAI-MiniMax-Music3-tts", "It is for music"),
    ("Zyphra-ZONOS3-Mini-tts", "It is for speech"),
    ("hexgrad-Kokoro-82M-tts", "It is for speech"),
    ("n4ze3m-tiny-voca-tts", "It is for speech"),
    ("google-translategemma-4b-it", "It is for translation"),
    ("IFM-K2-Horizon", "The build cannot parse its Jinja"),
    ("muse-spark", "The build fails on a null value in it"),
    ("tencent-Hy3", "It raises an error in the build's own trial"),
];

/// The templates that cannot carry calls on build 9222. All others must stay native.
const OWN_PROTOCOL: &[&str] = &[
    "CohereForAI-c4ai-command-r-plus-tool_use",
    "HuggingFaceTB-SmolLM3-3B",
    "LFM2-8B-A1B",
    "LFM2.5-Instruct",
    "Qwen3-ASR",
    "deepseek-ai-DeepSeek-R1-Distill-Llama-8B",
    "deepseek-ai-DeepSeek-R1-Distill-Qwen-32B",
    "deepseek-ai-DeepSeek-V3.1",
    "fireworks-ai-llama-3-firefunction-v2",
    "google-gemma-2-2b-it",
    "ibm-granite-granite-3.3-2B-Instruct",
    "llama-cpp-deepseek-r1",
    "llama-cpp-rwkv-world",
    "microsoft-Phi-3.5-mini-instruct",
    "openbmb-MiniCPM5-1B",
    "thinkingmachines-Inkling",
    "thinkingmachines-Inkling-2-Small",
];

/// Those of them that can on llama.cpp 1.0.
const NATIVE_LATER: &[&str] = &[
    "openbmb-MiniCPM5-1B",
    "thinkingmachines-Inkling",
    "thinkingmachines-Inkling-2-Small",
];

const TEMPLATE_COUNT: usize = 82;
const SERVERS_AT_ONCE: usize = 2;

const RULE: &str = "RULE7OF7PROJECT";
const FIRST_PROMPT: &str = "FIRST7PROMPT";
const PATTERNS: [&str; 2] = ["ALPHA7.", "BETA7."];
const LINES: [&str; 2] = ["ALPHA7RESULT", "BETA7RESULT"];
const ANSWER: &str = "FIRST7ANSWER";
const SECOND_PROMPT: &str = "SECOND7PROMPT";

const CHAT: &str = "/v1/chat/completions";

#[test]
fn every_chat_template_shows_the_whole_conversation() {
    let mut names = template_names();
    assert_eq!(names.len(), TEMPLATE_COUNT);
    names.retain(|name| NOT_LOADED.iter().all(|(listed, _)| listed != name));

    let shares = names.chunks(names.len().div_ceil(SERVERS_AT_ONCE));
    let failed: Vec<&String> = std::thread::scope(|scope| {
        let workers: Vec<_> = shares
            .map(|share| scope.spawn(|| failures_among(share)))
            .collect();
        let failures = workers.into_iter().map(|worker| worker.join().unwrap());
        failures.flatten().collect()
    });

    assert!(failed.is_empty(), "These templates failed: {failed:#?}");
}

#[test]
fn a_server_without_jinja_accepts_the_step_schema() {
    for engine in [NEW_ENGINE, OLD_ENGINE] {
        let flags: &[&str] = match engine {
            NEW_ENGINE => &["--no-jinja"],
            _ => &[],
        };
        let server = ForeignServer::start(engine, "micro", flags);
        let mut request = request_after_stored_turn(server.port);
        request["max_tokens"] = 1.into();
        request["stream"] = false.into();
        let (_, reply) = exchange(server.port, CHAT, &request);
        assert_contains(&reply, r#""content":"{"#);
    }
}

#[test]
fn the_templates_that_are_left_out_do_not_load() {
    for (name, reason) in NOT_LOADED {
        let server = start_with(CONDA_ENGINE, name);
        assert!(server.is_none(), "{name} loads. It is listed as: {reason}");
    }
}

fn template_names() -> Vec<String> {
    let mut names = Vec::new();
    for entry in std::fs::read_dir(testbed_path("templates")).unwrap() {
        let path = entry.unwrap().path();
        names.push(path.file_stem().unwrap().to_str().unwrap().to_owned());
    }
    names.sort();
    names
}

/// Checks each template in a thread of its name, so that a failure neither hides the others nor
/// leaves a doubt whose it is.
fn failures_among(names: &[String]) -> Vec<&String> {
    let mut failed = Vec::new();
    for name in names {
        let own_name = name.clone();
        let thread = std::thread::Builder::new().name(name.clone());
        let check = thread.spawn(move || check_template(&own_name)).unwrap();
        if check.join().is_err() {
            failed.push(name);
        }
    }
    failed
}

fn check_template(name: &str) {
    let server = start_with(NEW_ENGINE, name).expect("the server does not start");
    let mut request = request_after_stored_turn(server.port);
    let uses_own_protocol = request.get("response_format").is_some();
    let has_become_native = NEW_ENGINE != CONDA_ENGINE && NATIVE_LATER.contains(&name);
    assert_eq!(
        uses_own_protocol,
        OWN_PROTOCOL.contains(&name) && !has_become_native
    );

    let (status, rendered) = exchange(server.port, "/apply-template", &request);
    assert_eq!(status, 200, "{rendered}");
    let rendered: Value = serde_json::from_str(&rendered).unwrap();
    let prompt = rendered["prompt"].as_str().unwrap();
    assert_contains_all(prompt, &["edit_file", "old_text", RULE]);
    assert_contains_all(prompt, &[FIRST_PROMPT, ANSWER, SECOND_PROMPT]);
    assert_contains_all(prompt, &PATTERNS);
    assert_contains_all(prompt, &LINES);

    // The server reports progress only once it has accepted the messages and built the grammar.
    request["max_tokens"] = 1.into();
    assert_contains(&start_of_reply(server.port, &request), "prompt_progress");
}

fn start_with(engine: &str, template: &str) -> Option<ForeignServer> {
    let path = template_path(template);
    let mut flags = vec!["--jinja", "--chat-template-file", &path];
    flags.extend(["-np", "1", "-t", "1", "--no-warmup", "--fit", "off"]);
    ForeignServer::try_start(engine, "micro", &flags)
}

/// Stores a turn of a scripted model, and gives the request for a second prompt to this server.
fn request_after_stored_turn(port: u16) -> Value {
    let model = Model::new([two_searches(), reasoned_answer()]);
    let scratch = Scratch::for_model(&model);
    scratch.write("AGENTS.md", RULE);
    scratch.write("notes", LINES.join("\n"));
    let mut editor = Editor::bare(&scratch);
    editor.turn(FIRST_PROMPT);
    let session = editor.kill();

    let (sender, requests) = mpsc::channel();
    let proxy = http::serve(0, move |request| keep_chat(request, port, &sender));
    let scratch = scratch.with_env("DO_SOMETHING_BASE_URL", format!("{proxy}/v1"));
    Editor::resume(&scratch, &session).turn(SECOND_PROMPT);
    requests.try_recv().expect("no chat request was made")
}

/// A reply with reasoning, text and two calls. gpt-oss's template refuses the channel tag.
fn two_searches() -> Value {
    let mut deltas = vec![
        json!({"reasoning_content": "I will search. <|channel|>final<|message|>"}),
        json!({"content": "Searching."}),
    ];
    for (index, pattern) in PATTERNS.iter().enumerate() {
        let arguments = json!({"pattern": pattern}).to_string();
        let function = json!({"name": "search", "arguments": arguments});
        let call = json!({"index": index, "id": format!("call_{index}"), "function": function});
        deltas.push(json!({"tool_calls": [call]}));
    }
    json!({"deltas": deltas, "finish": "tool_calls"})
}

fn reasoned_answer() -> Value {
    model::replies::preceded_by(json!({"reasoning_content": "Both are there."}), say(ANSWER))
}

/// Keeps a chat request and answers it, refuses the warm-up, and passes all else to the server.
fn keep_chat(mut request: http::Request, port: u16, kept: &mpsc::Sender<Value>) {
    match request.path.as_str() {
        CHAT => {
            kept.send(request.body.clone()).unwrap();
            let step = json!({"thought": "", "name": "answer", "arguments": {"text": "Fine."}});
            let content = match request.body.get("response_format") {
                Some(_) => step.to_string(),
                None => "Fine.".to_owned(),
            };
            let choice = json!({"delta": {"content": content}, "finish_reason": "stop"});
            request.write_head(200, "");
            request.write(format!("data: {}\n\n", json!({"choices": [choice]})));
        }
        "/completion" => request.respond(404, &json!({})),
        path => {
            let (status, body) = exchange(port, path, &request.body);
            request.write_head(status, "");
            request.write(body);
        }
    }
}

/// Sends a request, which is a GET if the body is null.
fn send(port: u16, path: &str, body: &Value) -> TcpStream {
    let mut stream = TcpStream::connect(("127.0.0.1", port)).unwrap();
    stream.set_read_timeout(Some(TIMEOUT)).unwrap();
    let headers = "Host: 127.0.0.1\r\nConnection: close";
    let text = if body.is_null() {
        format!("GET {path} HTTP/1.1\r\n{headers}\r\n\r\n")
    } else {
        let body = body.to_string();
        let length = format!("Content-Length: {}", body.len());
        format!("POST {path} HTTP/1.1\r\n{headers}\r\n{length}\r\n\r\n{body}")
    };
    stream.write_all(text.as_bytes()).unwrap();
    stream
}

/// Gives the status and the body of the server's response.
fn exchange(port: u16, path: &str, body: &Value) -> (u64, String) {
    let mut response = String::new();
    let mut stream = send(port, path, body);
    stream.read_to_string(&mut response).unwrap();
    let (head, body) = response.split_once("\r\n\r\n").unwrap();
    let status = head.split(' ').nth(1).unwrap();
    (status.parse().unwrap(), body.to_owned())
}

/// Reads a chat response until it first reports progress, or to its end.
fn start_of_reply(port: u16, request: &Value) -> String {
    let mut text = String::new();
    for line in BufReader::new(send(port, CHAT, request)).lines() {
        text += &line.unwrap();
        if text.contains("prompt_progress") {
            break;
        }
    }
    text
}
