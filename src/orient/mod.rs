//! Finds the way around a project for the model, which is what a small one is worst at.
//!
//! [`survey`] describes the project once, for the prefix. [`attach`] finds the code that a prompt
//! is about, and [`nearest`] does so for a search that found nothing. Nothing is stored.

// What the rest of the agent asks for.
mod attach;
mod check;
mod nearest;
mod survey;
mod uses;

// Work on the disk.
mod files;
mod scan;

// Pure work on text.
mod callees;
mod corpus;
mod definitions;
mod map;
mod mentions;
mod query;
mod rank;
mod selection;
mod words;

pub use self::attach::{Attached, Request, attach};
pub use self::check::check_command;
pub use self::definitions::{function_names, is_definition};
pub use self::nearest::nearest;
pub use self::rank::is_test;
pub use self::selection::Shown;
pub use self::survey::survey;
pub use self::uses::{dangling_uses, lost_functions};
