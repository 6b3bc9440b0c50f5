//! Decides who gets a slot, and when the server starts, switches and stops.
//!
//! This is a pure state machine: [`Scheduler::handle`] takes an input and the time, and returns
//! actions. It does no I/O, reads no clock and takes no lock. Each input is first recorded, and
//! then the rules of the current [`Phase`] are applied.

use std::collections::HashSet;
use std::mem;
use std::time::{Duration, Instant};

use super::messages::{
    Action, Command, ConnectionId, Input, ServerEvent, Shutdown, Silence, StopReason,
};
use super::queue::{Queue, Ticket};
use crate::api::Api;
use crate::failure::Failure;
use crate::plan::Spec;
use crate::protocol::{Hello, Need, Reply, Report, Request, Slot, State, Status, VERSION};
use crate::units;

/// How long a detached supervisor with no server waits for a request before it exits.
const LINGER: Duration = Duration::from_secs(3);
/// The same after a failure. It is longer so that `status` can still show the reason.
const LINGER_AFTER_FAILURE: Duration = Duration::from_secs(600);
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
    /// What ran before a switch, to go back to if the new spec never loads.
    fallback: Option<Spec>,

    /// The connections that count as clients in `status`.
    clients: HashSet<ConnectionId>,
    waiting: Queue,
    granted: Queue,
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
            fallback: None,
            clients: HashSet::new(),
            waiting: Queue::default(),
            granted: Queue::default(),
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
        mem::take(&mut self.actions)
    }

    /// The first message on a new connection.
    pub fn hello(&self, supervisor_pid: u32) -> Hello {
        let tickets = self.waiting.iter().chain(self.granted.iter());
        let status = Status {
            supervisor_pid: Some(supervisor_pid),
            clients: self.clients.len(),
            requests: tickets.filter(|ticket| !ticket.is_warm_up()).count(),
            ..self.status.clone()
        };
        Hello {
            version: VERSION.into(),
            foreground: self.is_foreground(),
            status,
            spec: self.current.clone(),
        }
    }

    /// The granted request that the watchdog should worry about first.
    pub fn quietest_request(&self) -> Option<QuietestRequest> {
        let tickets = self.granted.iter();
        let ticket = tickets.min_by_key(|ticket| ticket.last_progress)?;
        Some(QuietestRequest {
            last_progress: ticket.last_progress,
            model: ticket.need.model.clone(),
        })
    }

    /// Whether any granted request has shown progress after `time`.
    pub fn has_progress_since(&self, time: Instant) -> bool {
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

/// Recording what happened.
impl Scheduler {
    fn record(&mut self, input: Input, now: Instant) {
        match input {
            Input::Launched => {
                if let Some(spec) = self.serve.clone() {
                    self.start(spec, now);
                }
            }
            Input::Request(id, request) => self.record_request(id, request, now),
            Input::Disconnected(id) => self.record_disconnect(id, now),
            Input::Server(event) => self.record_server_event(event, now),
            Input::Tick => {}
            Input::SocketDeleted => {
                self.shutdown.get_or_insert(Shutdown::Retire);
            }
            Input::Interrupted => self.shutdown = Some(Shutdown::Quit),
        }
    }

    fn record_request(&mut self, id: ConnectionId, request: Request, now: Instant) {
        match request {
            Request::Attach => {
                self.clients.insert(id);
            }
            Request::Acquire(need) => self.waiting.push(Ticket::new(id, *need, now)),
            Request::Beat => {
                for ticket in self.granted.of_connection(id) {
                    ticket.last_progress = now;
                }
            }
            Request::Done(report) => {
                if self.granted.contains(id) {
                    self.reports.push(report);
                }
            }
            Request::Stop { unload } => {
                self.awaiting_stop.push(id);
                if unload {
                    self.request_shutdown(Shutdown::Unload);
                } else {
                    self.request_shutdown(Shutdown::Stop);
                }
            }
            Request::Retire => self.request_shutdown(Shutdown::Retire),
        }
    }

    fn request_shutdown(&mut self, shutdown: Shutdown) {
        self.shutdown = self.shutdown.max(Some(shutdown));
    }

    fn record_disconnect(&mut self, id: ConnectionId, now: Instant) {
        if self.granted.contains(id) {
            self.last_active = now;
        }
        self.clients.remove(&id);
        self.waiting.remove(id);
        self.granted.remove(id);
    }

    fn record_server_event(&mut self, event: ServerEvent, now: Instant) {
        match event {
            ServerEvent::Planned => self.follow_server(Phase::Loading(LoadingStep::new(now))),
            ServerEvent::Spawned { pid, url } => {
                self.status.pid = Some(pid);
                self.status.url = Some(url);
                self.follow_server(Phase::Loading(LoadingStep::new(now)));
            }
            ServerEvent::Ready { context, slots } => self.record_ready(context, slots, now),
            ServerEvent::SlotPrepared { id, api, pid, warm } => {
                let slot = self.slot(api, pid, warm);
                self.send_grant(id, &slot, now);
                self.follow_server(Phase::Ready);
            }
            ServerEvent::Note(text) => self.send_note(text),
            ServerEvent::Slow(silence) => self.reassure_silent_requests(silence),
            ServerEvent::Unoccupied(silence) => self.revoke_silent_requests(silence),
            ServerEvent::Hung { cause } => {
                self.granted.dismiss_all(&lost(cause), &mut self.actions);
                self.follow_server(Phase::Recovering);
            }
            ServerEvent::Exiting => {
                self.status.pid = None;
                self.follow_server(Phase::Recovering);
            }
            ServerEvent::Restarting { cause } => {
                self.status.state = State::Restarting;
                self.status.restarts += 1;
                self.status.reason = Some(cause.clone());
                self.granted.dismiss_all(&lost(cause), &mut self.actions);
                self.follow_server(Phase::Loading(LoadingStep::new(now)));
            }
            ServerEvent::Stopped => self.record_stopped(now),
            ServerEvent::Failed(failure) => self.record_failed(failure, now),
        }
    }

    /// Moves to the phase that the instance reports, unless the instance has been told to stop.
    fn follow_server(&mut self, phase: Phase) {
        if !matches!(self.phase, Phase::Stopping(_)) {
            self.phase = phase;
        }
    }

    fn record_ready(&mut self, context: u64, slots: u64, now: Instant) {
        self.status.state = State::Ready;
        self.status.context = Some(context);
        self.status.slots = Some(slots);
        self.last_active = now;
        self.idle_timeout = self.current.as_ref().map_or(0, |spec| spec.idle_timeout);
        self.current_has_loaded = true;
        self.fallback = None;
        self.follow_server(Phase::Ready);
    }

    fn slot(&self, api: Api, pid: u32, warm: bool) -> Slot {
        // Other tools use a `serve` without telling us. Pinning a slot that they have taken would
        // lose both caches.
        let pin = (warm && !self.is_foreground()).then_some(0);
        Slot {
            api,
            pid,
            pin,
            warm,
        }
    }

    fn send_grant(&mut self, id: ConnectionId, slot: &Slot, now: Instant) {
        for ticket in self.granted.of_connection(id) {
            ticket.last_progress = now;
            let reply = Reply::Granted(slot.clone());
            self.actions.push(Action::Reply(id, reply));
        }
    }

    fn send_note(&mut self, text: String) {
        self.log(text.clone());
        let note = Reply::Note { text };
        for ticket in self.waiting.iter().chain(self.granted.iter()) {
            self.actions.push(Action::Reply(ticket.id, note.clone()));
        }
    }

    fn reassure_silent_requests(&mut self, silence: Silence) {
        let text = "llama-server is slow, not stuck: it is still computing";
        for ticket in self.granted.iter_mut() {
            if silence.covers(ticket.last_progress) {
                ticket.show_progress(text, &mut self.actions);
            }
        }
    }

    /// Takes back the slots of silent requests. The server is free, so each of them went astray
    /// or has a suspended agent.
    fn revoke_silent_requests(&mut self, silence: Silence) {
        self.granted.dismiss(
            |ticket| silence.covers(ticket.last_progress),
            &lost("The request made no progress"),
            &mut self.actions,
        );
    }

    fn record_stopped(&mut self, now: Instant) {
        let phase = mem::replace(&mut self.phase, Phase::Down { since: now });
        if let Phase::Stopping(StopReason::Switch(wanted)) = phase {
            if self.current_has_loaded {
                self.fallback = self.current.take();
            }
            self.start(self.spec_to_run(*wanted), now);
            return;
        }
        self.log(match self.shutdown {
            None => "Stopped: idle",
            Some(Shutdown::Unload) => "Unloaded; an agent's next prompt loads it again",
            Some(Shutdown::Retire | Shutdown::Quit | Shutdown::Stop) => "Stopped",
        });
        self.status = Status::default();
        self.current = None;
        self.fallback = None;
    }

    fn record_failed(&mut self, failure: Failure, now: Instant) {
        let fallback = self.take_fallback();
        self.log(format!("Failed: {}", failure.cause));
        if let Some(spec) = &fallback {
            self.log(format!("Going back to {}", spec.name()));
        }

        let reply = Reply::Failed(failure.clone());
        self.granted.dismiss_all(&reply, &mut self.actions);
        self.dismiss_waiting(|this, ticket| this.serves(&ticket.need), &reply);
        self.status = Status {
            state: State::Failed,
            model: self.status.model.take(),
            restarts: self.status.restarts,
            reason: Some(failure.to_string()),
            ..Status::default()
        };

        match fallback {
            Some(spec) => self.start(spec, now),
            None if self.is_foreground() => self.exit(Command::ExitWithFailure(failure)),
            None => self.phase = Phase::Down { since: now },
        }
    }

    /// What to run after a failure: the spec from before the switch, or else `serve`'s own model.
    fn take_fallback(&mut self) -> Option<Spec> {
        if let Some(spec) = self.fallback.take() {
            return Some(spec);
        }
        let own = self.serve.as_ref()?;
        let failed = self.current.as_ref()?;
        (own.model != failed.model).then(|| own.clone())
    }
}

/// Deciding what to do next.
impl Scheduler {
    fn decide_while_down(&mut self, since: Instant, now: Instant) {
        if let Some(shutdown) = self.shutdown.take() {
            self.confirm_shutdown(shutdown);
            let stays = shutdown == Shutdown::Unload && self.is_foreground();
            if !stays {
                self.exit(Command::Exit);
                return;
            }
        }

        // A warm-up does not retry a spec that has just failed.
        self.dismiss_waiting(
            |this, ticket| ticket.is_warm_up() && this.serves(&ticket.need),
            &Reply::Declined,
        );

        if let Some(ticket) = self.waiting.front() {
            let spec = self.spec_to_run(ticket.need.spec.clone());
            self.start(spec, now);
            self.decide_while_loading(now);
        } else if !self.is_foreground() && now.duration_since(since) > self.linger() {
            self.exit(Command::Exit);
        }
    }

    /// Tells those who are concerned that the server has stopped.
    fn confirm_shutdown(&mut self, shutdown: Shutdown) {
        if matches!(shutdown, Shutdown::Stop | Shutdown::Unload) {
            self.waiting.dismiss_all(&Reply::Stopped, &mut self.actions);
        }
        for id in self.awaiting_stop.drain(..) {
            self.actions.push(Action::Reply(id, Reply::Stopped));
        }
    }

    fn linger(&self) -> Duration {
        match self.status.state {
            State::Failed => LINGER_AFTER_FAILURE,
            _ => LINGER,
        }
    }

    fn decide_while_loading(&mut self, now: Instant) {
        self.dismiss_unwanted_requests();
        match self.reason_to_stop() {
            Some(reason) => self.stop(reason),
            None => self.show_loading_progress(now),
        }
    }

    fn show_loading_progress(&mut self, now: Instant) {
        let Phase::Loading(step) = &mut self.phase else {
            return;
        };
        let verb = match self.status.state {
            State::Restarting => "Restarting",
            _ => "Loading",
        };
        let model = self.current.as_ref().map_or("", Spec::name);
        let elapsed = units::time(now.duration_since(step.started));
        let text = format!("{verb} {model} ({elapsed})");
        self.waiting.show_progress(&text, &mut self.actions);
        if now >= step.next_log {
            step.next_log += LOADING_LOG_INTERVAL;
            self.log(text);
        }
    }

    fn decide_while_ready(&mut self, now: Instant) {
        for report in mem::take(&mut self.reports) {
            self.command(Command::RequestFinished(report));
        }
        self.dismiss_unwanted_requests();
        if let Some(reason) = self.reason_to_stop() {
            self.stop(reason);
            return;
        }
        let Some(next) = self.waiting.front() else {
            if self.is_idle(now) {
                self.stop(StopReason::Idle);
            }
            return;
        };
        if !self.serves(&next.need) {
            let text = "Switching models after another thread's request";
            self.waiting.show_progress(text, &mut self.actions);
        } else if self.shutdown.is_none() && self.has_room_for(next) {
            self.grant_next(now);
        } else {
            let text = "Queued behind another thread's request";
            self.waiting.show_progress(text, &mut self.actions);
        }
    }

    fn is_idle(&self, now: Instant) -> bool {
        let unused = now.duration_since(self.last_active);
        self.granted.is_empty() && self.idle_timeout > 0 && unused.as_secs() >= self.idle_timeout
    }

    /// Whether a slot is free for a ticket. A warm-up runs only when the server has no other work.
    fn has_room_for(&self, ticket: &Ticket) -> bool {
        if ticket.is_warm_up() {
            return self.granted.is_empty();
        }
        (self.granted.len() as u64) < self.status.slots.unwrap_or(1)
    }

    /// Gives a slot to the first ticket. Its client is told once the slot has been prepared.
    fn grant_next(&mut self, now: Instant) {
        let Some(mut ticket) = self.waiting.pop() else {
            return;
        };
        ticket.last_progress = now;
        if !self.is_foreground() {
            self.idle_timeout = ticket.need.spec.idle_timeout;
        }
        self.command(Command::PrepareSlot {
            id: ticket.id,
            need: Box::new(ticket.need.clone()),
        });
        self.granted.push(ticket);
        self.phase = Phase::Preparing;
    }

    /// Ends the warm-ups that are in the way, and the requests that a shutdown does not wait for.
    fn dismiss_unwanted_requests(&mut self) {
        // A warm-up never replaces a running model.
        self.dismiss_waiting(
            |this, ticket| ticket.is_warm_up() && !this.serves(&ticket.need),
            &Reply::Declined,
        );

        let real_request_waits = self.waiting.iter().any(|ticket| !ticket.is_warm_up());
        if real_request_waits || self.shutdown.is_some() {
            let reply = lost("a real request is waiting");
            self.granted
                .dismiss(Ticket::is_warm_up, &reply, &mut self.actions);
        }

        let reply = match self.shutdown {
            Some(Shutdown::Stop | Shutdown::Unload) => Reply::Stopped,
            Some(Shutdown::Quit) => lost("llama-server was shut down"),
            Some(Shutdown::Retire) | None => return,
        };
        self.granted.dismiss_all(&reply, &mut self.actions);
    }

    /// The shutdown or switch that is due. Neither is while a request holds a slot.
    fn reason_to_stop(&self) -> Option<StopReason> {
        if !self.granted.is_empty() {
            return None;
        }
        if let Some(shutdown) = self.shutdown {
            return Some(StopReason::Shutdown(shutdown));
        }
        let need = &self.waiting.front()?.need;
        if self.serves(need) {
            return None;
        }
        Some(StopReason::Switch(Box::new(need.spec.clone())))
    }

    /// Whether the current server will do for a need. A `serve` shares its model on its own terms,
    /// so there only the model has to match.
    fn serves(&self, need: &Need) -> bool {
        match &self.current {
            None => false,
            Some(spec) if self.is_foreground() => spec.model == need.spec.model,
            Some(spec) => spec.same_server(&need.spec),
        }
    }

    /// Removes the waiting tickets that `matches` picks, and sends each of them `reply`.
    fn dismiss_waiting(&mut self, matches: impl Fn(&Self, &Ticket) -> bool, reply: &Reply) {
        let mut waiting = mem::take(&mut self.waiting);
        let mut replies = Vec::new();
        waiting.dismiss(|ticket| matches(self, ticket), reply, &mut replies);
        self.waiting = waiting;
        self.actions.append(&mut replies);
    }

    /// The spec to run for one that a client wants.
    ///
    /// Under `serve`, other tools rely on the address and the key, so those outlast a switch.
    fn spec_to_run(&self, wanted: Spec) -> Spec {
        match self.serve.clone() {
            None => wanted,
            Some(own) if own.model == wanted.model => own,
            Some(own) => Spec {
                host: own.host,
                port: own.port,
                key: own.key,
                open: own.open,
                idle_timeout: own.idle_timeout,
                ..wanted
            },
        }
    }

    fn start(&mut self, spec: Spec, now: Instant) {
        self.status = Status {
            state: State::Loading,
            model: Some(spec.name().to_owned()),
            ..Status::default()
        };
        self.current = Some(spec.clone());
        self.current_has_loaded = false;
        self.phase = Phase::Loading(LoadingStep::new(now));
        self.command(Command::Start(Box::new(spec)));
    }

    fn stop(&mut self, reason: StopReason) {
        self.phase = Phase::Stopping(reason.clone());
        self.command(Command::Stop(reason));
    }

    fn exit(&mut self, command: Command) {
        self.phase = Phase::Exited;
        self.command(command);
    }
}

fn lost(reason: impl Into<String>) -> Reply {
    Reply::Lost {
        reason: reason.into(),
    }
}

#[cfg(test)]
mod tests;
