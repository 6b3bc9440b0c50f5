//! The model's plan, as the user sees it.

use serde::{Deserialize, Serialize};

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
