//! The model's tools. Each states its needs to the permission gate, which does any asking.
//!
//! To add a tool, implement `Tool` in the folder of its kind, and add it to the list in `toolbox.rs`.

mod arguments;
mod context;
mod error;
mod fetch;
mod hooks;
pub mod mcp;
pub mod notebook;
pub mod output;
mod plan;
mod read;
mod search;
mod shell;
pub mod task;
mod tool;
mod toolbox;
pub mod write;

pub use self::context::{CallCard, Context, EditRule, Facts};
pub use self::error::{Error, Result};
pub use self::read::image;
pub use self::shell::jobs::{describe_job, describe_running_jobs};
pub use self::shell::protected_files;
pub use self::shell::run_shell::{DEFAULT_TIMEOUT_SECONDS, RUN_SHELL};
pub use self::toolbox::Toolbox;
