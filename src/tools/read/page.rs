//! Takes one page of lines from a text. It holds no more than the page, however long the text or
//! one of its lines is.

use std::io::{self, BufRead, Read};

use tokio_util::sync::CancellationToken;

use crate::text;

/// The part of a text that is wanted.
#[derive(Clone, Copy)]
pub struct PageRange {
    /// The first line is line 1.
    pub first_line: usize,
    pub max_lines: usize,
    pub max_bytes: usize,
}

pub struct Page {
    pub text: String,
    /// The last line on the page. If the page is empty, it is the last line that was skipped.
    pub last_line: usize,
    pub end: End,
}

/// Where a page stops.
#[derive(Clone, Copy, PartialEq)]
pub enum End {
    OfText,
    /// More lines follow.
    BetweenLines,
    /// The page is the start of one line, which was too long.
    WithinLine,
}

pub fn read(
    mut reader: impl BufRead,
    request: PageRange,
    cancel: &CancellationToken,
) -> io::Result<Page> {
    let PageRange {
        first_line,
        max_lines,
        max_bytes,
    } = request;
    let mut page = Page {
        text: String::new(),
        last_line: skip_lines(&mut reader, first_line - 1, cancel)?,
        end: End::OfText,
    };
    let first_unwanted = first_line.saturating_add(max_lines);
    // One byte more than fits is enough to tell that a line is too long.
    let read_limit = max_bytes as u64 + 1;
    let mut line = Vec::new();
    while (&mut reader)
        .take(read_limit)
        .read_until(b'\n', &mut line)?
        > 0
    {
        let fits = page.text.len() + line.len() <= max_bytes;
        if !fits && page.text.is_empty() {
            page.push(&line, max_bytes);
            page.end = End::WithinLine;
            break;
        }
        if !fits || page.last_line + 1 >= first_unwanted {
            page.end = End::BetweenLines;
            break;
        }
        page.push(&line, max_bytes);
        line.clear();
    }
    Ok(page)
}

/// Skips up to `count` lines, and says how many there were.
fn skip_lines(
    reader: &mut impl BufRead,
    count: usize,
    cancel: &CancellationToken,
) -> io::Result<usize> {
    let mut skipped = 0;
    while skipped < count && !cancel.is_cancelled() && reader.skip_until(b'\n')? > 0 {
        skipped += 1;
    }
    Ok(skipped)
}

impl Page {
    fn push(&mut self, line: &[u8], max_bytes: usize) {
        let line = String::from_utf8_lossy(line);
        self.text += &text::clip(&text::plain(&line), max_bytes);
        self.last_line += 1;
    }
}
