//! The output of a command that runs as our own child.

use std::io::Write;

use anyhow::{Context, Result};
use tempfile::SpooledTempFile;

use super::command::{CommandEvent, ShellCommand};
use crate::host::Secrets;

/// How much of a command's output is shown while it runs.
const MAX_SHOWN: u64 = 256 << 10;
/// Output beyond this size is kept in a temporary file.
const MAX_IN_MEMORY: usize = 1 << 20;

/// Keeps all of a command's output, and shows the start of it as it arrives.
pub struct Capture<'a> {
    job: &'a ShellCommand<'a>,
    secrets: &'a Secrets,
    pub output: SpooledTempFile,
    pub size: u64,
    /// Some process still holds the pipe, so more may come.
    pub is_open: bool,
    /// The start of a line whose end has not arrived.
    unshown: Vec<u8>,
}

impl<'a> Capture<'a> {
    pub fn new(job: &'a ShellCommand<'a>, secrets: &'a Secrets) -> Self {
        Self {
            job,
            secrets,
            output: SpooledTempFile::new(MAX_IN_MEMORY),
            size: 0,
            is_open: true,
            unshown: Vec::new(),
        }
    }

    /// Takes what one read gave. No bytes mean that the pipe has closed.
    pub fn add(&mut self, bytes: &[u8]) -> Result<()> {
        self.output
            .write_all(bytes)
            .context("cannot keep the command's output")?;
        self.is_open = !bytes.is_empty();
        if self.size < MAX_SHOWN {
            self.unshown.extend_from_slice(bytes);
            self.show_whole_lines();
        }
        self.size += bytes.len() as u64;
        Ok(())
    }

    /// Shows only whole lines, so that no character and no key is cut in two.
    fn show_whole_lines(&mut self) {
        let end = if self.is_open {
            let last_break = self.unshown.iter().rposition(|byte| b"\r\n".contains(byte));
            last_break.map_or(0, |at| at + 1)
        } else {
            self.unshown.len()
        };
        if end == 0 {
            return;
        }
        let lines = String::from_utf8_lossy(&self.unshown[..end]);
        (self.job.show)(CommandEvent::Output(
            self.secrets.redact(&lines).into_owned(),
        ));
        self.unshown.drain(..end);
    }
}
