//! The real binary against the real llama-server. `scripts/install-testbed.sh` installs what these need.

#[path = "../support/mod.rs"]
mod support;

mod cache;
mod doctor;
mod faults;
mod turns;

mod prelude {
    use std::path::{Path, PathBuf};
    use std::process::{Command, Stdio};

    pub use serde_json::{Value, json};

    pub use crate::support::*;

    pub const NEW: &str = "llama/bin/llama-server";
    pub const OLD: &str = "llama-old/bin/llama-server";
    /// Replies that are short and valid text, even from random weights.
    pub const TAME: &str =
        "extra_body = { logit_bias = [['.', 100]], grammar = 'root ::= \"Fine.\"', tool_choice = 'none' }";
    pub const ENDLESS: &str = "extra_body = { logit_bias = [[260, 100]], ignore_eos = true }";

    pub fn testbed(path: &str) -> PathBuf {
        let path = Path::new(env!("CARGO_MANIFEST_DIR")).join(".testbed").join(path);
        assert!(path.exists(), "{} is missing; run scripts/install-testbed.sh", path.display());
        path
    }

    pub fn model(name: &str) -> String {
        testbed(&format!("models/{name}.gguf")).display().to_string()
    }

    pub fn managed(name: &str, keys: &str) -> Sandbox {
        Sandbox::new()
            .with("DO_SOMETHING_LLAMA_SERVER", testbed(NEW).display())
            .with("DO_SOMETHING_MODEL", model(name))
            .profile(keys)
    }

    /// A llama-server that do-something did not start, and its address.
    pub fn foreign(engine: &str, args: &[&str]) -> (Running, String) {
        use std::io::{Read, Write};
        let port = free_port();
        let mut command = Command::new(testbed(engine));
        command
            .args(["--port", &port.to_string(), "-c", "8192"])
            .args(args)
            .stdout(Stdio::null())
            .stderr(Stdio::null());
        let server = Running(command.spawn().unwrap());
        until("llama-server is ready", || {
            let (mut stream, mut status) = (std::net::TcpStream::connect(("127.0.0.1", port)).ok()?, [0; 12]);
            stream.write_all(b"GET /health HTTP/1.0\r\n\r\n").and_then(|()| stream.read_exact(&mut status)).ok()?;
            status.ends_with(b"200").then_some(())
        });
        (server, format!("http://127.0.0.1:{port}/v1"))
    }

    /// Tokens that the last request prefilled, and its size.
    pub fn prefilled(editor: &mut Editor) -> (u64, u64) {
        let status = editor.turn("/status");
        let mut numbers =
            status.split("Cache hits: ").nth(1).expect(&status).split(' ').filter_map(|word| word.parse::<u64>().ok());
        let (cached, all) = (numbers.next().unwrap(), numbers.next().unwrap());
        (all - cached, all)
    }

    pub fn words(topic: &str, count: usize) -> String {
        (0..count).map(|n| format!("{topic} {n}. ")).collect()
    }
}
