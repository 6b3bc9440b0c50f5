//! Gives the scheduler its inputs and the time, and carries out its actions.
//!
//! This is the scheduler's only contact with the world. Inputs are handled one at a time and
//! without waiting: replies and commands go into channels.

use std::collections::HashMap;
use std::sync::{Mutex, MutexGuard};
use std::time::{Duration, Instant};

use tokio::sync::mpsc::UnboundedSender;

use super::log::Log;
use super::messages::{Action, Command, ConnectionId, Input, ServerEvent};
use super::scheduler::{QuietestRequest, Scheduler};
use super::trace;
use crate::plan::Spec;
use crate::protocol::Reply;

/// The scheduler, shared by the connections, the instance and its watchdog.
pub struct Dispatcher {
    shared: Mutex<Shared>,
    commands: UnboundedSender<Command>,
    log: Log,
}

struct Shared {
    scheduler: Scheduler,
    connections: HashMap<ConnectionId, UnboundedSender<Reply>>,
    last_input: Instant,
}

impl Dispatcher {
    /// `serve` is what `do-something serve` was asked to run, and `None` in a detached supervisor.
    pub fn new(serve: Option<Spec>, commands: UnboundedSender<Command>, log: Log) -> Self {
        let now = Instant::now();
        let shared = Shared {
            scheduler: Scheduler::new(serve, now),
            connections: HashMap::new(),
            last_input: now,
        };
        Self {
            shared: Mutex::new(shared),
            commands,
            log,
        }
    }

    /// Has the scheduler handle an input, and carries out what it decides.
    pub fn submit(&self, input: Input) {
        trace::input(&input);
        let mut shared = self.lock();
        let now = Instant::now();
        shared.last_input = now;
        for action in shared.scheduler.handle(input, now) {
            trace::action(&action);
            match action {
                Action::Reply(id, reply) => {
                    if let Some(connection) = shared.connections.get(&id) {
                        let _ = connection.send(reply);
                    }
                }
                Action::Log(text) => self.log.event(&text),
                Action::Command(command) => {
                    let _ = self.commands.send(command);
                }
            }
        }
    }

    /// Submits news of the server.
    pub fn report(&self, event: ServerEvent) {
        self.submit(Input::Server(event));
    }

    /// Greets a new connection, and keeps the way to reply to it.
    pub fn connect(&self, id: ConnectionId, replies: UnboundedSender<Reply>) {
        let mut shared = self.lock();
        let hello = shared.scheduler.hello(std::process::id());
        let _ = replies.send(Reply::Hello(Box::new(hello)));
        shared.connections.insert(id, replies);
    }

    /// Forgets a closed connection, which frees any slot that it held.
    pub fn disconnect(&self, id: ConnectionId) {
        self.lock().connections.remove(&id);
        self.submit(Input::Disconnected(id));
    }

    /// Returns once no input has come for `period`.
    pub async fn wait_for_quiet(&self, period: Duration) {
        loop {
            let quiet_for = self.lock().last_input.elapsed();
            if quiet_for >= period {
                return;
            }
            tokio::time::sleep(period - quiet_for).await;
        }
    }

    /// See [`Scheduler::quietest_request`].
    pub fn quietest_request(&self) -> Option<QuietestRequest> {
        self.lock().scheduler.quietest_request()
    }

    /// See [`Scheduler::has_progress_since`].
    pub fn has_progress_since(&self, time: Instant) -> bool {
        self.lock().scheduler.has_progress_since(time)
    }

    fn lock(&self) -> MutexGuard<'_, Shared> {
        self.shared.lock().unwrap()
    }
}
