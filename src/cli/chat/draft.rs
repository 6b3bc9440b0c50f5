//! The line that the user types during a turn.

use crossterm::event::Event;
use tui_input::backend::crossterm::to_input_request;
use tui_input::{Input, InputRequest};
use unicode_width::UnicodeWidthStr;

use super::live_rows;
use crate::text;

const MARK: &str = "> ";
/// Stands for the terminal's cursor, which is hidden.
const CURSOR: char = '▏';

#[derive(Default)]
pub struct Draft(Input);

impl Draft {
    pub fn is_empty(&self) -> bool {
        self.0.value().is_empty()
    }

    pub fn take(&mut self) -> String {
        self.0.value_and_reset()
    }

    pub fn edit(&mut self, key: &Event) {
        if let Some(request) = to_input_request(key) {
            self.0.handle(request);
        }
    }

    pub fn insert(&mut self, text: &str) {
        let (before, after) = self.around_cursor();
        let cursor = self.0.cursor() + text.chars().count();
        self.0 = Input::new(format!("{before}{text}{after}"));
        self.0.handle(InputRequest::SetCursor(cursor));
    }

    /// One row that keeps the cursor in view.
    pub fn row(&self, columns: usize) -> String {
        let (before, after) = self.around_cursor();
        let room = columns.saturating_sub(MARK.len() + 2);
        // No character is narrower than a quarter of its bytes, apart from accents.
        let before = &before[before.ceil_char_boundary(before.len().saturating_sub(room * 4))..];
        let mut before = text::one_line(before).replace('\t', " ");
        while before.width() > room {
            before.remove(0);
        }
        let after = text::one_line(after);
        live_rows::clip(&format!("{MARK}{before}{CURSOR}{after}"), columns)
    }

    fn around_cursor(&self) -> (&str, &str) {
        let value = self.0.value();
        let cursor = value.char_indices().nth(self.0.cursor());
        value.split_at(cursor.map_or(value.len(), |(at, _)| at))
    }
}
