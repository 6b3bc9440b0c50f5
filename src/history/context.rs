//! From the log to what the model is sent. Pure, and any log gives a history that a strict template accepts.
//!
//! Nothing is merged into or moved within an earlier message, so each request extends the one before.

use std::collections::VecDeque;

use super::{Entry, Settings};
use crate::event::Step;
use crate::model::{Call, Message, Prefix, Reply};

pub const NO_RESULT: &str =
    "Interrupted. This may or may not have run; check before you repeat it.";
const NO_REPLY: &str = "(no reply)";
const GO_ON: &str = "Continue.";
/// A result shorter than this is not worth a stub.
const STUB_FROM: usize = 300;

/// Which part of the log the model still sees.
#[derive(Clone, Copy, Default)]
pub struct View<'a> {
    pub summary: Option<&'a str>,
    pub from: usize,
    pub pruned_before: usize,
}

/// The line after the last `/clear`.
pub fn start(entries: &[Entry]) -> usize {
    entries
        .iter()
        .rposition(|entry| matches!(entry, Entry::Cleared))
        .map_or(0, |at| at + 1)
}

impl<'a> View<'a> {
    pub fn of(entries: &'a [Entry]) -> Self {
        let mut view = Self {
            from: start(entries),
            ..Self::default()
        };
        for entry in &entries[view.from..] {
            match entry {
                Entry::Summary { text, keep_from } => {
                    (view.summary, view.from) = (Some(text.as_str()), view.from.max(*keep_from))
                }
                Entry::Pruned { before } => view.pruned_before = *before,
                _ => {}
            }
        }
        view
    }

    pub fn messages(&self, entries: &[Entry]) -> Vec<Message> {
        let mut history = History::default();
        self.summary
            .iter()
            .for_each(|text| history.push(Message::user(*text)));
        let dropped = dropped(entries);
        for (line, entry) in entries.iter().enumerate().skip(self.from) {
            match entry {
                Entry::User(_) if dropped.contains(&line) => {}
                Entry::User(prompt) => {
                    let text = history.with_notes(prompt.for_model());
                    history.push(Message::User {
                        text,
                        images: prompt.images.clone(),
                    });
                }
                Entry::Nudge { text } => history.push(Message::user(text)),
                Entry::Reply(reply) => history.reply(reply.clone()),
                Entry::Result { id, text, .. }
                    if line < self.pruned_before && text.len() > STUB_FROM =>
                {
                    history.result(
                        id,
                        &format!(
                            "[{} lines of old output removed to make room]",
                            text.lines().count()
                        ),
                    );
                }
                Entry::Result { id, text, .. } => history.result(id, text),
                Entry::Note { text } => history.notes += &format!("\n\n[{text}]"),
                _ => {}
            }
        }
        history.close_calls();
        history.messages
    }
}

pub fn dropped(entries: &[Entry]) -> Vec<usize> {
    entries
        .iter()
        .filter_map(|entry| {
            if let Entry::Dropped { line } = entry {
                Some(*line)
            } else {
                None
            }
        })
        .collect()
}

/// The history as it stands, which may end with a reply.
pub fn messages(entries: &[Entry]) -> Vec<Message> {
    View::of(entries).messages(entries)
}

/// Adds a user's message to a history, with a reply before it if the roles need one.
pub fn then_user(messages: Vec<Message>, text: &str) -> Vec<Message> {
    let mut history = History {
        messages,
        ..History::default()
    };
    history.push(Message::user(text));
    history.messages
}

/// The history, ending in something for the model to answer.
pub fn to_answer(entries: &[Entry]) -> Vec<Message> {
    let messages = messages(entries);
    if matches!(messages.last(), None | Some(Message::Assistant(_))) {
        then_user(messages, GO_ON)
    } else {
        messages
    }
}

#[derive(Default)]
struct History {
    messages: Vec<Message>,
    /// The calls that have no result yet.
    open: VecDeque<String>,
    notes: String,
}

impl History {
    fn with_notes(&mut self, text: &str) -> String {
        text.to_owned() + &std::mem::take(&mut self.notes)
    }

    fn close_calls(&mut self) {
        self.messages
            .extend(self.open.drain(..).map(|id| Message::Result {
                id,
                text: NO_RESULT.into(),
            }));
    }

    fn push(&mut self, message: Message) {
        self.close_calls();
        let awaits_reply = matches!(
            self.messages.last(),
            Some(Message::User { .. } | Message::Result { .. })
        );
        match (&message, awaits_reply) {
            (Message::Assistant(_), false) => self.messages.push(Message::user(GO_ON)),
            (Message::User { .. }, true) => self.messages.push(Message::Assistant(Reply {
                text: NO_REPLY.into(),
                ..Reply::default()
            })),
            _ => {}
        }
        self.messages.push(message);
    }

    fn reply(&mut self, mut reply: Reply) {
        if reply.text.trim().is_empty() && reply.calls.is_empty() {
            reply.text = NO_REPLY.into();
        }
        let open = reply.calls.iter().map(|call| call.id.clone()).collect();
        self.push(Message::Assistant(reply));
        self.open = open;
    }

    fn result(&mut self, id: &str, text: &str) {
        let Some(at) = self.open.iter().position(|open| open == id) else {
            return;
        };
        let later = self.open.split_off(at + 1);
        self.open.pop_back();
        self.close_calls();
        let text = self.with_notes(text);
        self.messages.push(Message::Result {
            id: id.to_owned(),
            text,
        });
        self.open = later;
    }
}

/// The calls of the last reply that have no result, because the process died.
pub fn unanswered(entries: &[Entry]) -> &[Call] {
    let mut results = 0;
    for entry in entries.iter().rev() {
        match entry {
            Entry::Result { .. } => results += 1,
            Entry::Reply(reply) => return reply.calls.get(results..).unwrap_or_default(),
            _ => {}
        }
    }
    &[]
}

pub fn prefix(entries: &[Entry]) -> Option<&Prefix> {
    entries.iter().rev().find_map(|entry| {
        if let Entry::Prefix(prefix) = entry {
            Some(prefix)
        } else {
            None
        }
    })
}

pub fn settings(entries: &[Entry]) -> Option<&Settings> {
    entries.iter().rev().find_map(|entry| {
        if let Entry::Settings(settings) = entry {
            Some(settings)
        } else {
            None
        }
    })
}

pub fn plan(entries: &[Entry]) -> &[Step] {
    let mut since = entries[start(entries)..].iter().rev();
    since
        .find_map(|entry| {
            if let Entry::Plan { steps } = entry {
                Some(steps.as_slice())
            } else {
                None
            }
        })
        .unwrap_or_default()
}

/// Counts the times that the history was changed other than at its end.
pub fn epoch(entries: &[Entry]) -> usize {
    let prefixes = entries
        .iter()
        .filter(|entry| matches!(entry, Entry::Prefix(_)))
        .count();
    let rewrites = |entry: &&Entry| {
        matches!(
            entry,
            Entry::Pruned { .. } | Entry::Summary { .. } | Entry::Cleared | Entry::Dropped { .. }
        )
    };
    entries.iter().filter(rewrites).count() + prefixes.saturating_sub(1)
}
