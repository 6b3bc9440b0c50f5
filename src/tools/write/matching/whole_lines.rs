//! Matches the old text line by line, ignoring the white space around each line.

use super::indent::{IndentShift, LinePair};
use super::lines;
use super::lines::FileLine;
use super::splice::Splice;

/// Gives a splice for every match. Indentation is ignored only if nothing matches with it.
pub fn find(file: &str, old: &str, new: &str) -> Vec<Splice> {
    if old.trim().is_empty() {
        return Vec::new();
    }
    let file_lines = lines::split(file);
    let same_indent = find_trimmed(&file_lines, old, new, str::trim_end);
    if !same_indent.is_empty() {
        return same_indent;
    }
    find_trimmed(&file_lines, old, new, str::trim)
}

/// Gives a splice for each run of lines that equals the old text once `trim` has been applied.
fn find_trimmed(
    file_lines: &[FileLine],
    old: &str,
    new: &str,
    trim: fn(&str) -> &str,
) -> Vec<Splice> {
    let old_lines: Vec<&str> = old.lines().map(trim).collect();
    let mut splices = Vec::new();
    for window in file_lines.windows(old_lines.len()) {
        let trimmed = window.iter().map(|line| trim(line.text));
        if trimmed.eq(old_lines.iter().copied())
            && let Some(splice) = replace_lines(window, old, new)
        {
            splices.push(splice);
        }
    }
    splices
}

/// Gives the splice for lines that matched `old`, unless `new` cannot be indented to fit them.
fn replace_lines(matched: &[FileLine], old: &str, new: &str) -> Option<Splice> {
    let first = matched.first()?;
    let last = matched.last()?;
    let mut range = first.start..last.text_end();
    let mut new = new;
    if old.ends_with('\n') {
        if last.has_ending() {
            range.end = last.next_start;
        } else {
            // The file has no last newline, and the edit must not add one.
            new = new.strip_suffix('\n').unwrap_or(new);
        }
    }
    let pairs: Vec<LinePair> = matched
        .iter()
        .zip(old.lines())
        .map(|(line, in_edit)| LinePair {
            in_file: line.text,
            in_edit,
        })
        .collect();
    Some((range, reindent(new, &pairs)?))
}

/// Indents `new` as the file is. A line that the edit does not change keeps its own white space.
fn reindent(new: &str, pairs: &[LinePair]) -> Option<String> {
    let shift = IndentShift::measure(pairs)?;
    let mut unused = pairs;
    let mut lines = Vec::new();
    for line in new.split('\n') {
        if line.trim().is_empty() {
            lines.push(line.to_owned());
        } else if let Some(at) = unused.iter().position(|pair| pair.in_edit == line) {
            lines.push(unused[at].in_file.to_owned());
            unused = &unused[at + 1..];
        } else {
            lines.push(shift.apply(line)?);
        }
    }
    Some(lines.join("\n"))
}
