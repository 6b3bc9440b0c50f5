//! Shows a stored session as it looked when it happened.

use std::mem::discriminant;

use crate::event::{Card, Event, Frontend, Status};
use crate::history::{Entry, query};
use crate::model::{Reply, shield};
use crate::text;

pub fn show(entries: &[Entry], skips_narration: bool, frontend: &dyn Frontend) {
    for (line, entry) in entries.iter().enumerate() {
        match entry {
            Entry::User(prompt) => frontend.emit(Event::User {
                text: prompt.text.clone(),
            }),
            Entry::Steering { text, .. } => frontend.emit(Event::User { text: text.clone() }),
            Entry::Reply(reply) => show_reply(reply, skips_narration, frontend),
            Entry::Result { card, .. } | Entry::Checked { card, .. } => {
                frontend.emit(Event::Card(card.clone()))
            }
            Entry::Undone {
                is_automatic: false,
                ..
            } if !follows_its_like(entries, line) => {
                frontend.notice("Edits were taken back with `/undo`.");
            }
            Entry::Redone { .. } if !follows_its_like(entries, line) => {
                frontend.notice("Edits that had been taken back stand again.");
            }
            Entry::Rewound { .. } => frontend.notice("The conversation was rewound to here."),
            Entry::Cleared => frontend.notice("The context was cleared."),
            Entry::Unreadable => {
                frontend.notice("A damaged line of this thread's log was skipped.")
            }
            _ => {}
        }
    }
    for call in query::unanswered_calls(entries) {
        frontend.emit(Event::Card(Card {
            id: text::new_id(),
            title: format!("{} (interrupted)", text::code(&call.name)),
            status: Status::Failed,
            ..Card::default()
        }));
    }
    let steps = query::plan(entries).to_vec();
    if !steps.is_empty() {
        frontend.emit(Event::Plan { steps });
    }
}

/// An undo or a redo has an entry for each file, and is shown once.
fn follows_its_like(entries: &[Entry], line: usize) -> bool {
    entries[..line].last().map(discriminant) == Some(discriminant(&entries[line]))
}

fn show_reply(reply: &Reply, skips_narration: bool, frontend: &dyn Frontend) {
    let text = format!("{}{}", reply.reasoning, reply.thought);
    if !text.is_empty() {
        frontend.emit(Event::Thought { text });
    }
    let is_skipped = skips_narration && !reply.calls.is_empty();
    if !reply.text.is_empty() && !is_skipped {
        let text = shield::lower(&reply.text).into_owned();
        frontend.emit(Event::Text { text });
    }
}
