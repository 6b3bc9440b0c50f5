//! Decides who gets a slot, and when the server starts, switches and stops.
//!
//! This is a pure state machine: [`Scheduler::handle`] takes an input and the time, and returns
//! actions. It does no I/O, reads no clock and takes no lock. Each input is first recorded, and
//! then the rules of the current [`Phase`] are applied.

mod decide;
mod record;

use std::collections::HashSet;
use std::mem;
use std::time::{Duration, Instant};

use super::messages::{Action, Command, ConnectionId, Input, Shutdown, StopReason};
use super::queue::Queue;
use super::visitors::Visitors;
use crate::plan::{Address, Spec};
use crate::protocol::{Hello, Reply, Report, Status, VERSION};

/// How often a load that goes on is mentioned in the log.
const LOADING_LOG_INTERVAL: Duration = Duration::from_secs(5);

/// Where the server is in its life, as far as scheduling cares.
enum Phase {
    /// There is no server.
    Down { since: Instant },
    /// The server is being planned, is backing off before a restart, or is loading its model.
    Loading(LoadingStep),
    /// The server takes requests.
    Ready,
    /// A slot is being prepared for a request. Nothing is decided until that is done.
    Preparing,
    /// The server has died or hung. The instance will say whether it restarts.
    Recovering,
    /// The instance has been told to stop.
    Stopping(StopReason),
    /// The supervisor has been told to exit.
    Exited,
}

/// The clock of one step of loading, which the progress text shows.
struct LoadingStep {
    started: Instant,
    next_log: Instant,
}

impl LoadingStep {
    fn new(now: Instant) -> Self {
        Self {
            started: now,
            next_log: now + LOADING_LOG_INTERVAL,
        }
    }
}

/// The granted request that has gone longest without progress.
pub struct QuietestRequest {
    pub last_progress: Instant,
    /// For a router, the model that it asked.
    pub model: Option<String>,
}

/// Whether the server could take a request now.
#[derive(Debug, PartialEq)]
pub enum Availability {
    /// There is no server, and a request would start one.
    Asleep,
    Loading,
    Ready {
        url: String,
    },
}

/// All that the supervisor knows of its clients and its server.
pub struct Scheduler {
    phase: Phase,
    status: Status,

    /// What `serve` was asked to run. It is `None` in a detached supervisor.
    serve: Option<Spec>,
    /// What runs, is being loaded, or has just failed.
    current: Option<Spec>,
    /// Whether the current spec has been ready at least once.
    current_has_loaded: bool,
    /// Whether the current spec's model file has been replaced since it was started.
    current_is_outdated: bool,
    /// What ran before a switch, to go back to if the new spec never loads.
    fallback: Option<Spec>,

    /// The connections that count as clients in `status`.
    clients: HashSet<ConnectionId>,
    waiting: Queue,
    granted: Queue,
    /// Other tools' requests. The server queues those itself, so they take no slot here.
    visitors: Visitors,
    /// Finished requests that the instance has yet to hear of.
    reports: Vec<Report>,

    shutdown: Option<Shutdown>,
    /// The connections that wait to hear that the server has stopped.
    awaiting_stop: Vec<ConnectionId>,

    /// When the server became ready or last had a slot given back.
    last_active: Instant,
    /// In seconds; 0 is never.
    idle_timeout: u64,

    /// The actions for the input that is being handled.
    actions: Vec<Action>,
}

impl Scheduler {
    /// `serve` is what `do-something serve` was asked to run, and `None` in a detached supervisor.
    pub fn new(serve: Option<Spec>, now: Instant) -> Self {
        Self {
            phase: Phase::Down { since: now },
            status: Status::default(),
            serve,
            current: None,
            current_has_loaded: false,
            current_is_outdated: false,
            fallback: None,
            clients: HashSet::new(),
            waiting: Queue::default(),
            granted: Queue::default(),
            visitors: Visitors::default(),
            reports: Vec::new(),
            shutdown: None,
            awaiting_stop: Vec::new(),
            last_active: now,
            idle_timeout: 0,
            actions: Vec::new(),
        }
    }

    /// Records an input, and returns what is to be done, in order.
    pub fn handle(&mut self, input: Input, now: Instant) -> Vec<Action> {
        self.record(input, now);
        match self.phase {
            Phase::Down { since } => self.decide_while_down(since, now),
            Phase::Loading(_) => self.decide_while_loading(now),
            Phase::Ready => self.decide_while_ready(now),
            Phase::Preparing | Phase::Recovering | Phase::Stopping(_) | Phase::Exited => {}
        }
        self.decide_on_visitors(now);
        mem::take(&mut self.actions)
    }

    /// The first message on a new connection.
    pub fn hello(&self, supervisor_pid: u32) -> Hello {
        let tickets = self.waiting.iter().chain(self.granted.iter());
        let agents_requests = tickets.filter(|ticket| !ticket.is_warm_up()).count();
        let status = Status {
            supervisor_pid: Some(supervisor_pid),
            clients: self.clients.len(),
            requests: agents_requests + self.visitors.count(),
            url: self.door_url().or_else(|| self.status.url.clone()),
            ..self.status.clone()
        };
        Hello {
            version: VERSION.into(),
            foreground: self.is_foreground(),
            status,
            spec: self.current.clone().or_else(|| self.serve.clone()),
        }
    }

    /// Where other tools reach a `serve`.
    pub(crate) fn door_url(&self) -> Option<String> {
        self.serve.as_ref().map(|spec| Address::of(spec).url())
    }

    /// Whether the server could take a request now.
    pub(crate) fn availability(&self) -> Availability {
        match (&self.phase, &self.status.url) {
            (Phase::Ready | Phase::Preparing, Some(url)) => {
                Availability::Ready { url: url.clone() }
            }
            (Phase::Down { .. } | Phase::Stopping(StopReason::Idle), _) => Availability::Asleep,
            _ => Availability::Loading,
        }
    }

    /// When the oldest of other tools' requests went to the server.
    pub(crate) fn earliest_admission(&self) -> Option<Instant> {
        self.visitors.earliest_admission()
    }

    /// The granted request that the watchdog should worry about first.
    pub(crate) fn quietest_request(&self) -> Option<QuietestRequest> {
        let tickets = self.granted.iter();
        let ticket = tickets.min_by_key(|ticket| ticket.last_progress)?;
        Some(QuietestRequest {
            last_progress: ticket.last_progress,
            model: ticket.need.model.clone(),
        })
    }

    /// Whether any granted request has shown progress after `time`.
    pub(crate) fn has_progress_since(&self, time: Instant) -> bool {
        let mut tickets = self.granted.iter();
        tickets.any(|ticket| ticket.last_progress > time)
    }

    fn is_foreground(&self) -> bool {
        self.serve.is_some()
    }

    fn command(&mut self, command: Command) {
        self.actions.push(Action::Command(command));
    }

    fn log(&mut self, text: impl Into<String>) {
        self.actions.push(Action::Log(text.into()));
    }
}

fn lost(reason: impl Into<String>) -> Reply {
    Reply::Lost {
        reason: reason.into(),
    }
}

#[cfg(test)]
mod tests;
