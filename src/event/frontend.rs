//! The editor or the terminal: what it is shown, and what it is asked.

use std::sync::Mutex;

use async_trait::async_trait;
use serde::Serialize;

use super::card::{Card, Step};

#[derive(Clone, Debug, Serialize)]
#[serde(tag = "type", rename_all = "snake_case")]
pub enum Event {
    /// Only when a session is replayed.
    User {
        text: String,
    },
    Text {
        text: String,
    },
    Thought {
        text: String,
    },
    /// The agent's own words, as opposed to the model's.
    Notice {
        text: String,
    },
    /// A card's whole state, each time it changes.
    Card(Card),
    /// Output of a command that runs in this process.
    Output {
        id: String,
        text: String,
    },
    Plan {
        steps: Vec<Step>,
    },
    Usage {
        used: u64,
        size: u64,
        /// The speed of the last reply, if the server tells it.
        #[serde(skip_serializing_if = "Option::is_none")]
        tokens_per_second: Option<f64>,
    },
    Title {
        text: String,
    },
    /// The profile, a mode or the choices on offer changed.
    Settings,
}

pub struct Question {
    pub card: Card,
    /// The labels of the answers.
    pub once: String,
    pub always: Option<String>,
    /// The answer that spares most later questions, as a switch to `auto` mode does.
    pub auto: Option<String>,
    pub no: String,
    /// It is about a download, an install or a settings file, so `--yes` agrees to it.
    pub consent: bool,
    /// The flags that allow it unasked, if any do.
    pub flags: Option<&'static str>,
}

#[derive(Clone, Debug, PartialEq)]
pub enum Answer {
    Once,
    Always,
    Auto,
    No,
    /// A no, with the user's reason for the model.
    NoBecause(String),
}

#[async_trait]
pub trait Frontend: Send + Sync {
    fn emit(&self, event: Event);

    /// Anything but an explicit yes is a no.
    async fn ask(&self, question: Question) -> Answer;

    /// Whether a person sees the events. Work in the background starts nothing costly.
    fn is_attended(&self) -> bool {
        true
    }

    /// Whether a question can get any answer but no.
    fn can_ask(&self) -> bool {
        self.is_attended()
    }

    fn notice(&self, text: &str) {
        let text = text.to_owned();
        self.emit(Event::Notice { text });
    }

    /// A notice that a session shows only the first time.
    fn warn_once(&self, text: &str) {
        self.notice(text);
    }
}

/// For work in the background, which shows nothing and gets no consent.
pub struct Unattended;

#[async_trait]
impl Frontend for Unattended {
    fn emit(&self, _: Event) {}

    async fn ask(&self, _: Question) -> Answer {
        Answer::No
    }

    fn is_attended(&self) -> bool {
        false
    }
}

#[derive(Default)]
pub struct Postponed(Mutex<Vec<String>>);

impl Postponed {
    /// Shows the notices that have been kept, and forgets them.
    pub fn show_on(&self, frontend: &dyn Frontend) {
        for text in self.0.lock().unwrap().drain(..) {
            frontend.notice(&text);
        }
    }
}

#[async_trait]
impl Frontend for Postponed {
    fn emit(&self, event: Event) {
        if let Event::Notice { text } = event {
            self.0.lock().unwrap().push(text);
        }
    }

    async fn ask(&self, _: Question) -> Answer {
        Answer::No
    }

    fn is_attended(&self) -> bool {
        false
    }

    /// The turn gives such a warning by itself.
    fn warn_once(&self, _: &str) {}
}
