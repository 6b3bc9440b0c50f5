//! Decides when a command that has not ended has started as a job. Pure.
//!
//! A server is known by what it does, whatever it prints: it listens on a port, and waits.

use std::time::{Duration, Instant};

use super::command::WaitFor;
use super::processes::Activity;

/// How long a job that prints nothing is given to start.
const SILENT_START: Duration = Duration::from_secs(2);
/// A job that has printed something has started once it is quiet and idle for this long.
const QUIET_TIME: Duration = Duration::from_millis(700);
/// How long a job that keeps printing or working is given to start.
const LONGEST_START: Duration = Duration::from_secs(10);
/// A command that listens is taken for a server once it is quiet and idle for this long.
const QUIET_SERVER: Duration = Duration::from_secs(3);
/// The same if it keeps printing.
const TALKATIVE_SERVER: Duration = Duration::from_secs(10);
/// Processes are idle if they use less than one of this many parts of a core.
const IDLE_PARTS: u32 = 8;

pub struct Patience {
    waits_for: WaitFor,
    /// When the command began, or its shell ended.
    began: Instant,
    printed_at: Option<Instant>,
    /// Since when it has listened, idly and to nobody of its own.
    serving_since: Option<Instant>,
    /// The time of the last look, and the work that had been done by then.
    last_look: (Instant, Duration),
}

impl Patience {
    pub fn new(waits_for: WaitFor, now: Instant) -> Self {
        Self {
            waits_for,
            began: now,
            printed_at: None,
            serving_since: None,
            last_look: (now, Duration::ZERO),
        }
    }

    pub fn may_become_a_job(&self) -> bool {
        self.waits_for != WaitFor::End
    }

    /// Whatever still runs after the shell has gone is a job that is starting.
    pub fn note_shell_exit(&mut self, now: Instant) {
        self.waits_for = WaitFor::Start;
        self.began = now;
    }

    pub fn note_output(&mut self, now: Instant) {
        self.printed_at = Some(now);
    }

    /// Takes in one look at the processes.
    pub fn has_started(&mut self, activity: &Activity, now: Instant) -> bool {
        let (looked_at, work) = std::mem::replace(&mut self.last_look, (now, activity.work));
        let is_idle = activity.work.abs_diff(work) < (now - looked_at) / IDLE_PARTS;
        let listens = !activity.ports.is_empty();
        let is_serving = listens && is_idle && !activity.talks_to_itself;
        self.serving_since = is_serving.then(|| self.serving_since.unwrap_or(looked_at));

        let quiet = now - self.printed_at.unwrap_or(self.began).max(self.began);
        match self.waits_for {
            WaitFor::End => false,
            WaitFor::EndOrServer => self.serving_since.is_some_and(|since| {
                let serving = now - since;
                serving.min(quiet) >= QUIET_SERVER || serving >= TALKATIVE_SERVER
            }),
            WaitFor::Start => {
                let enough = self.printed_at.map_or(SILENT_START, |_| QUIET_TIME);
                is_serving || (is_idle && quiet >= enough) || now - self.began >= LONGEST_START
            }
        }
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    /// The second at which a command that acts in this way is taken for a job, within a minute.
    fn started_at(waits_for: WaitFor, prints: bool, act: impl Fn(u64) -> Activity) -> Option<u64> {
        let began = Instant::now();
        let mut patience = Patience::new(waits_for, began);
        (1..60).find(|&second| {
            let now = began + Duration::from_secs(second);
            if prints {
                patience.note_output(now);
            }
            patience.has_started(&act(second), now)
        })
    }

    fn listening() -> Activity {
        Activity {
            ports: [8080].into(),
            ..Activity::default()
        }
    }

    #[test]
    fn a_command_that_listens_and_waits_is_a_server() {
        let for_server = |prints| started_at(WaitFor::EndOrServer, prints, |_| listening());
        assert_eq!([for_server(false), for_server(true)], [Some(3), Some(10)]);
    }

    #[test]
    fn a_command_that_works_or_does_not_listen_is_waited_for() {
        let working = |second| Activity {
            work: Duration::from_secs(second),
            ..listening()
        };
        let testing = |_| Activity {
            talks_to_itself: true,
            ..listening()
        };
        let acts: [&dyn Fn(u64) -> Activity; 3] = [&working, &testing, &|_| Activity::default()];
        for act in acts {
            assert_eq!(started_at(WaitFor::EndOrServer, false, act), None);
        }
    }

    #[test]
    fn a_job_is_given_the_time_to_work_until_it_listens() {
        let act = |second: u64| Activity {
            work: Duration::from_secs(second.min(5)),
            ports: (second >= 5).then_some(80).into_iter().collect(),
            talks_to_itself: false,
        };
        assert_eq!(started_at(WaitFor::Start, false, act), Some(6));
    }
}
