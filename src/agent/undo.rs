//! `/undo`: takes back the edits of the last turn that made any.

use std::collections::{BTreeMap, HashSet};

use anyhow::{Context, Result, bail, ensure};
use do_something_launcher::units::digest;

use super::Step;
use super::turn::Turn;
use crate::history::{Change, Entry};
use crate::text;
use crate::workspace::{Place, Unreadable, Workspace, write_atomically};

#[derive(Debug, thiserror::Error)]
#[error("it has changed since")]
struct ChangedSince;

/// The last turn's changes that still stand, by file and with their lines in the log, newest first.
fn last_changes(entries: &[Entry]) -> BTreeMap<std::path::PathBuf, Vec<(usize, Change)>> {
    let (mut undone, mut files) = (HashSet::<usize>::new(), BTreeMap::<_, Vec<_>>::new());
    for (line, entry) in entries.iter().enumerate().rev() {
        match entry {
            Entry::Undone { changes } | Entry::Spared { changes } => undone.extend(changes),
            Entry::Change(change) if !undone.contains(&line) => files
                .entry(change.path.clone())
                .or_default()
                .push((line, change.clone())),
            Entry::User(_) if !files.is_empty() => break,
            _ => {}
        }
    }
    files
}

async fn restore(workspace: &Workspace, place: &Place, changes: &[(usize, Change)]) -> Result<()> {
    let document = match workspace.read(place).await {
        Ok(document) => Some(document),
        Err(Unreadable::Missing) => None,
        Err(why) => bail!("it {why}"),
    };
    let now = document.as_ref().map(|document| document.text.clone());
    let mut text = now.clone();
    for (_, change) in changes {
        let found = text.as_deref().map(digest);
        // A change is logged before it is made, so it may never have happened.
        if found != change.before {
            ensure!(found.as_ref() == Some(&change.after), ChangedSince);
            text = change
                .before
                .as_ref()
                .and(text)
                .and_then(|text| change.reverse(&text));
            ensure!(
                text.as_deref().map(digest) == change.before,
                "the log does not hold its earlier text"
            );
        }
    }
    match text {
        _ if text == now => Ok(()),
        None => std::fs::remove_file(&place.real).context("it cannot be deleted"),
        // Format on save must not leave something other than what was there.
        Some(text) if workspace.write(place, document.as_ref(), &text).await? != text => {
            write_atomically(&place.real, &text)
        }
        Some(_) => Ok(()),
    }
}

impl Turn<'_> {
    pub async fn undo(&mut self) -> Step<String> {
        let (workspace, mut report, mut restored) =
            (&self.session.workspace, String::new(), Vec::new());
        for (path, changes) in last_changes(self.entries()) {
            let place = workspace.place(&path);
            let outcome = if place.real == path {
                restore(workspace, &place, &changes).await
            } else {
                Err(anyhow::anyhow!("it is now a link"))
            };
            let name = text::code(&place.name);
            let changes = changes.iter().map(|(line, _)| *line).collect();
            match outcome {
                Ok(()) => {
                    self.record(Entry::Undone { changes })?;
                    report += &format!(
                        "- {} {name}\n",
                        if place.real.exists() {
                            "Restored"
                        } else {
                            "Removed"
                        }
                    );
                    restored.push(name);
                }
                Err(why) => {
                    if why.is::<ChangedSince>() {
                        self.record(Entry::Spared { changes })?;
                    }
                    report += &format!("- Left {name} alone: {why:#}\n");
                }
            }
        }
        if !restored.is_empty() {
            self.record(Entry::Note {
                text: format!(
                    "The user undid your last edits to {}. Read them again before you edit.",
                    restored.join(", ")
                ),
            })?;
        }
        Ok(if report.is_empty() {
            "This session has no edits to undo.".into()
        } else {
            report
                + "\nWhat commands did is not undone. Another `/undo` goes one turn further back."
        })
    }
}
