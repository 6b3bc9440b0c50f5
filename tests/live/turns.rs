//! Whole turns.

use crate::prelude::*;

#[test]
fn the_main_job_on_the_new_and_the_old_build() {
    for engine in [NEW, OLD] {
        let sandbox = managed("smol-tools", "temperature = 0\nmax_tokens = 200")
            .with("DO_SOMETHING_LLAMA_SERVER", testbed(engine).display());
        let ran = sandbox.run(&["run", "What is the capital of France?"]);
        assert!(ran.out.contains("Paris"), "{engine}: {}{}", ran.out, ran.err);
        assert_eq!(sandbox.status()["state"], "ready");
    }
}

/// The biases spell `<tool_call>`, and the server's grammar writes the rest from the one tool's constant argument.
#[test]
fn the_real_server_emits_a_real_call_which_is_run_and_answered() {
    let keys = "max_turn_requests = 2\nmax_tokens = 400\n[profiles.local.extra_body]\ntool_choice = 'required'\nparallel_tool_calls = false\n\
        presence_penalty = 60\nrepeat_last_n = 5\nlogit_bias = [[2, 200], [44, 150], [19324, 140], [79, 130], [4350, 120], [46, 110], [198, 105]]\n\
        tools = [{ type = 'function', function = { name = 'run_shell', description = 'Run', parameters = \
        { type = 'object', required = ['command'], properties = { command = { const = 'echo ran >> proof' } } } } }]";
    let sandbox = managed("micro", keys);
    assert_eq!(Editor::new(&sandbox).prompt("Go"), "max_turn_requests");
    assert_eq!(sandbox.read("proof"), "ran\nran\n");
}

#[test]
fn a_cancel_frees_the_slot_in_every_phase() {
    let sandbox = managed("smol-tools", ENDLESS);
    let mut editor = Editor::bare(&sandbox);
    let turn = editor.begin("Go");
    editor.until(|editor| editor.titles().contains("Loading smol-tools"));
    editor.cancel(turn);
    let turn = editor.begin(&words("Fact", 900));
    editor.until(|editor| editor.titles().contains(" left"));
    editor.cancel(turn);
    editor.turn("/clear");
    let turn = editor.begin("Go");
    editor.until(|editor| editor.text().contains(" the"));
    editor.cancel(turn);
    until("no request is left", || (sandbox.status()["requests"] == 0).then_some(()));
    assert_eq!(sandbox.status()["restarts"], 0);
}

#[test]
fn a_small_window_is_compacted_and_what_never_fits_is_explained() {
    for engine in [NEW, OLD] {
        let keys = if engine == NEW { TAME } else { "extra_body = { grammar = 'root ::= \"Fine.\"', tools = [] }" };
        let sandbox = managed("micro", &format!("server.context = 3072\n{keys}"))
            .with("DO_SOMETHING_LLAMA_SERVER", testbed(engine).display());
        let mut editor = Editor::bare(&sandbox);
        (0..8).for_each(|n| drop(editor.turn(&words(&format!("Topic {n}"), 70))));
        has(&editor.titles(), "Compacted the context");
        assert_eq!(editor.prompt(&words("Flood", 700)), "max_tokens");
        has(&editor.text(), "context window of 3072");
        editor.turn("Still there?");
    }
}

/// A proxy that hides all but the chat route, so the window is learnt only from the real server's error.
#[test]
fn the_real_servers_overflow_error_compacts_and_retries() {
    use std::io::Write;
    let (_server, url) = foreign(NEW, &["-m", &model("micro"), "-c", "3072"]);
    let proxy = http::serve(0, move |mut request| {
        if request.path != "/v1/chat/completions" {
            return request.answer(404, &json!({}));
        }
        let (mut upstream, body) =
            (std::net::TcpStream::connect(&url[7..url.len() - 3]).unwrap(), request.body.to_string());
        write!(
            upstream,
            "POST {} HTTP/1.1\r\nConnection: close\r\nContent-Length: {}\r\n\r\n{body}",
            request.path,
            body.len()
        )
        .unwrap();
        let _ = std::io::copy(&mut upstream, &mut request.stream);
    });
    let sandbox = Sandbox::new().with("DO_SOMETHING_BASE_URL", proxy).profile(TAME);
    let mut editor = Editor::bare(&sandbox);
    (0..6).for_each(|n| drop(editor.turn(&words(&format!("Topic {n}"), 70))));
    has(&editor.titles(), "Compacted the context");
    assert_eq!(editor.of("usage_update")[0]["size"], 3072);
}

#[test]
fn without_jinja_or_a_tool_template_the_thread_is_warned_and_works() {
    for (name, flag, warning) in [("micro", "--no-jinja", "--jinja"), ("smol-plain", "--jinja", "no tool support")] {
        let (server, url) = foreign(NEW, &["-m", &model(name), flag, "-np", "1"]);
        let sandbox =
            Sandbox::new().with("DO_SOMETHING_BASE_URL", url).profile("extra_body.grammar = 'root ::= \"Fine.\"'");
        let mut editor = Editor::bare(&sandbox);
        let said = editor.turn("Go");
        [warning, "Fine."].iter().for_each(|part| has(&said, part));
        has(&editor.stderr(), "single slot");
        sandbox.run(&["stop"]);
        assert!(is_alive(server.0.id().into()));
    }
}

#[test]
fn a_generated_key_guards_the_server_and_shows_nowhere() {
    let sandbox = managed("micro", TAME).with("LLAMA_ARG_JINJA", "0");
    assert_eq!(sandbox.run(&["run", "Go"]).err.matches("jinja").count(), 0);
    let status = sandbox.status();
    has(&sandbox.run(&["doctor", "--url", status["url"].as_str().unwrap()]).out, "wants a key");
    let environment = sandbox.read(format!("/proc/{}/environ", status["pid"]));
    let key = environment.split('\0').find_map(|pair| pair.strip_prefix("LLAMA_API_KEY=")).unwrap();
    let doctor = sandbox.run(&["doctor"]).out;
    for text in [
        sandbox.read(format!("/proc/{}/cmdline", status["pid"])),
        sandbox.run(&["logs"]).out,
        status.to_string(),
        doctor,
    ] {
        lacks(&text, &key[key.len() - 8..]);
    }
}

#[test]
fn a_folder_is_served_by_a_router_whose_dead_child_is_reloaded() {
    let sandbox = managed("micro", &format!("model = 'absent'\n{TAME}"));
    sandbox.shell(&format!("mkdir ~/models; cp '{}' '{}' ~/models", model("micro"), model("hybrid")));
    let sandbox = sandbox.with("DO_SOMETHING_MODEL", "~/models");
    let mut editor = Editor::bare(&sandbox);
    has(&editor.turn("Go"), "no model `absent`, so `hybrid` answers");
    lacks(&editor.turn("Again"), "absent");
    assert_eq!(editor.option("model")["options"].as_array().unwrap().len(), 2);
    editor.set("model", "micro");
    editor.turn("Go");
    has(&editor.turn("/status"), "Model: `micro`");
    let child = sandbox.shell(&format!("ps -o pid= -o args= --ppid {} | grep micro.gguf", sandbox.status()["pid"]));
    let child = child.split_whitespace().next().unwrap().parse().unwrap();
    signal(child, Signal::SIGKILL);
    until_gone(child);
    has(&editor.turn("Go"), "Fine.");
}

#[test]
fn the_estimate_of_the_cache_is_what_the_server_allocates() {
    use do_something_launcher::models::gguf;
    for name in ["smol-tools", "micro", "hybrid"] {
        let sandbox =
            managed(name, &format!("server.context = 8192\nserver.args = ['-lv', '4']\n{TAME}\nsystem_prompt = 'x'"));
        let _warming = Editor::bare(&sandbox);
        sandbox.until_state("ready");
        let log = sandbox.run(&["logs"]).out;
        let mib: f64 =
            log.rsplit("KV buffer size =").next().unwrap().split_whitespace().next().unwrap().parse().expect(&log);
        assert_eq!(
            mib,
            (gguf::read(model(name).as_ref()).unwrap().shape.kv_per_token * 8192) as f64 / f64::from(1 << 20),
            "{name}"
        );
    }
}

#[test]
fn a_download_from_the_real_hub_resumes_and_is_verified() {
    let mut sandbox = Sandbox::new();
    sandbox.env.remove("HF_ENDPOINT");
    let passes = |name: &str| ["HF_ENDPOINT", "SSL_", "_PROXY"].iter().any(|part| name.to_uppercase().contains(part));
    sandbox.env.extend(std::env::vars().filter(|(name, _)| passes(name)));
    let pull = ["models", "pull", "HuggingFaceTB/SmolLM2-135M-Instruct:model.safetensors"];
    let first = Running(sandbox.command(&pull).stderr(std::process::Stdio::null()).spawn().unwrap());
    let blobs = sandbox.home.join("cache/huggingface/hub/models--HuggingFaceTB--SmolLM2-135M-Instruct/blobs");
    until("some has arrived", || {
        std::fs::read_dir(&blobs).ok()?.flatten().find(|file| file.metadata().is_ok_and(|file| file.len() > 5_000_000))
    });
    drop(first);
    let ran = sandbox.run(&pull);
    lacks(&ran.err, " 0% of");
    assert_eq!(std::fs::metadata(ran.out.trim()).expect(&ran.err).len(), 269_060_552);
}

#[test]
fn llama_cpp_finds_what_we_download() {
    let bytes = std::fs::read(model("micro")).unwrap();
    let hub = http::serve(0, move |mut request| match request.path.clone() {
        path if path.contains("/revision/") => request.answer(200, &json!({"sha": "a".repeat(40)})),
        path if path.contains("/tree/") => {
            request.answer(200, &json!([{"path": "micro-Q8_0.gguf", "size": bytes.len(), "oid": "b".repeat(40)}]))
        }
        _ => {
            request.begin(200, "");
            request.write(&bytes);
        }
    });
    let sandbox = managed("micro", TAME).with("HF_ENDPOINT", hub).with("DO_SOMETHING_MODEL", "acme/micro-GGUF:Q8_0");
    assert_eq!(sandbox.run(&["run", "--yes", "Go"]).out, "Fine.\n");
    has(&sandbox.shell("\"$DO_SOMETHING_LLAMA_SERVER\" --cache-list"), "acme/micro-GGUF:Q8_0");
}
