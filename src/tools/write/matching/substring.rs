//! Matches the old text anywhere in a file, even in the middle of a line.

use super::splice::Splice;

/// What the comparison ignores before each newline.
#[derive(Clone, Copy)]
pub enum Ignore {
    CarriageReturn,
    TrailingSpace,
}

impl Ignore {
    fn trim(self, line: &str) -> &str {
        match self {
            Self::CarriageReturn => line.strip_suffix('\r').unwrap_or(line),
            Self::TrailingSpace => line.trim_end(),
        }
    }
}

/// Gives a splice for each of the first `most` matches, overlapping ones too.
pub fn find(file: &str, old: &str, new: &str, ignore: Ignore, most: usize) -> Vec<Splice> {
    let old = TrimmedText::new(old, ignore).text;
    if old.is_empty() {
        return Vec::new();
    }
    let file = TrimmedText::new(file, ignore);
    let mut splices = Vec::new();
    let mut from = 0;
    while splices.len() < most
        && let Some(distance) = file.text[from..].find(&old)
    {
        let start = from + distance;
        let range = file.original_offset(start)..file.original_offset(start + old.len());
        splices.push((range, new.to_owned()));
        from = file.text.ceil_char_boundary(start + 1);
    }
    splices
}

/// A text without what is ignored, which can map its offsets back to the original.
struct TrimmedText {
    text: String,
    removals: Vec<Removal>,
}

/// A place where bytes were taken out.
struct Removal {
    /// The place, in the trimmed text.
    offset: usize,
    /// The bytes taken out here and at all earlier places.
    total_bytes: usize,
}

impl TrimmedText {
    fn new(original: &str, ignore: Ignore) -> Self {
        let mut text = String::with_capacity(original.len());
        let mut removals = Vec::new();
        let mut total_bytes = 0;
        for with_newline in original.split_inclusive('\n') {
            let Some(line) = with_newline.strip_suffix('\n') else {
                // A last line with no newline is kept whole.
                text += with_newline;
                break;
            };
            let trimmed = ignore.trim(line);
            text += trimmed;
            if trimmed.len() < line.len() {
                total_bytes += line.len() - trimmed.len();
                removals.push(Removal {
                    offset: text.len(),
                    total_bytes,
                });
            }
            text.push('\n');
        }
        Self { text, removals }
    }

    fn original_offset(&self, offset: usize) -> usize {
        let earlier = self
            .removals
            .partition_point(|removal| removal.offset < offset);
        match self.removals[..earlier].last() {
            Some(removal) => offset + removal.total_bytes,
            None => offset,
        }
    }
}
