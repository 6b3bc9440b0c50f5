//! `rename`: gives a definition another name, in every file that uses it.

use async_trait::async_trait;
use serde::Deserialize;
use serde_json::json;

use super::change;
use crate::code::Grammar;
use crate::event::Kind;
use crate::model::ToolSpec;
use crate::orient::Index;
use crate::text;
use crate::tools::context::Context;
use crate::tools::error::{Error, Result};
use crate::tools::tool::{Tool, object_schema};
use crate::workspace::blocking;

const MAX_NAMED_FILES: usize = 12;

pub struct Rename;

#[derive(Deserialize)]
pub struct Arguments {
    /// The old name, a space, and the new one.
    names: String,
}

#[async_trait]
impl Tool for Rename {
    type Arguments = Arguments;

    fn spec(&self) -> ToolSpec {
        ToolSpec {
            name: "rename".into(),
            description: "Rename a definition everywhere. Give its old name and its new one."
                .into(),
            parameters: object_schema(json!({"names": {"type": "string"}}), &["names"]),
        }
    }

    async fn run(&self, arguments: Arguments, context: &mut Context<'_>) -> Result {
        let names = arguments.names.split_once(' ');
        let Some((old, new)) = names.filter(|(old, new)| is_name(old) && is_name(new)) else {
            return Err(change::refusal(
                "give the old name and the new name of a definition. To rename a file, run `mv`.",
            ));
        };
        everywhere(old, new, context).await
    }
}

pub async fn everywhere(old: &str, new: &str, context: &mut Context<'_>) -> Result {
    let building = Index::of(context.workspace, context.cancel);
    let index = context.unless_cancelled(building).await?;
    let files = files_to_change(&index, old, new)?;
    // What can refuse a file does so before the first is written.
    for file in &files {
        change::open("Edit", &context.workspace.place(file), context).await?;
    }
    for file in &files {
        rename_in(file, old, new, context).await?;
    }
    let listed = files.iter().map(|file| text::code(file)).collect();
    let listed = text::some_of(listed, MAX_NAMED_FILES);
    let done = format!("Renamed `{old}` to `{new}` in {listed}");
    context.card.describe(Kind::Edit, done.clone(), None);
    Ok(done + ". Strings and comments stay as they were.")
}

fn is_name(word: &str) -> bool {
    !word.is_empty() && word.chars().all(|it| it.is_alphanumeric() || it == '_')
}

/// Names are matched by their spelling. So one that means several things is left to the model.
fn files_to_change(index: &Index, old: &str, new: &str) -> Result<Vec<String>> {
    if !index.is_complete {
        return Err(change::refusal(
            "the project is too large for this. Search for the name, and edit each use.",
        ));
    }
    match (
        &index.definitions_of(old)[..],
        &index.definitions_of(new)[..],
    ) {
        ([], [_, ..]) => Err(Error::NoChange(format!(
            "Error: nothing was changed: it is called `{new}` already."
        ))),
        ([only], []) => Ok(index.files_that_may_use(old, &only.file)),
        ([_], [taken, ..]) => Err(change::refusal(&format!(
            "`{}` defines `{new}` already.",
            taken.file
        ))),
        _ => Err(change::refusal(&format!(
            "`{old}` is not the name of just one definition. Edit the code that uses it."
        ))),
    }
}

async fn rename_in(file: &str, old: &str, new: &str, context: &mut Context<'_>) -> Result<()> {
    let place = context.workspace.place(file);
    let document = change::open("Edit", &place, context).await?;
    let (Some(document), Some(grammar)) = (document, Grammar::for_file(file)) else {
        return Ok(());
    };
    let (mut text, old, new) = (document.text.clone(), old.to_owned(), new.to_owned());
    let renamed = blocking::run(move || {
        for range in grammar.uses_of(&old, &text).into_iter().rev() {
            text.replace_range(range, &new);
        }
        text
    });
    change::commit(&place, Some(document), renamed.await, context).await?;
    Ok(())
}
