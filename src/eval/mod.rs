//! Measures how many tasks a model finishes. Start reading at [`Runner::run`].
//!
//! Each task runs in a scratch copy, through the same session that an editor gets.

mod cause;
mod check;
mod claims;
mod keep;
mod runner;
pub mod scores;
mod selection;
mod server;
mod summary;
mod task;
mod tree;
mod turn;

pub use self::keep::Keep;
pub use self::runner::{Runner, Settings, find_sandbox};
pub use self::selection::{Selection, Skipped, without_unrunnable};
pub use self::summary::{Summary, Tally, TaskResult};
pub use self::task::Task;
