//! Turns a session's events into finished lines, and into the rows that show what is under way.

mod cards;

use std::collections::VecDeque;

use super::live_rows;
use super::markdown::Markdown;
use crate::cli::output::{Colour, Painter};
use crate::event::{Event, Step, StepStatus};
use crate::text;

/// How many bytes are kept of each end of the model's reasoning.
const KEPT_OF_THOUGHT: usize = 300;

pub struct View {
    painter: Painter,
    markdown: Markdown,
    /// Whole lines that have not been printed yet.
    finished: String,
    thought: String,
    /// The call or wait that is under way.
    activity: Option<String>,
    /// The id of the card whose command runs, and the last lines of its output.
    command: Option<(String, VecDeque<String>)>,
    /// The id of the card that the last question showed whole.
    asked_about: String,
    /// The lines of the last output or diff of which only a part was shown.
    folded: Vec<String>,
    /// The last thing shown was the model's text.
    is_in_answer: bool,
    /// The last line that was printed is empty.
    is_below_gap: bool,
}

impl View {
    pub fn new(painter: Painter) -> Self {
        Self {
            painter,
            markdown: Markdown::new(painter),
            finished: String::new(),
            thought: String::new(),
            activity: None,
            command: None,
            asked_about: String::new(),
            folded: Vec::new(),
            is_in_answer: false,
            is_below_gap: false,
        }
    }

    pub fn painter(&self) -> Painter {
        self.painter
    }

    pub fn set_width(&mut self, columns: usize) {
        self.markdown.columns = columns;
    }

    pub fn take_finished(&mut self) -> String {
        self.is_below_gap = self.ends_in_gap();
        std::mem::take(&mut self.finished)
    }

    pub fn take(&mut self, event: Event) {
        match event {
            Event::User { text } => {
                self.user(&text);
                self.leave_gap();
            }
            Event::Text { text } => self.stream_answer(&text),
            Event::Thought { text } => self.think(&text),
            Event::Notice { text } => self.remark(&text, Colour::Yellow),
            Event::Card(card) => self.card(card),
            Event::Output { text, .. } => self.output(&text),
            Event::Plan { steps } => self.plan(&steps),
            Event::Usage { .. } | Event::Title { .. } | Event::Settings => {}
        }
    }

    /// Makes final whatever text and reasoning are still open.
    pub fn settle(&mut self) {
        self.end_thought();
        self.finished += &self.markdown.finish();
        if std::mem::take(&mut self.is_in_answer) {
            self.leave_gap();
        }
    }

    /// Notes that the line editor has printed a line.
    pub fn note_typed_line(&mut self) {
        self.is_below_gap = false;
    }

    pub fn leave_gap(&mut self) {
        if !self.ends_in_gap() {
            self.finished.push('\n');
        }
    }

    fn ends_in_gap(&self) -> bool {
        self.finished
            .lines()
            .next_back()
            .map_or(self.is_below_gap, str::is_empty)
    }

    pub fn user(&mut self, typed: &str) {
        self.settle();
        self.leave_gap();
        self.aside(typed);
    }

    /// Shows what was typed in mid-turn, above any line that is still arriving.
    pub fn aside(&mut self, typed: &str) {
        self.print(&format!("> {}", typed.replace('\n', "\n  ")), Colour::Bold);
    }

    /// Shows Markdown that is whole.
    pub fn answer(&mut self, markdown: &str) {
        self.settle();
        self.finished += &self.markdown.push(markdown);
        self.settle();
    }

    pub fn remark(&mut self, text: &str, colour: Colour) {
        self.settle();
        self.print(text, colour);
    }

    /// Shows all of what was last folded.
    pub fn unfold(&mut self) {
        if self.folded.is_empty() {
            return self.remark("Nothing is folded.", Colour::Dim);
        }
        self.settle();
        self.finished += &(std::mem::take(&mut self.folded).join("\n") + "\n");
    }

    /// The text that is still arriving, or the last output of a command.
    pub fn open_rows(&self) -> Vec<String> {
        let Some((_, output)) = &self.command else {
            return self.markdown.open_rows();
        };
        output
            .iter()
            .map(|line| self.dim_row(&format!("  {line}")))
            .collect()
    }

    /// What the agent is doing, in one line.
    pub fn activity(&self) -> String {
        if let Some(title) = &self.activity {
            return text::one_line(title);
        }
        if self.thought.is_empty() {
            return "Working".into();
        }
        let start = self.thought.len().saturating_sub(self.markdown.columns / 2);
        let latest = &self.thought[self.thought.ceil_char_boundary(start)..];
        let cut = if start > 0 { "…" } else { "" };
        format!("Thinking: {cut}{}", squeeze(latest))
    }

    fn stream_answer(&mut self, mut text: &str) {
        self.end_thought();
        if !self.is_in_answer {
            text = text.trim_start_matches(['\r', '\n']);
            if text.is_empty() {
                return;
            }
            self.is_in_answer = true;
            self.leave_gap();
        }
        self.finished += &self.markdown.push(text);
    }

    fn think(&mut self, text: &str) {
        if self.is_in_answer {
            self.settle();
        }
        self.thought += text;
        let start = self.thought.ceil_char_boundary(KEPT_OF_THOUGHT);
        let end = self.thought.len().saturating_sub(KEPT_OF_THOUGHT);
        self.thought
            .drain(start..self.thought.floor_char_boundary(end).max(start));
    }

    /// Folds the reasoning to one line.
    fn end_thought(&mut self) {
        let thought = squeeze(&std::mem::take(&mut self.thought));
        if !thought.is_empty() {
            let row = self.dim_row(&format!("· {}", text::clip(&thought, KEPT_OF_THOUGHT)));
            self.finished += &format!("{row}\n");
        }
    }

    fn plan(&mut self, steps: &[Step]) {
        self.settle();
        for step in steps {
            let (mark, colour) = match step.status {
                StepStatus::Completed => ("x", Colour::Dim),
                StepStatus::InProgress => (">", Colour::Bold),
                StepStatus::Pending => (" ", Colour::Dim),
            };
            self.print(&format!("[{mark}] {}", step.content), colour);
        }
    }

    /// Prints text that cannot steer the terminal.
    fn print(&mut self, text: &str, colour: Colour) {
        for line in text.trim_end().lines() {
            self.finished += &self.painter.paint(&text::visible(line), colour);
            self.finished.push('\n');
        }
    }

    fn dim_row(&self, line: &str) -> String {
        self.painter
            .paint(&live_rows::clip(line, self.markdown.columns), Colour::Dim)
    }
}

/// The words on one line.
fn squeeze(text: &str) -> String {
    text::one_line(&text.split_whitespace().collect::<Vec<_>>().join(" "))
}
