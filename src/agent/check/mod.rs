//! The project's check: running it, and knowing how it stands for the files as they are.

mod likeness;
mod review;

use std::sync::LazyLock;
use std::time::{Duration, Instant};

use regex::Regex;
use serde_json::json;

pub use self::review::Review;
use super::calls::{self, CallOutcome};
use super::conversation::Conversation;
use super::guard::Effect;
use super::halt::TurnResult;
use super::turn::Turn;
use crate::code::{Grammar, roles};
use crate::event::{Event, Status};
use crate::failures::TestReport;
use crate::history::{CheckStatus, Entry};
use crate::host::system::Spelling;
use crate::model::{Arguments, Call};
use crate::tools::{self, RUN_SHELL};
use crate::workspace::Ending;
use crate::{config, orient, text};

/// The most bytes of a failure that the model gets. It waits for each token of them.
const LONGEST_FAILURE: usize = 2000;
/// The exit code with which a shell says that it found no program.
const NO_SUCH_PROGRAM: i32 = 127;

/// No edit can mend these. A project's settings name options that only a plugin knows.
static LACKS_PYTEST_OR_PLUGIN: LazyLock<Regex> = LazyLock::new(|| {
    let pattern = r"No module named pytest|error: unrecognized arguments: .*\n +inifile: ";
    Regex::new(pattern).expect("the pattern is valid")
});

pub struct Check {
    pub command: Option<String>,
    /// The run before the turn changed anything, if there was one.
    pub baseline: Option<CheckRun>,
    /// How long a run may take, if not as long as any command.
    pub patience: Option<Duration>,
    /// What is written while it runs is never taken back.
    pub spares_writes: bool,
    pub(super) meets_goal: bool,
    /// The last run, and the length of the log after it.
    latest: Option<(usize, CheckRun)>,
}

#[derive(Clone, Default)]
pub struct CheckRun {
    pub status: CheckStatus,
    /// How it failed, in words for the model.
    pub output: String,
    pub tests: Option<TestReport>,
    pub took: Duration,
    pub has_timed_out: bool,
    /// The model has read this result.
    pub is_known_to_model: bool,
}

impl Check {
    pub(super) fn of(setting: &config::CheckSetting, conversation: &Conversation) -> Self {
        let workspace = &conversation.workspace;
        let evident = || orient::check_command(&workspace.root, &workspace.host.env);
        let command = match setting {
            config::CheckSetting::Evident => conversation.learnt_check.clone().or_else(evident),
            config::CheckSetting::Command(command) => Some(command.clone()),
            config::CheckSetting::Off => None,
        };
        Self {
            command,
            baseline: None,
            patience: None,
            spares_writes: false,
            meets_goal: false,
            latest: None,
        }
    }
}

impl CheckRun {
    /// How many tests fail. A run in which none could start, or none ended, is worse than any count.
    pub fn failing(&self) -> usize {
        let has_run_tests = |it: &&TestReport| it.failed.is_some() || it.passed.is_some();
        let counted = self
            .tests
            .as_ref()
            .filter(|it| has_run_tests(it) || it.failures.len() > 1);
        match (self.status, counted.map(TestReport::failed_count)) {
            (CheckStatus::Passed, _) => 0,
            (_, Some(count)) if count > 0 => count,
            _ => usize::MAX,
        }
    }

    /// The same for two runs that fail in the same way.
    pub fn signature(&self) -> String {
        likeness::signature(&self.output)
    }
}

impl Turn<'_> {
    /// Runs the check before anything is changed, unless that is done.
    pub async fn check_beforehand(&mut self, patience: Option<Duration>) -> TurnResult<CheckRun> {
        if self.check.baseline.is_none() {
            self.check.baseline = Some(self.run_check(patience).await?);
        }
        Ok(self.check.baseline.clone().unwrap_or_default())
    }

    /// Runs the check, unless it is known how it stands.
    pub async fn check_now(&mut self) -> TurnResult<CheckRun> {
        match self.standing_check() {
            Some(run) => Ok(run.clone()),
            None => self.run_check(self.check.patience).await,
        }
    }

    /// The last run, if nothing has changed since that a test could depend on.
    /// A goal takes no chances: there a command may have changed what no checkpoint shows.
    pub fn standing_check(&self) -> Option<&CheckRun> {
        let (line, run) = self.check.latest.as_ref()?;
        let is_strict = self.goal.is_some();
        let mut later = self.conversation.entries()[*line..].iter();
        let is_write = |entry: &Entry| matches!(entry, Entry::Change(_) | Entry::FileChange(_));
        let is_outdated = later.any(|entry| changes_code(entry) || (is_strict && is_write(entry)));
        (!(is_outdated || is_strict && self.has_run_commands(*line))).then_some(run)
    }

    /// Whether the attempt has changed a file that a test could depend on.
    pub fn has_changed_code(&self) -> bool {
        let changed = self.changed_in_attempt();
        let entries = &self.conversation.entries()[self.attempt.first_line..];
        !changed.is_empty() && entries.iter().any(changes_code)
    }

    /// Words a failure for the model, which from then on knows of it.
    pub fn tell_of_check(&mut self) -> String {
        let command = text::code(self.check.command.as_deref().unwrap_or_default());
        let Some((_, run)) = &mut self.check.latest else {
            return String::new();
        };
        run.is_known_to_model = true;
        format!("{command} fails:\n{}", text::fence(&run.output))
    }

    pub fn forget_check(&mut self) {
        (self.check.baseline, self.check.latest) = (None, None);
    }

    pub(super) fn set_check(&mut self, run: Option<CheckRun>) {
        self.check.latest = run.map(|run| (self.conversation.entries().len(), run));
    }

    /// If a call of the model's ran the check, in whatever spelling, its result stands for it.
    pub(super) fn take_as_check(&mut self, call: &Call, outcome: &CallOutcome) {
        let line = call.arguments.get("command").and_then(|it| it.as_str());
        let (Some(check), Some(line), Some(Ending::Exited(_))) =
            (&self.check.command, line, &outcome.facts.ending)
        else {
            return;
        };
        let mut run = CheckRun {
            is_known_to_model: true,
            ..CheckRun::of(outcome)
        };
        if line != check {
            // A filter after it decides its exit code.
            run.status = match (&run.tests, likeness::runs(line, check)) {
                (_, likeness::Runs::No) => return,
                (_, likeness::Runs::Alone) => run.status,
                (Some(tests), _) if tests.is_clean() => CheckStatus::Passed,
                (Some(tests), _) if tests.failed_count() > 0 => CheckStatus::Failed,
                _ => return,
            };
        }
        let has_worked = run.status == CheckStatus::Passed
            && likeness::runs(line, check) == likeness::Runs::Alone;
        let is_evident = matches!(self.model.profile().check, config::CheckSetting::Evident);
        // A goal is met only by the check as it is spelt.
        let may_stand = self.goal.is_none() || line == check || run.status == CheckStatus::Failed;
        if may_stand && run.status != CheckStatus::NotRun {
            self.set_check(Some(run));
        }
        if has_worked && is_evident && self.goal.is_none() {
            self.check.command = Some(line.to_owned());
            self.conversation.learnt_check = Some(line.to_owned());
        }
    }

    /// Runs the command as a call of the model's would run, with the same card and permissions.
    async fn run_check(&mut self, patience: Option<Duration>) -> TurnResult<CheckRun> {
        let Some(command) = self.check.command.clone() else {
            return Ok(CheckRun::default());
        };
        // With a timeout named, the command is waited for even if it looks like a server.
        let seconds = patience.map_or(usize::MAX, |it| it.as_secs() as usize);
        let arguments = Arguments::from_iter([
            ("command".into(), json!(command)),
            (
                "timeout".into(),
                json!(seconds.min(tools::DEFAULT_TIMEOUT_SECONDS)),
            ),
        ]);
        let call = Call {
            id: text::new_id(),
            ..Call::new(RUN_SHELL, Ok(arguments))
        };
        self.model.release_slot();
        let first_line = self.conversation.entries().len();
        let started = Instant::now();
        let mut outcome = calls::run(&call, self, false).await?;
        let run = CheckRun {
            took: started.elapsed(),
            ..CheckRun::of(&outcome)
        };
        tracing::debug!(command, status = ?run.status, "Ran the check");
        if run.status != CheckStatus::Passed {
            outcome.card.status = Status::Failed;
        }
        self.controls
            .frontend
            .emit(Event::Card(outcome.card.clone()));
        self.spare_saves_during_check(first_line)?;
        self.controls.check_cancel()?;
        let could_not_start = outcome.facts.ending.is_none() && outcome.effect != Effect::Denied;
        if could_not_start {
            self.controls.frontend.notice(&run.output);
        }
        self.conversation.record(Entry::Checked {
            status: run.status,
            failure: (run.status == CheckStatus::Failed).then(|| run.signature()),
            card: calls::card_for_replay(&outcome.card, &run.output),
        })?;
        self.set_check(Some(run.clone()));
        Ok(run)
    }

    /// A turn that takes attempts back spends much of its time in the check. What is written
    /// meanwhile may be the user's, so it can have that spared. What is deleted is not.
    fn spare_saves_during_check(&mut self, first_line: usize) -> TurnResult {
        let entries = self
            .conversation
            .entries()
            .iter()
            .enumerate()
            .skip(first_line);
        let is_write = |entry: &Entry| matches!(entry, Entry::FileChange(it) if it.may_be_a_save());
        let changes: Vec<usize> = entries
            .filter(|(_, it)| is_write(it))
            .map(|(line, _)| line)
            .collect();
        if self.check.spares_writes && !changes.is_empty() {
            self.conversation.record(Entry::Spared { changes })?;
        }
        Ok(())
    }
}

impl CheckRun {
    fn of(outcome: &CallOutcome) -> Self {
        let lacks_program = LACKS_PYTEST_OR_PLUGIN.is_match(&outcome.text);
        let status = match outcome.facts.ending {
            Some(Ending::Exited(0)) => CheckStatus::Passed,
            None
            | Some(Ending::Exited(NO_SUCH_PROGRAM) | Ending::Cancelled | Ending::StillRunning) => {
                CheckStatus::NotRun
            }
            Some(_) if lacks_program => CheckStatus::NotRun,
            Some(_) => CheckStatus::Failed,
        };
        let tests = outcome.facts.tests.clone();
        let has_timed_out = outcome.facts.ending == Some(Ending::TimedOut);
        let output = match &tests {
            _ if status == CheckStatus::Passed => String::new(),
            Some(tests) if !tests.failures.is_empty() => tests.summary(LONGEST_FAILURE / 2),
            _ if has_timed_out => "It did not end, and was stopped.".into(),
            _ => outcome.text.clone(),
        };
        Self {
            status,
            output: text::clip_middle(&output, LONGEST_FAILURE).into_owned(),
            tests,
            has_timed_out,
            ..Self::default()
        }
    }
}

/// A command writes much that no test reads, such as logs, so of its new files only source counts.
fn changes_code(entry: &Entry) -> bool {
    match entry {
        Entry::Change(change) => !roles::is_prose(&change.path.with_slashes()),
        Entry::FileChange(change) if change.is_work() => {
            let path = change.path.with_slashes();
            let was_file = change.before.digest().is_some();
            Grammar::for_file(&path).is_some() || (was_file && !roles::is_prose(&path))
        }
        _ => false,
    }
}
