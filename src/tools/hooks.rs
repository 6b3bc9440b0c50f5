//! The user's hooks around a call.

use serde_json::{Value, json};

use super::context::Context;
use super::error::{Error, Result};
use super::shell::file_changes::{Recording, names};
use crate::config::HookEvent;
use crate::model::Arguments;
use crate::workspace::hooks::HookOutcome;

/// Claude Code's names for our tools, which a matcher may use too.
const OTHER_NAMES: &[(&str, &str)] = &[
    ("run_shell", "Bash"),
    ("read_file", "Read"),
    ("write_file", "Write"),
    ("write_code", "Edit"),
    ("edit_file", "Edit"),
    ("list_files", "Glob"),
    ("search", "Grep"),
    ("fetch", "WebFetch"),
];

/// A call with its checked arguments, as a hook is told of it.
pub struct HookedCall {
    name: String,
    other_name: String,
    input: Value,
}

impl HookedCall {
    /// Fails if a hook blocks the call.
    pub async fn begin(
        name: &str,
        arguments: &Arguments,
        context: &mut Context<'_>,
    ) -> Result<Self> {
        let other = OTHER_NAMES.iter().find(|(ours, _)| *ours == name);
        let mut input = json!(arguments);
        if let Some(path) = input["path"].as_str().filter(|_| other.is_some()) {
            input["file_path"] = json!(context.workspace.root.join(path).to_string_lossy());
        }
        let call = Self {
            name: name.to_owned(),
            other_name: other.map_or(format!("mcp__{name}"), |(_, theirs)| (*theirs).into()),
            input: json!({"tool_name": name, "tool_input": input}),
        };
        match call.run(HookEvent::PreToolUse, context).await?.block {
            Some(reason) => Err(Error::Denied(format!(
                "A hook of the user's blocked this: {reason}"
            ))),
            None => Ok(call),
        }
    }

    /// Adds what the hooks say to a result. What they do to files, as a formatter does, is undone
    /// with the turn.
    pub async fn end(mut self, mut result: String, context: &mut Context<'_>) -> Result {
        let event = HookEvent::PostToolUse;
        if !context
            .hooks
            .is_some_and(|it| it.has(event, &[&self.name, &self.other_name]))
        {
            return Ok(result);
        }
        self.input["tool_response"] = json!(result);
        // The call has been made, so a cancel must not say otherwise.
        let Ok(recording) = Recording::begin(context).await else {
            return Ok(result);
        };
        let outcome = self.run(event, context).await.unwrap_or_default();
        let changed = recording.end(None, context).await?;
        if !changed.is_empty() {
            result += &format!(
                "\n[A hook of the user's then changed {}. Read that again before you edit it.]",
                names(changed.iter(), context)
            );
        }
        for words in outcome.block.iter().chain(&outcome.context) {
            result += &format!("\n[A hook of the user's says: {words}]");
        }
        Ok(result)
    }

    async fn run(&self, event: HookEvent, context: &Context<'_>) -> Result<HookOutcome> {
        let names = [self.name.as_str(), &self.other_name];
        let Some(hooks) = context.hooks.filter(|it| it.has(event, &names)) else {
            return Ok(HookOutcome::default());
        };
        let outcome = context
            .unless_cancelled(hooks.run(event, &names, self.input.clone()))
            .await?;
        for failure in &outcome.failures {
            context.card.warn_once(failure);
        }
        Ok(outcome)
    }
}
