//! Runs a command as our own child, bounded in time and output.
//! Whatever it leaves running is handed to the caller, and dies unless the caller keeps it.

use std::io::Seek;
use std::path::Path;
use std::process::Stdio;
use std::time::Duration;

use anyhow::{Context, Result};
use tokio::io::AsyncReadExt;
use tokio::time::{Instant, sleep_until};

use super::capture::Capture;
use super::job::{CommandResult, Ending, Job, JobEvent, Leftover};
use super::process::{child_command, shell};
use super::running::{Pipe, Running};
use super::sandbox::IN_OUR_GROUP;
use crate::host::Host;

/// A command that prints more than this is stopped.
pub const MAX_OUTPUT: u64 = 64 << 20;
const CHUNK_SIZE: usize = 64 << 10;
/// How long the other processes get to end after the shell has.
const DRAIN_TIME: Duration = Duration::from_millis(200);

/// How long a job that prints nothing is given to start.
const SILENT_START: Duration = Duration::from_secs(2);
/// A job that has printed something has started once it is quiet for this long.
const QUIET_TIME: Duration = Duration::from_millis(700);
/// How long a job that keeps printing is given to start.
const LONGEST_START: Duration = Duration::from_secs(10);

/// Keeps a line that uses `setsid` in our process group, where it ends with the thread.
const WITHOUT_SETSID: &str =
    r#"setsid() { while [ "${1#-}" != "$1" ]; do shift; done; "$@"; }; nohup() { "$@"; }; "#;

/// The command line to run in place of the one that was written.
pub fn kept_in_group(line: &str) -> String {
    if line.contains("setsid ") {
        format!("{WITHOUT_SETSID}{line}")
    } else {
        line.to_owned()
    }
}

pub async fn run(job: &Job<'_>, folder: &Path, host: &Host) -> Result<CommandResult> {
    let mut command = child_command(shell(), host);
    command
        .args(["-c", job.command])
        .current_dir(folder)
        .envs(job.env.iter().cloned())
        .env(IN_OUR_GROUP, "1")
        .stdin(Stdio::null());
    let (running, pipe) =
        Running::start(command).with_context(|| format!("cannot start {}", shell()))?;
    (job.show)(JobEvent::StartedLocally);

    let mut follower = Follower {
        job,
        running,
        pipe,
        capture: Capture::new(job, &host.secrets),
        exit: None,
    };
    let ending = follower.follow().await?;
    let Follower {
        running,
        pipe,
        mut capture,
        ..
    } = follower;
    let leftover = match ending {
        Ending::Cancelled | Ending::TimedOut | Ending::Flooded => {
            running.stop().await;
            None
        }
        _ if running.ends_within(DRAIN_TIME).await => None,
        _ => Some(Leftover { running, pipe }),
    };
    capture.output.rewind()?;
    Ok(CommandResult {
        ending,
        output: capture.output,
        remark: None,
        leftover,
    })
}

struct Follower<'a> {
    job: &'a Job<'a>,
    running: Running,
    pipe: Pipe,
    capture: Capture<'a>,
    /// How the shell ended, once it has.
    exit: Option<Ending>,
}

impl Follower<'_> {
    /// Collects output until the command has ended, has started as a job, or has reached a limit.
    async fn follow(&mut self) -> Result<Ending> {
        let mut chunk = vec![0; CHUNK_SIZE];
        // Once this is set, we wait only for the first output of what goes on running.
        let mut starting_since = self.job.is_background.then(Instant::now);
        let mut deadline = match starting_since {
            Some(now) => now + SILENT_START,
            None => Instant::now() + self.job.timeout,
        };
        while self.capture.is_open || self.exit.is_none() {
            tokio::select! {
                () = self.job.cancel.cancelled() => return Ok(Ending::Cancelled),
                () = sleep_until(deadline) => break,
                ending = self.running.shell_exit(), if self.exit.is_none() => {
                    self.exit = Some(ending?);
                    starting_since = Some(Instant::now());
                    let has_printed = self.capture.size > 0;
                    deadline = Instant::now() + if has_printed { QUIET_TIME } else { SILENT_START };
                }
                count = self.pipe.read(&mut chunk), if self.capture.is_open => {
                    self.capture.add(&chunk[..count?])?;
                    if self.capture.size > MAX_OUTPUT {
                        return Ok(Ending::Flooded);
                    }
                    if let Some(since) = starting_since {
                        deadline = (since + LONGEST_START).min(Instant::now() + QUIET_TIME);
                    }
                }
            }
        }
        Ok(match self.exit.take() {
            Some(ending) => ending,
            None if self.job.is_background => Ending::StillRunning,
            None => Ending::TimedOut,
        })
    }
}
