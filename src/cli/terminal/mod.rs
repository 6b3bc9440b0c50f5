//! The terminal as a frontend. The model's answer goes to stdout and all else to stderr, and no
//! escape sequence gets through.

mod cards;
pub mod questions;
mod screen;

use std::io;
use std::sync::{Mutex, MutexGuard};

use async_trait::async_trait;
use serde::Serialize;

use self::screen::{ProgressLog, Screen};
use super::output::{self, Painter};
use crate::event::{Answer, Card, Event, Frontend, Kind, Question, Status, checklist};
use crate::host::Env;

/// Whether the user has agreed in advance to downloads, installs and edits of settings.
#[derive(Clone, Copy, PartialEq)]
pub enum Consent {
    Ask,
    Given,
}

enum EventFormat {
    Text,
    JsonLines,
}

pub struct Terminal {
    format: EventFormat,
    consent: Consent,
    screen: Mutex<Screen>,
    commands: Mutex<cards::Commands>,
}

impl Terminal {
    pub fn new(env: &Env, consent: Consent) -> Self {
        let painter = Painter::for_stream(&io::stderr(), env);
        Self {
            format: EventFormat::Text,
            consent,
            screen: Mutex::new(Screen::new(painter)),
            commands: Mutex::default(),
        }
    }

    /// A terminal for a turn, whose many short waits are not worth a line in a log.
    pub fn for_turn(env: &Env, consent: Consent) -> Self {
        let terminal = Self::new(env, consent);
        terminal.screen().progress_log = ProgressLog::LongWaitsOnly;
        terminal
    }

    /// A terminal that prints each event as a line of JSON. Questions are still asked in words.
    pub fn with_json_events(env: &Env, consent: Consent) -> Self {
        Self {
            format: EventFormat::JsonLines,
            ..Self::new(env, consent)
        }
    }

    /// Ends whatever line is open, so that the caller can print.
    pub fn end_line(&self) {
        self.screen().end_line();
    }

    fn screen(&self) -> MutexGuard<'_, Screen> {
        self.screen.lock().unwrap()
    }

    fn show(&self, event: Event) {
        match event {
            Event::Text { text } => self.screen().stream_answer(&text),
            Event::Thought { text } => self.screen().stream_aside(&text),
            Event::Output { .. } if self.commands.lock().unwrap().is_repeating() => {}
            Event::Output { text, .. } => self.screen().stream_aside(&strip_escapes(&text)),
            Event::Notice { text } => self.screen().remark(&text),
            Event::Card(card) => self.show_card(&card),
            Event::Plan { steps } => self.screen().remark(&checklist(&steps)),
            Event::User { .. } | Event::Usage { .. } | Event::Title { .. } | Event::Settings => {}
        }
    }

    fn show_card(&self, card: &Card) {
        match (card.kind, card.status) {
            (Kind::Progress, Status::Running) => self.screen().show_progress(&card.title),
            (Kind::Progress, _) => self.screen().end_progress(),
            _ => {
                if let Some(lines) = self.commands.lock().unwrap().follow(card) {
                    self.screen().remark(&lines);
                } else if let Some(line) = cards::summary(card) {
                    self.screen().remark(&line);
                }
            }
        }
    }
}

#[async_trait]
impl Frontend for Terminal {
    fn emit(&self, event: Event) {
        match self.format {
            EventFormat::Text => self.show(event),
            // There are no pickers here, and the event says nothing else.
            EventFormat::JsonLines if matches!(event, Event::Settings) => {}
            EventFormat::JsonLines => output::stdout_line(&json_line(&event)),
        }
    }

    fn can_ask(&self) -> bool {
        questions::has_keyboard()
    }

    async fn ask(&self, question: Question) -> Answer {
        if question.consent && self.consent == Consent::Given {
            return Answer::Once;
        }
        self.screen().remark(&questions::describe(&question.card));
        let Some(keyboard) = questions::keyboard() else {
            self.screen().remark(&questions::refusal(&question));
            return Answer::No;
        };
        output::stderr(&(questions::choices(&question).join("  ") + ": "));
        let typed = questions::read_line(keyboard).await;
        questions::parse_answer(&typed, &question).unwrap_or(Answer::No)
    }
}

/// An event as JSON without any control character. JSON by itself escapes only the first 32.
pub fn json_line(event: &impl Serialize) -> String {
    let json = serde_json::to_string(event).unwrap_or_default();
    let mut line = String::with_capacity(json.len());
    for character in json.chars() {
        if character.is_control() {
            line += &format!("\\u{:04x}", u32::from(character));
        } else {
            line.push(character);
        }
    }
    line
}

/// Removes the escape sequences from a command's output. The text is cut at its tabs first,
/// because the library would remove those too.
fn strip_escapes(text: &str) -> String {
    let pieces: Vec<String> = text
        .split('\t')
        .map(strip_ansi_escapes::strip_str)
        .collect();
    pieces.join("\t")
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_json_line_holds_no_control_character() {
        let event = Event::Text {
            text: "\x1b\x7f\u{9b}é".into(),
        };
        let expected = r#"{"type":"text","text":"\u001b\u007f\u009bé"}"#;
        assert_eq!(json_line(&event), expected);
    }

    #[test]
    fn stripping_escapes_keeps_the_layout() {
        assert_eq!(strip_escapes("\x1b[31ma\x1b[0m\tb\n"), "a\tb\n");
    }
}
