//! `write_file`.

use super::arguments::Given;
use super::{Context, Error, Result, change};
use crate::history::context;
use crate::text;
use crate::workspace::fingerprint;

pub async fn run(given: &Given, context: &mut Context<'_>) -> Result {
    let place = context.workspace.place(given.text("path"));
    let document = change::open("Write", &place, context).await?;
    let mut content = given.text("content").to_owned();
    if let Some(old) = document
        .as_ref()
        .map(|old| old.text.as_str())
        .filter(|old| !old.is_empty())
    {
        content = text::dress_like(&content, old);
        let unsafe_because = match context::known(context.log.entries(), &place.real) {
            _ if content == old => {
                return Ok("The file already holds exactly this; nothing changed.".into());
            }
            None => Some("exists and you have not read it, or not lately"),
            Some((seen, _)) if seen != fingerprint(old) => Some("has changed since you read it"),
            Some((_, lines)) => lines.map(|_| "is longer than the part that you read"),
        };
        if let Some(why) = unsafe_because {
            return Err(Error::Failed(format!(
                "Error: nothing was written: `{}` {why}. Read it first, or use edit_file.",
                place.name
            )));
        }
    }
    let verb = if document.is_some() {
        "Replaced"
    } else {
        "Created"
    };
    Ok(format!(
        "{verb} `{}`.{}",
        place.name,
        change::commit(&place, document, &content, context).await?
    ))
}
