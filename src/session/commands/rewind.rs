//! `/rewind` and `/retry`, which take back whole turns: their files and their conversation.

use anyhow::Result;

use super::{Invocation, Response};
use crate::agent::{Conversation, Input, TurnResult, usage};
use crate::event::Event;
use crate::history::{query, turns};
use crate::model::Occasion;
use crate::text;
use crate::undo::standing::{self, Reach};
use crate::undo::{MAX_NAMED, UndoReport};

const KEPT: &str = "The conversation stays as it is. Mend that, and try again.";

pub async fn rewind(mut invocation: Invocation<'_>) -> TurnResult<Response> {
    let count = match invocation.argument {
        "" => Some(1),
        typed => typed.parse::<usize>().ok(),
    };
    let turns = turns(invocation.conversation.entries());
    let Some(turn) = count.and_then(|count| turns.get(turns.len().checked_sub(count)?)) else {
        return Ok(Response::Answer(match turns.len() {
            0 => "There is no turn to take back, so nothing was done.".into(),
            most => {
                format!("`/rewind` takes a number of turns from 1 to {most}, so nothing was done.")
            }
        }));
    };
    let (line, prompt) = (turn.first_line, turn.prompt.clone());
    let report = take_back(&mut invocation, line).await?;
    if report.has_failed {
        return Ok(Response::Answer(format!("{report}\n{KEPT}")));
    }
    *invocation.next_warm_up = Some(Occasion::Cold);
    Ok(Response::Answer(format!(
        "{report}\nThe model has forgotten everything from {} on.",
        text::code(&prompt.title())
    )))
}

pub async fn retry(mut invocation: Invocation<'_>) -> TurnResult<Response> {
    invocation.choices.lock().unwrap().check()?;
    let entries = invocation.conversation.entries();
    let Some(turn) = turns(entries).pop() else {
        return Ok(Response::answer("There is no prompt to try again."));
    };
    let (line, input) = (turn.first_line, Input::again(&turn, entries));
    let report = take_back(&mut invocation, line).await?;
    if report.has_failed {
        return Ok(Response::Answer(format!("{report}\n{KEPT}")));
    }
    let notice = format!(
        "Trying {} again.\n\n{report}",
        text::code(&input.prompt.title())
    );
    invocation.controls.frontend.notice(notice.trim_end());
    Ok(Response::Again(input))
}

/// Takes back the files, and then the conversation unless a file could not be written.
async fn take_back(invocation: &mut Invocation<'_>, line: usize) -> TurnResult<UndoReport> {
    let Invocation {
        conversation,
        model,
        controls,
        ..
    } = invocation;
    let standing = standing::changes(conversation.entries(), Reach::Line(line), |_| true);
    let report = conversation.undoer(false).undo(standing).await?;
    if !report.has_failed {
        conversation.rewind(line, controls.mode.get())?;
        retell_undos(conversation, line)?;
        let steps = query::plan(conversation.entries()).to_vec();
        controls.frontend.emit(Event::Plan { steps });
        usage::show(conversation, model, controls.frontend);
    }
    Ok(report)
}

/// An `/undo` or a `/redo` of a turn that stays may have been told in the part that is forgotten.
fn retell_undos(conversation: &mut Conversation, line: usize) -> Result<()> {
    let names: Vec<String> = standing::changed_behind(conversation.entries(), line)
        .into_iter()
        .map(|path| text::code(&conversation.workspace.name_of(path)))
        .collect();
    if names.is_empty() {
        return Ok(());
    }
    conversation.record_note(&format!(
        "The user undid or brought back your edits to {}. Read them again before you edit.",
        text::some_of(names, MAX_NAMED)
    ))
}
