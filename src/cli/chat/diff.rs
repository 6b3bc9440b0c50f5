//! A change to a file, as coloured lines. Pure.

use std::time::Duration;

use similar::{ChangeTag, TextDiff};

use crate::cli::output::{Colour, Painter};
use crate::text;

const CONTEXT_LINES: usize = 2;
/// After this long the library settles for a coarser diff.
const TIMEOUT: Duration = Duration::from_millis(200);

pub fn lines(old: Option<&str>, new: &str, painter: Painter) -> Vec<String> {
    let diff = TextDiff::configure()
        .timeout(TIMEOUT)
        .diff_lines(old.unwrap_or_default(), new);
    let mut lines = Vec::new();
    for hunk in diff.grouped_ops(CONTEXT_LINES) {
        if !lines.is_empty() {
            lines.push(painter.paint("  ⋮", Colour::Dim));
        }
        for change in hunk.iter().flat_map(|step| diff.iter_changes(step)) {
            let (sign, colour) = match change.tag() {
                ChangeTag::Delete => ('-', Colour::Red),
                ChangeTag::Insert => ('+', Colour::Green),
                ChangeTag::Equal => (' ', Colour::Dim),
            };
            let line = text::visible(change.value().trim_end_matches('\n'));
            lines.push(painter.paint(&format!("  {sign} {line}"), colour));
        }
    }
    lines
}
