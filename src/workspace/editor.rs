//! What an editor can do for us.

use std::path::Path;

use anyhow::Result;
use async_trait::async_trait;

use super::process::command::{CommandResult, ShellCommand};

/// The editor's buffers and terminals. A method gives `None` if the editor does not offer it.
#[async_trait]
pub trait Editor: Send + Sync {
    async fn read(&self, _path: &Path) -> Option<Result<String>> {
        None
    }

    async fn write(&self, _path: &Path, _text: &str) -> Option<Result<()>> {
        None
    }

    async fn run(&self, _job: &ShellCommand<'_>, _folder: &Path) -> Option<Result<CommandResult>> {
        None
    }
}

/// Offers nothing, so that all work is done directly.
pub struct NoEditor;

impl Editor for NoEditor {}
