//! Takes the routine steps before an attempt, and words what the model is shown.
//!
//! The code comes first, then the failure, the request, and last what to write. Attempts at one
//! page of code differ only in their last sentence, so the server reads nothing else again.

use std::path::PathBuf;
use std::time::Duration;

use super::task::Task;
use crate::agent::check::CheckRun;
use crate::agent::{Turn, TurnResult, excerpts};
use crate::code::roles;
use crate::config::Mode;
use crate::history::{CheckStatus, Entry};
use crate::model::plain::Renames;
use crate::orient::{Attached, Index, Listing, Suspect};
use crate::text;
use crate::workspace::blocking;

/// Without a goal, the check has this long to fail before the model starts.
const FIRST_CHECK_PATIENCE: Duration = Duration::from_secs(20);
/// A page holds this many suspects at most, in about this many bytes.
const PAGE_SUSPECTS: usize = 3;
const PAGE_BYTES: usize = 1500;
/// A suspect that scores less than this share of the first on its page goes to the next page.
const LEAST_SHARE: f64 = 0.5;
/// Which page each attempt sees. The first is by far the likeliest.
const PAGE_ORDER: [usize; 7] = [0, 0, 0, 1, 0, 1, 2];
/// The names for a rename are looked for among this many of the first words.
const MAX_WORDS: usize = 100;
const FAILURE_LINES: usize = 4;
const FAILURE_LINE_BYTES: usize = 160;
const OTHER_FAILURE_BYTES: usize = 700;

const MEND: &str =
    "Name the bug in one sentence, then EDIT the function, with no comments or docstring.";
const MEND_OR_CHANGE: &str =
    "Say in one sentence what must change, then EDIT the code, with no comments or docstring.";
const THINK: &str = "Say in one sentence what you will do, then give the command.";
const ACT: &str = "Reply with the command, and only the code that changes.";
const REMOVE_FROM_WHOLE: &str =
    "Reply REWRITE path, and in a code block all of the file that stays.";
const REMOVE_LINES: &str = "To remove lines, reply DELETE path, and those lines in a code block.";
const PLAN: &str = "Read what you need. Then reply PLAN first step; second step; and so on.";
/// A later attempt ends in one of these, so that it differs even where a server samples greedily.
const HINTS: &[&str] = &[
    "Check each condition.",
    "Check each operator and index.",
    "Check the order of arguments and operands.",
    "Check the starting values and what is returned.",
    "Check for a missing step or case.",
    "Check that each variable is the right one.",
    "Check where each loop starts and ends.",
];

/// What is found out once for a turn, and serves all its attempts.
#[derive(Default)]
pub struct Briefing {
    pub task: Task,
    pub paths: Vec<String>,
    pub names: Vec<String>,
    pub renames: Renames,
    /// The user's words name a file that the project does not have.
    names_new_file: bool,
    attached: Option<Attached>,
    /// How the check fails, if that bears on the request.
    pub failure: Option<String>,
    /// The code that the failure leads to, the likeliest first.
    pub suspects: Vec<Suspect>,
    /// The same code, in the portions in which it is shown.
    pages: Vec<Vec<Suspect>>,
}

impl Briefing {
    pub async fn prepare(task: Task, turn: &mut Turn<'_>) -> TurnResult<Self> {
        let attached = excerpts::find(turn, true).await?;
        if wants_first_check(task, turn) {
            let run = turn.check_beforehand(Some(FIRST_CHECK_PATIENCE)).await?;
            // A slow suite that was stopped has not failed.
            if run.has_timed_out && turn.goal.is_none() {
                turn.conversation.has_slow_check = true;
                turn.forget_check();
            }
        }
        let baseline = turn.check.baseline.clone();
        let indexing = Index::of(&turn.conversation.workspace, &turn.controls.cancel);
        let index = turn.controls.unless_cancelled(indexing).await?;
        let mut briefing = Self {
            task,
            names: index.names().map(str::to_owned).collect(),
            paths: if index.is_complete {
                index.paths.clone()
            } else {
                Vec::new()
            },
            attached,
            ..Self::default()
        };
        let words = turn.words.clone().unwrap_or_default();
        briefing.renames = names_in(&words, &index);
        briefing.names_new_file = index.lacks_file_named_in(&words);
        let has_goal = turn.goal.is_some();
        if let Some(run) = baseline.filter(|run| run.status == CheckStatus::Failed) {
            briefing = blocking::run(move || briefing.follow(&run, &index, &words, has_goal)).await;
        }
        Ok(briefing)
    }

    /// A test that has failed all along must not draw the model away from the request.
    fn follow(mut self, run: &CheckRun, index: &Index, words: &str, has_goal: bool) -> Self {
        let findings = index.follow(&run.tests.clone().unwrap_or_default(), words);
        let named = self.named_files().to_vec();
        let mut suspects = findings.suspects;
        let is_in_named = |suspect: &Suspect| named.contains(&suspect.listing.file);
        let leads_to_named = suspects.iter().any(is_in_named);
        let names_code = named.iter().any(|file| !roles::is_test(file));
        let has_no_other_lead = suspects.is_empty() || !findings.words_fit_other_code;
        let is_related = match self.task {
            _ if names_code && !suspects.is_empty() && !leads_to_named => false,
            Task::Change | Task::Remove | Task::Unsure { .. } => findings.fits_words,
            _ => findings.fits_words || leads_to_named || has_no_other_lead,
        };
        if !is_related && !has_goal {
            return self;
        }
        self.failure = Some(describe_failure(run, index));
        // Words that fit a failing test report a bug.
        if matches!(self.task, Task::Unsure { .. }) {
            self.task = Task::Change;
        }
        if leads_to_named {
            suspects.retain(is_in_named);
        }
        // A small file that the user names says more than its functions do by themselves.
        let has_named_whole = named.iter().any(|file| self.as_whole(file).is_some());
        if !(leads_to_named && has_named_whole) {
            self.pages = paginate(suspects.clone());
        }
        let scores = suspects
            .iter()
            .map(|it| (&it.name, it.score, it.listing.text.len()));
        tracing::debug!(suspects = ?scores.collect::<Vec<_>>(), "Followed the failure");
        self.suspects = suspects;
        self
    }

    /// Whether the work is to correct code that is there, so that the check can say when it is done.
    pub fn is_mending(&self) -> bool {
        self.task == Task::Bug || (self.task == Task::Change && !self.suspects.is_empty())
    }

    /// The request names a file that is not there, and is about no code that is. Only in a thread's
    /// first turn is that certain, since code that the model has seen is not attached again.
    pub fn wants_only_a_new_file(&self, turn: &Turn<'_>) -> bool {
        let mut entries = turn.conversation.entries()[..turn.first_line].iter();
        self.names_new_file
            && self.attached.is_none()
            && !entries.any(|entry| matches!(entry, Entry::User(_)))
    }

    /// Whether an answer to a doubtful request shows code that the model was not shown. It has then
    /// understood a request for a change, and has only failed to make it.
    pub fn is_change_in_words(&self, answer: &str, attempt: u32) -> bool {
        let listings = self.listings(attempt);
        let is_shown = |line: &str| listings.iter().any(|it| it.text.contains(line.trim()));
        let blocks = answer.split("```").skip(1).step_by(2);
        let mut code = blocks.flat_map(|block| block.lines().skip(1));
        self.task
            == (Task::Unsure {
                has_question_mark: false,
            })
            && code.any(|line| !is_shown(line))
    }

    /// A sentence of thought takes as long as a small edit. A user who names the file has done
    /// that thinking, unless an attempt without it has failed.
    pub fn needs_thought(&self, attempt: u32) -> bool {
        attempt > 1
            || self.is_mending()
            || (self.attached.is_some() && self.named_files().is_empty())
    }

    /// The files of which this attempt is shown all.
    pub fn whole_files(&self, attempt: u32) -> Vec<String> {
        let files = self.listings(attempt).into_iter().map(|it| it.file);
        files.filter(|file| self.as_whole(file).is_some()).collect()
    }

    /// The real path and the fingerprint of a file, if its listing is all of it.
    fn as_whole(&self, file: &str) -> Option<&(PathBuf, String)> {
        let attached = self.attached.as_ref().filter(|_| self.pages.is_empty())?;
        let mut whole = attached.whole_files.iter();
        whole.find(|(path, _)| path.ends_with(file))
    }

    pub fn named_files(&self) -> &[String] {
        self.attached.as_ref().map_or(&[], |it| &it.named_files)
    }

    fn page(&self, attempt: u32) -> Option<&[Suspect]> {
        let wanted = PAGE_ORDER[(attempt as usize - 1) % PAGE_ORDER.len()];
        self.pages
            .get(wanted)
            .or(self.pages.first())
            .map(Vec::as_slice)
    }

    /// The code that this attempt is shown.
    pub fn listings(&self, attempt: u32) -> Vec<Listing> {
        match (self.page(attempt), &self.attached) {
            (Some(page), _) => page.iter().map(|it| it.listing.clone()).collect(),
            (None, None) => Vec::new(),
            (None, Some(attached)) => {
                let mut listings = attached.listings.clone();
                // Shown a test, a weak model changes that in place of the code.
                let is_wanted = |it: &Listing| {
                    !roles::is_test(&it.file) || attached.named_files.contains(&it.file)
                };
                if listings.iter().any(is_wanted) {
                    listings.retain(is_wanted);
                }
                listings
            }
        }
    }

    pub fn give(&self, turn: &mut Turn<'_>) -> TurnResult {
        let attempt = turn.attempt.number;
        let listings = self.listings(attempt);
        let whole = listings.iter().filter_map(|it| self.as_whole(&it.file));
        excerpts::note_as_seen(turn, whole.cloned().collect())?;
        if !listings.is_empty() && (attempt == 1 || listings != self.listings(attempt - 1)) {
            excerpts::show_card(turn, &self.labels(attempt));
        }
        let mut before: String = listings
            .iter()
            .map(|listing| format!("{listing}\n"))
            .collect();
        if let Some(failure) = &self.failure {
            before += &format!("A test gives:\n{failure}\n");
        }
        if !before.is_empty() {
            before.push('\n');
        }
        let after = self.closing(turn, !listings.is_empty());
        Ok(turn
            .conversation
            .record(Entry::Briefing { before, after })?)
    }

    fn labels(&self, attempt: u32) -> Vec<String> {
        let mut labels: Vec<String> = match self.page(attempt) {
            Some(page) => page
                .iter()
                .map(|it| {
                    format!(
                        "{} in {}",
                        text::code(&it.name),
                        text::code(&it.listing.file)
                    )
                })
                .collect(),
            None => self
                .listings(attempt)
                .iter()
                .map(|it| text::code(&it.file))
                .collect(),
        };
        labels.dedup();
        labels
    }

    fn closing(&self, turn: &Turn<'_>, shows_code: bool) -> String {
        let mut sentences = Vec::new();
        match self.task {
            _ if !turn.conversation.prefix().is_plain => {}
            Task::Bug if shows_code => sentences.push(MEND.to_owned()),
            Task::Change if self.needs_thought(turn.attempt.number) && shows_code => {
                sentences.push(MEND_OR_CHANGE.to_owned())
            }
            Task::Bug | Task::Change if self.needs_thought(turn.attempt.number) => {
                sentences.push(THINK.to_owned())
            }
            Task::Bug | Task::Change => sentences.push(ACT.to_owned()),
            Task::Remove if self.whole_files(turn.attempt.number).is_empty() => {
                sentences.push(REMOVE_LINES.to_owned())
            }
            Task::Remove => sentences.push(REMOVE_FROM_WHOLE.to_owned()),
            // The mere mention of a command makes the weakest models edit in reply to a question.
            Task::Unsure { .. } => {}
            Task::Plan => sentences.push(PLAN.to_owned()),
            Task::Rename | Task::Question | Task::Run | Task::Unknown => {}
        }
        if let Some(retry) = (turn.attempt.number as usize).checked_sub(2) {
            let page = self.page(turn.attempt.number).unwrap_or_default();
            if page.len() > 1 {
                let suspect = &page[(retry + 1) % page.len()];
                sentences.push(format!("Look at {}.", text::code(&suspect.name)));
            }
            if self.is_mending() {
                sentences.push(HINTS[retry % HINTS.len()].to_owned());
            }
            if retry >= HINTS.len() || !self.is_mending() {
                sentences.push(format!("This is attempt {}.", turn.attempt.number));
            }
        }
        if sentences.is_empty() {
            return String::new();
        }
        format!("\n{}", sentences.join(" "))
    }
}

fn names_in(words: &str, index: &Index) -> Renames {
    let words = words.split(|it: char| !it.is_alphanumeric() && it != '_');
    let words = words
        .filter(|word| !word.is_empty())
        .take(MAX_WORDS)
        .map(str::to_owned);
    let (from, to) = words.partition(|word| !index.definitions_of(word).is_empty());
    Renames { from, to }
}

pub fn runs_unasked(turn: &Turn<'_>) -> bool {
    matches!(turn.controls.mode.get(), Mode::Auto | Mode::Client)
}

/// For a bug the check is worth a question. Otherwise it only tells old failures from new ones.
fn wants_first_check(task: Task, turn: &Turn<'_>) -> bool {
    turn.check.command.is_some()
        && match task {
            _ if turn.goal.is_some() => true,
            _ if turn.conversation.has_slow_check => false,
            Task::Bug => true,
            Task::Change | Task::Remove | Task::Unknown => runs_unasked(turn),
            Task::Unsure { has_question_mark } => !has_question_mark && runs_unasked(turn),
            Task::Rename | Task::Question | Task::Run | Task::Plan => false,
        }
}

/// The first failure, with the statement of the test and the start of the message.
fn describe_failure(run: &CheckRun, index: &Index) -> String {
    let Some(first) = run.tests.as_ref().and_then(|tests| tests.failures.first()) else {
        return text::clip_middle(&run.output, OTHER_FAILURE_BYTES).into_owned();
    };
    let statement = index.failing_statement(first).or(first.statement.clone());
    let lines = statement
        .iter()
        .chain(first.message.iter().take(FAILURE_LINES));
    let lines: Vec<_> = lines
        .map(|line| text::clip(line, FAILURE_LINE_BYTES))
        .collect();
    lines.join("\n")
}

fn paginate(suspects: Vec<Suspect>) -> Vec<Vec<Suspect>> {
    let mut pages: Vec<Vec<Suspect>> = Vec::new();
    for suspect in suspects {
        let has_room = |page: &&mut Vec<Suspect>| {
            let bytes: usize = page
                .iter()
                .chain([&suspect])
                .map(|it| it.listing.text.len())
                .sum();
            page.len() < PAGE_SUSPECTS
                && bytes <= PAGE_BYTES
                && suspect.score >= page[0].score * LEAST_SHARE
        };
        match pages.iter_mut().find(has_room) {
            Some(page) => page.push(suspect),
            None => pages.push(vec![suspect]),
        }
    }
    pages
}
