//! `edit_file`.

use super::arguments::Given;
use super::matching::{self, Miss};
use super::{Context, Error, Result, change, read};
use crate::text;
use crate::workspace::Unreadable;

pub async fn run(given: &Given, context: &mut Context<'_>) -> Result {
    let place = context.workspace.place(given.text("path"));
    let (old_text, new_text) = (given.text("old_text"), given.text("new_text"));
    let document = change::open("Edit", &place, context).await?;
    let file = match &document {
        Some(document) if !document.text.is_empty() || !old_text.is_empty() => {
            document.text.as_str()
        }
        None if !old_text.is_empty() => {
            return Err(read::explain(Unreadable::Missing, &place, context).await);
        }
        _ => {
            return Ok(format!(
                "Created `{}`.{}",
                place.name,
                change::commit(&place, document, new_text, context).await?
            ));
        }
    };
    let failed = |why: String| Error::Failed(format!("Error: nothing was changed: {why}"));
    let splices =
        matching::find(file, old_text, new_text, *given.value("replace_all") == true).map_err(|miss| match miss {
            _ if old_text.is_empty() => {
                failed("old_text is empty. To insert, give a neighbouring line in both texts.".into())
            }
            Miss::Ambiguous(lines) => failed(format!(
                "old_text matches more than once, at lines {lines:?}. Add a neighbouring line, or set replace_all."
            )),
            Miss::NotFound(Some((line, nearest))) => {
                let nearest = text::clip(&nearest, context.limit);
                failed(format!(
                    "old_text is not in `{}`. The nearest text, from line {line}, is:\n{nearest}",
                    place.name
                ))
            }
            Miss::NotFound(None) => {
                failed(format!("old_text is not in `{}`. Read the file and copy the text exactly.", place.name))
            }
        })?;
    let new = matching::apply(file, &splices);
    if new == file {
        return Err(failed("old_text and new_text are the same.".into()));
    }
    let line = matching::line_of(file, splices[0].0.start);
    context.card.line = line.try_into().ok();
    let remarks = change::commit(&place, document, &new, context).await?;
    Ok(match splices.len() {
        1 => format!("Edited line {line}.{remarks}"),
        count => format!("Edited {count} places.{remarks}"),
    })
}
