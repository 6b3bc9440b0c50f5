//! Finds in the log the changes that have not been taken back. Pure.

use std::collections::{BTreeMap, BTreeSet, HashSet};
use std::path::{Path, PathBuf};

use crate::history::{Change, Entry};
use crate::tools::RUN_SHELL;
use crate::workspace::checkpoint::{FileChange, Version};

pub const INTERRUPTED: &str = "The agent was stopped while a command ran, so what that command did \
    is not known and was not taken back.";

/// One thing that was done to a file.
#[derive(Clone)]
pub enum Step {
    Edit(Change),
    Whole(FileChange),
}

impl Step {
    /// Those of the file's content before and after.
    fn digests(&self) -> [Option<&String>; 2] {
        match self {
            Self::Edit(change) => [change.before.as_ref(), Some(&change.after)],
            Self::Whole(change) => [change.before.digest(), change.after.digest()],
        }
    }
}

/// One file's steps, newest first, and their lines in the log.
#[derive(Default)]
pub struct FileSteps {
    pub steps: Vec<Step>,
    pub lines: Vec<usize>,
}

impl FileSteps {
    /// Whether git ignores the file, and only commands have changed it.
    pub fn is_ignored(&self) -> bool {
        let mut steps = self.steps.iter();
        steps.all(|step| matches!(step, Step::Whole(change) if change.is_ignored))
    }

    /// Whether it is one of the project's own files.
    pub fn is_work(&self) -> bool {
        !self.is_ignored() && !self.is_gits() && !self.is_move()
    }

    pub fn is_gits(&self) -> bool {
        matches!(self.steps.first(), Some(Step::Whole(change)) if change.is_gits())
    }

    pub fn is_move(&self) -> bool {
        matches!(self.steps.first(), Some(Step::Whole(change)) if change.is_move())
    }

    /// Whether it is an ignored file that is still there. The user's other programs write to those,
    /// so it is put back only when the user names it. A deletion or a move is no such doubt.
    fn must_be_named(&self) -> bool {
        let is_gone = |step: &Step| matches!(step, Step::Whole(it) if it.after == Version::Absent);
        let was_moved_here = self.steps.len() == 1 && self.began_absent();
        self.is_ignored() && !self.steps.first().is_some_and(is_gone) && !was_moved_here
    }

    fn changes_a_file(&self) -> bool {
        let (Some(newest), Some(oldest)) = (self.steps.first(), self.steps.last()) else {
            return false;
        };
        let is_folder = |version: &Version| matches!(version, Version::Folder { .. });
        match (oldest, newest) {
            (Step::Whole(FileChange { before, .. }), Step::Whole(FileChange { after, .. })) => {
                before != after && !is_folder(before) && !is_folder(after)
            }
            _ => oldest.digests()[0] != newest.digests()[1],
        }
    }

    /// Whether nothing stood at the path before the oldest step.
    pub fn began_absent(&self) -> bool {
        match self.steps.last() {
            Some(Step::Edit(change)) => change.before.is_none(),
            Some(Step::Whole(change)) => change.before == Version::Absent,
            None => false,
        }
    }
}

pub type Files = BTreeMap<PathBuf, FileSteps>;

#[derive(Default)]
pub struct Standing {
    pub files: Files,
    /// Sentences about what cannot be taken back, each with its line.
    pub caveats: Vec<(usize, String)>,
    pub has_commands: bool,
    /// A command may have changed something that cannot be taken back.
    has_uncovered: bool,
}

impl Standing {
    /// Whether the search may end at the start of a turn.
    fn is_complete(&self, reach: Reach) -> bool {
        match reach {
            Reach::LastTurn => {
                self.has_uncovered || !self.files.values().all(FileSteps::must_be_named)
            }
            Reach::LastTurnOfFile => !self.files.is_empty(),
            Reach::Line(_) => false,
        }
    }
}

/// How far back to look.
#[derive(Clone, Copy, PartialEq)]
pub enum Reach {
    /// To the start of the last turn that changed anything, even what cannot be taken back.
    LastTurn,
    /// To the start of the last turn that changed a wanted file.
    LastTurnOfFile,
    Line(usize),
}

pub fn changes(entries: &[Entry], reach: Reach, is_wanted: impl Fn(&Path) -> bool) -> Standing {
    let first_line = match reach {
        Reach::LastTurn | Reach::LastTurnOfFile => 0,
        Reach::Line(line) => line,
    };
    let settled = settled_lines(entries);
    let mut answered = HashSet::new();
    let mut standing = Standing::default();
    for (line, entry) in entries.iter().enumerate().skip(first_line).rev() {
        match entry {
            _ if settled.contains(&line) => {}
            Entry::Change(change) if is_wanted(&change.path) => {
                add(
                    &mut standing.files,
                    &change.path,
                    Step::Edit(change.clone()),
                    line,
                );
            }
            Entry::FileChange(change) if is_wanted(&change.path) => {
                add(
                    &mut standing.files,
                    &change.path,
                    Step::Whole(change.clone()),
                    line,
                );
            }
            Entry::Uncovered { text } => {
                standing.has_uncovered = true;
                standing.caveats.push((line, text.clone()));
            }
            Entry::Result { id, .. } => drop(answered.insert(id)),
            Entry::Reply(reply) => {
                standing.has_commands |= reply.calls.iter().any(|call| call.name == RUN_SHELL);
                let first_open = reply.calls.iter().find(|call| !answered.contains(&call.id));
                if first_open.is_some_and(|call| call.name == RUN_SHELL) {
                    standing.has_uncovered = true;
                    standing.caveats.push((line, INTERRUPTED.into()));
                }
            }
            Entry::User(_) | Entry::TakenBack { was_prompt: true }
                if standing.is_complete(reach) =>
            {
                break;
            }
            _ => {}
        }
    }
    if reach != Reach::LastTurnOfFile {
        standing.files.retain(|_, file| !file.must_be_named());
    }
    standing
}

/// The batch of the user's last undo that still stands.
pub fn last_undo(entries: &[Entry]) -> Option<usize> {
    let settled = settled_lines(entries);
    let mut newest_first = entries.iter().enumerate().rev();
    newest_first.find_map(|(line, entry)| match entry {
        Entry::Undone {
            reversal: Some(_),
            batch,
            is_automatic: false,
            ..
        } if !settled.contains(&line) => Some(*batch),
        _ => None,
    })
}

/// The batch of the user's last undo, if that set out to take back one of these lines too.
pub fn undo_that_left(entries: &[Entry], lines: impl Iterator<Item = usize>) -> Option<usize> {
    let last = last_undo(entries)?;
    let lines: HashSet<usize> = lines.collect();
    entries.iter().find_map(|entry| match entry {
        Entry::Undone { batch, changes, .. } if *batch == last => changes
            .iter()
            .any(|line| lines.contains(line))
            .then_some(last),
        _ => None,
    })
}

/// If the last undo never ended, what it meant to do to each file, with the line that says so.
pub fn cut_off_undo(entries: &[Entry]) -> Option<Vec<(usize, FileChange)>> {
    let is_bound = |entry: &Entry| matches!(entry, Entry::UndoBegan | Entry::UndoEnded);
    let began = entries.iter().rposition(is_bound);
    let began = began.filter(|line| entries[*line] == Entry::UndoBegan)?;
    let later = entries.iter().enumerate().skip(began);
    let reversals = later.filter_map(|(line, entry)| match entry {
        Entry::Undone { reversal, .. } => Some((line, reversal.clone()?)),
        _ => None,
    });
    Some(reversals.collect())
}

/// The files that an undo has left alone, each with the line that says so.
pub fn left_alone(entries: &[Entry]) -> Vec<(usize, PathBuf, Vec<Step>)> {
    let settled = settled_lines(entries);
    let step_on = |line: &usize| match entries.get(*line)? {
        Entry::Change(change) => Some((&change.path, Step::Edit(change.clone()))),
        Entry::FileChange(change) => Some((&change.path, Step::Whole(change.clone()))),
        _ => None,
    };
    let file_of = |(line, entry): (usize, &Entry)| match entry {
        Entry::LeftAlone { changes } if !settled.contains(&line) => {
            let (paths, steps): (Vec<&PathBuf>, _) = changes.iter().filter_map(step_on).unzip();
            Some((line, paths.first()?.to_path_buf(), steps))
        }
        _ => None,
    };
    entries.iter().enumerate().filter_map(file_of).collect()
}

/// What an undo did to each file, as far as that still stands.
pub fn undone_in(entries: &[Entry], wanted_batch: usize) -> Files {
    let settled = settled_lines(entries);
    let mut files = Files::new();
    for (line, entry) in entries.iter().enumerate().rev() {
        if let Entry::Undone {
            reversal: Some(reversal),
            batch,
            ..
        } = entry
            && *batch == wanted_batch
            && !settled.contains(&line)
        {
            let step = Step::Whole(reversal.clone());
            add(&mut files, &reversal.path, step, line);
        }
    }
    files
}

/// The files that differ from how they were at this line, without folders and ignored files.
pub fn changed_since(entries: &[Entry], line: usize) -> Vec<PathBuf> {
    let mut files = changes(entries, Reach::Line(line), |_| true).files;
    files.retain(|_, file| file.changes_a_file() && file.is_work());
    files.into_keys().collect()
}

/// The files in which an undo or a redo, from this line on, took back something before the line.
pub fn changed_behind(entries: &[Entry], first_line: usize) -> BTreeSet<&Path> {
    let settled = settled_lines(entries);
    let mut paths = BTreeSet::new();
    for (line, entry) in entries.iter().enumerate().skip(first_line) {
        let undo = match entry {
            Entry::Undone { changes, .. }
                if !settled.contains(&line) && changes.iter().any(|&old| old < first_line) =>
            {
                entry
            }
            Entry::Redone { line: undone } if *undone < first_line => &entries[*undone],
            _ => continue,
        };
        if let Entry::Undone {
            reversal: Some(reversal),
            ..
        } = undo
        {
            paths.insert(reversal.path.as_path());
        }
    }
    paths
}

fn add(files: &mut Files, path: &Path, step: Step, line: usize) {
    let file = files.entry(path.to_owned()).or_default();
    file.steps.push(step);
    file.lines.push(line);
}

/// The lines of the changes and undos that were taken back or passed over.
fn settled_lines(entries: &[Entry]) -> HashSet<usize> {
    let mut redone = HashSet::new();
    let mut settled = HashSet::new();
    for (line, entry) in entries.iter().enumerate().rev() {
        match entry {
            Entry::Redone { line } => drop(redone.insert(*line)),
            Entry::Undone { changes, .. } if !redone.contains(&line) => settled.extend(changes),
            Entry::LeftAlone { changes } if !redone.contains(&line) => settled.extend(changes),
            Entry::Spared { changes } => settled.extend(changes),
            _ => {}
        }
    }
    settled.extend(redone);
    settled
}
