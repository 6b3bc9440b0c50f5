//! A stand-in editor with Zed's habits.
//!
//! It serves the agent's requests on the test's own thread, and only while the test waits for
//! something. A test can therefore act between two of the agent's steps without a race.

mod connection;
mod services;
mod terminals;
mod updates;

use std::collections::{HashMap, VecDeque};
use std::path::PathBuf;

use serde_json::{Value, json};

use self::connection::Connection;
use self::terminals::Terminals;
use super::Scratch;

pub struct Editor {
    /// The id of the open session.
    pub session: String,
    /// The result of `initialize`.
    pub initialize_result: Value,
    /// The result of the request that opened the session.
    pub open_result: Value,
    /// The JSON-RPC error of the last prompt or reopening, or null.
    pub error: Value,
    /// Every `session/update` so far.
    pub updates: Vec<Value>,
    /// The kinds of option to pick, in order, and `allow_once` after these.
    /// With `never`, the question stays open.
    pub answers: VecDeque<&'static str>,
    /// Text that the editor gives instead of the file's, as for an unsaved or stale buffer.
    pub buffers: HashMap<PathBuf, String>,
    /// The requests that are answered with "method not found".
    pub unknown_methods: Vec<&'static str>,
    /// The requests that are carried out and never answered.
    pub unanswered_methods: Vec<&'static str>,
    pub format_on_save: fn(&str) -> String,
    project: PathBuf,
    connection: Connection,
    terminals: Terminals,
    /// The requests that the agent has made of the editor.
    agent_requests: Vec<Value>,
    /// The responses that the test has not collected yet, by id.
    responses: HashMap<u64, Value>,
}

impl Editor {
    /// Opens a new session in an editor that offers files and terminals.
    pub fn new(scratch: &Scratch) -> Self {
        let capabilities = json!({
            "fs": {"readTextFile": true, "writeTextFile": true},
            "terminal": true,
        });
        Self::start(scratch, capabilities).open(json!([]))
    }

    /// Opens a new session in an editor that offers neither, as Emacs can be.
    pub fn bare(scratch: &Scratch) -> Self {
        Self::start(scratch, json!({})).open(json!([]))
    }

    /// Starts and initializes an agent, with no session.
    pub fn start(scratch: &Scratch, capabilities: Value) -> Self {
        let mut editor = Self {
            session: String::new(),
            initialize_result: Value::Null,
            open_result: Value::Null,
            error: Value::Null,
            updates: Vec::new(),
            answers: VecDeque::new(),
            buffers: HashMap::new(),
            unknown_methods: Vec::new(),
            unanswered_methods: Vec::new(),
            format_on_save: str::to_owned,
            project: scratch.project.clone(),
            connection: Connection::spawn(scratch),
            terminals: Terminals::new(scratch.env.clone()),
            agent_requests: Vec::new(),
            responses: HashMap::new(),
        };
        let params = json!({"protocolVersion": 1, "clientCapabilities": capabilities});
        editor.initialize_result = editor.call("initialize", params)["result"].take();
        editor
    }

    /// Opens a new session.
    pub fn open(mut self, mcp_servers: Value) -> Self {
        let params = json!({"cwd": self.project, "mcpServers": mcp_servers});
        self.open_result = self.call("session/new", params)["result"].take();
        self.session = self.open_result["sessionId"].as_str().unwrap().to_owned();
        self
    }

    /// Opens a stored session in a new agent, which replays it.
    pub fn load(scratch: &Scratch, session: &str) -> Self {
        Self::reopen(scratch, "session/load", session)
    }

    /// Opens a stored session in a new agent, with no replay.
    pub fn resume(scratch: &Scratch, session: &str) -> Self {
        Self::reopen(scratch, "session/resume", session)
    }

    fn reopen(scratch: &Scratch, method: &str, session: &str) -> Self {
        let mut editor = Self::start(scratch, json!({}));
        let params = json!({"sessionId": session, "cwd": scratch.project, "mcpServers": []});
        let mut response = editor.call(method, params);
        editor.session = session.to_owned();
        editor.open_result = response["result"].take();
        editor.error = response["error"].take();
        editor
    }

    /// Kills the agent, as dropping the editor does, and returns the id of its session.
    pub fn kill(self) -> String {
        self.session
    }

    /// Writes to the agent's stdin, past the protocol.
    pub fn write_raw(&mut self, bytes: &[u8]) {
        self.connection.write_raw(bytes);
    }

    pub fn notify(&mut self, method: &str, params: Value) {
        self.connection
            .send(json!({"method": method, "params": params}));
    }

    /// Sends a request and waits for the whole response.
    #[track_caller]
    pub fn call(&mut self, method: &str, params: Value) -> Value {
        let id = self.connection.send_request(method, params);
        self.wait_for_response(id)
    }

    #[track_caller]
    fn wait_for_response(&mut self, id: u64) -> Value {
        self.wait_until(|editor| editor.responses.contains_key(&id));
        self.responses.remove(&id).unwrap()
    }

    /// Sends a prompt without waiting, and returns the id of the request.
    pub fn begin(&mut self, text: &str) -> u64 {
        self.begin_with(json!([{"type": "text", "text": text}]))
    }

    /// Like [`Self::begin`], with any content blocks.
    pub fn begin_with(&mut self, blocks: Value) -> u64 {
        let params = json!({"sessionId": self.session, "prompt": blocks});
        super::model::note_prompt();
        self.connection.send_request("session/prompt", params)
    }

    /// Waits for a turn to end, and returns its stop reason or `error`.
    #[track_caller]
    pub fn finish(&mut self, turn: u64) -> String {
        let mut response = self.wait_for_response(turn);
        self.error = response["error"].take();
        response["result"]["stopReason"]
            .as_str()
            .unwrap_or("error")
            .to_owned()
    }

    /// Runs a turn, and returns its stop reason or `error`.
    #[track_caller]
    pub fn prompt(&mut self, text: &str) -> String {
        let open_before = super::model::open_prompts();
        let turn = self.begin(text);
        let stop = self.finish(turn);
        super::model::close_prompts_beyond(open_before);
        stop
    }

    /// Like [`Self::prompt`], with a PNG image of this Base64 data as the whole prompt.
    #[track_caller]
    pub fn prompt_with_image(&mut self, data: &str) -> String {
        let turn =
            self.begin_with(json!([{"type": "image", "mimeType": "image/png", "data": data}]));
        self.finish(turn)
    }

    /// Runs a turn that must end well, and returns what was said in it.
    #[track_caller]
    pub fn turn(&mut self, text: &str) -> String {
        let said_before = self.text().len();
        let stop = self.prompt(text);
        assert_eq!(stop, "end_turn", "{}\n{}", self.text(), self.stderr());
        self.text()[said_before..].to_owned()
    }

    /// Cancels a turn, which must then end as cancelled.
    #[track_caller]
    pub fn cancel(&mut self, turn: u64) {
        self.notify("session/cancel", json!({"sessionId": self.session}));
        assert_eq!(self.finish(turn), "cancelled");
    }

    /// Picks a value in one of the session's pickers, and returns the response.
    pub fn set_option(&mut self, option: &str, value: &str) -> Value {
        let params = json!({"sessionId": self.session, "configId": option, "value": value});
        self.call("session/set_config_option", params)
    }

    pub fn list_sessions(&mut self, params: Value) -> Vec<Value> {
        let response = self.call("session/list", params);
        response["result"]["sessions"].as_array().unwrap().clone()
    }

    pub fn delete_session(&mut self) {
        self.call("session/delete", json!({"sessionId": self.session}));
    }

    /// What the agent has written to its stderr so far.
    pub fn stderr(&self) -> String {
        self.connection.stderr()
    }

    /// Handles the agent's messages until the condition holds.
    #[track_caller]
    pub fn wait_until(&mut self, is_done: impl Fn(&Self) -> bool) {
        while !is_done(self) {
            match self.connection.receive() {
                Ok(message) => self.handle(message),
                Err(why) => panic!(
                    "{why}\n{}\n{}\n{}",
                    self.text(),
                    self.titles(),
                    self.stderr()
                ),
            }
        }
    }

    /// Waits until the agent has said this.
    #[track_caller]
    pub fn wait_for_text(&mut self, part: &str) {
        self.wait_until(|editor| editor.text().contains(part));
    }

    /// Waits until a card has had this in its title.
    #[track_caller]
    pub fn wait_for_title(&mut self, part: &str) {
        self.wait_until(|editor| editor.titles().contains(part));
    }

    /// Waits until a card is in progress.
    #[track_caller]
    pub fn wait_for_running_card(&mut self) {
        self.wait_until(|editor| {
            editor
                .cards()
                .iter()
                .any(|card| card["status"] == "in_progress")
        });
    }

    /// Waits until the agent has asked this many questions in all.
    #[track_caller]
    pub fn wait_for_questions(&mut self, count: usize) {
        self.wait_until(|editor| editor.questions().len() == count);
    }

    fn handle(&mut self, mut message: Value) {
        let is_response = message.get("method").is_none();
        if is_response {
            // The response to a line that the agent could not parse has no id.
            let id = message["id"].as_u64().unwrap_or(0);
            self.responses.insert(id, message);
        } else if message["method"] == "session/update" {
            self.updates.push(message["params"]["update"].take());
        } else if !message["id"].is_null() {
            self.serve(&message);
            self.agent_requests.push(message);
        }
    }
}
