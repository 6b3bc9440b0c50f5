//! Places lines by their likeness to the file's, and keeps the comments that they leave out.

use super::{Misfit, Splice};
use crate::code::align::{self, align, is_comment};
use crate::text::indent_of;

/// Lines that resemble none go to the end. In code only whole statements can stand there.
pub fn place(old: &[&str], new: &[&str], is_code: bool) -> Result<Splice, Misfit> {
    let alignment = align(old, new);
    let mut paired = alignment.pairs.iter();
    let has_anchor = paired.any(|&(row, _)| old[row].contains(char::is_alphanumeric));
    // The settings under a new heading are not those of the same name under another.
    let is_heading = |line: &&str| line.starts_with('[') || line.trim_end().ends_with([':', '{']);
    let is_first_paired = alignment.pairs.first().is_some_and(|(_, row)| *row == 0);
    let opens_section = !is_code && !is_first_paired && new.first().is_some_and(is_heading);
    let Some(rows) = alignment.span().filter(|_| has_anchor && !opens_section) else {
        let is_inner_part = new.first().is_some_and(|line| {
            !indent_of(line).is_empty() || line.starts_with("return") || line.starts_with("raise")
        });
        if is_code && is_inner_part {
            return Err(Misfit::NoPlace);
        }
        return Ok(Splice {
            rows: old.len()..old.len(),
            lines: new.iter().map(|line| line.to_string()).collect(),
        });
    };
    if alignment.is_ambiguous {
        return Err(Misfit::SeveralPlaces);
    }
    let (old_row, new_row) = alignment.pairs[0];
    let shifted = shift(new, indent_of(new[new_row]), indent_of(old[old_row]));
    let mut lines = weave(&old[rows.clone()], &shifted);
    // Lines that change something and skip others only show where the change goes.
    if lines
        .iter()
        .any(|line| !old[rows.clone()].contains(&line.as_str()))
    {
        lines = weave(
            &old[rows.clone()],
            &with_skipped(old, shifted, &alignment.pairs),
        );
    }
    Ok(Splice { rows, lines })
}

/// Puts back the old lines between two pairs, where no new line stands in their place.
fn with_skipped(old: &[&str], mut new: Vec<String>, pairs: &[(usize, usize)]) -> Vec<String> {
    for neighbours in pairs.windows(2).rev() {
        let ((old_above, new_above), (old_below, new_below)) = (neighbours[0], neighbours[1]);
        if new_below == new_above + 1 {
            let skipped = old[old_above + 1..old_below].iter();
            new.splice(new_below..new_below, skipped.map(|line| line.to_string()));
        }
    }
    new
}

/// The new lines, with the comments and blank lines of the old ones if they have none of their own.
/// Each comment goes before the line that stands for the one below it.
pub fn weave(old: &[&str], new: &[String]) -> Vec<String> {
    let new: Vec<&str> = new.iter().map(String::as_str).collect();
    let pairs = align(old, &new).pairs;
    let keeps_comments = !pairs.iter().any(|&(row, _)| is_comment(old[row]));
    let keeps_blanks = !new.iter().any(|line| line.trim().is_empty());
    let is_kept = |line: &&&str| {
        (keeps_comments && is_comment(line)) || (keeps_blanks && line.trim().is_empty())
    };
    let is_between_code = |line: &&&str| is_comment(line) || line.trim().is_empty();

    let mut woven = Vec::new();
    for (new_row, line) in new.iter().enumerate() {
        let Some(&(old_row, _)) = pairs.iter().find(|pair| pair.1 == new_row) else {
            woven.push(line.to_string());
            continue;
        };
        let above = old[..old_row].iter().rev().take_while(is_between_code);
        let kept = old[old_row - above.count()..old_row].iter().filter(is_kept);
        woven.extend(kept.map(|line| line.to_string()));
        let is_same =
            indent_of(old[old_row]) == indent_of(line) && align::is_same_code(old[old_row], line);
        woven.push(if is_same { old[old_row] } else { line }.to_string());
    }
    woven
}

/// Replaces one indentation by another. A line with less, as in a long string, stays as it is.
pub fn shift(lines: &[&str], from: &str, to: &str) -> Vec<String> {
    let shift_one = |line: &&str| match line.strip_prefix(from) {
        _ if line.trim().is_empty() => String::new(),
        Some(rest) => format!("{to}{rest}"),
        None => line.to_string(),
    };
    lines.iter().map(shift_one).collect()
}
