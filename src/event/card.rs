//! A card: the box in the editor that shows one tool call, question or wait.

use std::path::PathBuf;

use serde::{Deserialize, Serialize};

use crate::text;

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
    /// A command that runs in this process.
    /// Its output comes in events of its own, and is in `text` once it has ended.
    Local {
        text: Option<String>,
        exit_code: Option<i32>,
    },
}

impl Body {
    /// A block of code, with nothing in it that could hide from the reader.
    pub fn code(text: &str) -> Self {
        Self::Markdown {
            text: text::fence(&text::visible(text)),
        }
    }
}

impl Status {
    /// Whether the card will not change again.
    pub fn is_final(self) -> bool {
        matches!(self, Self::Done | Self::Failed)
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

/// The steps as a Markdown task list.
pub fn checklist(steps: &[Step]) -> String {
    steps.iter().map(checklist_line).collect()
}

fn checklist_line(step: &Step) -> String {
    match step.status {
        StepStatus::Pending => format!("- [ ] {}\n", step.content),
        StepStatus::InProgress => format!("- [ ] {} (in progress)\n", step.content),
        StepStatus::Completed => format!("- [x] {}\n", step.content),
    }
}
