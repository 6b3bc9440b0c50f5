//! Reads a reply: from frames to deltas, through our own tool protocol if there is one, to the whole.

use super::sse::Frame;
use super::stream::FrameReader;
use super::{Decoder, Options};
use crate::model::fault::Fault;
use crate::model::message::{Piece, Reply, Request};
use crate::model::plain::{Answer, PlainDecoder};
use crate::model::reply::{Assembler, CallFragment, Completion, Delta};
use crate::model::step::{StepDecoder, StepPart};

/// How calls are written.
enum Protocol {
    Native,
    Step(StepDecoder),
    Plain(PlainDecoder),
}

pub struct ReplyReader {
    decoder: Box<dyn Decoder>,
    protocol: Protocol,
    assembler: Assembler,
    thought: String,
    has_named_call: bool,
}

impl ReplyReader {
    /// Reads a reply with native calls to the tools of these names.
    pub fn new(decoder: Box<dyn Decoder>, tools: Vec<String>) -> Self {
        Self {
            decoder,
            protocol: Protocol::Native,
            assembler: Assembler::new(tools),
            thought: String::new(),
            has_named_call: false,
        }
    }

    pub(super) fn for_request(
        decoder: Box<dyn Decoder>,
        request: &Request,
        options: &Options,
    ) -> Self {
        let tools = request.prefix.tools.iter().map(|tool| tool.name.clone());
        let mut reader = Self::new(decoder, tools.collect());
        reader.assembler.issuer = options.backend.issuer();
        if request.prefix.is_plain {
            let answer = request.form.map(|form| form.answer);
            let expects_thought = answer == Some(Answer::ThoughtFirst);
            reader.protocol = Protocol::Plain(PlainDecoder::new(expects_thought));
        } else if options.expects_step(request) {
            reader.protocol = Protocol::Step(StepDecoder::default());
        }
        reader
    }

    fn take(&mut self, delta: Delta, show: &mut impl FnMut(Piece)) {
        let parts = match (&mut self.protocol, delta) {
            (Protocol::Step(step), Delta::Text(text)) => step.push(&text),
            (Protocol::Plain(plain), Delta::Text(text)) => plain.push(&text),
            (_, delta) => return self.assembler.push(delta, show),
        };
        for part in parts {
            self.take_part(part, show);
        }
    }

    fn take_part(&mut self, part: StepPart, show: &mut impl FnMut(Piece)) {
        match part {
            StepPart::Thought(text) => {
                self.thought += &text;
                show(Piece::Thought(text));
            }
            StepPart::Text(text) => self.assembler.push(Delta::Text(text), show),
            StepPart::Call { name, arguments } => {
                let is_named = std::mem::replace(&mut self.has_named_call, true);
                let fragment = CallFragment {
                    index: Some(0),
                    name: if is_named { String::new() } else { name },
                    arguments,
                    ..CallFragment::default()
                };
                self.assembler.push(Delta::Call(fragment), show);
            }
        }
    }

    /// Gives what the user has seen of a reply that will not be finished.
    pub fn abandon(self) -> Reply {
        Reply {
            thought: self.thought,
            ..self.assembler.abandon()
        }
    }

    pub fn finish(mut self, show: &mut impl FnMut(Piece)) -> Result<Completion, Fault> {
        let held = match &mut self.protocol {
            Protocol::Native => None,
            Protocol::Step(step) => step.finish(),
            Protocol::Plain(plain) => plain.finish(self.assembler.was_cut()),
        };
        if let Some(held) = held {
            self.take_part(held, show);
        }
        let mut completion = self.assembler.finish(show)?;
        completion.reply.thought = self.thought;
        Ok(completion)
    }
}

impl FrameReader for ReplyReader {
    fn push(&mut self, frame: Frame, show: &mut impl FnMut(Piece)) -> Result<bool, Fault> {
        let Frame::Json(event) = frame else {
            self.assembler.end();
            return Ok(false);
        };
        for delta in self.decoder.decode(&event)? {
            self.take(delta, show);
        }
        Ok(!self.assembler.has_run_away())
    }

    fn has_finished(&self) -> bool {
        self.assembler.has_finished()
    }
}
