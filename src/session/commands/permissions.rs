//! `/permissions`: lists or revokes what is always allowed in the project.

use anyhow::Result;

use super::invocation::{Invocation, Response};
use crate::agent::TurnResult;
use crate::permissions::Approvals;
use crate::text;

pub async fn run(invocation: Invocation<'_>) -> TurnResult<Response> {
    let approvals = Approvals::of(&invocation.conversation.workspace);
    let mut text = revoke(&approvals, invocation.argument).await?.to_owned();
    let configured = &invocation.conversation.rules;
    for (verb, patterns) in [("allow", &configured.allow), ("deny", &configured.deny)] {
        let rules: Vec<String> = patterns
            .iter()
            .map(|pattern| text::code(&pattern.text))
            .collect();
        if !rules.is_empty() {
            text += &format!("Your rules {verb} {}.\n\n", rules.join(", "));
        }
    }
    let rules = approvals.list();
    if rules.is_empty() {
        text += "Nothing is always allowed in this project.";
        return Ok(Response::Answer(text));
    }
    text += "Always allowed in this project:\n\n";
    for (index, rule) in rules.iter().enumerate() {
        text += &format!("{}. {}\n", index + 1, rule.describe());
    }
    text += "\nTo revoke: `/permissions revoke NUMBER`, or `/permissions revoke all`.";
    Ok(Response::Answer(text))
}

/// Revokes what the argument asks for, and says what was done.
async fn revoke(approvals: &Approvals, argument: &str) -> Result<&'static str> {
    let words: Vec<&str> = argument.split_whitespace().collect();
    match words[..] {
        [] => return Ok(""),
        ["revoke", "all"] | ["clear" | "reset"] => approvals.revoke_all().await?,
        ["revoke", number] if let Some(index) = index_of(number, approvals) => {
            approvals.revoke(index).await?;
        }
        _ => return Ok("That is not a number from this list, so nothing was revoked. "),
    }
    Ok("Revoked. ")
}

/// The place in the list of the rule that is shown with this number.
fn index_of(number: &str, approvals: &Approvals) -> Option<usize> {
    let index = number.parse::<usize>().ok()?.checked_sub(1)?;
    (index < approvals.list().len()).then_some(index)
}
