//! A strict model server that answers from a script. `tests/data/cases/README.md` gives the form of a reply.

use std::collections::{HashMap, VecDeque};
use std::sync::{Arc, Condvar, Mutex};

use serde_json::{Value, json};

use super::{PATIENCE, http};

pub fn say(text: &str) -> Value {
    json!({"deltas": [{"content": text}], "finish": "stop"})
}

pub fn call(name: &str, arguments: Value) -> Value {
    let call = json!({"index": 0, "id": "0", "function": {"name": name, "arguments": arguments.to_string()}});
    json!({"deltas": [{"tool_calls": [call]}], "finish": "tool_calls"})
}

pub fn read(path: &str) -> Value {
    call("read_file", json!({"path": path}))
}

pub fn write(path: &str, content: &str) -> Value {
    call("write_file", json!({"path": path, "content": content}))
}

pub fn edit(path: &str, old: &str, new: &str) -> Value {
    call("edit_file", json!({"path": path, "old_text": old, "new_text": new}))
}

pub fn shell(command: &str) -> Value {
    call("run_shell", json!({"command": command}))
}

/// Says the text, then nothing until the client hangs up.
pub fn stall(text: &str) -> Value {
    json!({"deltas": [{"content": text}], "hang": true})
}

pub fn error(status: u16, body: Value) -> Value {
    json!({"status": status, "body": body, "headers": {"Retry-After": "0"}})
}

pub fn forever(mut reply: Value) -> Value {
    reply["repeat"] = true.into();
    reply
}

/// A real server's response, from `tests/data/recorded`.
pub fn recorded(name: &str) -> Value {
    let text = std::fs::read_to_string(super::data("recorded").join(name)).unwrap();
    match name.strip_suffix(".json") {
        Some(stem) => {
            error(stem.rsplit('.').next().unwrap().parse().unwrap_or(200), serde_json::from_str(&text).unwrap())
        }
        None => json!({"raw": [text]}),
    }
}

/// What a strict chat template would refuse.
pub fn history_fault(request: &Value) -> Option<String> {
    let messages = request["messages"].as_array()?;
    let roles: Vec<&str> = messages.iter().map(|message| message["role"].as_str().unwrap()).collect();
    let calls: Vec<&Value> = messages.iter().flat_map(|message| message["tool_calls"].as_array()).flatten().collect();
    let results = messages.iter().filter_map(|message| message.get("tool_call_id"));
    let is_object = |call: &&Value| {
        serde_json::from_str::<Value>(call["function"]["arguments"].as_str().unwrap())
            .is_ok_and(|value| value.is_object())
    };
    let out_of_turn = |pair: &[&str]| {
        matches!(pair, ["user" | "tool", "user"] | ["assistant", "assistant"] | [_, "system"] | ["user", "tool"])
    };
    let faults = [
        (roles.get(1) != Some(&"user") || roles.last() == Some(&"assistant"), "nothing to answer"),
        (roles.windows(2).any(out_of_turn), "roles out of turn"),
        (!calls.iter().map(|call| &call["id"]).eq(results), "calls and results do not pair up"),
        (!calls.iter().all(is_object), "arguments are not an object"),
    ];
    faults.iter().find(|(found, _)| *found).map(|(_, fault)| format!("{fault}: {roles:?}"))
}

/// As if three bytes made a token.
pub fn tokens(request: &Value) -> usize {
    (request["messages"].to_string().len() + request["tools"].to_string().len()) / 3
}

#[derive(Default)]
pub struct State {
    pub replies: VecDeque<Value>,
    pub requests: Vec<Value>,
    pub keys: Vec<Option<String>>,
    /// Every other request, by path.
    pub others: Vec<(String, Value)>,
    pub routes: HashMap<String, Value>,
    /// Enforced, with llama.cpp's error.
    pub window: Option<usize>,
    pub overflows: usize,
    pub hang_ups: usize,
}

#[derive(Clone)]
pub struct Model {
    pub url: String,
    shared: Arc<(Mutex<State>, Condvar)>,
}

impl Model {
    pub fn new(replies: impl IntoIterator<Item = Value>) -> Self {
        let mut model = Self { url: String::new(), shared: Arc::default() };
        model.then(replies);
        model.route("/v1/models", json!({"data": [{"id": "scripted"}]}));
        let serving = model.clone();
        model.url = http::serve(0, move |request| serving.handle(request)) + "/v1";
        model
    }

    pub fn then(&self, replies: impl IntoIterator<Item = Value>) {
        self.change(|state| state.replies.extend(replies));
    }

    pub fn route(&self, path: &str, answer: Value) {
        self.change(|state| state.routes.insert(path.into(), answer));
    }

    /// Answers as llama-server does, with a window of this size.
    pub fn like_llama(self, window: usize) -> Self {
        let mut props = recorded("props-tools.json")["body"].take();
        props["default_generation_settings"]["n_ctx"] = window.into();
        self.route("/props", props);
        self.change(|state| state.window = Some(window));
        self
    }

    pub fn change<T>(&self, change: impl FnOnce(&mut State) -> T) -> T {
        let outcome = change(&mut self.shared.0.lock().unwrap());
        self.shared.1.notify_all();
        outcome
    }

    #[track_caller]
    pub fn until(&self, done: impl Fn(&State) -> bool) {
        let waited =
            self.shared.1.wait_timeout_while(self.shared.0.lock().unwrap(), PATIENCE, |state| !done(state)).unwrap().1;
        assert!(!waited.timed_out(), "the model waited in vain");
    }

    pub fn requests(&self) -> Vec<Value> {
        self.change(|state| state.requests.clone())
    }

    pub fn last(&self) -> Value {
        self.requests().pop().expect("no request was made")
    }

    /// The tool results in the last request.
    pub fn results(&self) -> Vec<String> {
        let last = self.last();
        let results = last["messages"].as_array().unwrap().iter().filter(|message| message["role"] == "tool");
        results.map(|message| message["content"].as_str().unwrap().to_owned()).collect()
    }

    /// Every string in the last request's messages.
    pub fn sent(&self) -> String {
        strings(&self.last()["messages"])
    }

    #[track_caller]
    pub fn assert_each_request_extends_the_last(&self) {
        for pair in self.requests().windows(2) {
            let [before, after] = [&pair[0], &pair[1]].map(|request| request["messages"].as_array().unwrap());
            assert!(
                after.starts_with(before) && pair[0]["tools"] == pair[1]["tools"],
                "{before:#?}\nis not the start of\n{after:#?}"
            );
        }
    }

    fn handle(&self, mut request: http::Request) {
        if !request.path.ends_with("/v1/chat/completions") {
            let answer = self.change(|state| {
                state.others.push((request.path.clone(), request.body.clone()));
                state.routes.get(&request.path).cloned()
            });
            return request.answer(if answer.is_some() { 200 } else { 404 }, &answer.unwrap_or_default());
        }
        let (body, size) = (&request.body, tokens(&request.body));
        let reply = self.change(|state| {
            state.requests.push(body.clone());
            state.keys.push(request.headers.get("authorization").cloned());
            if let Some(window) = state.window.filter(|window| size >= *window) {
                state.overflows += 1;
                return error(400, json!({"error": {"type": "exceed_context_size_error", "message": "too long", "n_prompt_tokens": size, "n_ctx": window}}));
            }
            match (history_fault(body), state.replies.front()) {
                (Some(fault), _) => error(400, json!({"error": format!("Jinja Exception: {fault}")})),
                _ if body["tool_choice"] == "none" => say("SUMMARY of the work."),
                (_, Some(reply)) if reply["repeat"] == true => reply.clone(),
                _ => state.replies.pop_front().unwrap_or_else(|| say("Done.")),
            }
        });
        if play(&reply, &mut request) {
            self.change(|state| state.hang_ups += 1);
        }
    }
}

/// Says whether the client hung up.
pub fn play(reply: &Value, request: &mut http::Request) -> bool {
    if let Some(status) = reply["status"].as_u64() {
        let headers = reply["headers"].as_object().into_iter().flatten();
        request.begin(
            status,
            &headers.map(|(name, value)| format!("{name}: {}\r\n", value.as_str().unwrap())).collect::<String>(),
        );
        return !request.write(reply["body"].to_string());
    }
    request.begin(200, "Content-Type: text/event-stream\r\n");
    let event = |delta: &Value, finish: &Value| {
        format!("data: {}\n\n", json!({"choices": [{"delta": delta, "finish_reason": finish}]}))
    };
    let raw = reply["raw"].as_array().into_iter().flatten().map(|piece| piece.as_str().unwrap().to_owned());
    let mut pieces: Vec<String> =
        raw.chain(reply["deltas"].as_array().into_iter().flatten().map(|delta| event(delta, &Value::Null))).collect();
    if reply["finish"].is_string() {
        let usage = reply
            .get("usage")
            .cloned()
            .unwrap_or(json!({"prompt_tokens": tokens(&request.body), "completion_tokens": 10}));
        pieces.extend([
            event(&json!({}), &reply["finish"]),
            format!("data: {}\n\ndata: [DONE]\n\n", json!({"choices": [], "usage": usage})),
        ]);
    }
    let whole = pieces.iter().all(|piece| request.write(piece));
    while reply["endless"].as_str().is_some_and(|piece| request.write(piece)) {}
    if reply["hang"] == true {
        request.until_closed();
    }
    !whole || reply["hang"] == true
}

pub fn strings(value: &Value) -> String {
    match value {
        Value::String(text) => format!("{text}\n"),
        Value::Array(items) => items.iter().map(strings).collect(),
        Value::Object(fields) => fields.values().map(strings).collect(),
        _ => String::new(),
    }
}
