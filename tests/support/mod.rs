//! What the tests of the real binary share: a scratch home, a scripted model and a stand-in editor.
#![allow(dead_code, reason = "each test binary uses a part")]

pub mod editor;
pub mod http;
pub mod model;

use std::collections::BTreeMap;
use std::fs;
use std::path::{Path, PathBuf};
use std::process::{Child, Command, Stdio};
use std::time::{Duration, Instant};

pub use nix::sys::signal::Signal;
use serde_json::Value;
use tempfile::TempDir;

pub use self::editor::Editor;
pub use self::model::Model;

pub const BINARY: &str = env!("CARGO_BIN_EXE_do-something");
/// Only a test that fails ever waits this long.
pub const PATIENCE: Duration = Duration::from_secs(120);

/// For what sends no event of its own, such as another process's exit.
#[track_caller]
pub fn until<T>(what: &str, mut check: impl FnMut() -> Option<T>) -> T {
    let started = Instant::now();
    loop {
        if let Some(found) = check() {
            return found;
        }
        assert!(started.elapsed() < PATIENCE, "gave up waiting until {what}");
        std::thread::sleep(Duration::from_millis(10));
    }
}

#[track_caller]
pub fn has(text: &str, part: &str) {
    assert!(text.contains(part), "{part:?} is not in:\n{text:.3000}");
}

#[track_caller]
pub fn lacks(text: &str, part: &str) {
    assert!(!text.contains(part), "{part:?} is in:\n{text:.3000}");
}

pub fn signal(pid: u64, signal: Signal) {
    nix::sys::signal::kill(nix::unistd::Pid::from_raw(pid as i32), signal).unwrap();
}

pub fn is_alive(pid: u64) -> bool {
    let state = Command::new("ps").args(["-o", "stat=", "-p", &pid.to_string()]).output().unwrap().stdout;
    String::from_utf8_lossy(&state).trim().chars().next().is_some_and(|state| state != 'Z')
}

#[track_caller]
pub fn until_gone(pid: u64) {
    until(&format!("process {pid} is gone"), || (!is_alive(pid)).then_some(()));
}

pub fn free_port() -> u16 {
    std::net::TcpListener::bind("127.0.0.1:0").unwrap().local_addr().unwrap().port()
}

pub fn data(name: &str) -> PathBuf {
    Path::new(env!("CARGO_MANIFEST_DIR")).join("tests/data").join(name)
}

/// The header of a model with no tensors.
pub fn gguf(architecture: &str, numbers: &[(&str, u32)]) -> Vec<u8> {
    let string = |text: &str| [&(text.len() as u64).to_le_bytes()[..], text.as_bytes()].concat();
    let mut bytes =
        [&b"GGUF"[..], &3u32.to_le_bytes(), &0u64.to_le_bytes(), &(numbers.len() as u64 + 1).to_le_bytes()].concat();
    bytes.extend([string("general.architecture"), 8u32.to_le_bytes().into(), string(architecture)].concat());
    for (key, value) in numbers {
        bytes.extend(
            [string(&format!("{architecture}.{key}")), 4u32.to_le_bytes().into(), value.to_le_bytes().into()].concat(),
        );
    }
    bytes
}

pub struct Ran {
    pub code: i32,
    pub out: String,
    pub err: String,
}

impl Ran {
    pub fn json(&self) -> Value {
        serde_json::from_str(&self.out).unwrap_or_else(|_| panic!("not JSON: {}\n{}", self.out, self.err))
    }
}

/// A child that is killed when the test ends.
pub struct Running(pub Child);

impl Drop for Running {
    fn drop(&mut self) {
        let _ = self.0.kill();
        let _ = self.0.wait();
    }
}

/// A home and a project of its own, with nothing of the caller's configuration.
pub struct Sandbox {
    _folder: TempDir,
    pub home: PathBuf,
    pub project: PathBuf,
    pub env: BTreeMap<String, String>,
}

impl Sandbox {
    pub fn new() -> Self {
        let folder = TempDir::new().unwrap();
        let [home, project] = ["home", "my prøject"].map(|name| folder.path().canonicalize().unwrap().join(name));
        [&home, &project].iter().for_each(|path| fs::create_dir(path).unwrap());
        // Nothing may reach a server or a hub that the test did not start.
        let nowhere = "unset:";
        let env = [
            ("PATH", "/usr/bin:/bin"),
            ("DO_SOMETHING_LOCAL_PORTS", "none"),
            ("HF_ENDPOINT", nowhere),
            ("DO_SOMETHING_RELEASES_URL", nowhere),
        ];
        let [data, cache] = ["data", "cache"].map(|name| home.join(name));
        let env = env.map(|(name, value)| (name.into(), value.into())).into();
        let sandbox = Self { _folder: folder, home: home.clone(), project, env };
        sandbox
            .with("HOME", home.display())
            .with("XDG_DATA_HOME", data.display())
            .with("XDG_CACHE_HOME", cache.display())
    }

    pub fn on(model: &Model) -> Self {
        Self::new().with("DO_SOMETHING_BASE_URL", &model.url).with("DO_SOMETHING_MODEL", "scripted")
    }

    pub fn with(mut self, name: &str, value: impl ToString) -> Self {
        self.env.insert(name.into(), value.to_string());
        self
    }

    pub fn config(self, text: &str) -> Self {
        self.write(self.home.join(".config/do-something/config.toml"), text);
        self
    }

    /// Keys for the built-in profile.
    pub fn profile(self, keys: &str) -> Self {
        self.config(&format!("[profiles.local]\n{keys}"))
    }

    pub fn write(&self, path: impl AsRef<Path>, content: impl AsRef<[u8]>) -> PathBuf {
        let path = self.project.join(path);
        fs::create_dir_all(path.parent().unwrap()).unwrap();
        fs::write(&path, content).unwrap();
        path
    }

    pub fn script(&self, name: &str, body: &str) -> PathBuf {
        // Written by a child, so that no thread of ours can fork while the file is open for writing.
        let path = self.home.join(name);
        let write = r#"mkdir -p "${1%/*}" && printf '#!/bin/sh\n%s\n' "$2" > "$1" && chmod +x "$1""#;
        assert!(Command::new("sh").args(["-c", write, "sh"]).arg(&path).arg(body).status().unwrap().success());
        path
    }

    pub fn read(&self, path: impl AsRef<Path>) -> String {
        fs::read_to_string(self.project.join(path)).unwrap()
    }

    pub fn exists(&self, path: &str) -> bool {
        self.project.join(path).exists()
    }

    pub fn shell(&self, script: &str) -> String {
        let output = Command::new("sh")
            .args(["-ec", script])
            .current_dir(&self.project)
            .env_clear()
            .envs(&self.env)
            .output()
            .unwrap();
        assert!(output.status.success(), "{script}: {}", String::from_utf8_lossy(&output.stderr));
        String::from_utf8_lossy(&output.stdout).into_owned()
    }

    pub fn command(&self, args: &[&str]) -> Command {
        let mut command = Command::new(BINARY);
        command.args(args).current_dir(&self.project).env_clear().envs(&self.env).stdin(Stdio::null());
        command
    }

    pub fn run(&self, args: &[&str]) -> Ran {
        let output = self.command(args).output().unwrap();
        let [out, err] = [output.stdout, output.stderr].map(|bytes| String::from_utf8_lossy(&bytes).into_owned());
        Ran { code: output.status.code().unwrap(), out, err }
    }

    pub fn status(&self) -> Value {
        self.run(&["status", "--json"]).json()
    }

    #[track_caller]
    pub fn until_state(&self, state: &str) -> Value {
        until(&format!("the server is {state}"), || Some(self.status()).filter(|status| status["state"] == state))
    }

    pub fn sessions(&self) -> PathBuf {
        self.env.get("DO_SOMETHING_SESSION_DIR").map_or(self.home.join("data/do-something/sessions"), PathBuf::from)
    }

    pub fn log_of(&self, editor: &Editor) -> PathBuf {
        self.sessions().join(format!("{}.jsonl", editor.session))
    }
}

impl Drop for Sandbox {
    fn drop(&mut self) {
        if let Some(supervisor) = serde_json::from_str::<Value>(&self.run(&["status", "--json"]).out)
            .unwrap_or_default()["supervisor_pid"]
            .as_u64()
        {
            self.run(&["stop"]);
            until_gone(supervisor);
        }
    }
}
