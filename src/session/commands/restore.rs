//! Gives one file back the text that it had before some changes.

use std::path::Path;

use anyhow::Context;
use do_something_launcher::units::digest;

use crate::history::Change;
use crate::host::Secrets;
use crate::workspace::{Unreadable, Workspace, blocking, write_atomically_off_thread};

/// What was put back.
pub enum Restored {
    Text,
    /// The changes had created the file.
    Absence,
    /// The write had failed, or has been reversed by other means.
    Nothing,
}

/// Why a file was left alone.
#[derive(Debug, thiserror::Error)]
pub enum NotRestored {
    #[error("it has changed since")]
    ChangedSince,
    #[error("it is now a link")]
    Link,
    #[error("it is outside the folder that this session is now in")]
    Elsewhere,
    #[error("the log does not hold its earlier text")]
    TextLost,
    #[error("{0:#}")]
    Write(#[from] anyhow::Error),
}

/// Reverses the changes, newest first. `path` had no link in it when they were made.
pub async fn restore(
    workspace: &Workspace,
    path: &Path,
    changes: Vec<Change>,
) -> Result<Restored, NotRestored> {
    let place = workspace.place(path);
    if place.real != path {
        return Err(NotRestored::Link);
    }
    let document = match workspace.read(&place).await {
        Ok(document) => Some(document),
        Err(Unreadable::Missing) => None,
        Err(Unreadable::Io(error)) => return Err(NotRestored::Write(error.into())),
        // We left it as text, so someone else has made it what it is.
        Err(_) => return Err(NotRestored::ChangedSince),
    };
    let now = document.as_ref().map(|document| document.text.clone());
    let secrets = workspace.host.secrets.clone();
    let before = blocking::run(move || text_before(now, &changes, &secrets)).await?;
    if before.as_ref() == document.as_ref().map(|document| &document.text) {
        return Ok(Restored::Nothing);
    }
    let Some(before) = before else {
        std::fs::remove_file(&place.real).context("it cannot be deleted")?;
        return Ok(Restored::Absence);
    };
    let saved = workspace.write(&place, document.as_ref(), &before).await?;
    // Format on save must not leave something other than what was there.
    if saved != before {
        write_atomically_off_thread(place.real, before).await?;
    }
    Ok(Restored::Text)
}

/// `None` stands for a file that does not exist.
fn text_before(
    mut text: Option<String>,
    changes: &[Change],
    secrets: &Secrets,
) -> Result<Option<String>, NotRestored> {
    for change in changes {
        let found = text.as_deref().map(digest);
        // A change is logged before it is made, so it may never have happened.
        if found == change.before {
            continue;
        }
        let Some(after) = text.filter(|_| found.as_ref() == Some(&change.after)) else {
            return Err(NotRestored::ChangedSince);
        };
        text = match change.before {
            Some(_) => Some(reverse(change, &after, secrets).ok_or(NotRestored::TextLost)?),
            None => None,
        };
    }
    Ok(text)
}

/// The log hides any key in the removed text. Its digest tells which keys those were.
fn reverse(change: &Change, after: &str, secrets: &Secrets) -> Option<String> {
    secrets
        .possible_originals(&change.removed)
        .into_iter()
        .find_map(|removed| {
            let before = Change {
                removed,
                ..change.clone()
            }
            .reverse(after)?;
            (Some(digest(&before)) == change.before).then_some(before)
        })
}
