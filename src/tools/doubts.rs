//! Holds back a change that is far more often a small model's mistake than its intent.
//!
//! A model that means the change sends the same call again, and it then goes through. So a doubt
//! never costs more than one step.

use std::sync::Arc;

use super::context::Context;
use super::error::{Error, Result};
use super::syntax;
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
        prompt: context.ledger.prompt().to_owned(),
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

impl Proposed {
    fn doubts(&self) -> Vec<String> {
        let mut doubts = Vec::from_iter(self.deletes_functions());
        if self.is_guided {
            doubts.extend(self.breaks_syntax());
            doubts.extend(self.changes_a_test());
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
        if lost.is_empty() || !(self.is_guided || loses_all) {
            return None;
        }
        let names: Vec<String> = lost.into_iter().take(MAX_NAMED).map(text::code).collect();
        Some(format!(
            "this would delete {} from `{}`. To add code, call edit_file with an empty old_text. \
             To change code, give edit_file only the lines that change.",
            names.join(", "),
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
