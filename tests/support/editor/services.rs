//! What the editor does when the agent asks: permissions, files and terminals.

use std::path::PathBuf;
use std::{fs, io};

use serde_json::{Value, json};

use super::Editor;
use super::connection::Event;

impl Editor {
    pub(super) fn serve(&mut self, request: &Value) {
        let id = &request["id"];
        if self
            .unknown_methods
            .iter()
            .any(|method| request["method"] == *method)
        {
            let error = json!({"code": -32601, "message": "Method not found"});
            self.connection.send(json!({"id": id, "error": error}));
            return;
        }
        let method = request["method"].as_str().unwrap();
        match self.result_for(request) {
            Ok(_) if self.unanswered_methods.contains(&method) => {}
            Ok(Some(result)) => self.connection.send(json!({"id": id, "result": result})),
            Ok(None) => {}
            Err(error) => {
                let error = json!({"code": -32603, "message": error.to_string()});
                self.connection.send(json!({"id": id, "error": error}));
            }
        }
    }

    /// Returns `None` if the request is answered later or never.
    fn result_for(&mut self, request: &Value) -> io::Result<Option<Value>> {
        let params = &request["params"];
        let result = match request["method"].as_str().unwrap() {
            "session/request_permission" => return Ok(self.answer_question(params)),
            "fs/read_text_file" => json!({"content": self.read_file(params)}),
            "fs/write_text_file" => {
                self.write_file(params)?;
                json!({})
            }
            "terminal/create" => json!({"terminalId": self.terminals.create(params)?}),
            "terminal/wait_for_exit" => {
                self.respond_on_exit(request);
                return Ok(None);
            }
            "terminal/output" => {
                let output = self.terminals.get(params).output()?;
                json!({"output": output, "truncated": false})
            }
            "terminal/kill" => {
                self.terminals.get(params).kill();
                json!({})
            }
            "terminal/release" => json!({}),
            method => panic!("unexpected request {method}"),
        };
        Ok(Some(result))
    }

    /// Picks the option of the next kind in `answers`. A kind that is not offered goes as the id.
    fn answer_question(&mut self, params: &Value) -> Option<Value> {
        let kind = self.answers.pop_front().unwrap_or("allow_once");
        if kind == "never" {
            return None;
        }
        let options = params["options"].as_array().unwrap();
        let option_id = match options.iter().find(|option| option["kind"] == kind) {
            Some(option) => option["optionId"].clone(),
            None => json!(kind),
        };
        Some(json!({"outcome": {"outcome": "selected", "optionId": option_id}}))
    }

    /// Reads as Zed does: with LF endings, with no byte order mark, and a missing file as empty.
    fn read_file(&self, params: &Value) -> String {
        let path = self.path_in_project(params);
        if let Some(buffer) = self.buffers.get(&path) {
            return buffer.clone();
        }
        let text = fs::read_to_string(&path).unwrap_or_default();
        text.trim_start_matches('\u{feff}').replace("\r\n", "\n")
    }

    fn write_file(&mut self, params: &Value) -> io::Result<()> {
        let path = self.path_in_project(params);
        let text = (self.format_on_save)(params["content"].as_str().unwrap());
        fs::write(&path, text)?;
        self.buffers.remove(&path);
        Ok(())
    }

    fn path_in_project(&self, params: &Value) -> PathBuf {
        let path = PathBuf::from(params["path"].as_str().unwrap());
        assert!(
            path.starts_with(&self.project),
            "{path:?} is outside the project"
        );
        path
    }

    fn respond_on_exit(&self, request: &Value) {
        let terminal = self.terminals.get(&request["params"]).clone();
        let id = request["id"].clone();
        let sender = self.connection.event_sender();
        std::thread::spawn(move || {
            let response = json!({"id": id, "result": terminal.wait_for_exit()});
            let _ = sender.send(Event::LateResponse(response));
        });
    }
}
