//! Leads a weak model through an attempt, and gives up one that has gone wrong.
//!
//! Such a model copies its own mistakes, and a warning does not get it out. A fresh start does.

use std::time::Duration;

use async_trait::async_trait;

use super::briefing::{self, Briefing};
use super::proofreading::Proofreader;
use super::step::{self, Step};
use super::task::{self, Task};
use crate::agent::check::CheckRun;
use crate::agent::{
    AttemptEnd, CallOutcome, Effect, Next, Observer, Restriction, Turn, TurnResult,
};
use crate::code::roles;
use crate::event::Kind;
use crate::history::CheckStatus;
use crate::workspace::Ending;

/// A weak model often writes a loop that never ends. So the check gets this many times as long as
/// it took at first, and twice as long after each time that it did not end.
const CHECK_PATIENCE_FACTOR: u32 = 10;
const LEAST_CHECK_PATIENCE: Duration = Duration::from_secs(10);

/// Without a goal, a slower check is not run for each of many guesses.
const QUICK_CHECK: Duration = Duration::from_secs(8);

const REPAIR: &str = "Name the cause in one sentence, then EDIT the code.";
const MAKE_IT: &str =
    "Now make that change. Reply with the command, and only the code that changes.";
const ANYTHING_LEFT: &str =
    "If the request needs a change elsewhere too, make it. If not, say Done.";

#[derive(Default)]
pub struct Coach {
    briefing: Option<Briefing>,
    proofreader: Proofreader,
    step: Step,
    has_repaired: bool,
    /// The check's last failure that the model is working on.
    failure: Option<CheckRun>,
}

#[async_trait]
impl Observer for Coach {
    async fn try_shortcut(&mut self, turn: &mut Turn<'_>) -> TurnResult<Option<AttemptEnd>> {
        // What the user has added since goes only to the model's own attempts.
        if turn.attempt.number == 1 || !turn.conversation.steering.is_empty() {
            return Ok(None);
        }
        Ok(if self.proofreader.read_on(turn).await? {
            Some(AttemptEnd::Finished)
        } else if turn.has_time_for_attempt() {
            None
        } else {
            Some(AttemptEnd::GivenUp)
        })
    }

    async fn before_attempt(&mut self, turn: &mut Turn<'_>) -> TurnResult {
        if self.briefing.is_none() {
            turn.check.spares_writes = true;
            let task = match task::of(turn).await? {
                Task::Question | Task::Run if turn.goal.is_some() => Task::Bug,
                task => task,
            };
            tracing::debug!(?task, "The model has named its task");
            let briefing = Briefing::prepare(task, turn).await?;
            if let Some(failure) = briefing
                .failure
                .as_ref()
                .filter(|_| can_afford_guesses(turn))
            {
                let secrets = &turn.conversation.workspace.host.secrets;
                self.proofreader = Proofreader::new(&briefing.suspects, failure, secrets);
            }
            self.briefing = Some(briefing);
            let counted = turn
                .check
                .baseline
                .as_ref()
                .filter(|run| run.tests.as_ref().is_some_and(|it| !it.may_be_partial));
            turn.check.patience =
                counted.map(|run| LEAST_CHECK_PATIENCE.max(run.took * CHECK_PATIENCE_FACTOR));
        }
        (self.step, self.has_repaired) = (Step::First, false);
        self.failure = turn
            .check
            .baseline
            .clone()
            .filter(|_| self.briefing().failure.is_some());
        self.briefing().give(turn)
    }

    fn before_request(&mut self, turn: &Turn<'_>, restriction: &mut Restriction) {
        step::restrict(self.step, self.briefing(), turn, restriction);
    }

    async fn after_calls(
        &mut self,
        turn: &mut Turn<'_>,
        calls: &[CallOutcome],
    ) -> TurnResult<Next> {
        let Some(last) = calls.last() else {
            return Ok(Next::GoOn);
        };
        let is_plain = turn.conversation.prefix().is_plain;
        let has_changes = !turn.changed_in_attempt().is_empty();
        let wants_change = !matches!(
            self.briefing().task,
            Task::Question | Task::Run | Task::Plan
        );
        let is_edit = last.card.kind == Kind::Edit && last.effect == Effect::MayHaveChanged;
        // It was shown the suspects, and has made up some other code.
        let has_strayed = last.card.kind == Kind::Edit
            && last.effect == Effect::Unchanged
            && !self.briefing().suspects.is_empty()
            && self.step == Step::First;
        let is_stuck = last.is_repeat
            || has_strayed
            || matches!(
                last.effect,
                Effect::BadEdit | Effect::NoChange | Effect::Malformed
            );
        // With these codes a shell says that it could not start the program.
        let has_missed_program = self.briefing().task == Task::Run
            && matches!(last.facts.ending, Some(Ending::Exited(126 | 127)));
        self.step = match last.effect {
            Effect::Denied => Step::Last,
            _ if last.is_repeat => Step::Last,
            _ if has_missed_program && self.step == Step::First => Step::Retry,
            _ => Step::Other,
        };
        if is_stuck && !has_changes && wants_change && may_start_afresh(turn) {
            return Ok(Next::Afresh);
        }
        // It has nothing more to change, and does not say so.
        let is_through = is_stuck
            && has_changes
            && last.card.kind == Kind::Edit
            && last.effect != Effect::BadEdit;
        if is_plain && (is_through || (is_edit && self.is_one_step_task())) {
            return self.conclude(turn).await;
        }
        if is_plain && is_edit {
            self.step = Step::AfterEdit;
            return Ok(Next::Tell(ANYTHING_LEFT.into()));
        }
        Ok(Next::GoOn)
    }

    async fn before_end(&mut self, turn: &mut Turn<'_>) -> TurnResult<Next> {
        let changed = turn.changed_in_attempt();
        if let Some(briefing) = &mut self.briefing
            && changed.is_empty()
            && self.step == Step::First
            && briefing.is_change_in_words(turn.answer(), turn.attempt.number)
        {
            (briefing.task, self.step) = (Task::Change, Step::Described);
            return Ok(Next::Tell(MAKE_IT.into()));
        }
        // A new test that fails may be just what the user wants to see.
        if turn.goal.is_none()
            && !changed.is_empty()
            && changed.iter().all(|name| roles::is_test(name))
        {
            turn.check_now().await?;
            return Ok(Next::End);
        }
        // Free words may hold an edit, which would then not be made.
        self.step = if turn.goal.is_some() {
            Step::Retry
        } else {
            Step::Other
        };
        if !turn.has_changed_code() {
            return Ok(Next::GoOn);
        }
        let run = turn.check_now().await?;
        if !has_new_crash(&run, turn) && !fails_in_a_new_way(&run, turn) {
            return Ok(Next::GoOn);
        }
        if std::mem::replace(&mut self.has_repaired, true) {
            return Ok(give_up(turn));
        }
        (self.failure, self.step) = (Some(run), Step::Retry);
        Ok(Next::Tell(format!("{}\n{REPAIR}", turn.tell_of_check())))
    }
}

impl Coach {
    fn briefing(&self) -> &Briefing {
        self.briefing.as_ref().expect("an attempt has begun")
    }

    /// The check can say that such a task is done, which spares the model a request.
    fn is_one_step_task(&self) -> bool {
        self.briefing().is_mending() || self.briefing().task == Task::Rename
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
            return Ok(if has_broken_tests {
                give_up(turn)
            } else {
                Next::End
            });
        };
        if mends_a_whole_test(earlier, &run) && !run.is_known_to_model {
            (self.failure, self.step) = (Some(run), Step::Retry);
            return Ok(Next::Tell(format!(
                "That helped, but {}\n{REPAIR}",
                turn.tell_of_check()
            )));
        }
        Ok(give_up(turn))
    }
}

/// A test may disagree with what the user has asked for. No user asks for code that raises an error.
fn has_new_crash(run: &CheckRun, turn: &Turn<'_>) -> bool {
    let is_new = turn
        .check
        .baseline
        .as_ref()
        .is_none_or(|it| it.signature() != run.signature());
    let changed = turn.changed_in_attempt();
    let mut places = run
        .tests
        .iter()
        .flat_map(|it| &it.failures)
        .filter_map(|it| it.frames.first());
    is_new && places.any(|frame| changed.contains(&frame.path) && !roles::is_test(&frame.path))
}

/// Tests that failed before, and that the edit has had an effect on, are about the work in hand.
fn fails_in_a_new_way(run: &CheckRun, turn: &Turn<'_>) -> bool {
    let failed = |run: &CheckRun| run.status == CheckStatus::Failed && run.tests.is_some();
    turn.check.baseline.as_ref().is_some_and(|before| {
        failed(before)
            && failed(run)
            && run.failing() <= before.failing()
            && run.signature() != before.signature()
    })
}

/// Each guess is an edit and a run of the check, and the user should not be asked about them all.
fn can_afford_guesses(turn: &Turn<'_>) -> bool {
    let is_quick = |run: &CheckRun| turn.goal.is_some() || run.took < QUICK_CHECK;
    turn.conversation.prefix().is_plain
        && briefing::runs_unasked(turn)
        && turn.check.baseline.as_ref().is_some_and(is_quick)
}

fn give_up(turn: &Turn<'_>) -> Next {
    if may_start_afresh(turn) {
        Next::Afresh
    } else {
        Next::End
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
