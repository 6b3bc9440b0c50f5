//! The replies that a script is made of. `tests/data/cases/README.md` gives their form.

use serde_json::{Value, json};

use crate::support::data_path;

pub fn say(text: &str) -> Value {
    json!({"deltas": [{"content": text}], "finish": "stop"})
}

pub fn call(name: &str, arguments: Value) -> Value {
    let function = json!({"name": name, "arguments": arguments.to_string()});
    let call = json!({"index": 0, "id": "0", "function": function});
    json!({"deltas": [{"tool_calls": [call]}], "finish": "tool_calls"})
}

pub fn read(path: &str) -> Value {
    call("read_file", json!({"path": path}))
}

/// Reads one line of a file, counted from 1.
pub fn read_line(path: &str, line: usize) -> Value {
    call("read_file", json!({"path": path, "line": line, "limit": 1}))
}

pub fn write(path: &str, content: &str) -> Value {
    call("write_file", json!({"path": path, "content": content}))
}

pub fn edit(path: &str, old: &str, new: &str) -> Value {
    call(
        "edit_file",
        json!({"path": path, "old_text": old, "new_text": new}),
    )
}

pub fn list_files() -> Value {
    call("list_files", json!({}))
}

pub fn search(pattern: &str) -> Value {
    call("search", json!({"pattern": pattern}))
}

pub fn shell(command: &str) -> Value {
    call("run_shell", json!({"command": command}))
}

/// Submits a plan of one step.
pub fn plan(step: &str, status: &str) -> Value {
    call(
        "update_plan",
        json!({"steps": [{"content": step, "status": status}]}),
    )
}

/// Puts a delta in front of those that a reply already has.
pub fn preceded_by(delta: Value, mut reply: Value) -> Value {
    reply["deltas"].as_array_mut().unwrap().insert(0, delta);
    reply
}

/// Says the text, and then nothing until the client hangs up.
pub fn stall(text: &str) -> Value {
    json!({"deltas": [{"content": text}], "hang": true})
}

/// An HTTP error that may be retried at once.
pub fn error(status: u16, body: Value) -> Value {
    json!({"status": status, "body": body, "headers": {"Retry-After": "0"}})
}

/// An HTTP error in OpenAI's envelope.
pub fn error_message(status: u16, message: &str) -> Value {
    error(status, json!({"error": {"message": message}}))
}

/// Gives this reply to every request from here on.
pub fn forever(mut reply: Value) -> Value {
    reply["repeat"] = true.into();
    reply
}

/// A real server's response, from `tests/data/recorded`: `NAME.sse` or `NAME.STATUS.json`.
pub fn recorded(name: &str) -> Value {
    let Some(stem) = name.strip_suffix(".json") else {
        return json!({"raw": [read_recording(name)]});
    };
    let (_, status) = stem.rsplit_once('.').unwrap();
    error(status.parse().unwrap(), recorded_body(name))
}

/// The body of a real server's JSON response, from `tests/data/recorded`.
pub fn recorded_body(name: &str) -> Value {
    serde_json::from_str(&read_recording(name)).unwrap()
}

fn read_recording(name: &str) -> String {
    std::fs::read_to_string(data_path("recorded").join(name)).unwrap()
}
