//! Writing: `edit_file` and `write_file`, and `write_code` and `rename` for a weak model.
//!
//! Each tool refuses a call that it cannot carry out for certain, such as an edit with no one match.
//! Every write then goes through `change`, which holds the refusals that they share.

mod change;
mod diff;
pub mod edit_file;
mod escaped_breaks;
pub mod matching;
mod missed_edit;
pub mod rename;
mod small_file;
mod snippet;
pub mod write_code;
pub mod write_file;
