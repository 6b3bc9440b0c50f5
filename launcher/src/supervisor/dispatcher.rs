//! Gives the scheduler its inputs and the time, and carries out its actions.
//!
//! This is the scheduler's only contact with the world. Inputs are handled one at a time and
//! without waiting: replies and commands go into channels.

use std::collections::HashMap;
use std::sync::{Mutex, MutexGuard};
use std::time::{Duration, Instant};

use tokio::sync::mpsc::UnboundedSender;
use tokio::sync::{oneshot, watch};

use super::log::Log;
use super::messages::{Action, Command, ConnectionId, Input, ServerEvent};
use super::scheduler::{Availability, QuietestRequest, Scheduler};
use super::trace;
use super::visitors::{Company, VisitorId};
use crate::failure::Kind;
use crate::models::gguf;
use crate::plan::Spec;
use crate::protocol::{Reply, Request};
use crate::stamp::FileStamp;

/// The scheduler, shared by the connections, the instance and its watchdog.
pub struct Dispatcher {
    shared: Mutex<Shared>,
    commands: UnboundedSender<Command>,
    /// It changes each time that the server's process ends, and holds the fault if there was one.
    run_ends: watch::Sender<Option<Kind>>,
    log: Log,
}

/// Leave for a request at the door to go to the server.
pub struct Admission {
    pub url: String,
    run_ends: watch::Receiver<Option<Kind>>,
}

impl Admission {
    /// Waits until the server's process has ended, and gives the fault if it is being restarted.
    pub(crate) async fn end_of_run(&mut self) -> Option<Kind> {
        self.run_ends.changed().await.ok()?;
        *self.run_ends.borrow()
    }
}

struct Shared {
    scheduler: Scheduler,
    connections: HashMap<ConnectionId, UnboundedSender<Reply>>,
    /// The way to tell each waiting request of its admission, or why there is none.
    visitors: HashMap<VisitorId, oneshot::Sender<Result<Admission, String>>>,
    /// The model's file as it was when its server was started.
    model_file: Option<FileStamp>,
    last_input: Instant,
}

impl Shared {
    fn tell_visitor(&mut self, id: VisitorId, news: Result<Admission, String>) {
        if let Some(visitor) = self.visitors.remove(&id) {
            let _ = visitor.send(news);
        }
    }
}

impl Dispatcher {
    /// `serve` is what `do-something serve` was asked to run, and `None` in a detached supervisor.
    pub fn new(serve: Option<Spec>, commands: UnboundedSender<Command>, log: Log) -> Self {
        let now = Instant::now();
        let shared = Shared {
            scheduler: Scheduler::new(serve, now),
            connections: HashMap::new(),
            visitors: HashMap::new(),
            model_file: None,
            last_input: now,
        };
        Self {
            shared: Mutex::new(shared),
            commands,
            run_ends: watch::Sender::new(None),
            log,
        }
    }

    /// Has the scheduler handle an input, and carries out what it decides.
    pub fn submit(&self, input: Input) {
        let wants_server = matches!(
            input,
            Input::Request(_, Request::Acquire(_)) | Input::VisitorKnocked(..)
        );
        if wants_server && self.take_replaced_model() {
            self.submit(Input::ModelReplaced);
        }
        trace::input(&input);
        let mut shared = self.lock();
        let now = Instant::now();
        shared.last_input = now;
        if let Input::VisitorLeft(id, _) = &input {
            shared.visitors.remove(id);
        }
        for action in shared.scheduler.handle(input, now) {
            trace::action(&action);
            match action {
                Action::Reply(id, reply) => {
                    if let Some(connection) = shared.connections.get(&id) {
                        let _ = connection.send(reply);
                    }
                }
                Action::Admit(id, url) => {
                    let run_ends = self.run_ends.subscribe();
                    shared.tell_visitor(id, Ok(Admission { url, run_ends }));
                }
                Action::TurnAway(id, why) => shared.tell_visitor(id, Err(why)),
                Action::Log(text) => self.log.event(&text),
                Action::Command(command) => {
                    if let Command::Start(spec) = &command {
                        shared.model_file = FileStamp::of(&spec.model);
                    }
                    let _ = self.commands.send(command);
                }
            }
        }
    }

    /// Whether the model's file has just been replaced. One that is still being copied has not.
    fn take_replaced_model(&self) -> bool {
        let is_replaced =
            |file: &mut FileStamp| file.is_replaced() && gguf::read(&file.path).is_ok();
        self.lock().model_file.take_if(is_replaced).is_some()
    }

    /// Submits news of the server.
    pub fn report(&self, event: ServerEvent) {
        match &event {
            ServerEvent::Restarting { kind, .. } => {
                self.run_ends.send_replace(Some(*kind));
            }
            ServerEvent::Stopped | ServerEvent::Failed(_) => {
                self.run_ends.send_replace(None);
            }
            _ => {}
        }
        self.submit(Input::Server(event));
    }

    /// Waits until a request at the door may go to the server. The error says why it never will.
    pub(crate) async fn knock(&self, id: VisitorId, company: Company) -> Result<Admission, String> {
        let (sender, news) = oneshot::channel();
        self.lock().visitors.insert(id, sender);
        self.submit(Input::VisitorKnocked(id, company));
        news.await.map_err(|error| error.to_string())?
    }

    /// See [`Scheduler::availability`].
    pub(crate) fn availability(&self) -> Availability {
        self.lock().scheduler.availability()
    }

    /// See [`Scheduler::door_url`].
    pub(crate) fn door_url(&self) -> Option<String> {
        self.lock().scheduler.door_url()
    }

    /// See [`Scheduler::earliest_admission`].
    pub(crate) fn earliest_admission(&self) -> Option<Instant> {
        self.lock().scheduler.earliest_admission()
    }

    /// Greets a new connection, and keeps the way to reply to it.
    pub fn connect(&self, id: ConnectionId, replies: UnboundedSender<Reply>) {
        let mut shared = self.lock();
        let hello = shared.scheduler.hello(std::process::id());
        let _ = replies.send(Reply::Hello(Box::new(hello)));
        shared.connections.insert(id, replies);
    }

    /// Forgets a closed connection, which frees any slot that it held.
    pub(crate) fn disconnect(&self, id: ConnectionId) {
        self.lock().connections.remove(&id);
        self.submit(Input::Disconnected(id));
    }

    /// Returns once no input has come for `period`.
    pub(crate) async fn wait_for_quiet(&self, period: Duration) {
        loop {
            let quiet_for = self.lock().last_input.elapsed();
            if quiet_for >= period {
                return;
            }
            tokio::time::sleep(period - quiet_for).await;
        }
    }

    /// See [`Scheduler::quietest_request`].
    pub(crate) fn quietest_request(&self) -> Option<QuietestRequest> {
        self.lock().scheduler.quietest_request()
    }

    /// See [`Scheduler::has_progress_since`].
    pub(crate) fn has_progress_since(&self, time: Instant) -> bool {
        self.lock().scheduler.has_progress_since(time)
    }

    fn lock(&self) -> MutexGuard<'_, Shared> {
        self.shared.lock().unwrap()
    }
}
