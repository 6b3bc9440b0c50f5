//! A strict model server that answers from a script.
//!
//! It refuses a history that a strict chat template would refuse, so every test guards that too.
//! It answers a request for a summary by itself. Once the script has run out, it ends each of the
//! user's turns with "Done.". A test fails if it leaves a reply unused, or asks for any other.

pub mod events;
pub mod replies;
pub mod request;
mod response;

use std::collections::{HashMap, VecDeque};
use std::sync::atomic::{AtomicUsize, Ordering};
use std::sync::{Arc, Condvar, Mutex};

use serde_json::{Value, json};

use self::replies::{error, recorded_body, say};
use self::response::Ending;
use super::{TIMEOUT, http};

thread_local! {
    /// How many of this test's prompts no model has answered yet.
    static OPEN_PROMPTS: Arc<AtomicUsize> = Arc::default();
}

/// The user has sent something that a model may have to answer.
pub fn note_prompt() {
    OPEN_PROMPTS.with(|open| open.fetch_add(1, Ordering::SeqCst));
}

/// The binary is about to run with these arguments.
pub fn note_prompts_of(args: &[&str]) {
    let prompts = match args.first() {
        Some(&("run" | "chat")) => 1,
        // These make up prompts of their own.
        Some(&("eval" | "doctor" | "setup")) => 100,
        _ => 0,
    };
    (0..prompts).for_each(|_| note_prompt());
}

pub fn open_prompts() -> usize {
    OPEN_PROMPTS.with(|open| open.load(Ordering::SeqCst))
}

/// A turn can end without an answer, as that of a slash command does.
pub fn close_prompts_beyond(count: usize) {
    OPEN_PROMPTS.with(|open| open.fetch_min(count, Ordering::SeqCst));
}

/// What the model has yet to say, and what it has been asked.
#[derive(Default)]
pub struct State {
    replies: VecDeque<Value>,
    open_prompts: Arc<AtomicUsize>,
    /// The last message of each request that the script had no reply for.
    unexpected: Vec<Value>,
    /// The answers to requests other than chat requests, by path.
    routes: HashMap<String, Value>,
    /// A request of this many tokens is refused with llama.cpp's error.
    window: Option<usize>,
    /// The body of each chat request.
    pub requests: Vec<Value>,
    /// The `Authorization` header of each chat request.
    authorizations: Vec<Option<String>>,
    pub other_requests: Vec<OtherRequest>,
    overflows: usize,
    /// How often the client hung up in mid-reply.
    pub hang_ups: usize,
}

/// A request to any route but the chat route.
#[derive(Clone)]
pub struct OtherRequest {
    pub path: String,
    pub body: Value,
}

#[derive(Default)]
struct Shared {
    state: Mutex<State>,
    changed: Condvar,
}

/// A handle to the server, which runs until the test process ends.
pub struct Model {
    pub url: String,
    shared: Arc<Shared>,
}

impl Model {
    /// For a script that the agent is meant to leave before its end.
    pub fn forget_unused_replies(&self) {
        self.shared.with_state(|state| state.replies.clear());
    }

    pub fn new(replies: impl IntoIterator<Item = Value>) -> Self {
        let shared = Arc::new(Shared::default());
        shared.with_state(|state| state.open_prompts = OPEN_PROMPTS.with(Arc::clone));
        let server = shared.clone();
        let address = http::serve(0, move |request| server.handle(request));
        let model = Self {
            url: format!("{address}/v1"),
            shared,
        };
        model.add_replies(replies);
        model.set_route("/v1/models", json!({"data": [{"id": "scripted"}]}));
        model
    }

    /// Refuses requests that exceed this window, but does not announce it.
    pub fn with_hidden_window(self, window: usize) -> Self {
        self.shared.with_state(|state| state.window = Some(window));
        self
    }

    /// Answers as llama-server does, with a window of this size.
    pub fn like_llama(self, window: usize) -> Self {
        let mut props = recorded_body("props-tools.json");
        props["default_generation_settings"]["n_ctx"] = window.into();
        self.set_route("/props", props);
        self.with_hidden_window(window)
    }

    pub fn add_replies(&self, replies: impl IntoIterator<Item = Value>) {
        self.shared
            .with_state(|state| state.replies.extend(replies));
    }

    pub fn set_route(&self, path: &str, answer: Value) {
        self.shared
            .with_state(|state| state.routes.insert(path.into(), answer));
    }

    #[track_caller]
    pub fn wait_until(&self, is_done: impl Fn(&State) -> bool) {
        let state = self.shared.state.lock().unwrap();
        let changed = &self.shared.changed;
        let (state, wait) = changed
            .wait_timeout_while(state, TIMEOUT, |state| !is_done(state))
            .unwrap();
        drop(state);
        assert!(!wait.timed_out(), "the model waited in vain");
    }

    /// The body of each chat request so far.
    pub fn requests(&self) -> Vec<Value> {
        self.shared.with_state(|state| state.requests.clone())
    }

    #[track_caller]
    pub fn last_request(&self) -> Value {
        self.requests().pop().expect("no request was made")
    }

    pub fn other_requests(&self) -> Vec<OtherRequest> {
        self.shared.with_state(|state| state.other_requests.clone())
    }

    /// The `Authorization` header of each chat request so far.
    pub fn authorizations(&self) -> Vec<Option<String>> {
        self.shared.with_state(|state| state.authorizations.clone())
    }

    /// How many requests were refused because they exceeded the window.
    pub fn overflows(&self) -> usize {
        self.shared.with_state(|state| state.overflows)
    }

    /// The tool results in the last request.
    #[track_caller]
    pub fn tool_results(&self) -> Vec<String> {
        request::tool_results(&self.last_request())
    }

    /// Every string in the last request's messages.
    #[track_caller]
    pub fn last_text(&self) -> String {
        request::message_text(&self.last_request())
    }

    #[track_caller]
    pub fn assert_each_request_extends_the_last(&self) {
        let requests = self.requests();
        assert!(requests.len() >= 2, "there are no two requests to compare");
        for (earlier, later) in requests.iter().zip(&requests[1..]) {
            assert!(
                request::extends(later, earlier),
                "{:#}\nis not the start of\n{:#}",
                earlier["messages"],
                later["messages"]
            );
            assert_eq!(earlier["tools"], later["tools"]);
        }
    }
}

impl Drop for Model {
    fn drop(&mut self) {
        if std::thread::panicking() {
            return;
        }
        let (mut unused, unexpected) = self
            .shared
            .with_state(|state| (state.replies.clone(), state.unexpected.clone()));
        // A reply that repeats for ever can only be the last.
        unused.pop_back_if(|reply| reply["repeat"] == true);
        assert!(unused.is_empty(), "replies were left unused: {unused:?}");
        assert!(
            unexpected.is_empty(),
            "the script has no reply to {unexpected:?}"
        );
    }
}

impl Shared {
    /// Runs `action` under the lock, and then wakes the threads that wait for a change.
    fn with_state<T>(&self, action: impl FnOnce(&mut State) -> T) -> T {
        let result = action(&mut self.state.lock().unwrap());
        self.changed.notify_all();
        result
    }

    fn handle(&self, mut request: http::Request) {
        let routes = ["/v1/chat/completions", "/v1/responses"];
        if routes.iter().any(|route| request.path.ends_with(route)) {
            let reply = self.with_state(|state| state.reply_to_chat(&request));
            if response::send(&reply, &mut request) == Ending::ClientHungUp {
                self.with_state(|state| state.hang_ups += 1);
            }
            return;
        }
        // A warm-up uses this route too, and has no grammar.
        if request.path == "/completion" && request.body["grammar"].is_string() {
            let reply = self.with_state(|state| {
                state.reply_to_other(&request);
                state.next_scripted_reply()
            });
            response::send(&reply, &mut request);
            return;
        }
        match self.with_state(|state| state.reply_to_other(&request)) {
            Some(answer) => request.respond(200, &answer),
            None => request.respond(404, &Value::Null),
        }
    }
}

impl State {
    fn reply_to_other(&mut self, request: &http::Request) -> Option<Value> {
        self.other_requests.push(OtherRequest {
            path: request.path.clone(),
            body: request.body.clone(),
        });
        self.routes.get(&request.path).cloned()
    }

    fn reply_to_chat(&mut self, request: &http::Request) -> Value {
        let body = &request.body;
        self.requests.push(body.clone());
        self.authorizations
            .push(request.headers.get("authorization").cloned());

        let tokens = request::count_tokens(body);
        if let Some(window) = self.window
            && tokens >= window
        {
            self.overflows += 1;
            return overflow_error(tokens, window);
        }
        if let Some(fault) = request::history_fault(body) {
            return error(400, json!({"error": format!("Jinja Exception: {fault}")}));
        }
        if request.path.ends_with("/responses") != body["input"].is_array() {
            return error(400, json!({"error": "The body does not suit the route"}));
        }
        if body["tool_choice"] == "none" {
            return say("SUMMARY of the work.");
        }
        self.next_scripted_reply()
    }

    fn next_scripted_reply(&mut self) -> Value {
        let scripted = self.replies.pop_front();
        if scripted.is_none() && self.open_prompts.load(Ordering::SeqCst) == 0 {
            let last = self
                .requests
                .last()
                .and_then(|it| it["messages"].as_array());
            let last = last.and_then(|it| it.last().cloned()).unwrap_or_default();
            // A call that was written as text ends like an answer, and its turn goes on.
            let is_result = last["role"] == "tool" || last.to_string().contains("<tool_response>");
            if !is_result {
                self.unexpected.push(last);
            }
        }
        let reply = scripted.unwrap_or_else(|| say("Done."));
        if reply["repeat"] == true {
            self.replies.push_front(reply.clone());
        }
        if reply["finish"] == "stop" && self.replies.is_empty() {
            let one_less = |open: usize| open.checked_sub(1);
            let _ = (self.open_prompts).fetch_update(Ordering::SeqCst, Ordering::SeqCst, one_less);
        }
        reply
    }
}

fn overflow_error(tokens: usize, window: usize) -> Value {
    let details = json!({
        "type": "exceed_context_size_error",
        "message": "too long",
        "n_prompt_tokens": tokens,
        "n_ctx": window,
    });
    error(400, json!({"error": details}))
}
