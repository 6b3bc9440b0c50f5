//! Runs a command as our own child: bounded in time and output, and with nothing left behind.

use std::io::{Seek, Write};
use std::path::Path;
use std::process::{ExitStatus, Stdio};
use std::time::Duration;

use anyhow::{Context, Result};
use do_something_launcher::unix::{self, Group};
use tempfile::SpooledTempFile;
use tokio::io::{AsyncRead, AsyncReadExt};
use tokio::time::{Instant, sleep_until};

use super::job::{CommandResult, Ending, Job, JobEvent};
use super::process::{child_command, shell};
use crate::host::{Host, Secrets};

/// A command that prints more than this is stopped.
pub const MAX_OUTPUT: u64 = 64 << 20;
/// How much of a command's output is shown while it runs.
const MAX_SHOWN: u64 = 256 << 10;
/// Output beyond this size is kept in a temporary file.
const MAX_IN_MEMORY: usize = 1 << 20;
const CHUNK_SIZE: usize = 64 << 10;
/// How long output may still arrive after the shell has exited.
const DRAIN_TIME: Duration = Duration::from_millis(200);

const BACKGROUND_STOPPED: &str = "Background processes were stopped when the command ended.";

pub async fn run(job: &Job<'_>, folder: &Path, host: &Host) -> Result<CommandResult> {
    let mut command = child_command(shell(), host);
    command
        .args(["-c", job.command])
        .current_dir(folder)
        .envs(job.env.iter().cloned())
        .stdin(Stdio::null());
    // The group kills all of the command's processes when it is dropped.
    let (mut group, pipe) =
        Group::spawn_piped(command).with_context(|| format!("cannot start {}", shell()))?;
    (job.show)(JobEvent::StartedLocally);

    let mut capture = Capture::new(job, &host.secrets);
    let ending = follow(job, &mut group, pipe, &mut capture).await?;
    capture.output.rewind()?;
    let left_children = capture.is_open && matches!(ending, Ending::Exited(_));
    Ok(CommandResult {
        ending,
        output: capture.output,
        remark: left_children.then_some(BACKGROUND_STOPPED),
    })
}

/// Collects output until the shell has exited and its pipe has closed, or a limit is reached.
async fn follow(
    job: &Job<'_>,
    group: &mut Group,
    mut pipe: impl AsyncRead + Unpin,
    capture: &mut Capture<'_>,
) -> Result<Ending> {
    let mut chunk = vec![0; CHUNK_SIZE];
    let mut deadline = Instant::now() + job.timeout;
    let mut exit = None;
    loop {
        if !capture.is_open
            && let Some(ending) = exit
        {
            return Ok(ending);
        }
        tokio::select! {
            () = job.cancel.cancelled() => return Ok(Ending::Cancelled),
            () = sleep_until(deadline) => return Ok(exit.unwrap_or(Ending::TimedOut)),
            status = group.child.wait(), if exit.is_none() => {
                exit = Some(ending_of(status?));
                deadline = Instant::now() + DRAIN_TIME;
            }
            count = pipe.read(&mut chunk), if capture.is_open => {
                capture.add(&chunk[..count?])?;
                if capture.size > MAX_OUTPUT {
                    return Ok(Ending::Flooded);
                }
            }
        }
    }
}

fn ending_of(status: ExitStatus) -> Ending {
    match status.code() {
        Some(code) => Ending::Exited(code),
        None => Ending::Signalled(unix::signal_name(status).unwrap_or("a signal").into()),
    }
}

/// Keeps all of a command's output, and shows the start of it as it arrives.
struct Capture<'a> {
    job: &'a Job<'a>,
    secrets: &'a Secrets,
    output: SpooledTempFile,
    size: u64,
    /// Some process still holds the pipe, so more may come.
    is_open: bool,
    /// The start of a line whose end has not arrived.
    unshown: Vec<u8>,
}

impl<'a> Capture<'a> {
    fn new(job: &'a Job<'a>, secrets: &'a Secrets) -> Self {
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
    fn add(&mut self, bytes: &[u8]) -> Result<()> {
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
        (self.job.show)(JobEvent::Output(self.secrets.redact(&lines).into_owned()));
        self.unshown.drain(..end);
    }
}
