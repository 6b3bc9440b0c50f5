//! Replaces ranges of a file, and leaves every other byte alone.

use std::ops::Range;

/// A range of the untouched file, and what replaces it.
pub type Splice = (Range<usize>, String);

/// Gives the file with the splices made. They must be in order, and must not overlap.
pub fn apply(file: &str, splices: &[Splice]) -> String {
    let mut edited = String::with_capacity(file.len());
    let mut copied = 0;
    for (range, replacement) in splices {
        edited += &file[copied..range.start];
        edited += replacement;
        copied = range.end;
    }
    edited + &file[copied..]
}

/// Drops each splice that begins inside an earlier one.
pub fn drop_overlapping(splices: &mut Vec<Splice>) {
    let mut kept_end = 0;
    splices.retain(|(range, _)| {
        if range.start < kept_end {
            return false;
        }
        kept_end = range.end;
        true
    });
}

/// Gives each replacement the line ending in use at its place, so that a file of mixed endings
/// stays as it is.
pub fn adopt_line_endings(file: &str, splices: &mut [Splice]) {
    let newlines: Vec<usize> = memchr::memchr_iter(b'\n', file.as_bytes()).collect();
    for (range, replacement) in splices {
        let line = newlines.partition_point(|&at| at < range.start);
        // A last line with no ending goes by the one before.
        let newline = newlines.get(line).or(newlines.last());
        if newline.is_some_and(|&at| file[..at].ends_with('\r')) {
            *replacement = replacement.replace('\n', "\r\n");
        }
    }
}
