//! What we read of a git repository.

pub mod diffs;
pub mod hooks;
pub mod tracked;
