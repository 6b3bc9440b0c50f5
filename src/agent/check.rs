//! Runs the project's check before a turn with edits ends, and decides what follows from it.

use std::path::Path;
use std::sync::LazyLock;

use regex::Regex;
use serde_json::json;

use super::controls::Controls;
use super::conversation::Conversation;
use super::halt::TurnResult;
use super::intent::Intent;
use super::{calls, intent, work};
use crate::config::{Check, Mode};
use crate::event::{Event, Kind, Status};
use crate::history::Entry;
use crate::model::{Arguments, Call, ModelClient};
use crate::tools::{self, Error, RUN_SHELL};
use crate::{orient, text};

/// How often a failure is handed back to the model in one turn.
const ROUNDS: u32 = 2;
/// The most bytes of a failure that the model gets. It waits for each token of them.
const LONGEST_FAILURE: usize = 2000;
/// The check's results are logged under ids that begin like this. No call has such an id, so they
/// are replayed to the user and never sent to the model.
const ID_PREFIX: &str = "check:";

/// Times, addresses, line numbers, and the name under which long output was saved.
static VARYING: LazyLock<Regex> = LazyLock::new(|| {
    let pattern = r"\d+\.\d+|\d+ ?ms|0x[0-9a-f]+|(?:line |:)\d+|Whole output: [^\]]*";
    Regex::new(pattern).expect("the pattern is valid")
});

#[derive(Default)]
pub struct Checker {
    /// The user has ordered a failing test to be mended.
    expects_failure: bool,
    rounds: u32,
    /// The length of the log when the check last failed.
    failed_at: Option<usize>,
}

enum CheckResult {
    Passed,
    Failed(String),
    /// The user did not allow it, or its program is missing.
    NotRun,
}

impl Checker {
    pub fn for_prompt(prompt: &str, intent: Intent) -> Self {
        Self {
            expects_failure: intent == Intent::Change && intent::reports_a_failing_test(prompt),
            ..Self::default()
        }
    }

    /// Checks the turn's edits, if they need it. It gives the words with which to send the model
    /// back to work, or `None` if the turn may end.
    pub async fn review(
        &mut self,
        conversation: &mut Conversation,
        model: &ModelClient,
        controls: &Controls<'_>,
    ) -> TurnResult<Option<String>> {
        let last_edit = last_edit_of_code(conversation.entries());
        let idle_since = self.start_of_idle_turn(conversation.entries(), controls.mode.get());
        let Some(edited_at) = last_edit.or(idle_since) else {
            return Ok(None);
        };
        let Some(command) = command(&model.profile().check, &conversation.workspace.root) else {
            return Ok(None);
        };
        if work::has_succeeded(&command, &conversation.entries()[edited_at..]) {
            return Ok(None);
        }
        if self
            .failed_at
            .is_some_and(|failed_at| failed_at > edited_at)
        {
            // The model has seen the failure and changed nothing, so it would only fail again.
            tell_of_failure(&command, controls);
            return Ok(None);
        }
        let earlier_failure = failure_of_earlier_turn(conversation.entries());
        match run(&command, conversation, model, controls).await? {
            CheckResult::Passed => Ok(None),
            CheckResult::NotRun if last_edit.is_none() => Ok(None),
            CheckResult::NotRun => {
                let command = text::code(&command);
                controls
                    .frontend
                    .notice(&format!("The edits are unchecked: {command} did not run."));
                Ok(None)
            }
            CheckResult::Failed(output) => {
                self.failed_at = Some(conversation.entries().len());
                let is_new = earlier_failure != Some(essence(&output));
                if !is_new || self.rounds == ROUNDS {
                    tell_of_failure(&command, controls);
                    return Ok(None);
                }
                self.rounds += 1;
                Ok(Some(hand_back(&command, &output)))
            }
        }
    }

    /// Where the turn began, if it was to mend a test and has neither run nor changed anything.
    /// A small model may then declare that the test passes, so the check runs all the same.
    fn start_of_idle_turn(&self, entries: &[Entry], mode: Mode) -> Option<usize> {
        if !self.expects_failure || mode == Mode::Plan {
            return None;
        }
        let start = work::start_of_turn(entries);
        let has_acted = entries[start..].iter().any(|entry| {
            matches!(entry, Entry::Result { card, .. } if matches!(card.kind, Kind::Execute | Kind::Edit))
        });
        let was_sent_back = self.failed_at.is_some();
        (was_sent_back || !has_acted).then_some(start)
    }
}

/// Words for a model that is told of a failing test. A small one would guess which it is.
pub fn advice_for(prompt: &str, check: &Check, project: &Path) -> Option<String> {
    // A prompt of several lines has most likely brought the failure along.
    if prompt.trim().contains('\n') || !intent::reports_a_failing_test(prompt) {
        return None;
    }
    let command = text::code(&command(check, project)?);
    Some(format!("Run {command} first, to see what fails."))
}

fn command(check: &Check, project: &Path) -> Option<String> {
    match check {
        Check::Evident => orient::check_command(project),
        Check::Command(command) => Some(command.clone()),
        Check::Off => None,
    }
}

/// The line of the turn's last edit to a file that a test could depend on.
fn last_edit_of_code(entries: &[Entry]) -> Option<usize> {
    const PROSE: &[&str] = &["md", "rst", "adoc"];
    let (line, _) = work::changes(entries).rfind(|(_, change)| {
        let extension = change.path.extension().unwrap_or_default();
        !PROSE.iter().any(|prose| extension == *prose)
    })?;
    Some(line)
}

/// Runs the command as a call of the model's would run, with the same card and permissions.
async fn run(
    command: &str,
    conversation: &mut Conversation,
    model: &ModelClient,
    controls: &Controls<'_>,
) -> TurnResult<CheckResult> {
    // With a timeout named, the command is waited for even if it looks like a server.
    let arguments = Arguments::from_iter([
        ("command".into(), json!(command)),
        ("timeout".into(), json!(tools::DEFAULT_TIMEOUT_SECONDS)),
    ]);
    let call = Call {
        id: format!("{ID_PREFIX}{}", text::new_id()),
        ..Call::new(RUN_SHELL, Ok(arguments))
    };
    let (result, mut card) = calls::run(&call, conversation, model, controls).await;
    let checked = match result {
        Ok(_) => CheckResult::Passed,
        Err(Error::Failed(output)) if !is_not_installed(&output) => {
            let output = conversation.workspace.host.secrets.redact(&output);
            CheckResult::Failed(text::clip_middle(&output, LONGEST_FAILURE).into_owned())
        }
        Err(Error::Fatal(error)) => return Err(error.into()),
        Err(_) => CheckResult::NotRun,
    };
    tracing::debug!(
        command,
        passed = matches!(checked, CheckResult::Passed),
        "Ran the check"
    );
    card.status = match checked {
        CheckResult::Passed => Status::Done,
        _ => Status::Failed,
    };
    controls.frontend.emit(Event::Card(card.clone()));
    controls.check_cancel()?;
    let text = match &checked {
        CheckResult::Failed(output) => output.clone(),
        _ => String::new(),
    };
    let card = calls::card_for_replay(&card, &text);
    conversation.record(Entry::Result {
        id: call.id,
        text,
        card,
    })?;
    Ok(checked)
}

/// Whether the check failed because this machine lacks its program, whatever the code is like.
fn is_not_installed(output: &str) -> bool {
    tools::found_no_program(output) || output.contains("No module named pytest")
}

/// What the check last printed before this turn. The user knows of that failure already.
fn failure_of_earlier_turn(entries: &[Entry]) -> Option<String> {
    let earlier = &entries[..work::start_of_turn(entries)];
    earlier.iter().rev().find_map(|entry| match entry {
        Entry::Result { id, text, .. } if id.starts_with(ID_PREFIX) => Some(essence(text)),
        _ => None,
    })
}

/// A failure without what changes from run to run.
fn essence(output: &str) -> String {
    VARYING.replace_all(output, "").into_owned()
}

fn hand_back(command: &str, output: &str) -> String {
    format!(
        "Not done yet: {} fails.\n{}\nFix the code that causes this. \
         If it has nothing to do with the task, say so.",
        text::code(command),
        text::fence(output)
    )
}

fn tell_of_failure(command: &str, controls: &Controls) {
    let command = text::code(command);
    controls
        .frontend
        .notice(&format!("The check {command} still fails."));
}
