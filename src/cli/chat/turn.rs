//! Follows a turn: shows what happens, asks its questions, and takes what the user types meanwhile.

use std::time::Duration;

use anyhow::Result;
use crossterm::event::{Event, EventStream, KeyCode, KeyEvent, KeyEventKind, KeyModifiers};
use futures::StreamExt;
use futures::stream::FuturesUnordered;
use tokio::sync::oneshot;
use tokio::time::{Instant, sleep_until};

use super::channel::Message;
use super::draft::Draft;
use super::live_rows::{self, LiveRows};
use super::{Chat, Work, attention, bursts};
use crate::cli::output::Colour;
use crate::cli::pasted;
use crate::cli::terminal::questions;
use crate::event::{Answer, Question};
use crate::host::system;
use crate::text;

/// Changes are gathered for this long, so that a fast model costs no more drawing than a slow one.
const FRAME: Duration = Duration::from_millis(30);
/// How often the screen is drawn when nothing but the clock changes.
const CLOCK_TICK: Duration = Duration::from_secs(1);

struct Turn<'a> {
    chat: &'a mut Chat,
    /// The prompt, and all that has been sent since.
    work: FuturesUnordered<Work>,
    draft: Draft,
    question: Option<OpenQuestion>,
    started: Instant,
    next_frame: Instant,
}

struct OpenQuestion {
    question: Question,
    reply: oneshot::Sender<Answer>,
    /// The question is on the screen, and the draft was begun after it appeared.
    may_be_answered: bool,
}

/// Returns when the session has nothing more to do.
pub async fn follow(chat: &mut Chat, work: Work) -> Result<()> {
    let screen = LiveRows::open()?;
    let mut keys = EventStream::new();
    let mut turn = Turn {
        chat,
        work: FuturesUnordered::from_iter([work]),
        draft: Draft::default(),
        question: None,
        started: Instant::now(),
        next_frame: Instant::now() + FRAME,
    };
    while !turn.work.is_empty() {
        tokio::select! {
            biased;
            key = keys.next() => match key {
                Some(Ok(key)) if system::PASTES_AS_KEYS => {
                    for key in bursts::gather(key, &mut keys).await {
                        turn.take_key(key).await;
                    }
                }
                Some(Ok(key)) => turn.take_key(key).await,
                _ => anyhow::bail!("The terminal is gone."),
            },
            () = sleep_until(turn.next_frame) => {
                turn.draw(&screen);
                continue;
            }
            Some(message) = turn.chat.messages.recv() => turn.take_message(message),
            _ = turn.work.next() => turn.end_piece_of_work(),
        }
        turn.next_frame = turn.next_frame.min(Instant::now() + FRAME);
    }
    if turn.started.elapsed() >= attention::LONG_TURN {
        attention::call("The turn has ended.");
    }
    let unsent = turn.draft.take();
    turn.chat.editor.prefill(&unsent);
    Ok(())
}

impl Turn<'_> {
    fn take_message(&mut self, message: Message) {
        match message {
            Message::Event(event) => self.chat.take(event),
            Message::Question(question, reply) => {
                self.chat.view.question(&question);
                attention::call(&question.card.title);
                // Keys that are on their way must arrive before the question counts as seen.
                self.next_frame = Instant::now() + FRAME;
                self.question = Some(OpenQuestion {
                    question: *question,
                    reply,
                    may_be_answered: false,
                });
            }
        }
    }

    /// Keeps one answer from running into the next, as when a command waited for the turn.
    fn end_piece_of_work(&mut self) {
        while let Ok(message) = self.chat.messages.try_recv() {
            self.take_message(message);
        }
        self.chat.view.settle();
    }

    async fn take_key(&mut self, event: Event) {
        match &event {
            Event::Paste(text) => {
                let text = text::plain(text).replace('\r', "\n");
                self.draft.insert(&pasted::mark(&text));
            }
            Event::Resize(..) => self.chat.view.set_width(live_rows::size().columns),
            Event::Key(KeyEvent {
                // Windows also reports the release of each key.
                kind: KeyEventKind::Press | KeyEventKind::Repeat,
                code,
                modifiers,
                ..
            }) => match (*code, *modifiers) {
                (KeyCode::Char('c'), KeyModifiers::CONTROL) | (KeyCode::Esc, _) => self.cancel(),
                (KeyCode::BackTab, _) => self.chat.next_mode(),
                (KeyCode::Char('o'), KeyModifiers::CONTROL) => self.chat.view.unfold(),
                (KeyCode::Enter, KeyModifiers::ALT) => self.draft.insert("\n"),
                (KeyCode::Enter, _) | (KeyCode::Char('j'), KeyModifiers::CONTROL) => {
                    self.submit().await
                }
                _ => self.draft.edit(&event),
            },
            _ => {}
        }
    }

    fn cancel(&mut self) {
        if let Some(unsent) = self.chat.session.cancel_and_take_back() {
            // Steering holds no command and no mention, unless as pasted text.
            let unsent = pasted::mark(&unsent);
            let typed = self.draft.take();
            self.draft.insert(format!("{unsent}\n{typed}").trim_end());
        }
        self.question = None;
        let news = match self.work.len() {
            1 => "Stopped.",
            _ => "Stopped, along with anything that was waiting. Up finds those lines again.",
        };
        self.chat.view.remark(news, Colour::Yellow);
    }

    /// Takes the draft as the answer to a question, or else sends it.
    async fn submit(&mut self) {
        let line = self.draft.take();
        if line.trim().is_empty() {
            return;
        }
        let plain = pasted::without_marks(&line);
        let open = self.question.as_ref().filter(|open| open.may_be_answered);
        if let Some(answer) = open.and_then(|open| questions::parse_answer(&plain, &open.question))
            && let Some(open) = self.question.take()
        {
            self.chat.view.remark(&format!("> {plain}"), Colour::Dim);
            // This fails only if the turn has just been cancelled.
            let _ = open.reply.send(answer);
            return;
        }
        self.chat.editor.remember(&line);
        self.chat.view.aside(&plain);
        self.work.extend(self.chat.start(&line).await);
    }

    fn draw(&mut self, screen: &LiveRows) {
        let columns = live_rows::size().columns;
        let view = &mut self.chat.view;
        let painter = view.painter();
        let row = |line: &str, colour| painter.paint(&live_rows::clip(line, columns), colour);

        let mut rows = view.open_rows();
        rows.push(String::new());
        if let Some(open) = &mut self.question {
            open.may_be_answered |= self.draft.is_empty();
            for choice in questions::choices(&open.question) {
                rows.push(row(&text::one_line(&choice), Colour::Yellow));
            }
            let hint = if open.may_be_answered {
                "Type your answer, and press Enter."
            } else {
                "Send or erase your line first. It does not answer this question."
            };
            rows.push(row(hint, Colour::Dim));
        } else {
            let seconds = self.started.elapsed().as_secs();
            rows.push(row(
                &format!("{seconds} s  {}", view.activity()),
                Colour::Cyan,
            ));
            rows.push(row(&self.chat.status.line(), Colour::Dim));
        }
        rows.push(self.draft.row(columns));
        screen.draw(&view.take_finished(), &rows);
        self.next_frame = Instant::now() + CLOCK_TICK;
    }
}
