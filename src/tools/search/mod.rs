//! Finding things: `search` and `list_files`.

mod fitting;
mod globs;
mod grep;
mod ignored_folders;
mod in_terminal;
pub mod list_files;
pub mod search_text;
