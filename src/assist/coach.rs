//! Leads a weak model through an attempt, and gives up one that has gone wrong.
//!
//! Such a model copies its own mistakes, and a warning does not get it out. A fresh start does.

use std::time::Duration;

use async_trait::async_trait;

use super::briefing::Briefing;
use super::task::{self, Task};
use crate::agent::check::CheckRun;
use crate::agent::{CallOutcome, Effect, Next, Observer, Restriction, Turn, TurnResult};
use crate::code::roles;
use crate::config::Mode;
use crate::event::Kind;
use crate::history::CheckStatus;
use crate::model::plain::{Command, Form};

/// A weak model often writes a loop that never ends. So the check gets this many times as long as
/// it took at first, and twice as long after each time that it did not end.
const CHECK_PATIENCE_FACTOR: u32 = 10;
const LEAST_CHECK_PATIENCE: Duration = Duration::from_secs(10);
/// A mended function takes no more tokens than this, beyond one for each two bytes that were shown.
const SPARE_TOKENS: u64 = 200;

#[derive(Default)]
pub struct Coach {
    briefing: Option<Briefing>,
    /// What the model's last step in this attempt did, if it has taken one.
    last_effect: Option<Effect>,
    /// The check's last failure that the model is working on.
    failure: Option<CheckRun>,
}

#[async_trait]
impl Observer for Coach {
    async fn before_attempt(&mut self, turn: &mut Turn<'_>) -> TurnResult {
        if self.briefing.is_none() {
            let task = match task::of(turn).await? {
                Task::Question if turn.goal.is_some() => Task::Bug,
                task => task,
            };
            tracing::debug!(?task, "The model has named its task");
            self.briefing = Some(Briefing::prepare(task, turn).await?);
            let counted = turn
                .check
                .baseline
                .as_ref()
                .filter(|run| run.tests.is_some());
            turn.check.patience =
                counted.map(|run| LEAST_CHECK_PATIENCE.max(run.took * CHECK_PATIENCE_FACTOR));
        }
        self.last_effect = None;
        self.failure = turn
            .check
            .baseline
            .clone()
            .filter(|_| self.briefing().failure.is_some());
        self.briefing().give(turn)
    }

    fn before_request(&mut self, turn: &Turn<'_>, restriction: &mut Restriction) {
        let briefing = self.briefing();
        let mut form = Form {
            editable: briefing.paths.clone(),
            readable: [briefing.paths.as_slice(), &briefing.names].concat(),
            ..Form::default()
        };
        for name in turn.changed_in_attempt() {
            form.add_path(name);
        }
        let listings = briefing.listings(turn.attempt.number);
        let is_first_step = self.last_effect.is_none();
        // The user's word in mid-turn may ask for anything.
        let is_as_asked =
            turn.conversation.steering.is_empty() && self.last_effect != Some(Effect::Denied);
        let has_yet_to_edit = is_as_asked && turn.changed_in_attempt().is_empty();
        use Command::*;
        form.commands = match briefing.task {
            _ if turn.controls.mode.get() == Mode::Plan => {
                vec![Read, Search, Run, Fetch, Call, Plan, Answer]
            }
            Task::Bug if is_first_step && is_as_asked && !listings.is_empty() => {
                let bytes: usize = listings.iter().map(|it| it.text.len()).sum();
                restriction.output_limit = Some(SPARE_TOKENS + bytes as u64 / 2);
                form.editable = listings.into_iter().map(|it| it.file).collect();
                form.editable.dedup();
                vec![Edit]
            }
            Task::Rename if is_first_step && is_as_asked => vec![Rename, Run],
            Task::Bug | Task::Change if is_first_step && is_as_asked => {
                vec![Edit, Create, Delete, Rename, Read, Search, Run, Fetch, Call]
            }
            Task::Question if is_as_asked => vec![Read, Search, Run, Fetch, Call, Answer],
            _ => vec![
                Edit, Create, Delete, Rename, Read, Search, Run, Fetch, Call, Answer,
            ],
        };
        form.thinks_first = matches!(briefing.task, Task::Bug | Task::Change)
            && has_yet_to_edit
            && turn.controls.mode.get() != Mode::Plan;
        restriction.form = Some(form);
    }

    async fn after_calls(
        &mut self,
        turn: &mut Turn<'_>,
        calls: &[CallOutcome],
    ) -> TurnResult<Next> {
        let Some(last) = calls.last() else {
            return Ok(Next::GoOn);
        };
        self.last_effect = Some(last.effect);
        let has_changes = !turn.changed_in_attempt().is_empty();
        let is_stuck = last.is_repeat
            || matches!(
                last.effect,
                Effect::BadEdit | Effect::NoChange | Effect::Malformed
            );
        let is_plain = turn.conversation.prefix().is_plain;
        Ok(match last.effect {
            // It has nothing more to change, and cannot say so.
            Effect::NoChange if has_changes && is_plain => self.conclude(turn).await?,
            _ if is_stuck && !has_changes && may_start_afresh(turn) => Next::Afresh,
            Effect::MayHaveChanged if last.card.kind == Kind::Edit && self.is_one_step_task() => {
                self.conclude(turn).await?
            }
            _ => Next::GoOn,
        })
    }

    async fn before_end(&mut self, turn: &mut Turn<'_>) -> TurnResult<Next> {
        let changed = turn.changed_in_attempt();
        // A new test that fails may be just what the user wants to see.
        if turn.goal.is_none()
            && !changed.is_empty()
            && changed.iter().all(|name| roles::is_test(name))
        {
            turn.check_now().await?;
            return Ok(Next::End);
        }
        Ok(Next::GoOn)
    }
}

impl Coach {
    fn briefing(&self) -> &Briefing {
        self.briefing.as_ref().expect("an attempt has begun")
    }

    /// The check can say that such a task is done, which spares the model a request.
    fn is_one_step_task(&self) -> bool {
        matches!(self.briefing().task, Task::Bug | Task::Rename)
    }

    /// Judges the edits by the check.
    async fn conclude(&mut self, turn: &mut Turn<'_>) -> TurnResult<Next> {
        if !turn.has_changed_code() {
            return Ok(Next::End);
        }
        let run = turn.check_now().await?;
        if run.has_timed_out {
            turn.check.patience = turn.check.patience.map(|patience| patience * 2);
        }
        if run.status != CheckStatus::Failed {
            return Ok(Next::End);
        }
        let Some(earlier) = &self.failure else {
            let before = turn
                .check
                .baseline
                .as_ref()
                .filter(|it| it.status != CheckStatus::NotRun);
            let has_broken_tests = before.is_some_and(|before| run.failing() > before.failing());
            return Ok(if has_broken_tests && may_start_afresh(turn) {
                Next::Afresh
            } else {
                Next::End
            });
        };
        if mends_a_whole_test(earlier, &run) && !run.is_known_to_model {
            self.failure = Some(run);
            return Ok(Next::Tell(format!(
                "That helped, but {}",
                turn.tell_of_check()
            )));
        }
        Ok(if may_start_afresh(turn) {
            Next::Afresh
        } else {
            Next::End
        })
    }
}

/// Without a goal, no command of the model's is run a second time.
fn may_start_afresh(turn: &Turn<'_>) -> bool {
    turn.goal.is_some() || !turn.has_run_commands(turn.attempt.first_line)
}

/// A wrong change often passes some more cases of one test. It seldom passes all of one test and
/// fails none that passed, so that is a sign of a second bug.
fn mends_a_whole_test(before: &CheckRun, after: &CheckRun) -> bool {
    let (Some(before), Some(after)) = (&before.tests, &after.tests) else {
        return false;
    };
    let failed_before = |test: &String| before.failures.iter().any(|it| it.test == *test);
    let still_fails = |name: &str| after.failures.iter().any(|it| it.function() == name);
    !after.failures.is_empty()
        && after.failures.iter().all(|it| failed_before(&it.test))
        && before
            .failures
            .first()
            .is_some_and(|first| !still_fails(first.function()))
}
