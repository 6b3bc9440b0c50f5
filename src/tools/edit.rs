//! `edit_file`: replaces a piece of a file's text.

use std::sync::Arc;

use async_trait::async_trait;
use serde::Deserialize;
use serde_json::json;

use super::arguments::{Alias, PATH_ALIAS};
use super::context::Context;
use super::error::{Error, Result};
use super::matching::{self, Miss};
use super::tool::{Tool, object_schema};
use super::{change, unreadable};
use crate::model::ToolSpec;
use crate::text;
use crate::workspace::{Document, Place, Unreadable, blocking};

pub struct EditFile;

#[derive(Deserialize)]
pub struct Arguments {
    path: String,
    old_text: String,
    new_text: String,
    #[serde(default)]
    replace_all: bool,
}

#[async_trait]
impl Tool for EditFile {
    type Arguments = Arguments;

    fn spec(&self) -> ToolSpec {
        let description = "Replace old_text, copied exactly from the file, with new_text. \
                           It must occur once, unless replace_all.";
        let properties = json!({
            "path": {"type": "string"},
            "old_text": {"type": "string"},
            "new_text": {"type": "string"},
            "replace_all": {"type": "boolean"},
        });
        ToolSpec {
            name: "edit_file".into(),
            description: description.into(),
            parameters: object_schema(properties, &["path", "old_text", "new_text"]),
        }
    }

    fn aliases(&self) -> &[Alias] {
        &[
            PATH_ALIAS,
            Alias {
                parameter: "old_text",
                names: &["oldstring", "oldstr", "old", "search", "find"],
            },
            Alias {
                parameter: "new_text",
                names: &["newstring", "newstr", "new", "replace", "replacement"],
            },
        ]
    }

    fn unsupported_parameters(&self) -> &[&str] {
        change::UNSUPPORTED_PARAMETERS
    }

    async fn run(&self, arguments: Arguments, context: &mut Context<'_>) -> Result {
        let place = context.workspace.place(&arguments.path);
        let old = change::open("Edit", &place, context).await?;
        // Replacing nothing in a file that holds nothing is a way to create it.
        let holds_nothing = old.as_ref().is_none_or(|old| old.text.is_empty());
        if holds_nothing && arguments.old_text.is_empty() {
            let remarks = change::commit(&place, old, arguments.new_text, context).await?;
            return Ok(format!("Created `{}`.{remarks}", place.name));
        }
        match old {
            Some(old) => edit(&place, old, arguments, context).await,
            None => Err(unreadable::explain(Unreadable::Missing, &place, context.workspace).await),
        }
    }
}

async fn edit(
    place: &Place,
    old: Arc<Document>,
    arguments: Arguments,
    context: &mut Context<'_>,
) -> Result {
    let old_text_is_empty = arguments.old_text.is_empty();
    let shared = old.clone();
    let replacing =
        blocking::run_if_large(old.text.len(), move || replace(&shared.text, &arguments));
    let edited = match replacing.await {
        Ok(edited) => edited,
        Err(_) if old_text_is_empty => {
            let why = "old_text is empty. To insert, give a neighbouring line in both texts.";
            return Err(nothing_changed(why));
        }
        Err(miss) => return Err(nothing_changed(&explain(miss, place, context.limit))),
    };
    if edited.text == old.text {
        return Err(nothing_changed("old_text and new_text are the same."));
    }
    context.card.set_line(edited.first_line);
    let remarks = change::commit(place, Some(old), edited.text, context).await?;
    Ok(match edited.replacements {
        1 => format!("Edited line {}.{remarks}", edited.first_line),
        count => format!("Edited {count} places.{remarks}"),
    })
}

/// A file's text with the replacements made.
struct Edited {
    text: String,
    replacements: usize,
    /// The line on which the first replacement begins.
    first_line: usize,
}

fn replace(file: &str, arguments: &Arguments) -> std::result::Result<Edited, Miss> {
    let splices = matching::find(
        file,
        &arguments.old_text,
        &arguments.new_text,
        arguments.replace_all,
    )?;
    let (first_range, _) = &splices[0];
    Ok(Edited {
        text: matching::apply(file, &splices),
        replacements: splices.len(),
        first_line: text::line_of(file, first_range.start),
    })
}

fn explain(miss: Miss, place: &Place, limit: usize) -> String {
    let name = &place.name;
    match miss {
        Miss::Ambiguous(lines) => format!(
            "old_text matches more than once, at lines {lines:?}. \
             Add a neighbouring line, or set replace_all."
        ),
        Miss::NotFound(Some((line, nearest))) => format!(
            "old_text is not in `{name}`. The nearest text, from line {line}, is:\n{}",
            text::clip(&nearest, limit)
        ),
        Miss::NotFound(None) => {
            format!("old_text is not in `{name}`. Read the file and copy the text exactly.")
        }
    }
}

fn nothing_changed(why: &str) -> Error {
    Error::Failed(format!("Error: nothing was changed: {why}"))
}
