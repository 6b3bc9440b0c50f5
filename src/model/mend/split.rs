//! Sorts a reply's content into answer, reasoning and calls as it arrives. Where the stream is cut never matters.

use super::formats::{self, Meaning, Seen};
use super::quoting::Quoting;
use crate::model::{Call, Flaw, Piece, Reply};

#[derive(Clone, Copy, Default)]
enum State {
    /// Nothing but white space and reasoning so far.
    #[default]
    Opening,
    Text,
    /// Reasoning, up to this tag.
    Thinking(&'static str),
    /// What follows may be a call, and is judged when the reply ends.
    Holding,
}

#[derive(Default)]
pub struct Splitter {
    tools: Vec<String>,
    source: String,
    /// How much of the source has been sorted.
    at: usize,
    state: State,
    quoting: Quoting,
    reply: Reply,
    channels: bool,
    /// Where the calls that nothing has followed begin, in the source and among the calls.
    last_calls: Option<(usize, usize)>,
}

impl Splitter {
    pub fn new(tools: Vec<String>) -> Self {
        Self {
            tools,
            ..Self::default()
        }
    }

    /// Takes reasoning that came in a field of its own.
    pub fn think(&mut self, text: &str, show: &mut impl FnMut(Piece)) {
        if !text.is_empty() {
            self.reply.reasoning += text;
            show(Piece::Thought(text.to_owned()));
        }
    }

    pub fn push(&mut self, text: &str, show: &mut impl FnMut(Piece)) {
        self.source += text;
        self.sort(false, show);
    }

    /// The bytes that wait for the end of the reply.
    pub fn held(&self) -> usize {
        if matches!(self.state, State::Holding) {
            self.source.len() - self.at
        } else {
            0
        }
    }

    /// What was shown so far, with no calls.
    pub fn abandon(self) -> Reply {
        Reply {
            calls: Vec::new(),
            ..self.reply
        }
    }

    /// With `structured` calls in the reply, markup is hidden and nothing is recovered from it.
    pub fn finish(mut self, structured: bool, show: &mut impl FnMut(Piece)) -> Reply {
        self.sort(true, show);
        let mut reply = self.reply;
        if structured {
            reply.calls.clear();
        } else if !reply.calls.is_empty() {
            reply.text.truncate(reply.text.trim_end().len());
        } else if reply.text.trim().is_empty() {
            let mut inner = Self {
                source: reply.reasoning.clone(),
                state: State::Text,
                ..Self::new(self.tools)
            };
            inner.sort(true, &mut |_| {});
            if let Some((offset, first)) = inner
                .last_calls
                .filter(|_| inner.reply.calls.iter().all(|call| call.flaw.is_none()))
            {
                reply.calls = inner.reply.calls.split_off(first);
                reply
                    .reasoning
                    .truncate(inner.source[..offset].trim_end().len());
            }
        }
        reply
    }

    fn sort(&mut self, ended: bool, show: &mut impl FnMut(Piece)) {
        let source = std::mem::take(&mut self.source);
        while self.at < source.len() {
            let rest = &source[self.at..];
            let sorted = match self.state {
                State::Holding if !ended => None,
                State::Thinking(tag) => self.thinking(rest, tag, ended, show),
                State::Opening | State::Holding if self.reply.text.is_empty() => {
                    self.opening(&source, ended, show)
                }
                _ => self.text(&source, ended, show),
            };
            let Some(length) = sorted else { break };
            self.at += length;
        }
        self.source = source;
    }

    fn thinking(
        &mut self,
        rest: &str,
        tag: &str,
        ended: bool,
        show: &mut impl FnMut(Piece),
    ) -> Option<usize> {
        let (end, length) = match rest.find(tag) {
            Some(at) => {
                self.state = State::Opening;
                (at, at + tag.len())
            }
            None => {
                let partial = (1..tag.len())
                    .rev()
                    .find(|&length| !ended && rest.ends_with(&tag[..length]));
                // White space waits too, because the reasoning ends without it.
                let end = rest[..rest.len() - partial.unwrap_or(0)].trim_end().len();
                (end, if ended { rest.len() } else { end })
            }
        };
        let thought = rest[..end].trim_end();
        self.think(
            if self.reply.reasoning.is_empty() {
                thought.trim_start()
            } else {
                thought
            },
            show,
        );
        (length > 0).then_some(length)
    }

    fn opening(
        &mut self,
        source: &str,
        ended: bool,
        show: &mut impl FnMut(Piece),
    ) -> Option<usize> {
        let rest = &source[self.at..];
        let start = rest.trim_start();
        if start.is_empty() {
            return None;
        }
        for pattern in formats::WHOLE
            .iter()
            .filter(|_| self.reply.calls.is_empty())
        {
            match formats::starts_with(start, pattern, ended) {
                Seen::Maybe => return None,
                Seen::Yes(_) if !ended => return self.hold(),
                Seen::Yes(_) => {
                    if let Some(calls) = formats::whole(start, &self.tools) {
                        self.reply.calls = calls;
                        return Some(rest.len());
                    }
                }
                Seen::No => {}
            }
        }
        let blank = rest.len() - start.len();
        match self.markup(source, blank, ended) {
            Seen::Yes(length) => Some(blank + length),
            Seen::Maybe => None,
            Seen::No => {
                self.state = State::Text;
                // White space that only parts the answer from a tag is dropped; a plain reply stays as it came.
                let end = blank + plain_run(start);
                self.say(&rest[if self.at == 0 { 0 } else { blank }..end], show);
                Some(end)
            }
        }
    }

    fn text(&mut self, source: &str, ended: bool, show: &mut impl FnMut(Piece)) -> Option<usize> {
        let rest = &source[self.at..];
        if rest.starts_with(['<', '[']) && !self.quoting.is_quoted() {
            match self.markup(source, 0, ended) {
                Seen::Yes(length) => return Some(length),
                Seen::Maybe => return None,
                Seen::No => {}
            }
        }
        let length = plain_run(rest);
        self.say(&rest[..length], show);
        Some(length)
    }

    fn hold(&mut self) -> Option<usize> {
        self.state = State::Holding;
        None
    }

    fn say(&mut self, text: &str, show: &mut impl FnMut(Piece)) {
        text.chars().for_each(|c| self.quoting.push(c));
        self.last_calls = self.last_calls.filter(|_| text.trim().is_empty());
        self.reply.text += text;
        show(Piece::Text(text.to_owned()));
    }

    /// Acts on any markup that begins `skip` bytes on.
    fn markup(&mut self, source: &str, skip: usize, ended: bool) -> Seen {
        let (before, rest) = source.split_at(self.at + skip);
        let answered = !self.reply.text.trim().is_empty();
        let ends = self
            .channels
            .then_some((formats::CHANNEL_ENDS, Meaning::Framing));
        for (pattern, meaning) in formats::FORMATS.iter().copied().chain(ends) {
            let length = match formats::starts_with(rest, pattern, ended) {
                Seen::Yes(length) => length,
                Seen::Maybe => return Seen::Maybe,
                Seen::No => continue,
            };
            self.channels |= rest.starts_with("<|channel|>") || rest.starts_with("<|start|>");
            match meaning {
                Meaning::Call(_) if !ended => {
                    self.hold();
                    return Seen::Maybe;
                }
                Meaning::Call(parse) => return self.call(parse, before.len(), rest, length),
                Meaning::Think(tag) if !answered || self.channels => {
                    self.state = State::Thinking(tag)
                }
                Meaning::EndThink if self.reply.reasoning.is_empty() => {
                    self.reply = Reply {
                        reasoning: before.trim().to_owned(),
                        ..Reply::default()
                    };
                    (self.state, self.quoting, self.last_calls) =
                        (State::Opening, Quoting::default(), None);
                }
                Meaning::EndThink if !answered => {}
                Meaning::Framing => {}
                Meaning::Think(_) | Meaning::EndThink => continue,
            }
            return Seen::Yes(length);
        }
        Seen::No
    }

    fn call(&mut self, parse: formats::Parser, offset: usize, markup: &str, tag: usize) -> Seen {
        let named = self
            .tools
            .iter()
            .filter_map(|tool| Some((markup.find(tool.as_str())?, tool)))
            .min();
        let (calls, after) = match (parse(markup), named) {
            (Ok(parsed), _) => parsed,
            // A tag with no tool's name near it is prose about that tag.
            (Err(Flaw::Invalid), named) if named.is_none_or(|(at, _)| at > tag + 40) => {
                return Seen::No;
            }
            // Where broken markup ends is unknown, and what follows it may be the inside of an argument.
            (Err(flaw), named) => (
                vec![Call::new(
                    named.map_or("unknown", |(_, tool)| tool),
                    Err(flaw),
                )],
                "",
            ),
        };
        self.last_calls
            .get_or_insert((offset, self.reply.calls.len()));
        self.reply.calls.extend(calls);
        Seen::Yes(markup.len() - after.len())
    }
}

/// The length of the first character and all that follows it before markup could begin.
fn plain_run(text: &str) -> usize {
    let first = text.ceil_char_boundary(1);
    text[first..]
        .find(['<', '['])
        .map_or(text.len(), |at| first + at)
}
