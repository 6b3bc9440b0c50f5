//! The append-only log that is the truth about a session. `docs/sessions.md` gives the format.

pub mod context;
mod log;
pub(crate) mod store;

use std::path::PathBuf;

use serde::{Deserialize, Serialize};

pub use self::log::{Log, parse};
use crate::config::Mode;
use crate::event::{Card, Step};
use crate::model::chat::request::Thinking;
use crate::model::{Image, Prefix, Reply};

pub const VERSION: u32 = 1;

/// One line of the log. Entries refer to each other by line number, counted from 0.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
#[serde(tag = "type", rename_all = "snake_case")]
pub enum Entry {
    Session {
        version: u32,
        id: String,
        cwd: PathBuf,
        created: String,
    },
    /// What every request begins with. The last one counts.
    Prefix(Prefix),
    Settings(Settings),
    User(Prompt),
    Reply(Reply),
    Result {
        id: String,
        text: String,
        card: Card,
    },
    /// Words for the model, which go out with the next prompt or result.
    Note {
        text: String,
    },
    /// Words for the model, as a message of their own.
    Nudge {
        text: String,
    },
    /// The model has seen this text of a file: all of it, or its first lines.
    Seen {
        path: PathBuf,
        fingerprint: String,
        lines: Option<usize>,
    },
    /// Written before the file is.
    Change(Change),
    /// `/undo` left the changes on these lines alone, and goes on to earlier ones.
    Spared {
        changes: Vec<usize>,
    },
    /// The changes on these lines were taken back.
    Undone {
        changes: Vec<usize>,
    },
    Plan {
        steps: Vec<Step>,
    },
    /// Long results before this line are stubs from now on.
    Pruned {
        before: usize,
    },
    /// The text stands for everything before that line.
    Summary {
        text: String,
        keep_from: usize,
    },
    Cleared,
    /// The prompt on this line could never fit, and is not sent again.
    Dropped {
        line: usize,
    },
    /// A line that is torn, damaged or of a kind that this release does not know.
    #[serde(other)]
    Unreadable,
}

#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
#[serde(default)]
pub struct Settings {
    pub profile: String,
    pub model: Option<String>,
    pub mode: Mode,
    pub thinking: Thinking,
}

#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
#[serde(default)]
pub struct Prompt {
    /// What the user typed.
    pub text: String,
    /// What the model gets, where a command or an attachment makes that more.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub expanded: Option<String>,
    #[serde(skip_serializing_if = "Vec::is_empty")]
    pub images: Vec<Image>,
}

/// A write, as the one splice that reverses it.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct Change {
    pub path: PathBuf,
    /// Digests of the exact text. `before` is null for a new file.
    pub before: Option<String>,
    pub after: String,
    pub at: usize,
    pub removed: String,
    pub inserted: usize,
}

impl Prompt {
    pub fn for_model(&self) -> &str {
        self.expanded.as_deref().unwrap_or(&self.text)
    }

    pub fn title(&self) -> String {
        let line = self
            .text
            .lines()
            .map(str::trim)
            .find(|line| !line.is_empty())
            .unwrap_or("Untitled");
        crate::text::clip(&crate::text::visible(line), 80).into_owned()
    }
}

impl Change {
    pub fn between(path: PathBuf, old: Option<&str>, new: &str) -> Self {
        use do_something_launcher::units::digest;
        let before = old.unwrap_or_default();
        let at = new.floor_char_boundary(
            before
                .bytes()
                .zip(new.bytes())
                .take_while(|(a, b)| a == b)
                .count(),
        );
        let same = before[at..]
            .bytes()
            .rev()
            .zip(new[at..].bytes().rev())
            .take_while(|(a, b)| a == b)
            .count();
        let same = new.len() - new.ceil_char_boundary(new.len() - same);
        let removed = before[at..before.len() - same].to_owned();
        Self {
            path,
            before: old.map(digest),
            after: digest(new),
            at,
            removed,
            inserted: new.len() - same - at,
        }
    }

    /// The text from before, given the text from after.
    pub fn reverse(&self, text: &str) -> Option<String> {
        Some(
            [
                text.get(..self.at)?,
                &self.removed,
                text.get(self.at.checked_add(self.inserted)?..)?,
            ]
            .concat(),
        )
    }
}
