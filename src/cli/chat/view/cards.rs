//! Shows cards: a question, an edit with its diff, and a command with its output.

use std::collections::VecDeque;

use super::View;
use crate::cli::chat::diff;
use crate::cli::output::Colour;
use crate::event::{Body, Card, Kind, Question, Status};
use crate::text;

/// How many of a command's last lines are shown.
const OUTPUT_LINES: usize = 10;
const LONGEST_OUTPUT_LINE: usize = 400;
/// How many lines are shown of an edit that needed no question.
const DIFF_LINES: usize = 60;

impl View {
    /// Shows all that the user is asked to allow. Titles stay as they are, so that nothing hides.
    pub fn question(&mut self, question: &Question) {
        let card = &question.card;
        self.settle();
        self.leave_gap();
        if let Some((_, output)) = self.command.take() {
            self.print_output(output.iter().map(String::as_str));
        }
        match (&card.body, card.kind) {
            (Some(Body::Markdown { .. }), Kind::Execute) => self.print("Run this?", Colour::Bold),
            (_, Kind::Execute) => self.print(&format!("Run this? {}", card.title), Colour::Bold),
            _ => self.print(&card.title, Colour::Bold),
        }
        match &card.body {
            Some(Body::Markdown { text }) => self.answer(text),
            Some(Body::Diff { old, new }) => self.print_diff(old.as_deref(), new, usize::MAX),
            _ => {}
        }
        self.asked_about = card.id.clone();
    }

    pub(super) fn card(&mut self, card: Card) {
        let is_under_way = matches!(card.status, Status::Pending | Status::Running);
        self.activity = is_under_way.then(|| card.title.clone());
        if card.kind == Kind::Progress {
            return;
        }
        self.settle();
        match (card.kind, card.status) {
            (Kind::Execute, Status::Running) => self.begin_command(&card),
            (Kind::Execute, Status::Done | Status::Failed) => self.end_command(&card),
            // A plan's steps have an event of their own.
            (Kind::Plan, Status::Done) | (_, Status::Pending | Status::Running) => {}
            (_, Status::Done) => self.show_success(&card),
            (_, Status::Failed) => self.show_failure(&card),
        }
    }

    fn show_success(&mut self, card: &Card) {
        self.print_title("✓", Colour::Green, card);
        if let Some(Body::Diff { old, new }) = &card.body
            && card.id != self.asked_about
        {
            self.print_diff(old.as_deref(), new, DIFF_LINES);
        }
    }

    fn show_failure(&mut self, card: &Card) {
        self.print_title("✗", Colour::Red, card);
        self.print_output(result_lines(card).into_iter().take(1));
    }

    fn begin_command(&mut self, card: &Card) {
        self.print(&format!("$ {}", card.title), Colour::Bold);
        self.command = Some((card.id.clone(), VecDeque::new()));
    }

    fn end_command(&mut self, card: &Card) {
        if self.command.take().is_none_or(|(id, _)| id != card.id) {
            self.print(&format!("$ {}", card.title), Colour::Bold);
        }
        let mut lines = result_lines(card);
        // The last line of a failure says how the command ended.
        let ending = lines.pop_if(|_| card.status == Status::Failed);
        let earlier = lines.len().saturating_sub(OUTPUT_LINES);
        if earlier > 0 {
            self.print(
                &format!("  … {earlier} earlier lines (Ctrl-O)"),
                Colour::Dim,
            );
            self.folded = lines
                .iter()
                .map(|it| format!("  {}", text::visible(it)))
                .collect();
        }
        self.print_output(lines.into_iter().skip(earlier));
        if let Some(ending) = ending {
            self.print(&format!("  {ending}"), Colour::Red);
        }
    }

    pub(super) fn output(&mut self, text: &str) {
        for line in text.lines() {
            let line = text::as_on_screen(line.trim_end().as_bytes());
            let line = text::visible(&line).into_owned();
            match &mut self.command {
                Some((_, output)) => {
                    output.push_back(line);
                    output.drain(..output.len().saturating_sub(OUTPUT_LINES));
                }
                // The user's own command has no card, and is shown whole.
                None => self.finished += &format!("{line}\n"),
            }
        }
    }

    fn print_title(&mut self, mark: &str, colour: Colour, card: &Card) {
        let (mark, title) = (
            self.painter.paint(mark, colour),
            self.markdown.inline(&card.title),
        );
        self.finished += &format!("{mark} {title}\n");
    }

    fn print_diff(&mut self, old: Option<&str>, new: &str, most_lines: usize) {
        let lines = diff::lines(old, new, self.painter);
        for line in lines.iter().take(most_lines) {
            self.finished += &format!("{line}\n");
        }
        if lines.len() > most_lines {
            self.print(
                &format!("  … {} more lines (Ctrl-O)", lines.len() - most_lines),
                Colour::Dim,
            );
            self.folded = lines;
        }
    }

    fn print_output<'a>(&mut self, lines: impl Iterator<Item = &'a str>) {
        for line in lines {
            self.print(
                &format!("  {}", text::clip(line, LONGEST_OUTPUT_LINE)),
                Colour::Dim,
            );
        }
    }
}

/// The result that a finished card shows, without the fence around it.
fn result_lines(card: &Card) -> Vec<&str> {
    match &card.body {
        Some(Body::Local {
            text: Some(text), ..
        }) => text.lines().collect(),
        Some(Body::Markdown { text }) if text.starts_with("```") => {
            let mut lines: Vec<&str> = text.lines().skip(1).collect();
            lines.pop();
            lines
        }
        _ => Vec::new(),
    }
}
