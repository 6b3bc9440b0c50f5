//! What we read of a git repository, and the little that an undo writes.

pub mod diffs;
pub mod hooks;
mod program;
pub mod state;
pub mod tracked;
