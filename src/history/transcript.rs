//! Turns the log into the messages that the model is sent. Pure.
//!
//! Any log gives messages that a strict chat template accepts: roles alternate, and each call has
//! one result. Nothing is merged into an earlier message, so each request extends the one before.

use std::collections::VecDeque;

use super::entry::Entry;
use super::query;
use super::view::View;
use crate::event::Status;
use crate::model::{Image, Message, Reply};
use crate::text;

pub const NO_RESULT: &str =
    "Interrupted. This may or may not have run; check before you repeat it.";
/// Stands between two replies.
const GO_ON: &str = "Continue.";
/// Most servers take images only from the user.
const WITH_IMAGES: &str = "This is what you read. Go on with the task.";
/// A result of at most this many bytes is not worth a stub.
const STUB_ABOVE: usize = 300;
/// The tool whose result is a helper's answer.
pub const TASK: &str = "task";

/// The live history, which may end with a reply.
pub fn messages(entries: &[Entry]) -> Vec<Message> {
    messages_in(View::of(entries), entries)
}

/// The live history, ending in something for the model to answer.
pub fn to_answer(entries: &[Entry]) -> Vec<Message> {
    let messages = messages(entries);
    match messages.last() {
        None | Some(Message::Assistant(_)) => then_user(messages, GO_ON),
        Some(_) => messages,
    }
}

/// The history as it would be under another view.
pub fn messages_in(view: View, entries: &[Entry]) -> Vec<Message> {
    let mut transcript = Transcript::default();
    if let Some(summary) = view.summary {
        transcript.push(Message::user(summary));
    }
    let dropped = query::dropped_prompts(entries);
    for (line, entry) in entries.iter().enumerate().skip(view.from) {
        match entry {
            Entry::User(prompt) if !dropped.contains(&line) => {
                let text = transcript.with_notes(prompt.for_model());
                let images = prompt.images.clone();
                transcript.push(Message::User { text, images });
                transcript.awaits_briefing = true;
            }
            Entry::User(_) => transcript.awaits_briefing = false,
            Entry::Briefing { before, after } => transcript.brief(before, after),
            Entry::Steering {
                text,
                joins_result: true,
            } => transcript.add_to_last(&format!("[The user adds: {text}]"), text),
            Entry::Carried { text } if line >= view.pruned_before => {
                transcript.add_to_last(text, text)
            }
            Entry::TaskBegan { prompt } => {
                transcript.push(Message::user(prompt));
                transcript.awaits_briefing = true;
            }
            Entry::Nudge { text } | Entry::Steering { text, .. } => {
                transcript.push(Message::user(text))
            }
            Entry::Reply(reply) => transcript.push_reply(reply.clone()),
            Entry::Result { id, text, card } => {
                // A helper's answer cannot be had again for the price of one call.
                let is_old = line < view.pruned_before && !transcript.is_task(id);
                if is_old && text.len() > STUB_ABOVE {
                    transcript.push_result(id, &stub_for(text, card.status));
                } else {
                    transcript.push_result(id, text);
                }
            }
            Entry::Image(image) if line >= view.pruned_before && !dropped.contains(&line) => {
                transcript.images.push(image.clone());
            }
            Entry::Note { text } => transcript.notes += &format!("\n\n[{text}]"),
            Entry::Rules { name, text } => {
                transcript.notes +=
                    &format!("\n\n[The project's {name}, for all under its folder:\n{text}]");
            }
            _ => {}
        }
    }
    transcript.close_open_calls();
    transcript.messages
}

/// Adds a user's message to a history, with a reply before it if the roles need one.
pub fn then_user(messages: Vec<Message>, text: &str) -> Vec<Message> {
    let mut transcript = Transcript {
        messages,
        ..Transcript::default()
    };
    transcript.push(Message::user(text));
    transcript.messages
}

/// A call that has failed must not come to look as if it had worked.
fn stub_for(result: &str, status: Status) -> String {
    let lines = result.lines().count();
    let mut stub = format!("[{lines} lines of old output removed to make room]");
    if status == Status::Failed {
        let first = result.lines().next().filter(|it| it.starts_with("Error"));
        let verdict = first.or(result.lines().rfind(|it| it.starts_with("Exit ")));
        stub += &format!(
            "\n{}",
            text::clip(verdict.unwrap_or("It failed."), STUB_ABOVE / 2)
        );
    }
    stub
}

#[derive(Default)]
struct Transcript {
    messages: Vec<Message>,
    /// The ids of the calls that have no result yet.
    open_calls: VecDeque<String>,
    /// The notes that wait for the next prompt or result.
    notes: String,
    /// The images that wait for the last result of a reply.
    images: Vec<Image>,
    /// The latest prompt is among the messages, and was not dropped or summarised.
    awaits_briefing: bool,
}

impl Transcript {
    fn is_task(&self, id: &str) -> bool {
        let last_reply = self
            .messages
            .iter()
            .rev()
            .find_map(|message| match message {
                Message::Assistant(reply) => Some(reply),
                _ => None,
            });
        last_reply.is_some_and(|it| {
            it.calls
                .iter()
                .any(|call| call.id == id && call.name == TASK)
        })
    }

    fn with_notes(&mut self, text: &str) -> String {
        text.to_owned() + &std::mem::take(&mut self.notes)
    }

    fn close_open_calls(&mut self) {
        for id in self.open_calls.drain(..) {
            let text = NO_RESULT.into();
            self.messages.push(Message::Result { id, text });
        }
    }

    /// Adds a prompt or a reply, with a filler before it if the last message had the same role.
    fn push(&mut self, message: Message) {
        self.close_open_calls();
        self.images.clear();
        let awaits_reply = !matches!(self.messages.last(), None | Some(Message::Assistant(_)));
        match message {
            Message::Assistant(_) if !awaits_reply => self.messages.push(Message::user(GO_ON)),
            Message::User { .. } if awaits_reply => {
                self.messages.push(Message::Assistant(Reply::filler()))
            }
            _ => {}
        }
        self.messages.push(message);
    }

    fn brief(&mut self, before: &str, after: &str) {
        if self.awaits_briefing
            && let Some(Message::User { text, .. }) = self.messages.last_mut()
        {
            *text = format!("{before}{text}{}{after}", std::mem::take(&mut self.notes));
        }
    }

    /// After a reply, `alone` becomes a message of its own.
    fn add_to_last(&mut self, addition: &str, alone: &str) {
        match self.messages.last_mut() {
            Some(Message::Result { text, .. } | Message::User { text, .. }) => {
                *text += &format!("\n\n{addition}")
            }
            _ => self.push(Message::user(alone)),
        }
    }

    fn push_reply(&mut self, mut reply: Reply) {
        if reply.text.trim().is_empty() && reply.calls.is_empty() {
            reply.text = Reply::filler().text;
        }
        let ids = reply.calls.iter().map(|call| call.id.clone()).collect();
        self.push(Message::Assistant(reply));
        self.open_calls = ids;
    }

    /// Adds a call's result. Results keep the order of their calls, so any earlier call that is
    /// still open was interrupted. A result with no open call is left out.
    fn push_result(&mut self, id: &str, text: &str) {
        let Some(position) = self.open_calls.iter().position(|open| open == id) else {
            return;
        };
        let later_calls = self.open_calls.split_off(position + 1);
        self.open_calls.pop_back();
        self.close_open_calls();
        let text = self.with_notes(text);
        let id = id.to_owned();
        self.messages.push(Message::Result { id, text });
        self.open_calls = later_calls;
        if self.open_calls.is_empty() && !self.images.is_empty() {
            let (text, images) = (WITH_IMAGES.into(), std::mem::take(&mut self.images));
            self.push(Message::User { text, images });
        }
    }
}
