//! `/undo` and `/redo`.

use std::path::Path;

use super::invocation::{Invocation, Response};
use crate::agent::TurnResult;
use crate::text;
use crate::undo::standing::{self, Reach};
use crate::undo::{Folders, NEVER_COVERED};

/// Takes back what the last turn that changed any file did, or only what it did to one file.
pub async fn undo(invocation: Invocation<'_>) -> TurnResult<Response> {
    let conversation = invocation.conversation;
    conversation.undoer(false).reopen_left_alone().await?;
    let workspace = conversation.workspace.clone();
    let folders = Folders::of(conversation.entries(), &workspace);
    let named = invocation.argument.trim_matches('`');
    let only = (!named.is_empty()).then(|| workspace.place(named));
    let is_wanted = |logged: &Path| match (&only, folders.path_now(logged)) {
        (None, _) => true,
        (Some(place), Some(path)) => {
            path.starts_with(&place.real) || workspace.name_of(&path) == named
        }
        (Some(_), None) => false,
    };
    let reach = if only.is_some() {
        Reach::LastTurnOfFile
    } else {
        Reach::LastTurn
    };
    let mut standing = standing::changes(conversation.entries(), reach, is_wanted);
    if only.is_some() {
        standing.caveats.clear();
    }
    if standing.files.is_empty() && standing.caveats.is_empty() {
        return Ok(Response::Answer(match only {
            Some(_) => format!(
                "This thread has no edits of {} to undo, so nothing was done.",
                text::code(named)
            ),
            None if standing.has_commands => {
                format!("This thread has no edits to undo. {NEVER_COVERED}")
            }
            None => "This thread has no edits to undo.".into(),
        }));
    }

    let report = conversation.undoer(false).undo(standing).await?;
    if let Some(names) = report.restored_names() {
        conversation.record_note(&format!(
            "The user undid your last edits to {names}. Read them again before you edit."
        ))?;
    }
    if report.has_failed {
        return Ok(Response::Answer(report.to_string()));
    }
    Ok(Response::Answer(format!(
        "{report}\nAnother `/undo` goes one turn further back, and `/redo` takes this one back."
    )))
}

/// Takes back the last undo that still stands.
pub async fn redo(invocation: Invocation<'_>) -> TurnResult<Response> {
    let conversation = invocation.conversation;
    let Some(batch) = standing::last_undo(conversation.entries()) else {
        return Ok(Response::answer("This thread has nothing to redo."));
    };
    let files = standing::undone_in(conversation.entries(), batch);
    let report = conversation.undoer(false).redo(files).await?;
    if let Some(names) = report.restored_names() {
        conversation.record_note(&format!(
            "The user brought back the undone edits to {names}. Read them again before you edit."
        ))?;
    }
    Ok(Response::Answer(report.to_string()))
}
