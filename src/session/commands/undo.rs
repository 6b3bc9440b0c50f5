//! `/undo`: takes back the edits of the last turn that made any.

use std::collections::{BTreeMap, HashSet};
use std::path::{Path, PathBuf};

use super::invocation::{Invocation, Response};
use super::restore::{NotRestored, Restored, restore};
use crate::agent::TurnResult;
use crate::history::{Change, Entry};
use crate::text;
use crate::workspace::Workspace;

/// One file's changes, newest first, and their lines in the log.
#[derive(Default)]
struct FileChanges {
    changes: Vec<Change>,
    lines: Vec<usize>,
}

pub async fn run(invocation: Invocation<'_>) -> TurnResult<Response> {
    let conversation = invocation.conversation;
    let workspace = conversation.workspace.clone();
    let folders = Folders::of(conversation.entries(), &workspace);
    let named = invocation.argument.trim_matches('`');
    let only = (!named.is_empty()).then(|| workspace.place(named).real);
    let is_wanted = |path: &Path| only.is_none() || folders.path_now(path) == only;
    let files = last_changes(conversation.entries(), is_wanted);
    if files.is_empty() {
        return Ok(Response::Answer(match only {
            Some(_) => format!(
                "This session has no edits of {} to undo, so nothing was done.",
                text::code(named)
            ),
            None => "This session has no edits to undo.".into(),
        }));
    }

    let mut report = String::new();
    let mut undone = Vec::new();
    for (logged_path, FileChanges { changes, lines }) in files {
        let path = folders.path_now(&logged_path);
        let name = text::code(&workspace.place(path.as_ref().unwrap_or(&logged_path)).name);
        let outcome = match path {
            Some(path) => restore(&workspace, &path, changes).await,
            None => Err(NotRestored::Elsewhere),
        };
        report += &describe(&outcome, &name);
        match outcome {
            Ok(Restored::Text | Restored::Absence) => {
                conversation.record(Entry::Undone { changes: lines })?;
                undone.push(name);
            }
            // Another try may work.
            Err(NotRestored::Write(_)) => {}
            _ => conversation.record(Entry::Spared { changes: lines })?,
        }
    }
    if !undone.is_empty() {
        conversation.record_note(&format!(
            "The user undid your last edits to {}. Read them again before you edit.",
            undone.join(", ")
        ))?;
    }
    report += "\nWhat commands did is not undone. Another `/undo` goes one turn further back.";
    Ok(Response::Answer(report))
}

fn describe(outcome: &Result<Restored, NotRestored>, name: &str) -> String {
    match outcome {
        Ok(Restored::Text) => format!("- Restored {name}\n"),
        Ok(Restored::Absence) => format!("- Removed {name}\n"),
        Ok(Restored::Nothing) => format!("- {name} is as it was before that turn\n"),
        Err(why) => format!("- Left {name} alone: {why}\n"),
    }
}

/// Where a session began, and where it is now. It may have been loaded in a copy of its project.
struct Folders {
    first: PathBuf,
    now: PathBuf,
}

impl Folders {
    fn of(entries: &[Entry], workspace: &Workspace) -> Self {
        let now = workspace.real_root.clone();
        let first = match entries.first() {
            Some(Entry::Session { cwd, .. }) => workspace.place(cwd).real,
            _ => now.clone(),
        };
        Self { first, now }
    }

    /// The file that stands for a logged one. A session that has moved stays inside its folder.
    fn path_now(&self, logged: &Path) -> Option<PathBuf> {
        if self.first == self.now || logged.starts_with(&self.now) {
            return Some(logged.to_owned());
        }
        Some(self.now.join(logged.strip_prefix(&self.first).ok()?))
    }
}

/// The changes that still stand of the last turn that has any, by file.
fn last_changes(
    entries: &[Entry],
    is_wanted: impl Fn(&Path) -> bool,
) -> BTreeMap<PathBuf, FileChanges> {
    let mut settled_lines = HashSet::<usize>::new();
    let mut files = BTreeMap::<PathBuf, FileChanges>::new();
    for (line, entry) in entries.iter().enumerate().rev() {
        match entry {
            Entry::Undone { changes } | Entry::Spared { changes } => settled_lines.extend(changes),
            Entry::Change(change) if !settled_lines.contains(&line) && is_wanted(&change.path) => {
                let file = files.entry(change.path.clone()).or_default();
                file.changes.push(change.clone());
                file.lines.push(line);
            }
            Entry::User(_) if !files.is_empty() => break,
            _ => {}
        }
    }
    files
}
