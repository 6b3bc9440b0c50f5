//! Builds one reply from its deltas. What arrived counts for more than the reason for its end.

use serde_json::Value;

use super::fragments::{CallFragment, EmptyArguments, PartialCalls};
use super::{Completion, Delta, Finish, Usage, server_items};
use crate::model::fault::Fault;
use crate::model::mend::runaway::RunawayDetector;
use crate::model::mend::split::Splitter;
use crate::model::{Call, Piece, Reply, ServerItems};

const MAX_REPLY_BYTES: usize = 8 << 20;
const MAX_CALLS: usize = 128;

/// The bytes of repetition that make a runaway in an answer or in reasoning.
const PROSE_RUNAWAY_BYTES: usize = 2 << 10;
/// The same in a call's arguments. Tables and files repeat themselves honestly for longer than
/// prose does.
const ARGUMENTS_RUNAWAY_BYTES: usize = 64 << 10;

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
    prose_detector: RunawayDetector,
    arguments_detector: RunawayDetector,
    /// Whether either detector has found a runaway.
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
            prose_detector: RunawayDetector::new(PROSE_RUNAWAY_BYTES),
            arguments_detector: RunawayDetector::new(ARGUMENTS_RUNAWAY_BYTES),
            is_repeating: false,
            reply_bytes: 0,
        }
    }

    /// After a runaway, all else is passed over.
    pub fn push(&mut self, delta: Delta, show: &mut impl FnMut(Piece)) {
        match delta {
            _ if self.has_run_away() => {}
            Delta::Text(text) => self.push_content(&text, show),
            Delta::Reasoning { text, field } => {
                self.reasoning_field = field.map(str::to_owned);
                self.push_reasoning(&text, show);
            }
            Delta::Call(fragment) => self.push_call_fragment(&fragment, show),
            Delta::ServerItem(item) => {
                server_items::push(&mut self.server_items, &item);
                self.reply_bytes += item.to_string().len();
            }
            Delta::Prefill(progress) => show(Piece::Prefill(progress)),
            Delta::Usage(report) => self.usage.update(&report),
            Delta::Finish(finish) => self.finish = Some(finish),
        }
        if self.has_run_away() {
            self.finish = Some(Finish::Runaway);
        }
    }

    /// The server has said that nothing more will come.
    pub fn end(&mut self) {
        self.finish.get_or_insert(Finish::Stop);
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

    pub fn has_run_away(&self) -> bool {
        self.is_repeating || self.reply_bytes > MAX_REPLY_BYTES || self.calls.count() > MAX_CALLS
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

/// Whether two calls ask for exactly the same, whatever their ids.
fn is_duplicate(a: &Call, b: &Call) -> bool {
    a.name == b.name && a.arguments == b.arguments && a.flaw == b.flaw
}
