//! Running a shell command: bounded in time and output, with no stdin, and with nothing left behind.

use std::io::{Seek, Write};
use std::process::Stdio;
use std::time::{Duration, SystemTime};

use anyhow::{Context, Result};
use do_something_launcher::unix::{self, Group};
use tempfile::SpooledTempFile;
use tokio::io::AsyncReadExt;
use tokio::process::Command;
use tokio::time::{Instant, sleep_until};
use tokio_util::sync::CancellationToken;

use super::Workspace;
use crate::secrets;

pub const MAX_OUTPUT: u64 = 64 << 20;
/// How much of a command's output is shown while it runs.
const MAX_SHOWN: u64 = 256 << 10;
/// How long output may still arrive after the shell has exited.
const DRAIN: Duration = Duration::from_millis(200);

pub struct Job<'a> {
    pub command: &'a str,
    pub timeout: Duration,
    pub cancel: &'a CancellationToken,
    pub show: &'a (dyn Fn(Sign) + Sync),
}

pub enum Sign {
    /// The command runs in this terminal of the editor's.
    Terminal(String),
    Local,
    Output(String),
}

#[derive(Debug, PartialEq)]
pub enum Ending {
    Exited(i32),
    Signalled(String),
    TimedOut,
    Cancelled,
    Flooded,
}

pub struct Outcome {
    pub ending: Ending,
    /// Rewound.
    pub output: SpooledTempFile,
    pub remark: Option<&'static str>,
}

impl Job<'_> {
    /// Variables for every command: nothing may wait for a person, and no key is passed on.
    pub fn environment() -> Vec<(String, String)> {
        let quiet = [
            ("PAGER", "cat"),
            ("GIT_PAGER", "cat"),
            ("GIT_EDITOR", "false"),
            ("GIT_TERMINAL_PROMPT", "0"),
        ];
        let quiet = quiet.map(|(name, value)| (name.to_owned(), value.to_owned()));
        quiet
            .into_iter()
            .chain(
                secrets::variables()
                    .into_iter()
                    .map(|name| (name, String::new())),
            )
            .collect()
    }
}

impl Outcome {
    pub fn of_text(ending: Ending, text: &str, remark: Option<&'static str>) -> Result<Self> {
        let mut output = SpooledTempFile::new(usize::MAX);
        output.write_all(text.as_bytes())?;
        output.rewind()?;
        Ok(Self {
            ending,
            output,
            remark,
        })
    }
}

impl Workspace {
    pub async fn run(&self, job: &Job<'_>) -> Result<Outcome> {
        *self.commanded.lock().unwrap() = Some(SystemTime::now());
        match self.editor.run(job, &self.root).await {
            Some(outcome) => outcome,
            None => self.run_here(job).await,
        }
    }

    pub async fn run_here(&self, job: &Job<'_>) -> Result<Outcome> {
        let mut command = Command::new("/bin/sh");
        command
            .args(["-c", job.command])
            .current_dir(&self.root)
            .envs(Job::environment())
            .stdin(Stdio::null());
        let (mut group, mut pipe) = Group::spawn_piped(command).context("cannot start /bin/sh")?;
        (job.show)(Sign::Local);
        let (mut output, mut total, mut open) = (SpooledTempFile::new(1 << 20), 0, true);
        let (mut chunk, mut line) = (vec![0; 64 << 10], Vec::new());
        let (mut deadline, mut exit) = (Instant::now() + job.timeout, None);
        let ending = loop {
            if let Some(ending) = exit.take_if(|_| !open) {
                break ending;
            }
            tokio::select! {
                () = job.cancel.cancelled() => break Ending::Cancelled,
                () = sleep_until(deadline) => break exit.unwrap_or(Ending::TimedOut),
                status = group.child.wait(), if exit.is_none() => {
                    let status = status?;
                    let signalled = || Ending::Signalled(unix::signal_name(status).unwrap_or("a signal").into());
                    (exit, deadline) = (Some(status.code().map_or_else(signalled, Ending::Exited)), Instant::now() + DRAIN);
                }
                count = pipe.read(&mut chunk), if open => {
                    let bytes = &chunk[..count?];
                    output.write_all(bytes).context("cannot keep the command's output")?;
                    open = !bytes.is_empty();
                    if total < MAX_SHOWN {
                        // Whole lines only, so that no character and no key is cut in two.
                        line.extend_from_slice(bytes);
                        let whole = line.iter().rposition(|byte| b"\r\n".contains(byte)).map_or(0, |at| at + 1);
                        let shown: Vec<u8> = line.drain(..if open { whole } else { line.len() }).collect();
                        (job.show)(Sign::Output(secrets::redact(&String::from_utf8_lossy(&shown)).into_owned()));
                    }
                    total += bytes.len() as u64;
                    if total > MAX_OUTPUT {
                        break Ending::Flooded;
                    }
                }
            }
        };
        output.rewind()?;
        let left_children = open && matches!(ending, Ending::Exited(_));
        let remark =
            left_children.then_some("Background processes were stopped when the command ended.");
        Ok(Outcome {
            ending,
            output,
            remark,
        })
    }
}
