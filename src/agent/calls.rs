//! Runs one tool call. It gets exactly one result in the log, also after a cancel.

use std::sync::Mutex;
use std::sync::atomic::{AtomicBool, Ordering};
use std::time::Instant;

use super::conversation::RefusedCall;
use super::guard::{Effect, Guard};
use super::halt::TurnResult;
use super::instructions;
use super::observer::Observer;
use super::turn::Turn;
use crate::event::{Body, Card, Event, Kind, Status};
use crate::history::{Entry, Ledger, query, store};
use crate::model::Call;
use crate::permissions::Gate;
use crate::text;
use crate::tools::{self, CallCard, Context, Error, Facts};

const CANCELLED: &str = "Cancelled by the user; this did not run.";
/// How many bytes of a result its card shows.
const SHOWN_OF_RESULT: usize = 2000;
/// How many bytes of each side of a diff the log keeps.
const KEPT_OF_DIFF: usize = 16 << 10;
/// How many unchanged lines the log keeps on each side of a change.
const CONTEXT_LINES: usize = 3;

/// What came of a call. `text` is for the model alone, and nothing reads it back.
pub struct CallOutcome {
    pub text: String,
    pub card: Card,
    pub effect: Effect,
    pub facts: Facts,
    /// The length of the log when the call began.
    pub first_line: usize,
    /// The same call has just had the same result.
    pub is_repeat: bool,
}

/// Runs a call of the model's, and logs its result.
pub async fn answer(
    call: &Call,
    turn: &mut Turn<'_>,
    guard: &mut Guard,
    observers: &mut [Box<dyn Observer>],
) -> TurnResult<CallOutcome> {
    let mut outcome = run(call, turn, true).await?;
    for observer in observers {
        observer.after_call(turn, &outcome).await?;
    }
    let CallOutcome {
        text,
        card,
        effect,
        is_repeat,
        facts,
        ..
    } = &mut outcome;
    let shows_output = matches!(card.body, Some(Body::Terminal { .. } | Body::Local { .. }));
    if !shows_output && (card.status == Status::Failed || card.kind == Kind::Search) {
        card.body = Some(Body::code(&text::clip(text, SHOWN_OF_RESULT)));
    }
    if !(facts.has_waited && guard.may_wait()) {
        guard.note_result(call, text, *effect);
    }
    *is_repeat = guard.has_repeated();
    if guard.is_going_in_circles() {
        turn.conversation.record_note(instructions::REPEATED)?;
    }
    turn.conversation
        .record_settings(turn.controls.mode.get())?;
    let recorded = turn.conversation.record(Entry::Result {
        id: call.id.clone(),
        card: card_for_replay(card, text),
        text: text.clone(),
    });
    // The card is closed even if the log cannot be written.
    turn.controls.frontend.emit(Event::Card(card.clone()));
    recorded?;
    Ok(outcome)
}

/// Runs a call without logging its result or closing its card.
pub async fn run(call: &Call, turn: &mut Turn<'_>, is_models_own: bool) -> TurnResult<CallOutcome> {
    let started = Instant::now();
    let first_line = turn.conversation.entries().len();
    let is_task = call.name == tools::task::TASK
        && call.flaw.is_none()
        && !turn.conversation.prefix().is_plain;
    let (result, mut card, facts) = if is_task && !turn.controls.cancel.is_cancelled() {
        let (result, card) = turn.run_task_call(call).await?;
        (result, card, Facts::default())
    } else {
        run_tool(call, turn, is_models_own).await
    };
    card.status = if result.is_ok() {
        Status::Done
    } else {
        Status::Failed
    };
    let effect = effect_of(&result, card.kind);
    let text = match result {
        Ok(text) | Err(Error::Failed(text) | Error::Malformed(text) | Error::Denied(text)) => text,
        Err(Error::BadEdit(text) | Error::NoChange(text)) => text,
        Err(Error::Cancelled) => CANCELLED.into(),
        Err(Error::Fatal(error)) => {
            turn.controls.frontend.emit(Event::Card(card));
            return Err(error.into());
        }
    };
    let text = turn
        .conversation
        .workspace
        .host
        .secrets
        .redact(&text)
        .into_owned();
    log_call(call, &card, &text, started);
    Ok(CallOutcome {
        text,
        card,
        effect,
        facts,
        first_line,
        is_repeat: false,
    })
}

async fn run_tool(
    call: &Call,
    turn: &mut Turn<'_>,
    is_models_own: bool,
) -> (tools::Result, Card, Facts) {
    let Turn {
        conversation,
        model,
        controls,
        ..
    } = turn;
    let card = Card {
        id: call.id.clone(),
        title: text::code(&call.name),
        ..Card::default()
    };
    if controls.cancel.is_cancelled() {
        return (Err(Error::Cancelled), card, Facts::default());
    }
    // A goal's check runs before there is a prefix.
    let offered = match query::prefix(conversation.entries()) {
        Some(prefix) => prefix.tools.clone(),
        None => conversation.tools.specs(false),
    };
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
        refusals: Mutex::default(),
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
        edit_rules: turn.edit_rules,
        sees_images: model.sees_images(),
        hooks: is_models_own.then_some(&conversation.hooks),
        facts: Facts::default(),
    };
    let mut result = conversation.tools.run(call, &offered, &mut context).await;
    let (card, facts) = (context.card.into_card(), context.facts);
    if gate.has_refused.load(Ordering::Relaxed) {
        conversation.refused_calls.push(RefusedCall {
            tool: call.name.clone(),
            title: card.title.clone(),
        });
    }
    for text in gate.refusals.into_inner().unwrap() {
        if let Err(error) = conversation.record(Entry::Refused { text }) {
            result = Err(Error::Fatal(error));
        }
    }
    (result, card, facts)
}

/// A command or an MCP tool may have changed something even if it failed.
fn effect_of(result: &tools::Result, kind: Kind) -> Effect {
    match (result, kind) {
        (Err(Error::Malformed(_)), _) => Effect::Malformed,
        (Err(Error::Denied(_)), _) => Effect::Denied,
        (Err(Error::BadEdit(_)), _) => Effect::BadEdit,
        (Err(Error::NoChange(_)), _) => Effect::NoChange,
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
