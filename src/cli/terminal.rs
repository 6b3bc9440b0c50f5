//! The terminal as a frontend. The answer goes to stdout, all else to stderr, and no escape sequence gets through.

use std::fs::File;
use std::io::{self, BufRead, BufReader, IsTerminal, Write};
use std::sync::Mutex;
use std::time::{Duration, Instant};

use async_trait::async_trait;

use crate::event::{Answer, Body, Card, Event, Frontend, Kind, Question, Status, checklist};
use crate::text;

/// A closed pipe is no reason to panic.
pub fn out(text: &str) {
    let mut stdout = io::stdout().lock();
    let _ = stdout
        .write_all(text.as_bytes())
        .and_then(|()| stdout.flush());
}

pub fn err(text: &str) {
    let _ = io::stderr().write_all(text.as_bytes());
}

pub fn paint(text: &str, colour: u8, stream: &impl IsTerminal) -> String {
    let wanted = stream.is_terminal() && crate::secrets::variable("NO_COLOR").is_none();
    if wanted {
        format!("\x1b[{colour}m{text}\x1b[0m")
    } else {
        text.to_owned()
    }
}

fn safe(text: &str) -> String {
    text::visible(&text.replace("\r\n", "\n")).into_owned()
}

#[derive(Default)]
pub struct Terminal {
    json: bool,
    yes: bool,
    line: Mutex<Line>,
}

/// What the cursor's line holds.
#[derive(Default)]
struct Line {
    answer: bool,
    aside: bool,
    progress: bool,
    /// When progress was last logged, where it cannot be overwritten.
    logged: Option<Instant>,
}

impl Terminal {
    pub fn new(json: bool, yes: bool) -> Self {
        Self {
            json,
            yes,
            ..Self::default()
        }
    }

    /// Ends whatever line is open.
    pub fn settle(&self) {
        let mut line = self.line.lock().unwrap();
        if std::mem::take(&mut line.progress) {
            err("\r\x1b[K");
        }
        if std::mem::take(&mut line.answer) {
            out("\n");
        }
        if std::mem::take(&mut line.aside) {
            err("\n");
        }
    }

    fn remark(&self, text: &str) {
        self.settle();
        err(&format!("{}\n", safe(text.trim_end())));
    }

    fn stream(&self, text: &str, is_answer: bool) {
        let line = self.line.lock().unwrap();
        let other_is_open = line.progress || if is_answer { line.aside } else { line.answer };
        drop(line);
        if other_is_open {
            self.settle();
        }
        let mut line = self.line.lock().unwrap();
        if is_answer {
            line.answer = !text.ends_with('\n');
            out(&safe(text));
        } else {
            line.aside = !text.ends_with('\n');
            err(&paint(&safe(text), 2, &io::stderr()));
        }
    }

    fn progress(&self, title: &str) {
        if io::stderr().is_terminal() {
            self.settle();
            // A line that wraps could not be overwritten.
            err(&text::one_line(title).chars().take(78).collect::<String>());
            self.line.lock().unwrap().progress = true;
        } else if self
            .line
            .lock()
            .unwrap()
            .logged
            .is_none_or(|at| at.elapsed() > Duration::from_secs(2))
        {
            self.remark(title);
            self.line.lock().unwrap().logged = Some(Instant::now());
        }
    }

    fn card(&self, card: &Card) {
        match (card.kind, card.status, &card.body) {
            (Kind::Progress, Status::Running, _) => self.progress(&card.title),
            (Kind::Progress, ..) => {
                self.settle();
                self.line.lock().unwrap().logged = None;
            }
            // A question has been shown and answered already.
            _ if card.kind == Kind::Other && card.title.ends_with('?') => {}
            (Kind::Execute, Status::Running, _) => self.remark(&format!("$ {}", card.title)),
            (
                Kind::Execute,
                Status::Failed,
                Some(Body::Local {
                    text: Some(text), ..
                }),
            ) => self.remark(text.lines().last().unwrap_or_default()),
            (Kind::Execute | Kind::Plan, Status::Done, _)
            | (_, Status::Pending | Status::Running, _) => {}
            (_, Status::Failed, Some(Body::Markdown { text })) if text.starts_with("```") => {
                self.remark(&format!(
                    "✗ {}: {}",
                    card.title,
                    text.lines().nth(1).unwrap_or_default()
                ));
            }
            (_, Status::Failed, _) => self.remark(&format!("✗ {}", card.title)),
            (_, Status::Done, _) => self.remark(&format!("✓ {}", card.title)),
        }
    }
}

/// Where a person can answer: stdin, or the terminal if stdin carried the prompt.
fn keyboard() -> Option<Box<dyn BufRead + Send>> {
    match (io::stdin().is_terminal(), io::stderr().is_terminal()) {
        (true, _) => Some(Box::new(BufReader::new(io::stdin()))),
        (false, true) => Some(Box::new(BufReader::new(File::open("/dev/tty").ok()?))),
        (false, false) => None,
    }
}

#[async_trait]
impl Frontend for Terminal {
    fn emit(&self, event: Event) {
        match event {
            Event::Settings => {}
            // JSON escapes only the first 32 control characters by itself.
            event if self.json => {
                let escape = |c: char| {
                    if c.is_control() {
                        format!("\\u{:04x}", c as u32)
                    } else {
                        c.into()
                    }
                };
                out(&(serde_json::to_string(&event)
                    .unwrap_or_default()
                    .chars()
                    .map(escape)
                    .collect::<String>()
                    + "\n"));
            }
            Event::Text { text } => self.stream(&text, true),
            Event::Thought { text } => self.stream(&text, false),
            Event::Output { text, .. } => self.stream(
                &text
                    .split('\t')
                    .map(strip_ansi_escapes::strip_str)
                    .collect::<Vec<_>>()
                    .join("\t"),
                false,
            ),
            Event::Notice { text } => self.remark(&text),
            Event::Card(card) => self.card(&card),
            Event::Plan { steps } => self.remark(&checklist(&steps)),
            Event::User { .. } | Event::Usage { .. } | Event::Title { .. } => {}
        }
    }

    async fn ask(&self, question: Question) -> Answer {
        let Question {
            card,
            once,
            always,
            no,
            consent,
        } = question;
        if consent && self.yes {
            return Answer::Once;
        }
        self.remark(&match (&card.body, card.kind) {
            (Some(Body::Markdown { text }), Kind::Execute) => format!("Run this command?\n{text}"),
            (None, Kind::Execute) => format!("Run this command?\n{}", card.title),
            (Some(Body::Markdown { text }), _) => format!("{}\n{text}", card.title),
            (Some(Body::Diff { old, new }), _) => {
                format!(
                    "{}\n{}",
                    card.title,
                    similar::TextDiff::from_lines(old.as_deref().unwrap_or_default(), new)
                        .unified_diff()
                )
            }
            _ => card.title,
        });
        let Some(mut keyboard) = keyboard() else {
            let how = match card.kind {
                _ if consent => "`--yes`",
                Kind::Edit | Kind::Approval => "`--permission-mode edits`",
                _ => "`--permission-mode client`",
            };
            self.remark(&format!(
                "Refused, because there is no terminal to ask on. To allow it, pass {how}."
            ));
            return Answer::No;
        };
        let always_label = always
            .as_ref()
            .map(|label| format!("[a] {label}  "))
            .unwrap_or_default();
        err(&format!("[y] {once}  {always_label}[N] {no}: "));
        let reading = tokio::task::spawn_blocking(move || {
            let mut line = String::new();
            keyboard
                .read_line(&mut line)
                .map(|_| line.trim().to_lowercase())
        });
        match reading
            .await
            .ok()
            .and_then(Result::ok)
            .unwrap_or_default()
            .as_str()
        {
            "y" | "yes" => Answer::Once,
            "a" | "always" if always.is_some() => Answer::Always,
            _ => Answer::No,
        }
    }
}
