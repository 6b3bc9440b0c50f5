//! The project's files: where a path leads, and reading and writing text exactly.

pub mod disk;
pub mod document;
pub mod in_place;
pub mod place;
pub mod sensitive;
pub mod spelling;
pub mod walk;
