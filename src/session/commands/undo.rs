//! `/undo`: takes back the edits of the last turn that made any.

use std::collections::{BTreeMap, HashSet};
use std::path::{Path, PathBuf};

use anyhow::Context;
use do_something_launcher::units::digest;

use super::invocation::{Invocation, Response};
use crate::agent::TurnResult;
use crate::history::{Change, Entry};
use crate::text;
use crate::workspace::{Place, Unreadable, Workspace, write_atomically_off_thread};

/// One file's changes, newest first, and their lines in the log.
#[derive(Default)]
struct FileChanges {
    changes: Vec<Change>,
    lines: Vec<usize>,
}

/// Why a file was left alone.
#[derive(Debug, thiserror::Error)]
enum NotRestored {
    #[error("it has changed since")]
    ChangedSince,
    #[error("it is now a link")]
    Link,
    #[error("the log does not hold its earlier text")]
    TextLost,
    #[error("it {0}")]
    Unreadable(Unreadable),
    #[error("{0:#}")]
    Write(#[from] anyhow::Error),
}

pub async fn run(invocation: Invocation<'_>) -> TurnResult<Response> {
    let conversation = invocation.conversation;
    let workspace = conversation.workspace.clone();
    let files = last_changes(conversation.entries());
    if files.is_empty() {
        return Ok(Response::answer("This session has no edits to undo."));
    }
    let mut report = String::new();
    let mut restored = Vec::new();
    for (path, FileChanges { changes, lines }) in files {
        let place = workspace.place(&path);
        let name = text::code(&place.name);
        match restore(&workspace, &place, &path, changes).await {
            Ok(()) => {
                conversation.record(Entry::Undone { changes: lines })?;
                let verb = if place.real.exists() {
                    "Restored"
                } else {
                    "Removed"
                };
                report += &format!("- {verb} {name}\n");
                restored.push(name);
            }
            Err(why) => {
                // The user's own later change is final, so the next `/undo` goes further back.
                if matches!(why, NotRestored::ChangedSince) {
                    conversation.record(Entry::Spared { changes: lines })?;
                }
                report += &format!("- Left {name} alone: {why}\n");
            }
        }
    }
    if !restored.is_empty() {
        conversation.record_note(&format!(
            "The user undid your last edits to {}. Read them again before you edit.",
            restored.join(", ")
        ))?;
    }
    report += "\nWhat commands did is not undone. Another `/undo` goes one turn further back.";
    Ok(Response::Answer(report))
}

/// The changes that still stand of the last turn that has any, by file.
fn last_changes(entries: &[Entry]) -> BTreeMap<PathBuf, FileChanges> {
    let mut settled_lines = HashSet::<usize>::new();
    let mut files = BTreeMap::<PathBuf, FileChanges>::new();
    for (line, entry) in entries.iter().enumerate().rev() {
        match entry {
            Entry::Undone { changes } | Entry::Spared { changes } => settled_lines.extend(changes),
            Entry::Change(change) if !settled_lines.contains(&line) => {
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

async fn restore(
    workspace: &Workspace,
    place: &Place,
    logged_path: &Path,
    changes: Vec<Change>,
) -> Result<(), NotRestored> {
    if place.real != logged_path {
        return Err(NotRestored::Link);
    }
    let document = match workspace.read(place).await {
        Ok(document) => Some(document),
        Err(Unreadable::Missing) => None,
        Err(why) => return Err(NotRestored::Unreadable(why)),
    };
    let now = document.as_ref().map(|document| document.text.to_string());
    let reversing = tokio::task::spawn_blocking(move || text_before(now, &changes));
    let before = reversing.await.map_err(anyhow::Error::from)??;
    if before.as_deref() == document.as_ref().map(|document| &document.text[..]) {
        return Ok(());
    }
    let Some(before) = before else {
        return Ok(std::fs::remove_file(&place.real).context("it cannot be deleted")?);
    };
    let saved = workspace.write(place, document.as_ref(), &before).await?;
    // Format on save must not leave something other than what was there.
    if saved != before {
        write_atomically_off_thread(place.real.clone(), before).await?;
    }
    Ok(())
}

/// Reverses the changes, newest first. `None` stands for a file that does not exist.
fn text_before(
    mut text: Option<String>,
    changes: &[Change],
) -> Result<Option<String>, NotRestored> {
    for change in changes {
        let found = text.as_deref().map(digest);
        // A change is logged before it is made, so it may never have happened.
        if found == change.before {
            continue;
        }
        if found.as_ref() != Some(&change.after) {
            return Err(NotRestored::ChangedSince);
        }
        text = match change.before {
            Some(_) => text.and_then(|text| change.reverse(&text)),
            None => None,
        };
        if text.as_deref().map(digest) != change.before {
            return Err(NotRestored::TextLost);
        }
    }
    Ok(text)
}
