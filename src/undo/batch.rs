//! Takes back the changes to many files, and keeps the log in step.

use std::collections::HashSet;
use std::fmt;
use std::path::{Path, PathBuf};

use anyhow::Result;

use super::folders::Folders;
use super::restore::{self, NotRestored, Restoration};
use super::standing::{self, FileSteps, Files, Standing};
use crate::history::{Entry, Log, store};
use crate::text;
use crate::workspace::checkpoint::{Pack, Version, database_of};
use crate::workspace::git::state;
use crate::workspace::{Workspace, blocking, write_atomically};

/// How many restored files are named, to the user and to the model.
pub const MAX_NAMED: usize = 30;
pub const NEVER_COVERED: &str = "What commands did to build output, to git's settings or outside the \
    project stays as it is.";

/// What became of each file, in Markdown.
#[derive(Default)]
pub struct UndoReport {
    restored: Vec<String>,
    removed: Vec<String>,
    /// A line for each file that was not touched.
    others: Vec<String>,
    caveats: Vec<String>,
    /// The files that could not be put back.
    pub left_alone: Vec<String>,
    /// Names this undo, for a redo.
    pub batch: usize,
    /// A write failed, and another try may work.
    pub has_failed: bool,
}

/// A file that is ready to be put back, with the lines of the steps that this takes back.
struct Planned {
    restoration: Restoration,
    lines: Vec<usize>,
}

pub struct Undoer<'a> {
    pub log: &'a mut Log,
    pub workspace: &'a Workspace,
    /// The agent acts by itself, and not on the user's word.
    pub is_automatic: bool,
}

impl Undoer<'_> {
    pub async fn undo(&mut self, standing: Standing) -> Result<UndoReport> {
        let mut report = UndoReport::default();
        if self.is_stopped_by_git(&standing.files, &mut report).await? {
            return Ok(report);
        }
        if standing.has_commands {
            report.caveats.push(NEVER_COVERED.into());
        }
        for (line, text) in standing.caveats {
            self.log.record(Entry::Spared {
                changes: vec![line],
            })?;
            if !report.caveats.contains(&text) {
                report.caveats.push(text);
            }
        }
        let has_files = !standing.files.is_empty();
        let (planned, pack) = self.plan(standing.files, &mut report).await?;
        if has_files && planned.is_empty() && report.others.is_empty() {
            report
                .others
                .push("Those changes cancel out, so no file was touched".into());
        }

        let entries = self.log.entries();
        let lines = planned.iter().flat_map(|file| &file.lines).copied();
        let continued = standing::undo_that_left(entries, lines).filter(|_| !self.is_automatic);
        let batch = continued.unwrap_or(entries.len());
        report.batch = batch;

        // The log comes first, since it is about to hold the only way back to these files.
        self.log.record(Entry::UndoBegan)?;
        let first_line = self.log.entries().len();
        for file in &planned {
            self.log.record(Entry::Undone {
                changes: file.lines.clone(),
                reversal: Some(file.restoration.reversal.clone()),
                batch,
                is_automatic: self.is_automatic,
            })?;
        }
        self.log.sync().await?;
        for (line, file) in (first_line..).zip(planned) {
            if !self.carry_out(file, &pack, &mut report).await? {
                self.log.record(Entry::Redone { line })?;
            }
        }
        self.log.record(Entry::UndoEnded)?;
        Ok(report)
    }

    /// If the last undo was cut off, the changes that it did not get to stand again. So the next
    /// undo finishes it.
    pub async fn reopen_if_cut_off(&mut self) -> Result<()> {
        let Some(mut reversals) = standing::cut_off_undo(self.log.entries()) else {
            return Ok(());
        };
        let site = self.workspace.checkpoints.site();
        let unwritten = blocking::run(move || {
            reversals.retain(|(_, it)| {
                !it.present_at(&it.path, &site)
                    .is_ok_and(|(now, _)| now == it.after)
            });
            reversals
        });
        for (line, _) in unwritten.await {
            self.log.record(Entry::Redone { line })?;
        }
        self.log.record(Entry::UndoEnded)
    }

    /// A file that was left alone stands again once the user has taken their own change back.
    pub async fn reopen_left_alone(&mut self) -> Result<()> {
        for (line, path, steps) in standing::left_alone(self.log.entries()) {
            let reading = restore::old_and_new(self.workspace, &path, &steps, &self.pack()?).await;
            if reading.is_ok_and(|[old, new]| old != new) {
                self.log.record(Entry::Redone { line })?;
            }
        }
        Ok(())
    }

    fn pack(&self) -> Result<Pack> {
        Ok(Pack::of_session(&self.outputs())?)
    }

    fn outputs(&self) -> PathBuf {
        store::outputs(&self.workspace.host.paths, &self.log.id)
    }

    /// If the user has committed or switched branches since, the files belong to their history. To put
    /// those back would leave a change that reverts it.
    async fn is_stopped_by_git(&self, files: &Files, report: &mut UndoReport) -> Result<bool> {
        let folders = Folders::of(self.log.entries(), self.workspace);
        for (logged_path, file) in files.iter().filter(|(_, file)| file.is_gits()) {
            let Some(path) = folders
                .path_now(logged_path)
                .filter(|it| !it.ends_with(state::INDEX))
            else {
                continue;
            };
            let reading =
                restore::old_and_new(self.workspace, &path, &file.steps, &self.pack()?).await;
            if matches!(reading, Err(NotRestored::ChangedSince)) {
                let name = state::describe(&path);
                report.others.push(format!(
                    "Nothing was taken back, because {name} has changed since. Put that as it was, \
                     or use `git revert` or `/undo FILE`"
                ));
                report.left_alone.push(name);
                report.has_failed = true;
                return Ok(true);
            }
        }
        Ok(false)
    }

    pub async fn redo(&mut self, files: Files) -> Result<UndoReport> {
        let mut report = UndoReport::default();
        if self.is_stopped_by_git(&files, &mut report).await? {
            return Ok(report);
        }
        let (planned, pack) = self.plan(files, &mut report).await?;
        for file in planned {
            let line = file.lines[0];
            if self.carry_out(file, &pack, &mut report).await? {
                self.log.record(Entry::Redone { line })?;
            }
        }
        Ok(report)
    }

    /// Works out every file's earlier state, in the order in which they can be put back.
    async fn plan(
        &mut self,
        files: Files,
        report: &mut UndoReport,
    ) -> Result<(Vec<Planned>, Pack)> {
        let workspace = self.workspace;
        let folders = Folders::of(self.log.entries(), workspace);
        let mut pack = self.pack()?;
        // What was created goes from the inside out. The rest comes back from the outside in.
        let (mut in_order, others): (Vec<_>, Vec<_>) =
            files.into_iter().partition(|(_, file)| file.began_absent());
        in_order.reverse();
        in_order.extend(others);
        // A file that was moved must be out of its new folder before that goes.
        in_order.sort_by_key(|(_, file)| !file.is_move());

        let mut planned = Vec::new();
        let mut left_alone = HashSet::new();
        for (logged_path, file) in in_order {
            let (path, is_gits) = (folders.path_now(&logged_path), file.is_gits());
            let name = self.name_of(path.as_ref().unwrap_or(&logged_path), is_gits);
            let FileSteps { steps, lines } = file;
            // Several steps that cancel out, as for a scratch file, are not worth a line.
            let is_one_step = steps.len() == 1 && !is_gits;
            let outcome = match path {
                _ if database_of(&logged_path).is_some_and(|it| left_alone.contains(&it)) => {
                    Err(NotRestored::DatabaseStays)
                }
                Some(path) => Restoration::plan(workspace, path, steps, &mut pack).await,
                None => Err(NotRestored::Elsewhere),
            };
            match outcome {
                Ok(Some(restoration)) => planned.push(Planned { restoration, lines }),
                Ok(None) => {
                    if is_one_step {
                        report.others.push(format!("{name} is already as it was"));
                    }
                    // An undo that was cut off before it wrote this file has never happened.
                    let entry = match self.log.entries()[lines[0]] {
                        Entry::Undone { .. } => Entry::Redone { line: lines[0] },
                        _ => Entry::Spared { changes: lines },
                    };
                    self.log.record(entry)?;
                }
                Err(why) => {
                    left_alone.insert(logged_path);
                    self.leave_alone(&name, lines, &why, report)?;
                }
            }
        }
        let pack = blocking::run(move || pack.sync().map(|()| pack)).await?;
        Ok((planned, pack))
    }

    /// Puts one file back, and says whether that worked.
    async fn carry_out(
        &mut self,
        file: Planned,
        pack: &Pack,
        report: &mut UndoReport,
    ) -> Result<bool> {
        let workspace = self.workspace;
        let reversal = &file.restoration.reversal;
        let name = self.name_of(&reversal.path, reversal.is_gits());
        let is_removal = reversal.after == Version::Absent;
        match file.restoration.carry_out(workspace, pack).await {
            Ok(()) if is_removal => report.removed.push(name),
            Ok(()) => report.restored.push(name),
            Err(why) => {
                self.leave_alone(&name, file.lines, &why, report)?;
                return Ok(false);
            }
        }
        Ok(true)
    }

    /// Reports a file. The next undo goes past it, unless another try may work.
    fn leave_alone(
        &mut self,
        name: &str,
        lines: Vec<usize>,
        why: &NotRestored,
        report: &mut UndoReport,
    ) -> Result<()> {
        report.others.push(format!("Left {name} alone: {why}"));
        report.left_alone.push(name.trim_matches('`').to_owned());
        if matches!(why, NotRestored::Write(_)) {
            report.has_failed = true;
            return Ok(());
        }
        if let Some(copy) = self.write_out_undone(lines[0]) {
            let copy = text::code(&copy.to_string_lossy());
            report
                .others
                .push(format!("What the undo took from {name} is in {copy}"));
        }
        self.log.record(match why {
            NotRestored::ChangedSince if !self.is_automatic => Entry::LeftAlone { changes: lines },
            _ => Entry::Spared { changes: lines },
        })
    }

    /// If this line is an undo that cannot be redone, gives a file with what it replaced. That may
    /// hold a save of the user's.
    fn write_out_undone(&self, line: usize) -> Option<PathBuf> {
        let Entry::Undone { reversal, .. } = &self.log.entries()[line] else {
            return None;
        };
        let reversal = reversal.as_ref().filter(|it| !it.is_gits())?;
        let content = self.pack().ok()?.read(reversal.kept?).ok()?;
        let copy = self
            .outputs()
            .join(format!("undone-{line}"))
            .join(reversal.path.file_name()?);
        write_atomically(&copy, &content).ok().map(|()| copy)
    }

    fn name_of(&self, path: &Path, is_gits: bool) -> String {
        match is_gits {
            true => state::describe(path),
            false => text::code(&self.workspace.name_of(path)),
        }
    }
}

impl UndoReport {
    /// The files that are now different, if any are.
    pub fn restored_names(&self) -> Option<String> {
        let mut names = [self.restored.as_slice(), &self.removed].concat();
        names.sort();
        (!names.is_empty()).then(|| text::some_of(names, MAX_NAMED))
    }
}

impl fmt::Display for UndoReport {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        for (verb, names) in [("Restored", &self.restored), ("Removed", &self.removed)] {
            if !names.is_empty() {
                writeln!(f, "- {verb} {}", text::some_of(names.clone(), MAX_NAMED))?;
            }
        }
        for line in &self.others {
            writeln!(f, "- {line}")?;
        }
        for sentence in &self.caveats {
            writeln!(f, "\n{sentence}")?;
        }
        Ok(())
    }
}
