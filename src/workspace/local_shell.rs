//! Runs a command as our own child, bounded in time and output.
//! Whatever it leaves running is handed to the caller, and dies unless the caller keeps it.

use std::io::Seek;
use std::path::Path;
use std::process::Stdio;
use std::sync::LazyLock;
use std::time::Duration;

use anyhow::{Context, Result};
use regex::bytes::Regex;
use tokio::io::AsyncReadExt;
use tokio::time::{Instant, sleep_until};

use super::capture::Capture;
use super::job::{CommandResult, Ending, Job, JobEvent, Leftover, WaitFor};
use super::process::child_command;
use super::running::{Pipe, Running};
use super::sandbox::IN_OUR_GROUP;
use crate::host::Host;
use crate::host::unix::shell;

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

/// A command that has said where it serves is taken for a server once it is quiet for this long.
const QUIET_TIME_OF_SERVER: Duration = Duration::from_secs(4);

/// Words such as "Listening on port 3000" or "Local: http://localhost:5173/".
static SERVER_ANNOUNCEMENT: LazyLock<Regex> = LazyLock::new(|| {
    let words = r"serving|listening|running (?:on|at)|server|local|ready|available";
    let place = r"port \d|(?:localhost|127\.0\.0\.1|0\.0\.0\.0|\[::1?\]| ):\d{2}";
    Regex::new(&format!(r"(?i-u)\b(?:{words})\b.{{0,80}}(?:{place})"))
        .expect("the pattern is valid")
});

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
    let mut ending = follower.follow().await?;
    if ending == Ending::StillRunning && follower.running.ends_within(DRAIN_TIME).await {
        // It has ended after all, and its last words are in the pipe.
        ending = follower.follow().await?;
    }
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
        Ending::Exited(_) | Ending::Signalled(_) if running.ends_within(DRAIN_TIME).await => None,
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
        let mut starting_since = (self.job.waits_for == WaitFor::FirstOutput).then(Instant::now);
        let timeout_at = Instant::now() + self.job.timeout;
        let mut seems_server = false;
        let mut deadline = match starting_since {
            Some(now) => now + SILENT_START,
            None => timeout_at,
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
                    let bytes = &chunk[..count?];
                    self.capture.add(bytes)?;
                    if self.capture.size > MAX_OUTPUT {
                        return Ok(Ending::Flooded);
                    }
                    if let Some(since) = starting_since {
                        deadline = (since + LONGEST_START).min(Instant::now() + QUIET_TIME);
                    } else if self.job.waits_for == WaitFor::EndOrServer {
                        seems_server = seems_server || SERVER_ANNOUNCEMENT.is_match(bytes);
                        if seems_server {
                            deadline = timeout_at.min(Instant::now() + QUIET_TIME_OF_SERVER);
                        }
                    }
                }
            }
        }
        Ok(match self.exit.take() {
            Some(ending) => ending,
            None if starting_since.is_some() || deadline < timeout_at => Ending::StillRunning,
            None => Ending::TimedOut,
        })
    }
}

#[cfg(test)]
mod tests {
    use super::SERVER_ANNOUNCEMENT;

    #[test]
    fn a_server_is_known_by_saying_where_it_serves() {
        for (line, expected) in [
            ("Serving HTTP on 0.0.0.0 port 8000", true),
            ("  ➜  Local:   http://localhost:5173/", true),
            (" * Running on http://127.0.0.1:5000", true),
            ("listening on :8080", true),
            ("Compiling server v1.0.0", false),
            ("Downloading https://example.test:8443/a", false),
        ] {
            assert_eq!(
                SERVER_ANNOUNCEMENT.is_match(line.as_bytes()),
                expected,
                "{line}"
            );
        }
    }
}
