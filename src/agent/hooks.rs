//! The user's hooks at the start and the end of a turn.

use async_trait::async_trait;
use serde_json::{Value, json};

use super::halt::TurnResult;
use super::observer::{Next, Observer};
use super::turn::Turn;
use crate::config::HookEvent;
use crate::history::Entry;
use crate::workspace::hooks::HookOutcome;

/// A hook can send the model back to work this often in one turn.
const MOST_BLOCKED_STOPS: u32 = 5;

/// Says whether the prompt goes to the model. What the hooks print goes with it.
pub async fn admit_prompt(turn: &mut Turn<'_>, prompt: &str) -> TurnResult<bool> {
    let mut context = Vec::new();
    if !std::mem::replace(&mut turn.conversation.has_started, true) {
        let mut entries = turn.conversation.entries().iter();
        let is_resumed = entries.any(|entry| matches!(entry, Entry::User(_)));
        let source = if is_resumed { "resume" } else { "startup" };
        context = run(
            turn,
            HookEvent::SessionStart,
            &[source],
            json!({"source": source}),
        )
        .await?
        .context;
    }
    let outcome = run(
        turn,
        HookEvent::UserPromptSubmit,
        &[],
        json!({"prompt": prompt}),
    )
    .await?;
    match &outcome.block {
        Some(reason) => turn
            .controls
            .frontend
            .notice(&format!("A hook of yours blocked this prompt: {reason}")),
        None => context.extend(outcome.context),
    }
    for words in context {
        turn.conversation.record_note(&words)?;
    }
    Ok(outcome.block.is_none())
}

#[derive(Default)]
pub struct StopHooks {
    blocked: u32,
}

#[async_trait]
impl Observer for StopHooks {
    async fn before_end(&mut self, turn: &mut Turn<'_>) -> TurnResult<Next> {
        let input =
            json!({"stop_hook_active": self.blocked > 0, "last_assistant_message": turn.answer()});
        let Some(reason) = run(turn, HookEvent::Stop, &[], input).await?.block else {
            return Ok(Next::GoOn);
        };
        self.blocked += 1;
        if self.blocked > MOST_BLOCKED_STOPS {
            let news = format!(
                "A Stop hook of yours still blocks, and the turn ends all the same: {reason}"
            );
            turn.controls.frontend.notice(&news);
            return Ok(Next::GoOn);
        }
        Ok(Next::Tell(format!("[A hook of the user's says: {reason}]")))
    }
}

async fn run(
    turn: &Turn<'_>,
    event: HookEvent,
    names: &[&str],
    input: Value,
) -> TurnResult<HookOutcome> {
    let hooks = &turn.conversation.hooks;
    if !hooks.has(event, names) {
        return Ok(HookOutcome::default());
    }
    let outcome = turn
        .controls
        .unless_cancelled(hooks.run(event, names, input))
        .await?;
    for failure in &outcome.failures {
        turn.controls.frontend.warn_once(failure);
    }
    Ok(outcome)
}
