//! What came of a prompt, for a script to read. The field names are released in `run --json`.

use serde::Serialize;

use crate::agent::{Conversation, RefusedCall, work};
use crate::history::Entry;
use crate::model::shield;

#[derive(Clone, Default, Serialize)]
pub struct Outcome {
    /// The model's last word, if the turn ended with one.
    pub answer: Option<String>,
    pub changed_files: Vec<String>,
    pub refused_calls: Vec<RefusedCall>,
}

impl Outcome {
    /// The outcome of the turn that has just ended.
    pub(super) fn of_turn(conversation: &Conversation) -> Self {
        let entries = conversation.entries();
        let mut newest_first = entries[work::start_of_turn(entries)..].iter().rev();
        let last_reply = newest_first.find_map(|entry| match entry {
            Entry::Reply(reply) => Some(reply),
            _ => None,
        });
        let answer = last_reply.filter(|reply| reply.calls.is_empty());
        let changed = work::changed_files(entries).into_iter();
        Self {
            answer: answer.map(|reply| shield::lower(&reply.text).into_owned()),
            changed_files: changed
                .map(|path| conversation.workspace.name_of(path))
                .collect(),
            refused_calls: conversation.refused_calls.clone(),
        }
    }
}
