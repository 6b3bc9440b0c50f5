//! Takes back what a thread did to files, for the user's `/undo` and for the agent's attempts.
//!
//! `standing` finds in the log what is to be taken back, `restore` works out and writes one file's
//! earlier state, and `batch` does so for many files and keeps the log in step.

mod batch;
mod folders;
mod restore;
mod revisions;
pub mod standing;

pub use self::batch::{MAX_NAMED, NEVER_COVERED, UndoReport, Undoer};
pub use self::folders::Folders;
pub use self::revisions::{Revision, revisions};
