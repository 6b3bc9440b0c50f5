//! A shell command to run and what became of it, wherever it runs.

use std::io::{Seek, Write};

use anyhow::Result;
use tempfile::SpooledTempFile;
use tokio_util::sync::CancellationToken;

pub use super::running::Ending;
use super::running::{Pipe, Running};
use super::time_limit::TimeLimit;

pub struct ShellCommand<'a> {
    pub command: &'a str,
    /// The variables to set on top of the inherited ones, from `Workspace::command_env`.
    pub env: Vec<(String, String)>,
    pub time_limit: &'a TimeLimit,
    pub waits_for: WaitFor,
    pub cancel: &'a CancellationToken,
    pub show: &'a (dyn Fn(CommandEvent) + Sync),
}

/// When a command's result is given.
#[derive(Clone, Copy, PartialEq)]
pub enum WaitFor {
    End,
    /// A command that listens on a port and waits is left running.
    EndOrServer,
    /// The command is left running once it has got under way.
    Start,
}

/// What can be shown of a command while it runs.
pub enum CommandEvent {
    /// The command runs in the editor's terminal that has this id.
    StartedInTerminal(String),
    /// The command runs as a child of this process.
    StartedLocally,
    Output(String),
}

/// The processes that still run when a command's result is given. Dropping this kills them.
pub struct Leftover {
    pub(crate) running: Running,
    pub(crate) pipe: Pipe,
}

pub struct CommandResult {
    pub ending: Ending,
    /// All that the command printed, ready to be read from the start.
    pub output: SpooledTempFile,
    /// A sentence for the model about how the command was run.
    pub remark: Option<&'static str>,
    pub leftover: Option<Leftover>,
}

impl CommandResult {
    pub fn of_text(ending: Ending, text: &str, remark: Option<&'static str>) -> Result<Self> {
        let mut output = SpooledTempFile::new(usize::MAX);
        output.write_all(text.as_bytes())?;
        output.rewind()?;
        Ok(Self {
            ending,
            output,
            remark,
            leftover: None,
        })
    }
}
