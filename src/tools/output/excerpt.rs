//! Keeps the first lines of an output, its last lines, and the failures between them.

use std::collections::VecDeque;

use super::patterns;
use crate::text;

/// The lines after a failure that are kept with it.
const LINES_AFTER_FAILURE: usize = 6;
/// The most bytes that are kept of a line in the middle, however high the limit is.
const MAX_MIDDLE_LINE_BYTES: usize = 300;

#[derive(Default)]
pub struct Excerpt {
    /// About how many bytes the whole excerpt may have.
    limit: usize,
    /// The first lines and the failures, which stay whatever follows.
    kept: String,
    /// The latest lines, which later ones push out.
    tail: VecDeque<String>,
    tail_bytes: usize,
    /// The lines left out since the last one that was kept.
    gap_lines: usize,
    /// How many more lines belong to the latest failure.
    failure_lines_left: usize,
    /// The lines left out in all.
    pub dropped_lines: usize,
    /// The lines that were kept only in part.
    pub clipped_lines: usize,
}

impl Excerpt {
    pub fn new(limit: usize) -> Self {
        Self {
            limit,
            ..Self::default()
        }
    }

    pub fn push(&mut self, line: String) {
        if self.fits_in_head(&line) {
            self.keep(&line);
            return;
        }
        self.tail_bytes += line.len() + 1;
        self.tail.push_back(line);
        while self.kept.len() + self.tail_bytes > self.limit
            && self.tail.len() > 1
            && let Some(oldest) = self.tail.pop_front()
        {
            self.tail_bytes -= oldest.len() + 1;
            self.push_middle_line(&oldest);
        }
    }

    pub fn into_text(mut self) -> String {
        self.mark_gap();
        for line in std::mem::take(&mut self.tail) {
            self.keep(&line);
        }
        self.kept
    }

    /// Whether a line is one of the first, which may take a fifth of the limit.
    fn fits_in_head(&self, line: &str) -> bool {
        let is_at_start = self.tail.is_empty() && self.dropped_lines == 0;
        is_at_start && self.kept.len() + line.len() < self.limit / 5
    }

    /// Whether failures are still kept. With the first lines, they may take three fifths.
    fn has_room_for_failures(&self) -> bool {
        self.kept.len() < self.limit * 3 / 5
    }

    /// Takes a line that was pushed out of the tail, and keeps it if it belongs to a failure.
    fn push_middle_line(&mut self, line: &str) {
        if !self.has_room_for_failures() {
            self.drop_line();
        } else if patterns::is_failure(line) {
            self.failure_lines_left = LINES_AFTER_FAILURE;
            self.keep_clipped(line);
        } else if self.failure_lines_left > 0 {
            self.failure_lines_left -= 1;
            self.keep_clipped(line);
        } else {
            self.drop_line();
        }
    }

    fn drop_line(&mut self) {
        self.gap_lines += 1;
        self.dropped_lines += 1;
    }

    /// Keeps a line from the middle, which may take an eighth of the limit.
    fn keep_clipped(&mut self, line: &str) {
        self.mark_gap();
        let clipped = text::clip(line, MAX_MIDDLE_LINE_BYTES.min(self.limit / 8));
        if clipped != line {
            self.clipped_lines += 1;
        }
        self.keep(&clipped);
    }

    fn keep(&mut self, line: &str) {
        self.kept += line;
        self.kept.push('\n');
    }

    /// Says how many lines were left out at this place, if any were.
    fn mark_gap(&mut self) {
        if self.gap_lines > 0 {
            self.keep(&format!("[… {} lines …]", self.gap_lines));
            self.gap_lines = 0;
        }
    }
}
