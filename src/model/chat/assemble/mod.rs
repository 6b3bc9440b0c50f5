//! Builds one reply from a stream's chunks.
//!
//! Any field of a chunk may be absent or null, and what arrived counts for more than
//! `finish_reason`.

mod details;
mod fragments;
mod usage;

use serde::Deserialize;
use serde_json::Value;

use self::fragments::{CallFragment, EmptyArguments, PartialCalls};
pub use self::usage::Usage;
use super::SERVER_ITEMS;
use super::sse::Frame;
use crate::json::one_or_many;
use crate::model::fault::Fault;
use crate::model::mend::runaway::RunawayDetector;
use crate::model::mend::split::Splitter;
use crate::model::{Call, Piece, Prefill, Reply, ServerItems};

/// Servers end a reply at most this many tokens short of the window.
pub const WINDOW_SLACK: u64 = 2;

const MAX_REPLY_BYTES: usize = 8 << 20;
const MAX_CALLS: usize = 128;

/// The bytes of repetition that make a runaway in an answer or in reasoning.
const PROSE_RUNAWAY_BYTES: usize = 2 << 10;
/// The same in a call's arguments. Tables and files repeat themselves honestly for longer than
/// prose does.
const ARGUMENTS_RUNAWAY_BYTES: usize = 64 << 10;

/// Why a reply ended.
#[derive(Clone, Copy, Debug, PartialEq)]
pub enum Finish {
    Stop,
    Length,
    Filtered,
    /// We stopped reading, because the reply repeated itself or grew too large.
    Runaway,
}

#[derive(Debug, PartialEq)]
pub struct Completion {
    pub reply: Reply,
    pub finish: Finish,
    pub usage: Usage,
}

pub struct Assembler {
    splitter: Splitter,
    calls: PartialCalls,
    /// Where the reasoning came, if not in `reasoning_content`.
    reasoning_field: Option<String>,
    server_items: Vec<Value>,
    /// Whose the server's items are. Without it they are not kept.
    pub(in crate::model) issuer: Option<String>,
    finish: Option<Finish>,
    usage: Usage,
    slot: Option<u64>,
    prose_detector: RunawayDetector,
    arguments_detector: RunawayDetector,
    /// Whether either detector has found a runaway in the latest delta.
    is_repeating: bool,
    reply_bytes: usize,
}

impl Assembler {
    /// Starts a reply to a request that offered the tools with these names.
    pub fn new(tools: Vec<String>) -> Self {
        Self {
            splitter: Splitter::new(tools),
            calls: PartialCalls::default(),
            reasoning_field: None,
            server_items: Vec::new(),
            issuer: None,
            finish: None,
            usage: Usage::default(),
            slot: None,
            prose_detector: RunawayDetector::new(PROSE_RUNAWAY_BYTES),
            arguments_detector: RunawayDetector::new(ARGUMENTS_RUNAWAY_BYTES),
            is_repeating: false,
            reply_bytes: 0,
        }
    }

    /// Takes a frame, and says whether to read on.
    pub fn push(&mut self, frame: Frame, show: &mut impl FnMut(Piece)) -> Result<bool, Fault> {
        let Frame::Json(chunk) = frame else {
            self.finish.get_or_insert(Finish::Stop);
            return Ok(false);
        };
        if let Some(fault) = Fault::in_stream(&chunk) {
            return Err(fault);
        }
        if let Some(progress) = chunk.get("prompt_progress")
            && let Ok(prefill) = Prefill::deserialize(progress)
        {
            show(Piece::Prefill(prefill));
        }
        self.usage.update(&chunk);
        self.slot = chunk["id_slot"].as_u64().or(self.slot);

        let choice = &chunk["choices"][0];
        // A server that does not stream sends the whole message in place of a delta.
        let delta = choice.get("delta").unwrap_or(&choice["message"]);
        self.push_delta(delta, show);
        if self.has_run_away() {
            self.finish = Some(Finish::Runaway);
            return Ok(false);
        }
        self.finish = finish_reason(choice)?.or(self.finish);
        Ok(true)
    }

    /// The slot that served the request, which only llama-server's own routes name.
    pub fn slot(&self) -> Option<u64> {
        self.slot
    }

    pub fn has_finished(&self) -> bool {
        self.finish.is_some()
    }

    pub fn was_cut(&self) -> bool {
        self.finish != Some(Finish::Stop)
    }

    /// Gives what the user has seen of a reply that will not be finished.
    pub fn abandon(self) -> Reply {
        Reply {
            reasoning_field: self.reasoning_field,
            ..self.splitter.abandon()
        }
    }

    /// Gives the whole reply. A stream that just stopped, with no reason given, is a fault.
    pub fn finish(self, show: &mut impl FnMut(Piece)) -> Result<Completion, Fault> {
        let Some(finish) = self.finish else {
            return Err(Fault::Broken(
                "the reply ended before it was complete".into(),
            ));
        };
        let usage = self.usage;
        let reply = match finish {
            Finish::Runaway => self.abandon(),
            Finish::Length => self.into_reply(EmptyArguments::NotBegun, show),
            Finish::Stop | Finish::Filtered => self.into_reply(EmptyArguments::Intended, show),
        };
        Ok(Completion {
            reply,
            finish,
            usage,
        })
    }

    fn into_reply(self, empty: EmptyArguments, show: &mut impl FnMut(Piece)) -> Reply {
        let calls = self.calls.finish(empty);
        let mut reply = if calls.is_empty() {
            self.splitter.finish(show)
        } else {
            self.splitter.finish_without_calls(show)
        };
        reply.calls.extend(calls);
        // A repeat after another call stays, since that call may have changed its result.
        reply
            .calls
            .dedup_by(|later, earlier| is_duplicate(later, earlier));
        reply.reasoning_field = self.reasoning_field;
        if !self.server_items.is_empty() {
            let items = self.server_items;
            reply.server_items = self.issuer.map(|issuer| ServerItems { issuer, items });
        }
        reply
    }

    fn has_run_away(&self) -> bool {
        self.is_repeating || self.reply_bytes > MAX_REPLY_BYTES || self.calls.count() > MAX_CALLS
    }

    fn push_delta(&mut self, delta: &Value, show: &mut impl FnMut(Piece)) {
        self.is_repeating = false;
        if let Some(text) = non_empty_text(&delta["reasoning_content"]) {
            self.reasoning_field = None;
            self.push_reasoning(text, show);
        } else if let Some(text) = non_empty_text(&delta["reasoning"]) {
            self.reasoning_field = Some("reasoning".into());
            self.push_reasoning(text, show);
        }
        for item in delta[SERVER_ITEMS].as_array().into_iter().flatten() {
            details::push(&mut self.server_items, item);
            self.reply_bytes += item.to_string().len();
        }
        for text in content_texts(delta) {
            self.push_content(text, show);
        }
        for call in one_or_many(&delta["tool_calls"]) {
            if call.is_object() {
                self.push_call_fragment(&CallFragment::read(call), show);
            }
        }
    }

    fn push_reasoning(&mut self, text: &str, show: &mut impl FnMut(Piece)) {
        self.splitter.push_reasoning(text, show);
        self.reply_bytes += text.len();
        self.is_repeating |= self.prose_detector.push(text);
    }

    fn push_content(&mut self, text: &str, show: &mut impl FnMut(Piece)) {
        self.splitter.push(text, show);
        self.reply_bytes += text.len();
        let held_bytes = self.splitter.held_bytes();
        if held_bytes == 0 {
            self.is_repeating |= self.prose_detector.push(text);
        } else {
            // What is held is likely a call, whose name is known only once it is parsed.
            self.is_repeating |= self.arguments_detector.push(text);
            show(Piece::Calling(String::new(), held_bytes));
        }
    }

    fn push_call_fragment(&mut self, fragment: &CallFragment, show: &mut impl FnMut(Piece)) {
        let call = self.calls.push(fragment);
        show(Piece::Calling(call.name.clone(), call.arguments.len()));
        self.reply_bytes += fragment.arguments.len();
        self.is_repeating |= self.arguments_detector.push(&fragment.arguments);
    }
}

/// Whether a count of tokens is that of the whole window, as it is when a server has cut there.
pub fn fills_window(tokens: u64, window: Option<u64>) -> bool {
    window.is_some_and(|window| tokens.abs_diff(window) <= WINDOW_SLACK)
}

/// Whether two calls ask for exactly the same, whatever their ids.
fn is_duplicate(a: &Call, b: &Call) -> bool {
    a.name == b.name && a.arguments == b.arguments && a.flaw == b.flaw
}

/// Reads a choice's `finish_reason`, which is absent until the reply ends.
fn finish_reason(choice: &Value) -> Result<Option<Finish>, Fault> {
    match non_empty_text(&choice["finish_reason"]) {
        None => Ok(None),
        Some("length" | "max_tokens" | "model_length") => Ok(Some(Finish::Length)),
        Some("content_filter") => Ok(Some(Finish::Filtered)),
        Some("error" | "abort") => Err(Fault::Broken(
            "the server gave up in the middle of the reply".into(),
        )),
        Some(_) => Ok(Some(Finish::Stop)),
    }
}

/// The texts that a delta adds to the content, which may be a string, a refusal or a list of parts.
fn content_texts(delta: &Value) -> impl Iterator<Item = &str> {
    let content = &delta["content"];
    let parts = content.as_array().into_iter().flatten();
    [content, &delta["refusal"]]
        .into_iter()
        .chain(parts.map(|part| &part["text"]))
        .filter_map(Value::as_str)
}

fn non_empty_text(value: &Value) -> Option<&str> {
    value.as_str().filter(|text| !text.is_empty())
}
