//! Finds an edit's old text leniently and writes the new text exactly. Pure.
//!
//! The comparisons are tried in this order, and the first that matches at all decides:
//!
//! 1. The exact text, but for line endings.
//! 2. Whole lines, ignoring white space at their ends.
//! 3. Whole lines, with all of their indentation shifted alike.
//! 4. Text of several lines, ignoring white space at the ends of lines.
//! 5. Whole lines as in 2 and 3, without the line numbers that the model copied from a listing.
//! 6. The text, taking typographic quotes, dashes and spaces for plain ones.

mod indent;
mod line_numbers;
mod lines;
mod lookalikes;
mod nearest;
mod splice;
mod substring;
#[cfg(test)]
mod tests;
mod whole_lines;

use self::indent::INDENT_CHARACTERS;
pub use self::splice::{Splice, apply};
use self::substring::Ignore;
use crate::text;
use crate::text::line_of;

/// How many lines a quoted line number may be off.
const MAX_LINE_DRIFT: u64 = 30;
/// The most matches that are listed for an ambiguous edit.
const MAX_LISTED_MATCHES: usize = 20;

/// Why an edit cannot be made.
#[derive(Debug, PartialEq)]
pub enum Miss {
    /// The old text is not there. This holds the lines that came nearest, if any came near, and
    /// the number of the first.
    NotFound(Option<(usize, String)>),
    /// The old text matches at each of these lines.
    Ambiguous(Vec<usize>),
}

/// Gives the splices that replace `old` with `new`, in order. It must match once, unless `all`.
pub fn find(file: &str, old: &str, new: &str, all: bool) -> Result<Vec<Splice>, Miss> {
    let old = text::plain(old);
    let new = text::plain(new);
    if !file.contains('\n') && file.contains('\r') {
        return find_among_carriage_returns(file, &old, &new, all);
    }
    let most = if all { usize::MAX } else { MAX_LISTED_MATCHES };
    let mut splices = find_as_written(file, &old, &new, most);
    if splices.is_empty() {
        splices = find_without_line_numbers(file, &old, &new);
    }
    if splices.is_empty() {
        splices = lookalikes::find(file, &old, &new);
    }
    if splices.is_empty() {
        return Err(Miss::NotFound(nearest::find(file, &old)));
    }
    if splices.len() > 1 && !all {
        let listed = splices.iter().take(MAX_LISTED_MATCHES);
        let lines = listed.map(|(range, _)| line_of(file, range.start));
        return Err(Miss::Ambiguous(lines.collect()));
    }
    splice::drop_overlapping(&mut splices);
    splice::adopt_line_endings(file, &mut splices);
    Ok(splices)
}

/// For a file whose lines end in CR alone. Swapping that for LF moves no offset.
fn find_among_carriage_returns(
    file: &str,
    old: &str,
    new: &str,
    all: bool,
) -> Result<Vec<Splice>, Miss> {
    let [file, old, new] = [file, old, new].map(|text| text.replace('\r', "\n"));
    let mut splices = find(&file, &old, &new, all)?;
    for (_, replacement) in &mut splices {
        *replacement = replacement.replace('\n', "\r");
    }
    Ok(splices)
}

fn find_as_written(file: &str, old: &str, new: &str, most: usize) -> Vec<Splice> {
    let exact = substring::find(file, old, new, Ignore::CarriageReturn, most);
    if let [(range, _)] = exact.as_slice()
        && is_indented_too_little(file, range.start, old, new)
    {
        let shifted = whole_lines::find(file, old, new);
        if shifted.len() == 1 {
            return shifted;
        }
    }
    if !exact.is_empty() {
        return exact;
    }
    let by_line = whole_lines::find(file, old, new);
    if by_line.is_empty() && old.trim().contains('\n') {
        return substring::find(file, old, new, Ignore::TrailingSpace, most);
    }
    by_line
}

/// Whether an edit of several lines matched at `start`, in the middle of a line's indentation.
/// Such a match is exact, but the lines that it adds would land too far left.
fn is_indented_too_little(file: &str, start: usize, old: &str, new: &str) -> bool {
    if !old.starts_with(INDENT_CHARACTERS) || !new.trim_end().contains('\n') {
        return false;
    }
    let before_on_line = file[..start].rsplit('\n').next().unwrap_or_default();
    if before_on_line == " " && has_lost_first_space(new) {
        return false;
    }
    before_on_line.ends_with(INDENT_CHARACTERS) && before_on_line.trim().is_empty()
}

/// Whether only the first line of a text is a space short, because the server ate the first space
/// of each argument. That line is then an odd number of columns away from the lines after it.
fn has_lost_first_space(new: &str) -> bool {
    let filled = new.lines().filter(|line| !line.trim().is_empty());
    let mut indents = filled.map(|line| line.len() - line.trim_start_matches(' ').len());
    match (indents.next(), indents.min()) {
        (Some(first), Some(later)) => new.starts_with(' ') && first % 2 != later % 2,
        _ => false,
    }
}

fn find_without_line_numbers(file: &str, old: &str, new: &str) -> Vec<Splice> {
    let Some(edit) = line_numbers::strip(old, new) else {
        return Vec::new();
    };
    let mut splices = whole_lines::find(file, &edit.old, &edit.new);
    // A match counts only near the quoted line. Otherwise the digits were part of the text, such
    // as a port or a key.
    splices.retain(|(range, _)| {
        let line = line_of(file, range.start) as u64;
        line.abs_diff(edit.first_line) <= MAX_LINE_DRIFT
    });
    splices
}
