//! `/rewind` and `/retry`, which take back whole turns: their files and their conversation.

use anyhow::Result;

use super::batch::{self, MAX_NAMED, Report};
use super::standing::{self, Reach};
use crate::agent::{Conversation, TurnResult, advice_for, usage};
use crate::event::Event;
use crate::history::{Entry, Prompt, query};
use crate::model::Occasion;
use crate::session::commands::{Invocation, Response};
use crate::text;

const KEPT: &str = "The conversation stays as it is. Mend that, and try again.";

pub async fn rewind(mut invocation: Invocation<'_>) -> TurnResult<Response> {
    let turns = match invocation.argument {
        "" => Some(1),
        typed => typed.parse::<usize>().ok(),
    };
    let prompts = prompts_newest_first(invocation.conversation.entries());
    let Some((line, prompt)) = turns.and_then(|turns| prompts.get(turns.checked_sub(1)?)) else {
        return Ok(Response::Answer(match prompts.len() {
            0 => "There is no turn to take back, so nothing was done.".into(),
            most => {
                format!("`/rewind` takes a number of turns from 1 to {most}, so nothing was done.")
            }
        }));
    };
    let line = with_advice(&invocation, *line, prompt);
    let line = with_attachments(invocation.conversation.entries(), line);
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
    let prompts = prompts_newest_first(invocation.conversation.entries());
    let Some((line, prompt)) = prompts.into_iter().next() else {
        return Ok(Response::answer("There is no prompt to try again."));
    };
    let line = with_advice(&invocation, line, &prompt);
    let report = take_back(&mut invocation, line).await?;
    if report.has_failed {
        return Ok(Response::Answer(format!("{report}\n{KEPT}")));
    }
    let notice = format!("Trying {} again.\n\n{report}", text::code(&prompt.title()));
    invocation.controls.frontend.notice(notice.trim_end());
    Ok(Response::Again(prompt))
}

/// The prompts since the last `/clear`, each with its line.
fn prompts_newest_first(entries: &[Entry]) -> Vec<(usize, Prompt)> {
    let prompts = query::since_clear(entries).filter_map(|(line, entry)| match entry {
        Entry::User(prompt) => Some((line, prompt.clone())),
        _ => None,
    });
    prompts.rev().collect()
}

/// The line of the advice that went with a prompt, or else the prompt's own.
fn with_advice(invocation: &Invocation<'_>, line: usize, prompt: &Prompt) -> usize {
    let conversation = &invocation.conversation;
    let check = &invocation.model.profile().check;
    let advice = advice_for(&prompt.text, check, &conversation.workspace.root);
    match conversation.entries()[..line].last() {
        Some(Entry::Note { text }) if Some(text) == advice.as_ref() => line - 1,
        _ => line,
    }
}

/// The line at which the files that were attached to a prompt were noted as seen.
fn with_attachments(entries: &[Entry], mut line: usize) -> usize {
    for (earlier, entry) in entries[..line].iter().enumerate().rev() {
        match entry {
            Entry::Seen { .. } | Entry::Rules { .. } => line = earlier,
            Entry::User(_) | Entry::Reply(_) | Entry::Result { .. } | Entry::Cleared => break,
            _ => {}
        }
    }
    line
}

/// Takes back the files, and then the conversation unless a file could not be written.
async fn take_back(invocation: &mut Invocation<'_>, line: usize) -> TurnResult<Report> {
    let Invocation {
        conversation,
        model,
        controls,
        ..
    } = invocation;
    let standing = standing::changes(conversation.entries(), Reach::Line(line), |_| true);
    let report = batch::undo(conversation, standing).await?;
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
