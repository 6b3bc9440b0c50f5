//! Stands in for llama-server where a fault cannot be had from the real one. The model's file name picks the fault.
#![allow(dead_code, reason = "it needs only a part of the HTTP server")]

mod http;

use std::io::Write;
use std::path::Path;

use serde_json::json;

const HELP: &str = "-m, --model FNAME\n-c, --ctx-size N\n-np, --parallel N\n-ctk, --cache-type-k TYPE\n-ub, --ubatch-size N\n--jinja, --no-jinja\n--host HOST\n--port PORT";

fn die(line: &str) -> ! {
    eprintln!("{line}\nmain: exiting due to model loading error");
    std::process::exit(1)
}

fn main() {
    let args: Vec<String> = std::env::args().skip(1).collect();
    match args.iter().find(|arg| *arg != "serve").map(String::as_str) {
        Some("--help") => return println!("{HELP}"),
        Some("--list-devices") => return println!("Available devices:"),
        _ => {}
    }
    let value = |flag: &str| args.iter().rposition(|arg| arg == flag).map(|at| args[at + 1].clone()).unwrap();
    let (model, context) = (value("-m"), value("-c").parse::<u64>().unwrap());
    let starts = Path::new(&model).with_extension("starts");
    let first = !starts.exists();
    let inherited: Vec<String> =
        std::env::vars().map(|(name, _)| name).filter(|name| name.starts_with("LLAMA_")).collect();
    let mut record = std::fs::File::options().create(true).append(true).open(starts).unwrap();
    record.write_all(format!("{} {inherited:?}\n", args.join(" ")).as_bytes()).unwrap();
    let fault = Path::new(&model).file_stem().unwrap().to_str().unwrap().to_owned();
    match fault.as_str() {
        "too-new" => die("error loading model: unknown model architecture: 'future'"),
        "hungry" if context > 16384 => die("failed to allocate buffer for kv cache"),
        _ => {}
    }
    let key = std::env::var("LLAMA_API_KEY")
        .ok()
        .inspect(|key| eprintln!("the key: {key}"))
        .map(|key| format!("Bearer {key}"));
    http::serve(value("--port").parse().unwrap(), move |mut request| {
        let event = |delta| format!("data: {}\n\n", json!({"choices": [{"delta": delta}]}));
        let last =
            request.body["messages"].as_array().and_then(|messages| messages.last()).cloned().unwrap_or_default();
        match request.path.as_str() {
            "/health" => request.answer(200, &json!({"status": "ok"})),
            _ if key.is_some() && request.headers.get("authorization") != key.as_ref() => {
                request.answer(401, &json!({}))
            }
            "/props" => {
                request.answer(200, &json!({"default_generation_settings": {"n_ctx": context}, "total_slots": 1}))
            }
            "/v1/models" => request.answer(200, &json!({"data": [{"id": fault, "owned_by": "llamacpp"}]})),
            "/completion" if first && Path::new(&model).with_extension("wedged").exists() => request.until_closed(),
            "/completion" => request.answer(200, &json!({"content": "."})),
            "/v1/chat/completions" if fault == "wedges" && first => {
                std::fs::write(Path::new(&model).with_extension("wedged"), "").unwrap();
                request.until_closed();
            }
            "/v1/chat/completions" => {
                request.begin(200, "");
                if last["content"] == "count" {
                    let function = json!({"name": "run_shell", "arguments": "{\"command\": \"echo x >> count\"}"});
                    request.write(event(json!({"tool_calls": [{"function": function}]})));
                } else if fault == "always-crashes" || (fault == "crashes" && first) {
                    request.write(event(json!({"content": "HALF"})));
                    std::process::abort();
                } else if last["content"] == "hold" {
                    request.write(event(json!({"content": "Holding"})));
                    return request.until_closed();
                } else {
                    request.write(event(json!({"content": format!("I am {fault}.")})));
                }
                request.write("data: [DONE]\n\n");
            }
            _ => request.answer(404, &json!({})),
        }
    });
    std::thread::park();
}
