//! Runs the check when the model has answered, and tells it of a failure that is news.

use async_trait::async_trait;

use super::CheckRun;
use crate::agent::halt::TurnResult;
use crate::agent::observer::{Next, Observer};
use crate::agent::turn::Turn;
use crate::agent::{goal, instructions};
use crate::history::{CheckStatus, Entry};
use crate::text;

/// Without a goal, the model is told of this many failures in one attempt.
const ROUNDS: usize = 2;

#[derive(Default)]
pub struct Review {
    /// The failures that the model was told of in this attempt.
    told: Vec<CheckRun>,
}

#[async_trait]
impl Observer for Review {
    async fn before_attempt(&mut self, _: &mut Turn<'_>) -> TurnResult {
        self.told.clear();
        Ok(())
    }

    async fn before_end(&mut self, turn: &mut Turn<'_>) -> TurnResult<Next> {
        let Some(command) = turn.check.command.as_deref().map(text::code) else {
            return Ok(Next::GoOn);
        };
        let has_goal = turn.goal.is_some();
        if !turn.has_changed_code() || (has_goal && !goal::weakened_tests(turn).await?.is_empty()) {
            return Ok(Next::GoOn);
        }
        let run = turn.check_now().await?;
        match run.status {
            CheckStatus::Passed => {}
            CheckStatus::NotRun => {
                let notice = format!("The edits are unchecked: {command} did not run.");
                turn.controls.frontend.notice(&notice);
            }
            CheckStatus::Failed if run.is_known_to_model => {}
            CheckStatus::Failed if has_goal && self.repair_helps(&run) => {
                let is_as_before = self.is_known(&run, turn);
                self.told.push(run);
                let failure = turn.tell_of_check();
                let failure = if is_as_before {
                    format!("{command} fails just as before.")
                } else {
                    failure
                };
                return Ok(Next::Tell(format!("[The goal is not met yet. {failure}]")));
            }
            CheckStatus::Failed
                if !has_goal && self.told.len() < ROUNDS && !self.is_known(&run, turn) =>
            {
                self.told.push(run);
                let failure = turn.tell_of_check();
                return Ok(Next::Tell(format!(
                    "[After your edits, {failure}\n{}]",
                    instructions::CHECK_IS_A_FACT
                )));
            }
            CheckStatus::Failed => {}
        }
        Ok(Next::GoOn)
    }
}

impl Review {
    /// A first repair is always tried. Later ones only follow one that made fewer tests fail.
    fn repair_helps(&self, run: &CheckRun) -> bool {
        self.told
            .last()
            .is_none_or(|last| run.failing() < last.failing())
    }

    /// Whether the check has failed in just this way before, in this turn or an earlier one.
    fn is_known(&self, run: &CheckRun, turn: &Turn<'_>) -> bool {
        let signature = run.signature();
        let mut earlier_turns = turn.conversation.entries()[..turn.first_line].iter().rev();
        let earlier = earlier_turns.find_map(|entry| match entry {
            Entry::Checked { failure, .. } => Some(failure.as_ref()),
            _ => None,
        });
        let mut in_this_turn = self.told.iter().chain(&turn.check.baseline);
        earlier.flatten() == Some(&signature) || in_this_turn.any(|it| it.signature() == signature)
    }
}
