//! A turn with a goal: attempts follow one another until the check passes.

use std::time::{Duration, Instant};

use async_trait::async_trait;
use tokio_util::task::AbortOnDropHandle;

use super::check::CheckRun;
use super::halt::{Halt, TurnError, TurnResult};
use super::instructions;
use super::observer::{Observer, Observers};
use super::turn::{ChooseObservers, Turn};
use crate::code::weakening::weakens;
use crate::config::Mode;
use crate::event::{Card, Event, Status};
use crate::history::{CheckStatus, Entry, Goal};
use crate::host::system::keep_awake;
use crate::{text, undo};

/// The client has tried to recover by then. Once more may work, since a server may be restarting.
const MOST_ERRORS_IN_A_ROW: u32 = 2;

/// Why an attempt does not count.
enum Setback {
    CheckFails,
    NoChange,
    WeakensTests(String),
    ServerFault(Halt),
    /// No further attempt can do better, for this reason.
    Hopeless(String),
}

pub async fn pursue(
    turn: &mut Turn<'_>,
    limits: Goal,
    observers: &mut Observers,
    choose: ChooseObservers,
) -> TurnResult {
    let started = Instant::now();
    let time_limit = Duration::from_secs(limits.seconds.into());
    let cancel = turn.controls.cancel.clone();
    let _deadline = AbortOnDropHandle::new(tokio::spawn(async move {
        tokio::time::sleep(time_limit).await;
        cancel.cancel();
    }));
    turn.check.spares_writes = true;
    let _awake = keep_awake(&turn.conversation.workspace.host);

    match make_attempts(turn, limits, observers, choose, started).await {
        Err(Halt::Cancelled) if started.elapsed() >= time_limit => give_up(
            turn,
            &format!("The time limit of {} s is reached.", limits.seconds),
        ),
        ending => ending,
    }
}

async fn make_attempts(
    turn: &mut Turn<'_>,
    limits: Goal,
    observers: &mut Observers,
    choose: ChooseObservers,
    started: Instant,
) -> TurnResult {
    if let Some(advice) = obstacle(turn).await? {
        turn.controls.frontend.notice(&advice);
        // The model would otherwise take up this prompt together with the next.
        return turn.rewind(turn.first_line);
    }
    turn.get_ready().await?;
    observers.extend(choose(turn));
    let mut errors_in_a_row = 0;
    for number in 1..=limits.attempts {
        turn.attempt.has_successor = number < limits.attempts;
        let title = format!("Attempt {number} of {}", limits.attempts);
        turn.controls
            .frontend
            .notice(&format!("{title}, at {}.", clock(started)));
        let judged = attempt_and_judge(turn, observers).await;
        show_verdict(turn, &title, &judged, started);
        let Some(setback) = judged.transpose() else {
            turn.check.meets_goal = true;
            return Ok(());
        };
        let is_fault = matches!(setback, Ok(Setback::ServerFault(_)));
        errors_in_a_row = if is_fault { errors_in_a_row + 1 } else { 0 };
        let is_last = !turn.attempt.has_successor
            || errors_in_a_row == MOST_ERRORS_IN_A_ROW
            || matches!(setback, Err(_) | Ok(Setback::Hopeless(_)));
        let weakened = weakened_tests(turn).await?;
        turn.take_back_attempt(!is_last).await?;
        let setback = setback?;
        // No later attempt could be judged by this test.
        if let Some(name) = weakened.iter().find(|name| turn.left_alone.contains(*name)) {
            let name = text::code(name);
            return give_up(turn, &format!("Put {name} back as it was, and try again."));
        }
        match setback {
            Setback::ServerFault(halt) if is_last => return Err(halt),
            Setback::Hopeless(why) => return give_up(turn, &why),
            setback => turn.attempt.last_setback = Some(setback.describe()),
        }
    }
    give_up(turn, "`--attempts` allows more.")
}

/// What keeps the check from judging attempts, with what the user can do.
async fn obstacle(turn: &mut Turn<'_>) -> TurnResult<Option<String>> {
    const SET_ONE: &str = "with `--check COMMAND`, or as `check` in the profile";
    if turn.controls.mode.get() == Mode::Plan {
        return Ok(Some(
            "Plan mode changes nothing, so it can reach no goal. Pick another mode.".into(),
        ));
    }
    let Some(command) = turn.check.command.as_deref().map(text::code) else {
        return Ok(Some(format!(
            "A goal needs a check, and this project has none that is evident. \
             Name a command that fails until the task is done, {SET_ONE}."
        )));
    };
    Ok(match turn.check_beforehand(None).await?.status {
        CheckStatus::Failed => None,
        CheckStatus::Passed => Some(format!(
            "{command} passes already, so it cannot tell when the task is done. Nothing was tried. \
             Add a test that fails, or name another check {SET_ONE}, or send the prompt without a goal."
        )),
        CheckStatus::NotRun => Some(format!(
            "{command} did not run, so nothing was tried. Allow it, or install it, or name \
             another check {SET_ONE}."
        )),
    })
}

/// Gives `None` if the goal is met. An attempt that ran into a limit may still have met it.
async fn attempt_and_judge(
    turn: &mut Turn<'_>,
    observers: &mut Observers,
) -> TurnResult<Option<Setback>> {
    let refusals_before = turn.conversation.refused_calls.len();
    match turn.make_attempt(observers).await {
        Ok(_) | Err(Halt::Limit(_)) if is_dropped(turn) => {
            let why = "The request does not fit the model's context window.";
            return Ok(Some(Setback::Hopeless(why.into())));
        }
        Ok(_) | Err(Halt::Limit(_) | Halt::Failed(TurnError::EmptyReplies)) => {}
        Err(halt @ Halt::Failed(TurnError::Model(_))) => {
            return Ok(Some(Setback::ServerFault(halt)));
        }
        Err(halt) => return Err(halt),
    }
    if let Some(name) = weakened_tests(turn).await?.pop() {
        return Ok(Some(Setback::WeakensTests(name)));
    }
    let run = turn.check_now().await?;
    let has_changed = !turn.changed_in_attempt().is_empty();
    let was_refused = turn.conversation.refused_calls.len() > refusals_before;
    Ok(match run.status {
        CheckStatus::Passed if runs_fewer_tests(&run, turn) => {
            Some(Setback::WeakensTests("the tests".into()))
        }
        CheckStatus::Passed => None,
        CheckStatus::NotRun => Some(Setback::Hopeless("The check did not run.".into())),
        CheckStatus::Failed if has_changed => Some(Setback::CheckFails),
        CheckStatus::Failed if was_refused => {
            Some(Setback::Hopeless("A call was not allowed.".into()))
        }
        CheckStatus::Failed => Some(Setback::NoChange),
    })
}

fn is_dropped(turn: &Turn<'_>) -> bool {
    let entries = &turn.conversation.entries()[turn.attempt.first_line..];
    entries
        .iter()
        .any(|it| matches!(it, Entry::Dropped { line } if *line < turn.attempt.first_line))
}

/// The tests, and the settings for tests, that the attempt has weakened.
pub async fn weakened_tests(turn: &Turn<'_>) -> TurnResult<Vec<String>> {
    let (log, workspace) = (&turn.conversation.log, &turn.conversation.workspace);
    let check = turn.check.command.as_deref().unwrap_or_default();
    let mut revisions = undo::revisions(log, workspace, turn.attempt.first_line).await?;
    revisions.retain(|it| weakens(&it.name, it.old.as_deref(), it.new.as_deref(), check));
    Ok(revisions
        .into_iter()
        .map(|revision| revision.name)
        .collect())
}

/// Code can skip tests too, or end the runner early. So more tests must pass than did before.
fn runs_fewer_tests(run: &CheckRun, turn: &Turn<'_>) -> bool {
    let Some(before) = turn
        .check
        .baseline
        .as_ref()
        .and_then(|it| it.tests.as_ref())
    else {
        return false;
    };
    let had_failure = before.failed.is_some_and(|failed| failed > 0);
    let passed = run.tests.as_ref().and_then(|it| it.passed).unwrap_or(0);
    passed < before.passed.unwrap_or(0) + usize::from(had_failure)
}

impl Setback {
    fn describe(&self) -> String {
        match self {
            Self::CheckFails => "the check still failed".into(),
            Self::NoChange => "nothing was changed".into(),
            Self::WeakensTests(name) => {
                format!("it weakened {}, so it does not count", text::code(name))
            }
            Self::ServerFault(_) => "the server failed".into(),
            Self::Hopeless(_) => "it could not go on".into(),
        }
    }
}

fn show_verdict(
    turn: &Turn<'_>,
    title: &str,
    judged: &TurnResult<Option<Setback>>,
    started: Instant,
) {
    let (status, verdict) = match judged {
        Ok(None) => (Status::Done, "the check passes".into()),
        Ok(Some(setback)) => (Status::Failed, setback.describe()),
        Err(_) => (Status::Failed, "it was stopped".into()),
    };
    turn.controls.frontend.emit(Event::Card(Card {
        id: text::new_id(),
        title: format!("{title}: {verdict} ({})", clock(started)),
        status,
        ..Card::default()
    }));
}

fn give_up(turn: &mut Turn<'_>, why: &str) -> TurnResult {
    turn.controls.frontend.notice(&format!(
        "The goal is not met: no attempt made the check pass. Their changes were taken back. {why}"
    ));
    Ok(turn.conversation.record_note(instructions::TAKEN_BACK)?)
}

/// The time since the start, as `2:05`.
fn clock(started: Instant) -> String {
    let seconds = started.elapsed().as_secs();
    format!("{}:{:02}", seconds / 60, seconds % 60)
}

/// Tells a capable model what its goal is. What differs between attempts comes last, so that the
/// cache holds up to there.
pub struct GoalTerms;

#[async_trait]
impl Observer for GoalTerms {
    async fn before_attempt(&mut self, turn: &mut Turn<'_>) -> TurnResult {
        let (Some(command), Some(baseline)) = (&turn.check.command, &turn.check.baseline) else {
            return Ok(());
        };
        let mut after = format!(
            "\n\n[The task is done when {} passes. You may add tests, but not change them or how \
             they are run. It fails now:\n{}]",
            text::code(command),
            text::fence(&baseline.output)
        );
        if let Some(setback) = &turn.attempt.last_setback {
            after += &format!(
                "\n[This is attempt {}. The last one was taken back: {setback}. Try another way.]",
                turn.attempt.number
            );
        }
        let before = String::new();
        Ok(turn
            .conversation
            .record(Entry::Briefing { before, after })?)
    }
}
