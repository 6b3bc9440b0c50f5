//! Sorts a reply's content into answer, reasoning and calls as it arrives.
//!
//! The result never depends on where the stream is cut into chunks. Text that could still turn out
//! to be markup waits for the next chunk, and a call waits for the end of the reply.

use super::formats::{self, MARKUP_STARTS, Markup};
use super::parsers::{self, CallParser, ParsedCalls};
use super::pattern::{Arrival, TagMatch, match_start};
use super::quoting::Quoting;
use crate::model::{Call, Flaw, Piece, Reply};

/// The name given to a call that names no tool.
pub const UNKNOWN_TOOL: &str = "unknown";

/// How many bytes after its tag invalid markup must name a tool, to count as a call.
const MAX_NAME_DISTANCE: usize = 40;

/// The part of the reply that the splitter is in.
#[derive(Clone, Copy, Default, PartialEq)]
enum ReplyPart {
    /// There has been nothing but white space and reasoning so far.
    #[default]
    Opening,
    Answer,
    Reasoning {
        closing_tag: &'static str,
    },
    /// What follows may be a call, and is judged when the reply ends.
    Held,
}

/// The calls that no text has followed.
#[derive(Clone, Copy)]
struct TrailingCalls {
    /// Where they begin in the content.
    offset: usize,
    /// Where they begin among the reply's calls.
    first_index: usize,
}

/// What one step of sorting achieved.
enum SortStep {
    /// This many bytes were sorted.
    Took(usize),
    /// Nothing can be sorted until more arrives.
    Wait,
}

#[derive(Default)]
pub struct Splitter {
    /// The names of the tools on offer.
    tools: Vec<String>,
    content: String,
    /// How many bytes of the content have been sorted.
    sorted: usize,
    part: ReplyPart,
    quoting: Quoting,
    reply: Reply,
    /// Whether the reply has used gpt-oss's channels.
    uses_channels: bool,
    trailing_calls: Option<TrailingCalls>,
}

impl Splitter {
    pub fn new(tools: Vec<String>) -> Self {
        Self {
            tools,
            ..Self::default()
        }
    }

    /// Takes more of the content.
    pub fn push(&mut self, text: &str, show: &mut impl FnMut(Piece)) {
        self.content += text;
        self.sort(Arrival::Partial, show);
    }

    /// Takes text that is known to be reasoning, such as what came in a field of its own.
    pub fn push_reasoning(&mut self, text: &str, show: &mut impl FnMut(Piece)) {
        if !text.is_empty() {
            self.reply.reasoning += text;
            show(Piece::Thought(text.to_owned()));
        }
    }

    /// The number of bytes that wait for the end of the reply.
    pub fn held_bytes(&self) -> usize {
        if self.part == ReplyPart::Held {
            self.content.len() - self.sorted
        } else {
            0
        }
    }

    /// Gives what was shown so far, with no calls.
    pub fn abandon(self) -> Reply {
        Reply {
            calls: Vec::new(),
            ..self.reply
        }
    }

    /// Ends a reply, and recovers the calls that are written in it.
    pub fn finish(mut self, show: &mut impl FnMut(Piece)) -> Reply {
        self.sort(Arrival::Complete, show);
        let mut reply = self.reply;
        if !reply.calls.is_empty() {
            reply.text.truncate(reply.text.trim_end().len());
        } else if reply.text.trim().is_empty() {
            recover_calls_from_reasoning(&mut reply, self.tools);
        }
        reply
    }

    /// Ends a reply whose calls came in a field of their own. Markup is hidden, and nothing is
    /// recovered from it.
    pub fn finish_without_calls(mut self, show: &mut impl FnMut(Piece)) -> Reply {
        self.sort(Arrival::Complete, show);
        self.abandon()
    }

    /// Sorts as much of the content as can be decided.
    fn sort(&mut self, arrival: Arrival, show: &mut impl FnMut(Piece)) {
        // The content is taken out so that the steps can read it while they change `self`.
        let content = std::mem::take(&mut self.content);
        while self.sorted < content.len() {
            let step = match self.part {
                ReplyPart::Held if arrival == Arrival::Partial => SortStep::Wait,
                ReplyPart::Reasoning { closing_tag } => {
                    self.sort_reasoning(&content, closing_tag, arrival, show)
                }
                ReplyPart::Opening | ReplyPart::Held if self.reply.text.is_empty() => {
                    self.sort_opening(&content, arrival, show)
                }
                _ => self.sort_answer(&content, arrival, show),
            };
            match step {
                SortStep::Took(length) => self.sorted += length,
                SortStep::Wait => break,
            }
        }
        self.content = content;
    }

    fn sort_reasoning(
        &mut self,
        content: &str,
        closing_tag: &str,
        arrival: Arrival,
        show: &mut impl FnMut(Piece),
    ) -> SortStep {
        let rest = &content[self.sorted..];
        if let Some(at) = rest.find(closing_tag) {
            self.part = ReplyPart::Opening;
            self.push_trimmed_reasoning(&rest[..at], show);
            return SortStep::Took(at + closing_tag.len());
        }
        let certain = match arrival {
            Arrival::Complete => rest,
            // White space waits too, because the reasoning ends without it.
            Arrival::Partial => without_partial_tag(rest, closing_tag).trim_end(),
        };
        if certain.is_empty() {
            return SortStep::Wait;
        }
        self.push_trimmed_reasoning(certain, show);
        SortStep::Took(certain.len())
    }

    /// Adds to the reasoning, so that it neither begins nor ends with white space.
    fn push_trimmed_reasoning(&mut self, text: &str, show: &mut impl FnMut(Piece)) {
        let text = if self.reply.reasoning.is_empty() {
            text.trim()
        } else {
            text.trim_end()
        };
        self.push_reasoning(text, show);
    }

    /// Sorts content that no answer has come before. Only here can it be calls in bare JSON.
    fn sort_opening(
        &mut self,
        content: &str,
        arrival: Arrival,
        show: &mut impl FnMut(Piece),
    ) -> SortStep {
        let rest = &content[self.sorted..];
        let trimmed = rest.trim_start();
        if trimmed.is_empty() {
            return SortStep::Wait;
        }
        let blank = rest.len() - trimmed.len();

        let mut found = self.take_bare_json(trimmed, arrival);
        if matches!(found, TagMatch::Absent) {
            found = self.take_markup(content, self.sorted + blank, arrival);
        }
        match found {
            TagMatch::Found(length) => SortStep::Took(blank + length),
            TagMatch::Undecided => SortStep::Wait,
            TagMatch::Absent => {
                self.part = ReplyPart::Answer;
                // White space that only parts the answer from a tag is dropped. A plain reply stays
                // as it came.
                let start = if self.sorted == 0 { 0 } else { blank };
                let end = blank + plain_length(trimmed);
                self.push_answer(&rest[start..end], show);
                SortStep::Took(end)
            }
        }
    }

    fn sort_answer(
        &mut self,
        content: &str,
        arrival: Arrival,
        show: &mut impl FnMut(Piece),
    ) -> SortStep {
        let rest = &content[self.sorted..];
        if rest.starts_with(MARKUP_STARTS) && !self.quoting.is_quoted() {
            match self.take_markup(content, self.sorted, arrival) {
                TagMatch::Found(length) => return SortStep::Took(length),
                TagMatch::Undecided => return SortStep::Wait,
                TagMatch::Absent => {}
            }
        }
        let length = plain_length(rest);
        self.push_answer(&rest[..length], show);
        SortStep::Took(length)
    }

    fn push_answer(&mut self, text: &str, show: &mut impl FnMut(Piece)) {
        self.quoting.push(text);
        if !text.trim().is_empty() {
            self.trailing_calls = None;
        }
        self.reply.text += text;
        show(Piece::Text(text.to_owned()));
    }

    /// Leaves the rest of the content unsorted until the reply ends.
    fn hold(&mut self) -> TagMatch {
        self.part = ReplyPart::Held;
        TagMatch::Undecided
    }

    /// Takes all of `text` as calls, if it is bare JSON and no other call came before it.
    fn take_bare_json(&mut self, text: &str, arrival: Arrival) -> TagMatch {
        if !self.reply.calls.is_empty() {
            return TagMatch::Absent;
        }
        for pattern in formats::BARE_JSON_STARTS {
            match match_start(text, pattern, arrival) {
                TagMatch::Absent => {}
                TagMatch::Undecided => return TagMatch::Undecided,
                TagMatch::Found(_) if arrival == Arrival::Partial => return self.hold(),
                TagMatch::Found(_) => {
                    if let Some(calls) = parsers::bare_json(text, &self.tools) {
                        self.reply.calls = calls;
                        return TagMatch::Found(text.len());
                    }
                }
            }
        }
        TagMatch::Absent
    }

    /// Acts on any markup that begins at `offset` in the content.
    fn take_markup(&mut self, content: &str, offset: usize, arrival: Arrival) -> TagMatch {
        let (before, rest) = content.split_at(offset);
        let has_answered = !self.reply.text.trim().is_empty();
        let channel_ends = self.uses_channels.then_some(&formats::CHANNEL_ENDS);
        for &(pattern, markup) in formats::FORMATS.iter().chain(channel_ends) {
            let tag_length = match match_start(rest, pattern, arrival) {
                TagMatch::Found(length) => length,
                TagMatch::Undecided => return TagMatch::Undecided,
                TagMatch::Absent => continue,
            };
            self.uses_channels |= starts_channel(rest);
            match markup {
                Markup::Call(_) if arrival == Arrival::Partial => return self.hold(),
                Markup::Call(parser) => return self.take_calls(parser, rest, offset, tag_length),
                Markup::ReasoningUntil(closing_tag) if !has_answered || self.uses_channels => {
                    self.part = ReplyPart::Reasoning { closing_tag };
                }
                Markup::ReasoningEnd if self.reply.reasoning.is_empty() => {
                    self.restart_after_reasoning(before);
                }
                Markup::ReasoningEnd if !has_answered => {}
                Markup::Framing => {}
                // In the middle of an answer, these tags are prose.
                Markup::ReasoningUntil(_) | Markup::ReasoningEnd => continue,
            }
            return TagMatch::Found(tag_length);
        }
        TagMatch::Absent
    }

    /// Starts the reply again, because all of its content so far has turned out to be reasoning.
    fn restart_after_reasoning(&mut self, reasoning: &str) {
        self.reply = Reply {
            reasoning: reasoning.trim().to_owned(),
            ..Reply::default()
        };
        self.part = ReplyPart::Opening;
        self.quoting = Quoting::default();
        self.trailing_calls = None;
    }

    /// Takes the calls at the start of `text`, which lies at `offset` in the content.
    fn take_calls(
        &mut self,
        parser: CallParser,
        text: &str,
        offset: usize,
        tag_length: usize,
    ) -> TagMatch {
        let parsed = match parser(text) {
            Ok(parsed) => parsed,
            Err(flaw) => {
                let Some(call) = self.flawed_call(text, tag_length, flaw) else {
                    return TagMatch::Absent;
                };
                // Nothing after broken markup is sorted. Where it ends is unknown, and what
                // follows may be the inside of an argument.
                ParsedCalls {
                    calls: vec![call],
                    rest: "",
                }
            }
        };
        self.trailing_calls.get_or_insert(TrailingCalls {
            offset,
            first_index: self.reply.calls.len(),
        });
        self.reply.calls.extend(parsed.calls);
        TagMatch::Found(text.len() - parsed.rest.len())
    }

    /// Gives the call that broken markup was meant to be, named after the first tool in it.
    /// Invalid markup with no tool's name near its tag gives none: it is prose about that tag.
    fn flawed_call(&self, text: &str, tag_length: usize, flaw: Flaw) -> Option<Call> {
        let first_mention = self
            .tools
            .iter()
            .filter_map(|tool| text.find(tool).map(|at| (at, tool)))
            .min();
        let is_near = first_mention.is_some_and(|(at, _)| at <= tag_length + MAX_NAME_DISTANCE);
        if flaw == Flaw::Invalid && !is_near {
            return None;
        }
        let name = first_mention.map_or(UNKNOWN_TOOL, |(_, tool)| tool);
        Some(Call::new(name, Err(flaw)))
    }
}

/// Moves the calls that end the reasoning into the reply, unless any call in it has a flaw.
/// A call that more reasoning follows was only a draft, and stays where it is.
fn recover_calls_from_reasoning(reply: &mut Reply, tools: Vec<String>) {
    let mut splitter = Splitter {
        content: reply.reasoning.clone(),
        part: ReplyPart::Answer,
        ..Splitter::new(tools)
    };
    splitter.sort(Arrival::Complete, &mut |_| {});
    let Some(trailing) = splitter.trailing_calls else {
        return;
    };
    let mut calls = splitter.reply.calls;
    if calls.iter().any(|call| call.flaw.is_some()) {
        return;
    }
    reply.calls = calls.split_off(trailing.first_index);
    let kept_length = reply.reasoning[..trailing.offset].trim_end().len();
    reply.reasoning.truncate(kept_length);
}

fn starts_channel(text: &str) -> bool {
    formats::CHANNEL_STARTS
        .iter()
        .any(|tag| text.starts_with(tag))
}

/// Gives `text` without an ending that could be the start of `tag`.
fn without_partial_tag<'a>(text: &'a str, tag: &str) -> &'a str {
    (1..tag.len())
        .rev()
        .find_map(|length| text.strip_suffix(&tag[..length]))
        .unwrap_or(text)
}

/// The length of the first character, and of all that follows it before markup could begin.
fn plain_length(text: &str) -> usize {
    let first = text.ceil_char_boundary(1);
    match text[first..].find(MARKUP_STARTS) {
        Some(at) => first + at,
        None => text.len(),
    }
}
