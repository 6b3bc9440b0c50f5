//! Where the turns of a log begin. Pure.

use super::entry::{Entry, Goal, Prompt};
use super::query;

pub struct LoggedTurn<'a> {
    pub first_line: usize,
    pub prompt_line: usize,
    pub prompt: &'a Prompt,
    pub goal: Option<Goal>,
}

/// The turns since the last `/clear`, oldest first.
pub fn turns(entries: &[Entry]) -> Vec<LoggedTurn<'_>> {
    let mut turns = Vec::new();
    let mut began = None;
    // A log from before `TurnBegan` has a turn's attachments just above its prompt.
    let mut first_sighting = None;
    for (line, entry) in query::since_clear(entries) {
        match entry {
            Entry::TurnBegan { goal } => began = Some((line, *goal)),
            Entry::Seen { .. } | Entry::Rules { .. } => drop(first_sighting.get_or_insert(line)),
            Entry::Reply(_) | Entry::Result { .. } => first_sighting = None,
            Entry::User(prompt) => {
                let unmarked = (first_sighting.take().unwrap_or(line), None);
                let (first_line, goal) = began.take().unwrap_or(unmarked);
                turns.push(LoggedTurn {
                    first_line,
                    prompt_line: line,
                    prompt,
                    goal,
                });
            }
            _ => {}
        }
    }
    turns
}
