//! Holds back a change that is far more often a small model's mistake than its intent.
//!
//! A model that means the change sends the same call again, and it then goes through. So a doubt
//! never costs more than one step.

use std::sync::Arc;

use super::context::Context;
use super::error::{Error, Result};
use super::{bindings, syntax};
use crate::workspace::{Document, Place, blocking};
use crate::{orient, text};

/// A larger file is not looked through. No small model rewrites one.
const MAX_BYTES: usize = 64 << 10;
const MAX_NAMED: usize = 8;

/// A change to a file that exists.
struct Proposed {
    name: String,
    old: Arc<Document>,
    new: String,
    /// What the user typed.
    prompt: String,
    is_guided: bool,
}

pub async fn check(
    place: &Place,
    old: Arc<Document>,
    new: &str,
    context: &Context<'_>,
) -> Result<()> {
    if old.text.len() + new.len() > MAX_BYTES {
        return Ok(());
    }
    let proposed = Proposed {
        name: place.name.clone(),
        old,
        new: new.to_owned(),
        prompt: context.ledger.prompt(),
        is_guided: context.is_guided,
    };
    // Only a guided model's change is parsed, which may take a while.
    let doubts = if proposed.is_guided {
        blocking::run(move || proposed.doubts()).await
    } else {
        proposed.doubts()
    };
    let refusal = format!(
        "Error: nothing was changed: {}\nIf you do mean this, send the same call again.",
        doubts.join("\nAlso, ")
    );
    if doubts.is_empty() || context.ledger.has_told(&refusal) {
        return Ok(());
    }
    Err(Error::Failed(refusal))
}

/// The functions of `old` that `new` lacks and that the user's prompt does not name.
pub fn functions_dropped_unasked<'a>(old: &'a str, new: &str, prompt: &str) -> Vec<&'a str> {
    let kept = orient::function_names(new);
    let mut dropped = orient::function_names(old);
    dropped.retain(|name| !kept.contains(name) && !prompt.contains(name));
    dropped
}

/// The first few pieces of code as a list, if there are any.
fn listed(pieces: Vec<&str>) -> Option<String> {
    let first: Vec<String> = pieces.into_iter().take(MAX_NAMED).map(text::code).collect();
    (!first.is_empty()).then(|| first.join(", "))
}

impl Proposed {
    fn doubts(&self) -> Vec<String> {
        let mut doubts = Vec::from_iter(self.deletes_functions());
        if self.is_guided {
            doubts.extend(self.breaks_syntax());
            doubts.extend(self.changes_a_test());
            doubts.extend(self.sets_a_key_again());
            doubts.extend(self.drops_a_needed_binding());
        }
        doubts
    }

    /// Asked to add a function, a small model often writes it over those that were there.
    fn deletes_functions(&self) -> Option<String> {
        // A heading looks like a definition.
        if self.name.ends_with(".md") {
            return None;
        }
        let lost = functions_dropped_unasked(&self.old.text, &self.new, &self.prompt);
        // A capable model drops a helper on purpose now and then, but hardly all of a file's.
        let loses_all = lost.len() > 1 && lost == orient::function_names(&self.old.text);
        if !(self.is_guided || loses_all) {
            return None;
        }
        Some(format!(
            "this would delete {} from `{}`. To add code, call edit_file with an empty old_text. \
             To change code, give edit_file only the lines that change.",
            listed(lost)?,
            self.name
        ))
    }

    /// A small model seldom finds its way out of a file that it has broken.
    fn breaks_syntax(&self) -> Option<String> {
        let errors = syntax::added_errors(&self.name, Some(&self.old.text), &self.new)?;
        Some(format!(
            "`{}` would no longer parse as {errors}\n\
             Give edit_file a line of the file as old_text, and the corrected code as new_text.",
            self.name
        ))
    }

    /// Asked to change a setting, a small model often appends it.
    fn sets_a_key_again(&self) -> Option<String> {
        let lines = bindings::settings_set_again(&self.name, &self.old.text, &self.new);
        Some(format!(
            "`{}` already has {}. To change a setting, give edit_file that line as old_text.",
            self.name,
            listed(lines)?
        ))
    }

    /// A small model that rewrites a file often leaves out its first lines.
    fn drops_a_needed_binding(&self) -> Option<String> {
        let lines = bindings::bindings_still_needed(&self.old.text, &self.new);
        Some(format!(
            "this would delete {} from `{}`, which still needs it. Give edit_file only the lines \
             that change.",
            listed(lines)?,
            self.name
        ))
    }

    /// Shown a failing test, a small model often changes the test in place of the code.
    fn changes_a_test(&self) -> Option<String> {
        let file_name = self.name.rsplit('/').next()?;
        if !orient::is_test(&self.name) || self.prompt.contains(file_name) {
            return None;
        }
        Some(format!(
            "`{}` is a test, and says what the code must do. Fix the code that it tests.",
            self.name
        ))
    }
}
