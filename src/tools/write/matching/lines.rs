//! Splits a file into lines that know their place in it.

use crate::text::BOM;

pub struct FileLine<'a> {
    /// The line without its ending.
    pub text: &'a str,
    pub start: usize,
    /// Where the next line starts.
    pub next_start: usize,
}

impl FileLine<'_> {
    /// Where the line's text ends, and its ending begins.
    pub fn text_end(&self) -> usize {
        self.start + self.text.len()
    }

    pub fn has_ending(&self) -> bool {
        self.next_start > self.text_end()
    }
}

/// Splits a file into lines. A byte order mark is not part of the first.
pub fn split(file: &str) -> Vec<FileLine<'_>> {
    let body = file.strip_prefix(BOM).unwrap_or(file);
    let mut start = file.len() - body.len();
    let mut lines = Vec::new();
    for with_ending in body.split_inclusive('\n') {
        let next_start = start + with_ending.len();
        lines.push(FileLine {
            text: with_ending.trim_end_matches(['\n', '\r']),
            start,
            next_start,
        });
        start = next_start;
    }
    lines
}
