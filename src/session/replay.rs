//! Shows a stored session as it looked when it happened.

use crate::event::{Card, Event, Frontend, Status};
use crate::history::{Entry, query};
use crate::model::{Reply, shield};
use crate::text;

pub fn show(entries: &[Entry], skips_narration: bool, frontend: &dyn Frontend) {
    for entry in entries {
        match entry {
            Entry::User(prompt) => frontend.emit(Event::User {
                text: prompt.text.clone(),
            }),
            Entry::Reply(reply) => show_reply(reply, skips_narration, frontend),
            Entry::Result { card, .. } => frontend.emit(Event::Card(card.clone())),
            Entry::Undone { .. } => frontend.notice("Edits were taken back with `/undo`."),
            Entry::Cleared => frontend.notice("The context was cleared."),
            Entry::Unreadable => {
                frontend.notice("A damaged line of this session's log was skipped.")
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
