//! `read_file`. Lines carry no numbers: they cost a third more tokens, and small models copy them into edits.

use std::fs::File;
use std::io::{self, BufRead, BufReader, Read};

use tokio_util::sync::CancellationToken;

use super::arguments::Given;
use super::{Context, Error, Need, Result, list, outline, unless_cancelled};
use crate::event::Kind;
use crate::history::{Entry, context};
use crate::text;
use crate::workspace::{Place, Unreadable, fingerprint};

struct Page {
    text: String,
    /// The last line shown.
    last: usize,
    more: bool,
    /// The page is one line, which was too long.
    cut: bool,
}

/// Holds no more than the page, however long the file or a line is.
fn page(
    mut reader: impl BufRead,
    first: usize,
    lines: usize,
    bytes: usize,
    cancel: &CancellationToken,
) -> io::Result<Page> {
    let mut page = Page {
        text: String::new(),
        last: 0,
        more: false,
        cut: false,
    };
    while page.last + 1 < first && !cancel.is_cancelled() && reader.skip_until(b'\n')? > 0 {
        page.last += 1;
    }
    let mut line = Vec::new();
    while (&mut reader)
        .take(bytes as u64 + 1)
        .read_until(b'\n', &mut line)?
        > 0
    {
        let next = String::from_utf8_lossy(&line);
        let next = text::plain(&next);
        page.cut = line.len() > bytes && page.text.is_empty();
        page.more =
            page.last + 1 >= first.saturating_add(lines) || page.text.len() + line.len() > bytes;
        if page.more && !page.cut {
            break;
        }
        page.text += &text::clip(&next, bytes);
        page.last += 1;
        if page.cut {
            break;
        }
        line.clear();
    }
    Ok(page)
}

pub(super) async fn explain(why: Unreadable, place: &Place, context: &Context<'_>) -> Error {
    let advice = match why {
        Unreadable::Missing => list::probably_meant(place, context).await,
        _ => String::new(),
    };
    Error::Failed(format!("Error: `{}` {why}.{advice}", place.name))
}

pub async fn run(given: &Given, context: &mut Context<'_>) -> Result {
    let place = context.workspace.place(given.text("path"));
    let first = given.count("line").unwrap_or(1);
    let up_to = given
        .count("end_line")
        .map(|last| last.saturating_sub(first) + 1);
    let lines = given.count("limit").or(up_to).unwrap_or(usize::MAX);
    context.card.line = first.try_into().ok().filter(|&line| line > 1);
    context.describe(
        Kind::Read,
        format!("Read {}", text::code(&place.name)),
        Some(&place.path),
    );
    context.permit(Need::Read(&place)).await?;

    let (bytes, cancel) = (context.limit, context.cancel.clone());
    let failed = |error: io::Error| {
        Error::Failed(format!("Error: `{}` cannot be read: {error}.", place.name))
    };
    let (page, whole) =
        match unless_cancelled(context.cancel, context.workspace.read(&place)).await? {
            Ok(document) => {
                let room = if document.text.len() > bytes {
                    bytes * 7 / 8
                } else {
                    bytes
                };
                (
                    page(document.text.as_bytes(), first, lines, room, &cancel).map_err(failed)?,
                    Some(document.text),
                )
            }
            Err(Unreadable::Large | Unreadable::Encoding) => {
                let file = BufReader::new(File::open(&place.real).map_err(failed)?);
                let reading =
                    tokio::task::spawn_blocking(move || page(file, first, lines, bytes, &cancel));
                (
                    unless_cancelled(context.cancel, reading)
                        .await?
                        .map_err(io::Error::from)
                        .flatten()
                        .map_err(failed)?,
                    None,
                )
            }
            Err(why) => return Err(explain(why, &place, context).await),
        };
    if page.text.contains('\0') {
        return Err(explain(Unreadable::Binary, &place, context).await);
    }
    if page.text.is_empty() && first > 1 {
        return Err(Error::Failed(format!(
            "Error: `{}` has only {} lines.",
            place.name, page.last
        )));
    }
    if let Some(text) = &whole {
        note_seen(&place, text, first, &page, context)?;
    }
    let Page { text, last, .. } = &page;
    let total = whole
        .as_ref()
        .map(|text| format!(" of {}", text.lines().count()))
        .unwrap_or_default();
    Ok(match page {
        _ if text.is_empty() => "(The file is empty.)".into(),
        Page { cut: true, .. } => {
            format!(
                "{text}\n[Line {last}{total} is cut here. Use search, or run_shell with `cut`, for the rest.]"
            )
        }
        Page { more: true, .. } => {
            let unasked = first == 1 && *last < lines;
            let outline = whole
                .filter(|_| unasked)
                .map(|text| outline::of(&text, bytes / 8))
                .unwrap_or_default();
            format!(
                "{text}[Lines {first}-{last}{total}. Continue with line={}.]{outline}",
                last + 1
            )
        }
        Page { text, .. } => text,
    })
}

/// Pages that follow one another from the top add up to a whole read.
fn note_seen(
    place: &Place,
    text: &str,
    first: usize,
    page: &Page,
    context: &mut Context<'_>,
) -> Result<()> {
    let fingerprint = fingerprint(text);
    let before =
        context::seen(context.log.entries(), &place.real).filter(|(seen, _)| *seen == fingerprint);
    let lines = match before.map_or(Some(0), |(_, lines)| lines) {
        None => return Ok(()),
        Some(known) if first > known + 1 || page.cut => Some(known),
        Some(known) => page.more.then_some(known.max(page.last)),
    };
    context.record(Entry::Seen {
        path: place.real.clone(),
        fingerprint,
        lines,
    })
}
