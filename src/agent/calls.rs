//! Runs one tool call. It gets exactly one result in the log, also after a cancel.

use std::sync::atomic::{AtomicBool, Ordering};
use std::time::Instant;

use super::controls::Controls;
use super::conversation::{Conversation, RefusedCall};
use super::guard::{Effect, Guard};
use super::halt::TurnResult;
use super::{instructions, jobs};
use crate::event::{Body, Card, Event, Kind, Status};
use crate::history::{Entry, Ledger, store};
use crate::model::{Call, ModelClient};
use crate::permissions::Gate;
use crate::text;
use crate::tools::{self, CallCard, Context, Error};

const CANCELLED: &str = "Cancelled by the user; this did not run.";
/// How many bytes of a result its card shows.
const SHOWN_OF_RESULT: usize = 2000;
/// How many bytes of each side of a diff the log keeps.
const KEPT_OF_DIFF: usize = 16 << 10;
/// How many unchanged lines the log keeps on each side of a change.
const CONTEXT_LINES: usize = 3;

pub async fn answer(
    call: &Call,
    conversation: &mut Conversation,
    model: &ModelClient,
    controls: &Controls<'_>,
    guard: &mut Guard,
) -> TurnResult {
    let started = Instant::now();
    let (result, mut card) = run(call, conversation, model, controls).await;
    card.status = if result.is_ok() {
        Status::Done
    } else {
        Status::Failed
    };
    let effect = effect_of(&result, card.kind);
    let text = match result {
        Ok(text) | Err(Error::Failed(text) | Error::Malformed(text) | Error::Denied(text)) => text,
        Err(Error::Cancelled) => CANCELLED.into(),
        Err(Error::Fatal(error)) => {
            controls.frontend.emit(Event::Card(card));
            return Err(error.into());
        }
    };
    let text = conversation
        .workspace
        .host
        .secrets
        .redact(&text)
        .into_owned();
    log_call(call, &card, &text, started);

    let shows_output = matches!(card.body, Some(Body::Terminal { .. } | Body::Local { .. }));
    if !shows_output && (card.status == Status::Failed || card.kind == Kind::Search) {
        card.body = Some(Body::code(&text::clip(&text, SHOWN_OF_RESULT)));
    }
    guard.note_result(call, &text, effect);
    if guard.is_going_in_circles() {
        conversation.record_note(instructions::REPEATED)?;
    }
    jobs::tell_of_ended(conversation, controls.frontend)?;
    conversation.record_settings(controls.mode.get())?;
    let recorded = conversation.record(Entry::Result {
        id: call.id.clone(),
        card: card_for_replay(&card, &text),
        text,
    });
    // The card is closed even if the log cannot be written.
    controls.frontend.emit(Event::Card(card));
    Ok(recorded?)
}

/// Runs a call without logging it, and gives its card as the tool left it.
pub async fn run(
    call: &Call,
    conversation: &mut Conversation,
    model: &ModelClient,
    controls: &Controls<'_>,
) -> (tools::Result, Card) {
    let card = Card {
        id: call.id.clone(),
        title: text::code(&call.name),
        ..Card::default()
    };
    if controls.cancel.is_cancelled() {
        return (Err(Error::Cancelled), card);
    }
    let offered = conversation.prefix().tools.clone();
    let limit = conversation.budget().result_limit(model.window());
    let workspace = &*conversation.workspace;
    let outputs = store::outputs(&workspace.host.paths, &conversation.log.id);
    let gate = Gate {
        workspace,
        frontend: controls.frontend,
        cancel: &controls.cancel,
        mode: controls.mode,
        rules: &conversation.rules,
        outputs: &outputs,
        has_refused: AtomicBool::new(false),
    };
    let mut context = Context {
        workspace,
        gate: &gate,
        sandbox: &conversation.sandbox,
        cancel: &controls.cancel,
        card: CallCard::new(controls.frontend, card),
        ledger: Ledger::new(&mut conversation.log),
        outputs: &outputs,
        limit,
        editor_search: model.profile().editor_search,
        is_guided: model.is_guided(),
        sees_images: model.sees_images(),
    };
    let result = conversation.tools.run(call, &offered, &mut context).await;
    let card = context.card.into_card();
    let has_written = card.kind == Kind::Edit && result.is_ok();
    let written = card.path.as_deref().filter(|_| has_written);
    jobs::review_new_files(workspace, written, controls).await;
    if gate.has_refused.load(Ordering::Relaxed) {
        conversation.refused_calls.push(RefusedCall {
            tool: call.name.clone(),
            title: card.title.clone(),
        });
    }
    (result, card)
}

/// A command or an MCP tool may have changed something even if it failed.
fn effect_of(result: &tools::Result, kind: Kind) -> Effect {
    match (result, kind) {
        (Err(Error::Malformed(_)), _) => Effect::Malformed,
        (Err(Error::Denied(_)), _) => Effect::Denied,
        (Ok(_), Kind::Edit) => Effect::MayHaveChanged,
        (Ok(_) | Err(Error::Failed(_)), Kind::Execute | Kind::Other) => Effect::MayHaveChanged,
        _ => Effect::Unchanged,
    }
}

/// The title names the file or command. The arguments and the result are in the session's log.
fn log_call(call: &Call, card: &Card, result: &str, started: Instant) {
    tracing::debug!(
        id = call.id,
        tool = call.name,
        flaw = ?call.flaw,
        title = card.title,
        status = ?card.status,
        result_bytes = result.len(),
        elapsed = ?started.elapsed(),
        "Ran a call"
    );
}

/// A small card that stands on its own.
/// A terminal is gone by the time of a replay, and a diff needs only its changed lines.
pub fn card_for_replay(card: &Card, result: &str) -> Card {
    let body = match &card.body {
        Some(Body::Terminal { .. } | Body::Local { .. }) => {
            Some(Body::code(&text::clip_middle(result, SHOWN_OF_RESULT)))
        }
        Some(Body::Diff { old, new }) => Some(changed_lines(old.as_deref(), new)),
        body => body.clone(),
    };
    Card {
        body,
        id: card.id.clone(),
        title: card.title.clone(),
        path: card.path.clone(),
        ..*card
    }
}

fn changed_lines(old: Option<&str>, new: &str) -> Body {
    let old_lines: Vec<&str> = old.unwrap_or_default().split_inclusive('\n').collect();
    let new_lines: Vec<&str> = new.split_inclusive('\n').collect();
    let from_start = old_lines.iter().zip(&new_lines);
    let head = from_start.take_while(|(old, new)| old == new).count();
    let from_end = old_lines[head..]
        .iter()
        .rev()
        .zip(new_lines[head..].iter().rev());
    let tail = from_end.take_while(|(old, new)| old == new).count();
    Body::Diff {
        old: old.map(|_| middle(&old_lines, head, tail)),
        new: middle(&new_lines, head, tail),
    }
}

/// The lines between an unchanged head and tail, with a little of each for context.
fn middle(lines: &[&str], head: usize, tail: usize) -> String {
    let start = head.saturating_sub(CONTEXT_LINES);
    let end = lines.len() - tail.saturating_sub(CONTEXT_LINES);
    text::clip_middle(&lines[start..end].concat(), KEPT_OF_DIFF).into_owned()
}
