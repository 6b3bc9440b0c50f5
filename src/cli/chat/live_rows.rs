//! The terminal during a turn: finished lines above, and a few rows below that keep changing.
//!
//! The cursor is hidden, and rests at the start of the live rows. So they can be erased without
//! counting them, however a resize has wrapped them since.

use std::io;

use crossterm::cursor::{Hide, MoveUp, Show};
use crossterm::event::{DisableBracketedPaste, EnableBracketedPaste};
use crossterm::execute;
use crossterm::terminal::{self, Clear, ClearType};
use unicode_width::UnicodeWidthChar;

use crate::cli::output;

/// The size of a terminal that does not tell its own.
const USUAL_SIZE: (u16, u16) = (80, 24);
/// A terminal that knows these shows all between them at once, so that the rows do not flicker.
const BEGIN_FRAME: &str = "\x1b[?2026h";
const END_FRAME: &str = "\x1b[?2026l";

pub struct Size {
    /// The last column is left out, since writing to it makes some terminals wrap.
    pub columns: usize,
    pub rows: usize,
}

pub fn size() -> Size {
    let told = terminal::size()
        .ok()
        .filter(|&(columns, rows)| columns > 0 && rows > 0);
    let (columns, rows) = told.unwrap_or(USUAL_SIZE);
    Size {
        columns: usize::from(columns) - 1,
        rows: rows.into(),
    }
}

/// Cuts one line of plain text to this many columns.
pub fn clip(line: &str, columns: usize) -> String {
    let mut clipped = String::new();
    let mut width = 0;
    for character in line.replace('\t', "    ").chars() {
        width += character.width().unwrap_or(0);
        if width > columns {
            clipped.pop();
            clipped.push('…');
            break;
        }
        clipped.push(character);
    }
    clipped
}

/// Dropping this leaves the terminal as a shell expects it, also after an error or a panic.
pub struct RestoreTerminal;

impl Drop for RestoreTerminal {
    fn drop(&mut self) {
        let _ = terminal::disable_raw_mode();
        let _ = execute!(io::stdout(), DisableBracketedPaste, Show);
    }
}

pub struct LiveRows {
    _restore: RestoreTerminal,
}

impl LiveRows {
    pub fn open() -> io::Result<Self> {
        let rows = Self {
            _restore: RestoreTerminal,
        };
        terminal::enable_raw_mode()?;
        execute!(io::stdout(), EnableBracketedPaste, Hide)?;
        Ok(rows)
    }

    /// Prints whole lines for good, and replaces the live rows. No row may be wider than the screen.
    pub fn draw(&self, finished: &str, rows: &[String]) {
        let room = size().rows.saturating_sub(1).max(1);
        let rows = &rows[rows.len().saturating_sub(room)..];
        let mut frame = format!("{BEGIN_FRAME}\r{}", Clear(ClearType::FromCursorDown));
        frame += &finished.replace('\n', "\r\n");
        frame += &rows.join("\r\n");
        if rows.len() > 1 {
            frame += &MoveUp(rows.len() as u16 - 1).to_string();
        }
        output::stdout(&format!("{frame}\r{END_FRAME}"));
    }
}

impl Drop for LiveRows {
    fn drop(&mut self) {
        self.draw("", &[]);
    }
}

#[cfg(test)]
mod tests {
    use super::clip;

    #[test]
    fn a_line_is_cut_by_its_width_on_the_screen() {
        for (line, expected) in [("abcd", "abcd"), ("abcde", "abc…"), ("日本語", "日…")] {
            assert_eq!(clip(line, 4), expected);
        }
    }
}
