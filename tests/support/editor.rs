//! A stand-in editor with Zed's habits. It serves the agent's requests on the test's own thread, while a test waits.

use std::collections::{HashMap, VecDeque};
use std::fs;
use std::io::{BufRead, BufReader, Write};
use std::os::unix::process::CommandExt;
use std::path::{Path, PathBuf};
use std::process::{Command, Stdio};
use std::sync::mpsc::{Receiver, Sender, channel};

use serde_json::{Value, json};

use super::{PATIENCE, Running, Sandbox};

pub struct Editor {
    pub process: Running,
    pub session: String,
    /// The answers to `initialize` and to the request that opened the session.
    pub hello: Value,
    pub opened: Value,
    pub updates: Vec<Value>,
    /// The agent's requests.
    pub asked: Vec<Value>,
    /// The kinds of option to pick, in order; then `allow_once`. With `never`, the question stays open.
    pub answers: VecDeque<&'static str>,
    /// Text that the editor gives instead of the file's: unsaved, or stale.
    pub buffers: HashMap<PathBuf, String>,
    pub format_on_save: fn(&str) -> String,
    pub error: Value,
    cwd: PathBuf,
    incoming: (Sender<Value>, Receiver<Value>),
    responses: HashMap<u64, Value>,
    methods: Vec<String>,
    terminals: Vec<(u32, PathBuf)>,
    scratch: tempfile::TempDir,
}

impl Editor {
    /// With files and terminals, and a new session.
    pub fn new(sandbox: &Sandbox) -> Self {
        Self::start(sandbox, json!({"fs": {"readTextFile": true, "writeTextFile": true}, "terminal": true}))
            .open(json!([]))
    }

    /// With neither, as Emacs can be.
    pub fn bare(sandbox: &Sandbox) -> Self {
        Self::start(sandbox, json!({})).open(json!([]))
    }

    pub fn start(sandbox: &Sandbox, capabilities: Value) -> Self {
        let scratch = tempfile::tempdir().unwrap();
        let stderr = fs::File::create(scratch.path().join("stderr")).unwrap();
        let mut child = sandbox
            .command(&[])
            .stdin(Stdio::piped())
            .stdout(Stdio::piped())
            .stderr(stderr)
            .process_group(0)
            .spawn()
            .unwrap();
        let (incoming, stdout) = (channel(), child.stdout.take().unwrap());
        let sender = incoming.0.clone();
        std::thread::spawn(move || {
            let lines = BufReader::new(stdout).lines().map_while(Result::ok).chain(["the agent exited".into()]);
            lines
                .map(|line| serde_json::from_str(&line).unwrap_or(Value::String(line)))
                .try_for_each(|message| sender.send(message))
        });
        let mut editor = Self {
            process: Running(child),
            session: String::new(),
            hello: Value::Null,
            opened: Value::Null,
            updates: Vec::new(),
            asked: Vec::new(),
            answers: VecDeque::new(),
            buffers: HashMap::new(),
            format_on_save: str::to_owned,
            error: Value::Null,
            cwd: sandbox.project.clone(),
            incoming,
            responses: HashMap::new(),
            methods: Vec::new(),
            terminals: Vec::new(),
            scratch,
        };
        editor.hello =
            editor.call("initialize", json!({"protocolVersion": 1, "clientCapabilities": capabilities}))["result"]
                .take();
        editor
    }

    pub fn open(mut self, mcp_servers: Value) -> Self {
        self.opened = self.call("session/new", json!({"cwd": self.cwd, "mcpServers": mcp_servers}))["result"].take();
        self.session = self.opened["sessionId"].as_str().unwrap().to_owned();
        self
    }

    /// A new process that opens an old session with `session/load` or `session/resume`.
    pub fn reopen(sandbox: &Sandbox, method: &str, session: &str) -> Self {
        let mut editor = Self::start(sandbox, json!({}));
        let mut response = editor.call(method, json!({"sessionId": session, "cwd": sandbox.project, "mcpServers": []}));
        (editor.session, editor.opened, editor.error) =
            (session.into(), response["result"].take(), response["error"].take());
        editor
    }

    pub fn write_raw(&mut self, bytes: &[u8]) {
        self.process.0.stdin.as_ref().unwrap().write_all(bytes).unwrap();
    }

    fn send(&mut self, mut message: Value) {
        message["jsonrpc"] = "2.0".into();
        self.write_raw(format!("{message}\n").as_bytes());
    }

    pub fn request(&mut self, method: &str, params: Value) -> u64 {
        self.methods.push(method.into());
        self.send(json!({"id": self.methods.len(), "method": method, "params": params}));
        self.methods.len() as u64
    }

    pub fn notify(&mut self, method: &str, params: Value) {
        self.send(json!({"method": method, "params": params}));
    }

    pub fn call(&mut self, method: &str, params: Value) -> Value {
        let id = self.request(method, params);
        self.response(id)
    }

    fn response(&mut self, id: u64) -> Value {
        self.until(|editor| editor.responses.contains_key(&id));
        self.responses.remove(&id).unwrap()
    }

    pub fn begin(&mut self, text: &str) -> u64 {
        self.begin_with(json!([{"type": "text", "text": text}]))
    }

    pub fn begin_with(&mut self, blocks: Value) -> u64 {
        self.request("session/prompt", json!({"sessionId": self.session, "prompt": blocks}))
    }

    /// The stop reason, or `error`.
    pub fn finish(&mut self, turn: u64) -> String {
        let mut response = self.response(turn);
        self.error = response["error"].take();
        response["result"]["stopReason"].as_str().unwrap_or("error").to_owned()
    }

    pub fn prompt(&mut self, text: &str) -> String {
        let turn = self.begin(text);
        self.finish(turn)
    }

    /// Runs a turn that must end well, and gives what was said in it.
    #[track_caller]
    pub fn turn(&mut self, text: &str) -> String {
        let before = self.text().len();
        assert_eq!(self.prompt(text), "end_turn", "{}\n{}", self.text(), self.stderr());
        self.text()[before..].to_owned()
    }

    #[track_caller]
    pub fn cancel(&mut self, turn: u64) {
        self.notify("session/cancel", json!({"sessionId": self.session}));
        assert_eq!(self.finish(turn), "cancelled");
    }

    pub fn set(&mut self, option: &str, value: &str) -> Value {
        self.call("session/set_config_option", json!({"sessionId": self.session, "configId": option, "value": value}))
    }

    /// An option as it was last shown.
    pub fn option(&self, id: &str) -> Value {
        let shown = self.of("config_option_update").pop().unwrap_or(&self.opened);
        shown["configOptions"].as_array().unwrap().iter().find(|option| option["id"] == id).cloned().unwrap_or_default()
    }

    pub fn of(&self, kind: &str) -> Vec<&Value> {
        self.updates.iter().filter(|update| update["sessionUpdate"] == kind).collect()
    }

    pub fn chunks(&self, kind: &str) -> String {
        self.of(kind).iter().map(|update| update["content"]["text"].as_str().unwrap()).collect()
    }

    pub fn text(&self) -> String {
        self.chunks("agent_message_chunk")
    }

    /// Every title that a card has had.
    pub fn titles(&self) -> String {
        self.updates
            .iter()
            .filter(|update| update["toolCallId"].is_string())
            .filter_map(|update| update["title"].as_str())
            .collect::<Vec<_>>()
            .join("\n")
    }

    /// The last state of each card.
    pub fn cards(&self) -> Vec<Value> {
        let mut cards: Vec<Value> = Vec::new();
        for update in self.updates.iter().filter(|update| update["toolCallId"].is_string()) {
            match cards.iter_mut().find(|card| card["toolCallId"] == update["toolCallId"]) {
                Some(card) => card.as_object_mut().unwrap().extend(update.as_object().unwrap().clone()),
                None if update["sessionUpdate"] == "tool_call" => cards.push(update.clone()),
                None => panic!("an update for an unknown card: {update}"),
            }
        }
        cards
    }

    pub fn requests(&self, method: &str) -> Vec<&Value> {
        self.asked.iter().filter(|request| request["method"] == method).map(|request| &request["params"]).collect()
    }

    pub fn questions(&self) -> Vec<&Value> {
        self.requests("session/request_permission")
    }

    pub fn stderr(&self) -> String {
        fs::read_to_string(self.scratch.path().join("stderr")).unwrap()
    }

    #[track_caller]
    pub fn until(&mut self, done: impl Fn(&Self) -> bool) {
        while !done(self) {
            let message = self.incoming.1.recv_timeout(PATIENCE).unwrap_or_else(|_| "the agent fell silent".into());
            assert!(message.is_object(), "{message}\n{}\n{}\n{}", self.text(), self.titles(), self.stderr());
            if let Some(response) = message.get("respond") {
                self.send(response.clone());
                continue;
            }
            self.keep_for_schema_check(&message);
            match (message["method"].as_str(), &message["id"]) {
                (None, id) => drop(self.responses.insert(id.as_u64().unwrap_or(0), message)),
                (Some("session/update"), _) => self.updates.push(message["params"]["update"].clone()),
                (Some(_), Value::Null) => {}
                (Some(method), id) => {
                    match self.serve(method, &message["params"], id) {
                        Ok(Some(result)) => self.send(json!({"id": id, "result": result})),
                        Ok(None) => {}
                        Err(error) => {
                            self.send(json!({"id": id, "error": {"code": -32603, "message": error.to_string()}}))
                        }
                    }
                    self.asked.push(message);
                }
            }
        }
    }

    /// CI holds all that the agent sent in any test against the protocol's schema.
    fn keep_for_schema_check(&self, message: &Value) {
        let Some(folder) = std::env::var_os("ACP_TRAFFIC") else { return };
        let answers = message["id"]
            .as_u64()
            .filter(|_| message.get("method").is_none())
            .and_then(|id| self.methods.get(id as usize - 1));
        let mut file = fs::File::options()
            .create(true)
            .append(true)
            .open(Path::new(&folder).join(format!("{}.jsonl", self.process.0.id())))
            .unwrap();
        file.write_all(format!("{}\n", json!({"answers": answers, "message": message})).as_bytes()).unwrap();
    }

    fn serve(&mut self, method: &str, params: &Value, id: &Value) -> std::io::Result<Option<Value>> {
        let path = PathBuf::from(params["path"].as_str().unwrap_or_default());
        assert!(!method.starts_with("fs/") || path.starts_with(&self.cwd), "{path:?} is outside the project");
        let terminal = params["terminalId"].as_str().map(|id| self.terminals[id.parse::<usize>().unwrap()].clone());
        Ok(Some(match (method, terminal) {
            ("session/request_permission", _) => match self.answers.pop_front().unwrap_or("allow_once") {
                "never" => return Ok(None),
                kind => {
                    let chosen = params["options"].as_array().unwrap().iter().find(|option| option["kind"] == kind);
                    json!({"outcome": {"outcome": "selected", "optionId": chosen.map_or(&json!(kind), |option| &option["optionId"])}})
                }
            },
            ("fs/read_text_file", _) => {
                let on_disk = || {
                    fs::read_to_string(&path).unwrap_or_default().trim_start_matches('\u{feff}').replace("\r\n", "\n")
                };
                json!({"content": self.buffers.get(&path).cloned().unwrap_or_else(on_disk)})
            }
            ("fs/write_text_file", _) => {
                fs::create_dir_all(path.parent().unwrap())?;
                fs::write(&path, (self.format_on_save)(params["content"].as_str().unwrap()))?;
                self.buffers.remove(&path);
                json!({})
            }
            ("terminal/create", _) => {
                let output = self.scratch.path().join(self.terminals.len().to_string());
                let (file, args) = (
                    fs::File::create(&output)?,
                    params["args"].as_array().unwrap().iter().map(|arg| arg.as_str().unwrap()),
                );
                let mut command = Command::new(params["command"].as_str().unwrap());
                command
                    .args(args)
                    .current_dir(params["cwd"].as_str().unwrap())
                    .stdin(Stdio::null())
                    .stderr(file.try_clone()?)
                    .stdout(file);
                #[allow(clippy::zombie_processes, reason = "`terminal/wait_for_exit` reaps it")]
                let child = command.process_group(0).spawn()?;
                self.terminals.push((child.id(), output));
                json!({"terminalId": (self.terminals.len() - 1).to_string()})
            }
            ("terminal/wait_for_exit", Some((pid, _))) => {
                let (sender, id) = (self.incoming.0.clone(), id.clone());
                std::thread::spawn(move || {
                    let result = match nix::sys::wait::waitpid(nix::unistd::Pid::from_raw(pid as i32), None) {
                        Ok(nix::sys::wait::WaitStatus::Exited(_, code)) => json!({"exitCode": code}),
                        _ => json!({"signal": "SIGKILL"}),
                    };
                    sender.send(json!({"respond": {"id": id, "result": result}}))
                });
                return Ok(None);
            }
            ("terminal/output", Some((_, output))) => {
                json!({"output": fs::read_to_string(output)?, "truncated": false})
            }
            ("terminal/kill", Some((pid, _))) => {
                kill_group(pid);
                json!({})
            }
            ("terminal/release", _) => json!({}),
            _ => panic!("unexpected request {method}"),
        }))
    }
}

fn kill_group(pid: u32) {
    let _ = nix::sys::signal::killpg(nix::unistd::Pid::from_raw(pid as i32), super::Signal::SIGKILL);
}

/// As Zed ends an agent: the whole group, with no warning.
impl Drop for Editor {
    fn drop(&mut self) {
        kill_group(self.process.0.id());
    }
}
