//! Reads a reply in either wire format and either tool protocol. The events of the Responses API,
//! and a step of our own, are turned into the deltas of a chat completion. So one assembler serves
//! them all.

use serde_json::{Value, json};

use super::stream::FrameReader;
use crate::model::chat::assemble::{Assembler, Completion};
use crate::model::chat::sse::Frame;
use crate::model::fault::Fault;
use crate::model::message::{Piece, Prefix, Reply, Request};
use crate::model::plain::{Answer, PlainDecoder};
use crate::model::responses::EventTranslator;
use crate::model::step::{StepDecoder, StepPart};

pub struct ReplyReader {
    assembler: Assembler,
    /// It is there if the reply comes from the Responses API.
    translator: Option<EventTranslator>,
    /// It is there if the reply is a step of our own protocol.
    step: Option<StepDecoder>,
    /// It is there if the reply is a command with plain code.
    plain: Option<PlainDecoder>,
    thought: String,
    has_named_call: bool,
}

impl ReplyReader {
    pub fn new(prefix: &Prefix, expects_step: bool) -> Self {
        let tool_names = prefix.tools.iter().map(|tool| tool.name.clone());
        Self {
            assembler: Assembler::new(tool_names.collect()),
            translator: None,
            step: expects_step.then(StepDecoder::default),
            plain: None,
            thought: String::new(),
            has_named_call: false,
        }
    }

    /// Reads the reply as plain code, if that is what the request is in.
    pub fn suited_to(mut self, request: &Request) -> Self {
        let expects_thought = request
            .form
            .is_some_and(|form| form.answer == Answer::ThoughtFirst);
        self.plain = request
            .prefix
            .is_plain
            .then(|| PlainDecoder::new(expects_thought));
        self
    }

    pub fn translating_with(mut self, translator: EventTranslator) -> Self {
        self.translator = Some(translator);
        self
    }

    /// Has the reply keep what this server wants back with it. `None` keeps nothing.
    pub fn keeping_items_of(mut self, issuer: Option<String>) -> Self {
        self.assembler.issuer = issuer;
        self
    }

    fn push_chat_frame(
        &mut self,
        mut frame: Frame,
        show: &mut impl FnMut(Piece),
    ) -> Result<bool, Fault> {
        let parts = match (&mut self.step, &mut self.plain, &mut frame) {
            (Some(step), _, Frame::Json(chunk)) => step.push(&take_content(chunk)),
            (_, Some(plain), Frame::Json(chunk)) => plain.push(&take_content(chunk)),
            _ => Vec::new(),
        };
        // Reasoning in the same chunk comes before the step, and so is shown first.
        let mut reads_on = self.assembler.push(frame, show)?;
        for part in parts {
            reads_on = reads_on && self.push_part(part, show)?;
        }
        Ok(reads_on)
    }

    fn push_part(&mut self, part: StepPart, show: &mut impl FnMut(Piece)) -> Result<bool, Fault> {
        let delta = match part {
            StepPart::Thought(text) => {
                self.thought += &text;
                show(Piece::Thought(text));
                return Ok(true);
            }
            StepPart::Text(text) => json!({"content": text}),
            StepPart::Call { name, arguments } => {
                let mut function = json!({"arguments": arguments});
                if !self.has_named_call {
                    function["name"] = name.into();
                    self.has_named_call = true;
                }
                json!({"tool_calls": [{"index": 0, "function": function}]})
            }
        };
        self.assembler
            .push(Frame::Json(json!({"choices": [{"delta": delta}]})), show)
    }

    pub fn slot(&self) -> Option<u64> {
        self.assembler.slot()
    }

    /// Gives what the user has seen of a reply that will not be finished.
    pub fn abandon(self) -> Reply {
        Reply {
            thought: self.thought,
            ..self.assembler.abandon()
        }
    }

    pub fn finish(mut self, show: &mut impl FnMut(Piece)) -> Result<Completion, Fault> {
        let was_cut = self.assembler.was_cut();
        let held = self.step.as_mut().and_then(StepDecoder::finish);
        if let Some(held) = held.or_else(|| self.plain.as_mut()?.finish(was_cut)) {
            self.push_part(held, show)?;
        }
        let mut completion = self.assembler.finish(show)?;
        completion.reply.thought = self.thought;
        Ok(completion)
    }
}

impl FrameReader for ReplyReader {
    fn push(&mut self, frame: Frame, show: &mut impl FnMut(Piece)) -> Result<bool, Fault> {
        let (Some(translator), Frame::Json(event)) = (&mut self.translator, &frame) else {
            return self.push_chat_frame(frame, show);
        };
        for chunk in translator.translate(event) {
            let reads_on = self.push_chat_frame(Frame::Json(chunk), show)?;
            if !reads_on {
                return Ok(false);
            }
        }
        Ok(true)
    }

    fn has_finished(&self) -> bool {
        self.assembler.has_finished()
    }
}

/// Removes the text from a chunk. A server that does not stream has it in `message`.
fn take_content(chunk: &mut Value) -> String {
    for pointer in ["/choices/0/delta/content", "/choices/0/message/content"] {
        if let Some(Value::String(content)) = chunk.pointer_mut(pointer) {
            return std::mem::take(content);
        }
    }
    String::new()
}
