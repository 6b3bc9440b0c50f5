//! Stops a change that would delete functions which the user never spoke of.
//!
//! Asked to add a function, a small model often writes the new one over those that were there.
//! A model that means the deletion sends the same call again, and it then goes through.

use super::context::Context;
use super::error::{Error, Result};
use crate::workspace::Place;
use crate::{orient, text};

/// A larger file is not looked through. No small model rewrites one.
const MAX_BYTES: usize = 64 << 10;
const MAX_NAMED: usize = 8;

pub fn check(place: &Place, old: &str, new: &str, context: &Context<'_>) -> Result<()> {
    let is_prose = place.real.extension().is_some_and(|ending| ending == "md");
    if is_prose || old.len() + new.len() > MAX_BYTES {
        return Ok(());
    }
    let before = orient::function_names(old);
    let after = orient::function_names(new);
    let prompt = context.ledger.prompt();
    let mut lost = before.clone();
    lost.retain(|name| !after.contains(name) && !prompt.contains(name));
    // A capable model drops a helper on purpose now and then, but hardly all of a file's functions.
    let loses_all = lost.len() == before.len() && lost.len() > 1;
    if lost.is_empty() || !(context.is_guided || loses_all) {
        return Ok(());
    }
    let names: Vec<String> = lost.into_iter().take(MAX_NAMED).map(text::code).collect();
    let refusal = format!(
        "Error: nothing was changed: this would delete {} from `{}`. To add code, call edit_file \
         with an empty old_text. To change code, give edit_file only the lines that change. \
         If the deletion is meant, send the same call again.",
        names.join(", "),
        place.name
    );
    if context.ledger.has_told(&refusal) {
        return Ok(());
    }
    Err(Error::Failed(refusal))
}
