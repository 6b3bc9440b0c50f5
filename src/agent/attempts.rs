//! Takes an attempt back, with its files and its conversation, and brings one back.

use std::path::Path;
use std::time::Duration;

use super::check::CheckRun;
use super::guard::{Effect, Guard};
use super::halt::TurnResult;
use super::observer::{AttemptEnd, Observers};
use super::turn::Turn;
use super::{calls, usage};
use crate::event::{Event, Kind};
use crate::history::{CheckStatus, Entry, is_conversation, query};
use crate::model::{Call, Reply};
use crate::text;
use crate::undo::standing::{self, Reach};

/// A turn without a goal starts afresh only this often, and only this soon. The user is waiting.
const MOST_ATTEMPTS: u32 = 4;
const PATIENCE: Duration = Duration::from_secs(60);
const MAX_NAMED: usize = 8;

/// An attempt that was taken back.
pub(super) struct SetAside {
    /// Names the undo of its files.
    batch: usize,
    conversation: Vec<Entry>,
    answer: Option<String>,
    check: Option<CheckRun>,
}

/// What came of an edit that was made on trial.
#[derive(Clone, Copy, PartialEq)]
pub enum Trial {
    Passed,
    TakenBack,
    /// The user did not allow the edit, or the check.
    Denied,
}

/// Makes attempts for as long as an observer gives them up. A check that fails may be no fault of
/// the work, so if none succeeds the one with the fewest failing tests stands.
pub(super) async fn keep_the_best(turn: &mut Turn<'_>, observers: &mut Observers) -> TurnResult {
    let mut best: Option<(usize, SetAside)> = None;
    loop {
        turn.attempt.has_successor = turn.attempt.number + 1 < MOST_ATTEMPTS;
        if turn.make_attempt(observers).await? == AttemptEnd::Finished {
            return Ok(());
        }
        let failing = turn.failing_after_attempt();
        let is_best =
            failing.is_some_and(|now| best.as_ref().is_none_or(|(least, _)| now < *least));
        let is_last = !turn.attempt.has_successor || !turn.has_time_for_attempt();
        if is_last && is_best {
            return Ok(());
        }
        let set_aside = turn.take_back_attempt(true).await?;
        if is_last {
            return match best {
                Some((_, best)) => turn.bring_back(best).await,
                None => turn.tell_that_nothing_stands(),
            };
        }
        turn.controls
            .frontend
            .notice("That did not work, and was taken back. Trying afresh.");
        if let Some(failing) = failing.filter(|_| is_best) {
            best = Some((failing, set_aside));
        }
    }
}

impl Turn<'_> {
    /// Whether the user has waited for less than this. A goal has its own time limit.
    pub fn is_within(&self, patience: Duration) -> bool {
        let began = self.first_attempt_began;
        self.goal.is_some() || began.is_none_or(|began| began.elapsed() < patience)
    }

    pub fn has_time_for_attempt(&self) -> bool {
        self.is_within(PATIENCE)
    }

    /// Makes an edit as the model's own, and keeps it only if the check then passes. It must be the
    /// first thing in its attempt. `label` says in a few words what the edit puts there.
    pub async fn try_out(&mut self, edit: Call, label: &str) -> TurnResult<Trial> {
        let mut reply = Reply {
            calls: vec![edit],
            ..Reply::default()
        };
        self.conversation.record_reply(&mut reply)?;
        let outcome = calls::answer(&reply.calls[0], self, &mut Guard::default(), &mut []).await?;
        let status = match outcome.effect {
            Effect::MayHaveChanged => self.check_now().await.map(|run| run.status),
            Effect::Denied => Ok(CheckStatus::NotRun),
            _ => self.controls.check_cancel().map(|()| CheckStatus::Failed),
        };
        if matches!(status, Ok(CheckStatus::Passed)) {
            return Ok(Trial::Passed);
        }
        // A cancel must not leave a guess in the user's file either.
        self.take_back_attempt(true).await?;
        self.attempt.first_line = self.conversation.entries().len();
        let news = format!("Tried {label}, and took it back.");
        self.controls.frontend.notice(&news);
        Ok(match status? {
            CheckStatus::NotRun => Trial::Denied,
            _ => Trial::TakenBack,
        })
    }

    /// The files that the present attempt has changed.
    pub fn changed_in_attempt(&self) -> Vec<String> {
        let paths = standing::changed_since(self.conversation.entries(), self.attempt.first_line);
        paths
            .iter()
            .map(|path| self.conversation.workspace.name_of(path))
            .collect()
    }

    /// Whether a command has run, which may have done what cannot be taken back.
    pub fn has_run_commands(&self, since_line: usize) -> bool {
        let entries = &self.conversation.entries()[since_line..];
        let never_ran = |id: &str| query::calls(entries).any(|it| it.id == id && it.flaw.is_some());
        entries.iter().any(|entry| match entry {
            Entry::Result { id, card, .. } => {
                matches!(card.kind, Kind::Execute | Kind::Other) && !never_ran(id)
            }
            _ => false,
        })
    }

    /// It is `None` for an attempt that is not worth keeping: it changed nothing, or it made more
    /// tests fail where some failed already.
    fn failing_after_attempt(&self) -> Option<usize> {
        let failing = self.standing_check().map_or(usize::MAX, CheckRun::failing);
        let before = self.check.baseline.as_ref().map_or(0, CheckRun::failing);
        let is_worse = before > 0 && failing > before;
        (!self.changed_in_attempt().is_empty() && !is_worse).then_some(failing)
    }

    /// Unless it `is_automatic`, the user can bring the files back with `/redo`.
    pub(super) async fn take_back_attempt(&mut self, is_automatic: bool) -> TurnResult<SetAside> {
        let line = self.attempt.first_line;
        let check = self.standing_check().cloned();
        let mut left_alone = self.spare_what_may_be_the_users(line)?;
        let entries = self.conversation.entries();
        let conversation = entries[line..]
            .iter()
            .filter(|it| is_conversation(it))
            .cloned()
            .collect();
        let standing = standing::changes(entries, Reach::Line(line), |_| true);
        let report = self
            .conversation
            .undoer(is_automatic)
            .undo(standing)
            .await?;
        self.rewind(line)?;

        left_alone.extend(report.left_alone);
        if left_alone.is_empty() {
            self.set_check(self.check.baseline.clone());
        } else {
            self.set_check(None);
            let names = left_alone.iter().map(|name| text::code(name)).collect();
            self.controls.frontend.notice(&format!(
                "Not taken back, since you may have saved it meanwhile: {}.",
                text::some_of(names, MAX_NAMED)
            ));
            self.left_alone.extend(left_alone);
        }
        Ok(SetAside {
            batch: report.batch,
            conversation,
            answer: self.answer.take(),
            check,
        })
    }

    pub(super) fn rewind(&mut self, line: usize) -> TurnResult {
        let had_plan = !query::plan(self.conversation.entries()).is_empty();
        self.conversation.rewind(line, self.controls.mode.get())?;
        if had_plan {
            let steps = query::plan(self.conversation.entries()).to_vec();
            self.controls.frontend.emit(Event::Plan { steps });
        }
        usage::show(self.conversation, self.model, self.controls.frontend);
        Ok(())
    }

    /// The log cannot tell what a command wrote from what the user saved while it ran. So a file
    /// that still exists is taken back only if the command plainly writes to it.
    fn spare_what_may_be_the_users(&mut self, first_line: usize) -> TurnResult<Vec<String>> {
        let entries = self.conversation.entries();
        let (mut lines, mut names) = (Vec::new(), Vec::new());
        let mut command = None;
        for (line, entry) in entries.iter().enumerate().skip(first_line).rev() {
            match entry {
                Entry::Result { card, .. } => command = Some(&card.title),
                Entry::Checked { .. } => command = None,
                Entry::FileChange(change) if change.may_be_a_save() => {
                    let name = self.conversation.workspace.name_of(&change.path);
                    if command.is_some_and(|command| !writes_to(command, &name)) {
                        lines.push(line);
                        names.push(name);
                    }
                }
                _ => {}
            }
        }
        if !lines.is_empty() {
            self.conversation.record(Entry::Spared { changes: lines })?;
        }
        Ok(names)
    }

    async fn bring_back(&mut self, attempt: SetAside) -> TurnResult {
        let files = standing::undone_in(self.conversation.entries(), attempt.batch);
        let report = self.conversation.undoer(true).redo(files).await?;
        for entry in attempt.conversation {
            // These refer to lines that are gone.
            let is_bound = matches!(
                entry,
                Entry::Pruned { .. }
                    | Entry::Summary { .. }
                    | Entry::Dropped { .. }
                    | Entry::Carried { .. }
            );
            if !is_bound {
                self.conversation.record(entry)?;
            }
        }
        self.answer = attempt.answer;
        self.set_check(attempt.check.filter(|_| report.left_alone.is_empty()));
        self.controls.frontend.notice(
            "No attempt made the check pass, so the best of them stands. \
             `/undo` takes it back, and `/goal` keeps trying.",
        );
        Ok(())
    }

    fn tell_that_nothing_stands(&mut self) -> TurnResult {
        self.controls.frontend.notice(
            "The model found no change that works. Say more about the task, or try a larger model.",
        );
        Ok(self
            .conversation
            .record_note(super::instructions::TAKEN_BACK)?)
    }
}

/// Whether a command line plainly writes to a path: by a redirection, or by a program that does
/// nothing else with the paths that it is given.
fn writes_to(line: &str, name: &str) -> bool {
    const WRITERS: &[&str] = &[
        "sed", "perl", "tee", "touch", "mkdir", "mv", "cp", "ln", "chmod", "patch",
    ];
    line.split([';', '|', '&', '⏎']).any(|command| {
        let words = shlex::split(&command.replace('>', " > "));
        let words = words.unwrap_or_else(|| command.split([' ', '>']).map(str::to_owned).collect());
        let is_writer = words
            .first()
            .is_some_and(|program| WRITERS.contains(&program.as_str()));
        let mut pairs = words.iter().zip(words.iter().skip(1));
        pairs.any(|(before, word)| (is_writer || before == ">") && means(word, name))
    })
}

/// A word means a file, the folders on the way to it, or what its pattern matches.
fn means(word: &str, name: &str) -> bool {
    let word = word.trim_start_matches("./");
    let is_on_its_way = Path::new(name).ends_with(word) || Path::new(word).starts_with(name);
    !word.is_empty() && (is_on_its_way || wildmatch::WildMatch::new(word).matches(name))
}

#[cfg(test)]
mod tests {
    use super::writes_to;

    #[test]
    fn a_command_that_only_names_a_file_has_not_written_it() {
        for command in [
            "echo 1>src/a.py",
            "cd src; touch a.py",
            "sed -i 's/a/b/' src/*.py && make",
        ] {
            assert!(writes_to(command, "src/a.py"), "{command}");
        }
        for command in ["sleep 5", "pytest src", "python src/a.py > log"] {
            assert!(!writes_to(command, "src/a.py"), "{command}");
        }
    }
}
