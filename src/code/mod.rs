//! Reads and rewrites source text. Pure: it knows no files, no log and no model.

mod align;
mod data;
pub mod graft;
mod grammar;
mod items;
pub mod outline;
pub mod pieces;
pub mod placeholder;
mod python_indent;
pub mod roles;
pub mod syntax;
pub mod weakening;

pub use self::grammar::Grammar;
pub use self::items::{Item, ItemKind, items};
