//! What a turn shows and asks, in our own terms. `acp/` and `cli/` render it, and `run --json` prints it.

use std::path::PathBuf;
use std::sync::Mutex;

use async_trait::async_trait;
use serde::{Deserialize, Serialize};

use crate::text;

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
    },
    Title {
        text: String,
    },
    /// The profile, a mode or the choices on offer changed.
    Settings,
}

#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
#[serde(default)]
pub struct Card {
    pub id: String,
    /// Markdown, except that a command's title is the command.
    pub title: String,
    pub kind: Kind,
    pub status: Status,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub path: Option<PathBuf>,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub line: Option<u32>,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub body: Option<Body>,
}

#[derive(Clone, Copy, Debug, Default, PartialEq, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum Kind {
    Read,
    Edit,
    Search,
    Execute,
    Plan,
    Approval,
    /// A wait of the agent's own, such as loading a model.
    Progress,
    #[default]
    #[serde(other)]
    Other,
}

#[derive(Clone, Copy, Debug, Default, PartialEq, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum Status {
    #[default]
    Pending,
    Running,
    Done,
    Failed,
}

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
#[serde(tag = "type", rename_all = "snake_case")]
pub enum Body {
    Markdown {
        text: String,
    },
    Diff {
        old: Option<String>,
        new: String,
    },
    /// A terminal of the editor's.
    Terminal {
        id: String,
    },
    /// A command that runs in this process. Its output comes as [`Event::Output`], and in `text` once it has ended.
    Local {
        text: Option<String>,
        exit_code: Option<i32>,
    },
}

impl Body {
    pub fn code(text: &str) -> Self {
        Self::Markdown {
            text: text::fence(&text::visible(text)),
        }
    }
}

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct Step {
    pub content: String,
    pub status: StepStatus,
}

#[derive(Clone, Copy, Debug, PartialEq, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum StepStatus {
    Pending,
    InProgress,
    Completed,
}

pub fn checklist(steps: &[Step]) -> String {
    let line = |step: &Step| match step.status {
        StepStatus::Pending => format!("- [ ] {}\n", step.content),
        StepStatus::InProgress => format!("- [ ] {} (in progress)\n", step.content),
        StepStatus::Completed => format!("- [x] {}\n", step.content),
    };
    steps.iter().map(line).collect()
}

pub struct Question {
    pub card: Card,
    /// The labels of the answers.
    pub once: String,
    pub always: Option<String>,
    pub no: String,
    /// About a download, an install or a settings file, to which `--yes` agrees.
    pub consent: bool,
}

#[derive(Clone, Copy, Debug, PartialEq)]
pub enum Answer {
    Once,
    Always,
    No,
}

/// The editor or the terminal.
#[async_trait]
pub trait Frontend: Send + Sync {
    fn emit(&self, event: Event);

    /// Anything but an explicit yes is [`Answer::No`].
    async fn ask(&self, question: Question) -> Answer;

    fn is_attended(&self) -> bool {
        true
    }

    fn notice(&self, text: &str) {
        self.emit(Event::Notice {
            text: crate::secrets::redact(text).into_owned(),
        });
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

/// One card whose title carries the progress. It appears with the first news, and fails if it is dropped unfinished.
pub struct Wait<'a> {
    pub frontend: &'a dyn Frontend,
    card: Mutex<Option<Card>>,
}

impl<'a> Wait<'a> {
    pub fn new(frontend: &'a dyn Frontend) -> Self {
        Self {
            frontend,
            card: Mutex::new(None),
        }
    }

    pub fn show(&self, title: String) {
        let mut card = self.card.lock().unwrap();
        let new = || Card {
            id: text::new_id(),
            kind: Kind::Progress,
            status: Status::Running,
            ..Card::default()
        };
        let card = card.get_or_insert_with(new);
        if card.title != title {
            card.title = title;
            self.frontend.emit(Event::Card(card.clone()));
        }
    }

    /// Closes the card, if one is shown. Later news opens another.
    pub fn finish(&self, title: impl FnOnce() -> String) {
        if let Some(card) = self.card.lock().unwrap().take() {
            self.frontend.emit(Event::Card(Card {
                title: title(),
                status: Status::Done,
                ..card
            }));
        }
    }

    pub fn fail(&self) {
        if let Some(card) = self.card.lock().unwrap().take() {
            self.frontend.emit(Event::Card(Card {
                status: Status::Failed,
                ..card
            }));
        }
    }
}

impl Drop for Wait<'_> {
    fn drop(&mut self) {
        self.fail();
    }
}
