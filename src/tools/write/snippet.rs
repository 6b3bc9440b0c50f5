//! Cuts a few lines out of a file, for a result to show. Pure.
//!
//! The lines carry no numbers, so that the model can copy them into an edit.

use std::ops::Range;

use crate::text;

/// How large a snippet may be.
#[derive(Clone, Copy)]
pub struct Bounds {
    /// The lines that are added on each side, as far as they fit.
    pub margin: usize,
    pub max_lines: usize,
    pub max_bytes: usize,
}

/// The lines in `rows`, counted from 0, with their margin. If they do not fit even without it, the
/// snippet is their start.
pub fn of(source: &str, rows: Range<usize>, bounds: Bounds) -> String {
    let skipped = rows.start.saturating_sub(bounds.margin);
    let lines = source.trim_start_matches(text::BOM).lines().skip(skipped);
    let lines: Vec<&str> = lines
        .take(bounds.max_lines + 2 * bounds.margin + 1)
        .collect();
    let start = (rows.start - skipped).min(lines.len());
    let end = rows.end - skipped;
    for margin in (0..=bounds.margin).rev() {
        let shown = &lines[start.saturating_sub(margin)..(end + margin).min(lines.len())];
        if fits(shown, bounds) {
            return shown.join("\n");
        }
    }
    let mut shown = &lines[start..end.min(lines.len())];
    while shown.len() > 1 && !fits(shown, bounds) {
        shown = &shown[..shown.len() - 1];
    }
    let joined = shown.join("\n");
    let head = text::clip(&joined, bounds.max_bytes);
    match rows.len() - shown.len() {
        0 => head.into_owned(),
        left => format!("{head}\n[{left} more lines not shown.]"),
    }
}

/// The rows of `new` that differ from `old`, from the first to the last. The range is empty where
/// lines were only removed.
pub fn changed_rows(old: &str, new: &str) -> Range<usize> {
    let from_start = old.lines().zip(new.lines());
    let head = from_start.take_while(|(old, new)| old == new).count();
    let row_count = new.lines().count();
    let longest_tail = row_count.min(old.lines().count()) - head;
    let from_end = old.lines().rev().zip(new.lines().rev()).take(longest_tail);
    let tail = from_end.take_while(|(old, new)| old == new).count();
    head..row_count - tail
}

fn fits(lines: &[&str], bounds: Bounds) -> bool {
    let bytes: usize = lines.iter().map(|line| line.len() + 1).sum();
    lines.len() <= bounds.max_lines && bytes <= bounds.max_bytes
}

#[cfg(test)]
mod tests {
    use super::*;

    const BOUNDS: Bounds = Bounds {
        margin: 1,
        max_lines: 3,
        max_bytes: 12,
    };

    #[test]
    fn a_change_is_shown_within_its_bounds() {
        let old = "a\nb\nc\nd\ne\n";
        let table = [
            ("a\nb\nX\nd\ne\n", "b\nX\nd"),
            ("X\r\nb\r\nc\r\nd\r\ne\r\n", "X\nb"),
            ("a\nb\nd\ne\n", "b\nd"),
            ("a\nb\nc\nd\n", "d"),
            ("a\nX\nY\nd\ne\n", "X\nY"),
            ("1\n2\n3\n4\n5\n", "1\n2\n3\n[2 more lines not shown.]"),
            ("a\nb\n0123456789abcdef\nd\ne\n", "0123456789ab…"),
            ("", ""),
        ];
        for (new, shown) in table {
            assert_eq!(of(new, changed_rows(old, new), BOUNDS), shown, "{new:?}");
        }
    }
}
