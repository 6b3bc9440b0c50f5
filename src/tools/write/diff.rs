//! The diff that a card shows for a change to a file.

use crate::event::Body;
use crate::history::Change;
use crate::host::Secrets;
use crate::text;

/// The diff of a larger file shows only the stretch that changed.
const MAX_WHOLE_FILE: usize = 256 << 10;
/// How many unchanged lines are shown on each side of that stretch.
const CONTEXT_LINES: usize = 3;

pub fn body(old: Option<&str>, new: &str, change: &Change, secrets: &Secrets) -> Body {
    match old {
        Some(old) if old.len() > MAX_WHOLE_FILE => {
            let head = unshown_head(&new[..change.at]);
            let tail = unshown_tail(&new[change.at + change.inserted..]);
            Body::Diff {
                old: Some(for_display(&old[head..old.len() - tail], secrets)),
                new: for_display(&new[head..new.len() - tail], secrets),
            }
        }
        _ => Body::Diff {
            old: old.map(|old| for_display(old, secrets)),
            new: for_display(new, secrets),
        },
    }
}

/// How many bytes to leave out at the start of the text that comes before the change.
fn unshown_head(before: &str) -> usize {
    let line_break = before.rmatch_indices('\n').nth(CONTEXT_LINES);
    line_break.map_or(0, |(at, _)| at + 1)
}

/// How many bytes to leave out at the end of the text that comes after the change.
fn unshown_tail(after: &str) -> usize {
    let line_break = after.match_indices('\n').nth(CONTEXT_LINES);
    line_break.map_or(0, |(at, _)| after.len() - at)
}

fn for_display(source: &str, secrets: &Secrets) -> String {
    let plain = text::plain(source);
    secrets.redact(&text::visible(&plain)).into_owned()
}
