//! The model's tools. Each states its needs to the permission gate, which does any asking.
//!
//! To add a tool, implement [`Tool`] in a new file and add it to the list in `toolbox.rs`.

// One tool each.
mod edit;
mod fetch;
mod list;
pub mod mcp;
mod plan;
mod read;
mod read_code;
mod rename;
mod search;
mod shell;
mod write;
mod write_code;

// What a tool is, and how a call reaches it.
mod arguments;
mod card;
mod context;
mod error;
mod tool;
mod toolbox;

// Work that tools hand off or share.
mod bounded;
mod change;
mod checkpointed;
mod confined;
mod diff;
mod globs;
mod grep;
mod ignored;
pub mod image;
mod in_terminal;
mod jobs;
mod long_output;
mod missed_edit;
mod page;
mod run;
mod test_output;
mod unreadable;
mod whole_file;

// Pure work on text.
mod flattened;
pub mod matching;
pub mod output;
pub mod schema;
mod snippet;

pub use self::arguments::Alias;
pub use self::card::CallCard;
pub use self::confined::describe_held;
pub use self::context::{Context, EditRule, Facts};
pub use self::error::{Error, Result};
pub use self::jobs::describe_job;
pub use self::shell::{DEFAULT_TIMEOUT_SECONDS, RUN_SHELL};
pub use self::tool::Tool;
pub use self::toolbox::Toolbox;
use crate::workspace::walk;
