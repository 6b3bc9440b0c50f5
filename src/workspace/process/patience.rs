//! How long a local command is waited for: until its timeout, or until it has started as a job.

use std::sync::LazyLock;
use std::time::Duration;

use regex::bytes::Regex;
use tokio::time::Instant;

use super::command::WaitFor;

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

pub struct Patience {
    /// When the wait ends, unless more is heard before.
    pub deadline: Instant,
    timeout_at: Instant,
    awaited: Awaited,
}

#[derive(Clone, Copy, PartialEq)]
enum Awaited {
    End,
    /// The end, or words that show the command to be a server.
    EndOrAnnouncement,
    /// A pause in the output of what seems to be a server.
    QuietOfServer,
    /// The first output of what has been starting since this time, and goes on running.
    FirstOutput(Instant),
}

impl Patience {
    pub fn new(waits_for: WaitFor, timeout: Duration) -> Self {
        let now = Instant::now();
        let timeout_at = now + timeout;
        let (awaited, deadline) = match waits_for {
            WaitFor::End => (Awaited::End, timeout_at),
            WaitFor::EndOrServer => (Awaited::EndOrAnnouncement, timeout_at),
            WaitFor::FirstOutput => (Awaited::FirstOutput(now), now + SILENT_START),
        };
        Self {
            deadline,
            timeout_at,
            awaited,
        }
    }

    /// Whatever still holds the pipe after the shell has gone is a job that is starting.
    pub fn note_shell_exit(&mut self, has_printed: bool) {
        let now = Instant::now();
        self.awaited = Awaited::FirstOutput(now);
        self.deadline = now
            + if has_printed {
                QUIET_TIME
            } else {
                SILENT_START
            };
    }

    pub fn note_output(&mut self, bytes: &[u8]) {
        if self.awaited == Awaited::EndOrAnnouncement && SERVER_ANNOUNCEMENT.is_match(bytes) {
            self.awaited = Awaited::QuietOfServer;
        }
        let now = Instant::now();
        self.deadline = match self.awaited {
            Awaited::End | Awaited::EndOrAnnouncement => self.timeout_at,
            Awaited::QuietOfServer => self.timeout_at.min(now + QUIET_TIME_OF_SERVER),
            Awaited::FirstOutput(since) => (since + LONGEST_START).min(now + QUIET_TIME),
        };
    }

    /// Whether reaching the deadline means that the command has started, and not that it is late.
    pub fn takes_it_for_a_job(&self) -> bool {
        matches!(self.awaited, Awaited::FirstOutput(_)) || self.deadline < self.timeout_at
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
