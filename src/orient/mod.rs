//! Finds the way around a project for the model, which is what a small one is worst at.
//!
//! [`survey`] describes the project once, for the prefix. [`attach`] finds the code that a prompt
//! is about, and [`nearest`] does so for a search that found nothing. An [`Index`] follows failing
//! tests to the code. Nothing is stored.

// What the rest of the agent asks for.
mod attach;
mod check;
mod index;
mod nearest;
mod survey;

// Work on the disk.
mod files;
mod scan;

// Pure work on text.
mod callees;
mod corpus;
mod map;
mod mentions;
mod query;
mod rank;
mod selection;
mod suspects;
mod words;

pub use self::attach::{AttachRequest, Attached, attach};
pub use self::check::check_command;
pub use self::index::{Index, Listing};
pub use self::nearest::nearest;
pub use self::selection::Shown;
pub use self::survey::survey;
pub use self::suspects::Suspect;
