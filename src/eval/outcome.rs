//! The result of one run of one task.

use serde::Serialize;

use super::cause::Cause;
use super::task::Level;

/// An item of `tasks` in the JSON output, so the names of its fields are released.
#[derive(Default, Serialize)]
pub struct TaskResult {
    pub name: String,
    pub passed: bool,
    /// A run that passed has none.
    pub cause: Option<Cause>,
    /// The length of the turn, without the warm-up and the check.
    pub seconds: f64,
    pub requests: u64,
    pub prefilled: u64,
    pub generated: u64,
    pub level: Option<Level>,
    /// Which run of this task it was, counted from 1.
    pub run: u32,
    pub attempts: u32,
    /// What the agent or the check said of a failure.
    pub detail: Option<String>,
}
