//! What came of a turn, by the log and not by the model's word.

use std::collections::BTreeSet;

use serde::Serialize;

use super::check::Check;
use super::conversation::RefusedCall;
use super::halt::{Halt, Limit, TurnResult};
use super::turn::Turn;
use crate::event::{Card, Status};
use crate::history::CheckStatus;
use crate::text;
use crate::undo::standing;

/// How many of the changed files the last card names.
const MAX_CHANGED_NAMES: usize = 12;

/// The names of the fields are released in `run --json`.
#[derive(Clone, Default, Serialize)]
pub struct Outcome {
    /// The model's last word, if the turn ended with one.
    pub answer: Option<String>,
    pub changed_files: Vec<String>,
    pub refused_calls: Vec<RefusedCall>,
    /// How the check stands for the files as they now are.
    pub check: CheckStatus,
    pub attempts: u32,
    /// The turn had a goal, and did not meet it.
    #[serde(skip)]
    pub misses_goal: bool,
    /// The turn was stopped because the model's text kept repeating itself.
    #[serde(skip)]
    pub has_run_away: bool,
}

impl Outcome {
    pub(super) fn of(turn: &Turn<'_>, ending: &TurnResult) -> Self {
        let workspace = &turn.conversation.workspace;
        let paths = standing::changed_since(turn.conversation.entries(), turn.first_line);
        let mut changed: BTreeSet<String> = paths.iter().map(|it| workspace.name_of(it)).collect();
        changed.extend(turn.left_alone.iter().cloned());
        Self {
            answer: turn.answer.clone(),
            changed_files: changed.into_iter().collect(),
            refused_calls: turn.conversation.refused_calls.clone(),
            check: turn
                .standing_check()
                .map_or(CheckStatus::NotRun, |run| run.status),
            attempts: turn.attempt.number,
            misses_goal: turn.goal.is_some() && !turn.check.meets_goal,
            has_run_away: matches!(ending, Err(Halt::Limit(Limit::RepeatedText))),
        }
    }

    /// The turn's last card. It comes after any answer, since no list of words can tell whether an
    /// answer claims a change.
    pub(super) fn card(&self, check: &Check) -> Card {
        let names: Vec<String> = self
            .changed_files
            .iter()
            .map(|name| text::code(name))
            .collect();
        let has_changes = !names.is_empty();
        let mut title = if has_changes {
            format!("Changed {}", text::some_of(names, MAX_CHANGED_NAMES))
        } else {
            "No file changed".to_owned()
        };
        match self.check {
            CheckStatus::Passed => title += " · the check passes",
            CheckStatus::Failed => title += " · the check fails",
            CheckStatus::NotRun if has_changes && check.command.is_some() => {
                title += " · not checked"
            }
            CheckStatus::NotRun => {}
        }
        let has_failed = self.check == CheckStatus::Failed || self.misses_goal;
        Card {
            id: text::new_id(),
            title,
            status: if has_failed {
                Status::Failed
            } else {
                Status::Done
            },
            ..Card::default()
        }
    }
}
