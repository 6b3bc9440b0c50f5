//! The installed engines and models, and ways to run and observe them.

use std::io::{Read, Write};
use std::net::TcpStream;
use std::path::PathBuf;
use std::process::{Command, Stdio};

use crate::support::*;

/// llama.cpp build 9222.
pub const CONDA_ENGINE: &str = "llama/bin/llama-server";
/// The engine of most tests. Compile them with `LIVE_ENGINE` set to try another.
pub const NEW_ENGINE: &str = match option_env!("LIVE_ENGINE") {
    Some(engine) => engine,
    None => CONDA_ENGINE,
};
/// llama.cpp build 6191.
pub const OLD_ENGINE: &str = "llama-old/bin/llama-server";

/// Profile keys that make every reply "Fine.", even from random weights.
pub const SAYS_FINE: &str = r#"
extra_body.logit_bias = [['.', 100]]
extra_body.grammar = 'root ::= "Fine."'
extra_body.tool_choice = 'none'
"#;

/// Profile keys that make `smol-tools` repeat " the" without end.
pub const NEVER_STOPS: &str = "extra_body = { logit_bias = [[260, 100]] }";

/// Profile keys that make random weights call a tool. The biases spell `<tool_call>`, and the
/// server's grammar writes the rest from the one tool's constant argument.
pub const ALWAYS_CALLS: &str = "
max_turn_requests = 2
max_tokens = 400

[profiles.local.extra_body]
tool_choice = 'required'
parallel_tool_calls = false
presence_penalty = 60
repeat_last_n = 5
logit_bias = [[2, 200], [44, 150], [19324, 140], [79, 130], [4350, 120], [46, 110], [198, 105]]

[[profiles.local.extra_body.tools]]
type = 'function'
function.name = 'run_shell'
function.description = 'Run'
function.parameters.type = 'object'
function.parameters.required = ['command']
function.parameters.properties.command.const = 'echo ran >> proof'
";

pub fn testbed_path(name: &str) -> String {
    let path: PathBuf = repository_path(".testbed").join(name);
    assert!(
        path.exists(),
        "{} is missing; run scripts/install-testbed.sh",
        path.display()
    );
    path.display().to_string()
}

pub fn model_path(name: &str) -> String {
    testbed_path(&format!("models/{name}.gguf"))
}

/// One of llama.cpp's chat templates.
pub fn template_path(name: &str) -> String {
    testbed_path(&format!("templates/{name}.jinja"))
}

/// A scratch home whose agent manages the new engine with this model and these profile keys.
pub fn managed(model: &str, keys: &str) -> Scratch {
    managed_on(NEW_ENGINE, model, keys)
}

pub fn managed_on(engine: &str, model: &str, keys: &str) -> Scratch {
    Scratch::new()
        .with_env("DO_SOMETHING_LLAMA_SERVER", testbed_path(engine))
        .with_env("DO_SOMETHING_MODEL", model_path(model))
        .with_profile(keys)
}

/// A llama-server that the agent did not start.
pub struct ForeignServer {
    pub process: KillOnDrop,
    pub port: u16,
}

impl ForeignServer {
    /// Starts a server, with a context of 8,192 unless the flags say otherwise, and waits for it.
    pub fn start(engine: &str, model: &str, flags: &[&str]) -> Self {
        Self::try_start(engine, model, flags).expect("llama-server has exited")
    }

    /// Like [`Self::start`], but gives `None` if the server exits before it is ready.
    pub fn try_start(engine: &str, model: &str, flags: &[&str]) -> Option<Self> {
        let port = free_port();
        let mut command = Command::new(testbed_path(engine));
        command.args([
            "--port",
            &port.to_string(),
            "-c",
            "8192",
            "-m",
            &model_path(model),
        ]);
        command.args(flags);
        command.stdout(Stdio::null());
        command.stderr(Stdio::null());
        let mut process = KillOnDrop::spawn(&mut command);
        let is_ready = wait_for("llama-server is ready", || {
            if process.0.try_wait().unwrap().is_some() {
                return Some(false);
            }
            is_healthy(port).unwrap_or(false).then_some(true)
        });
        is_ready.then_some(Self { process, port })
    }

    pub fn url(&self) -> String {
        format!("http://127.0.0.1:{}/v1", self.port)
    }
}

fn is_healthy(port: u16) -> std::io::Result<bool> {
    let mut stream = TcpStream::connect(("127.0.0.1", port))?;
    stream.write_all(b"GET /health HTTP/1.0\r\n\r\n")?;
    let mut status_line = [0; "HTTP/1.1 200".len()];
    stream.read_exact(&mut status_line)?;
    Ok(status_line.ends_with(b"200"))
}

/// The size of a request's prompt, in tokens.
#[derive(Debug)]
pub struct Prefill {
    /// The tokens that were not in the server's cache.
    pub new: u64,
    pub total: u64,
}

/// What `/status` says of the last request.
pub fn last_prefill(editor: &mut Editor) -> Prefill {
    let status = editor.turn("/status");
    let (_, figures) = status.split_once("Cache hits: ").expect(&status);
    let mut numbers = figures
        .split(' ')
        .filter_map(|word| word.parse::<u64>().ok());
    let cached = numbers.next().unwrap();
    let total = numbers.next().unwrap();
    Prefill {
        new: total - cached,
        total,
    }
}

/// Filler text: "TOPIC 0. TOPIC 1. " and so on.
pub fn sentences(topic: &str, count: usize) -> String {
    (0..count)
        .map(|number| format!("{topic} {number}. "))
        .collect()
}
