//! The scheduler's second half: deciding what to do next.

use std::mem;
use std::time::{Duration, Instant};

use super::{Availability, LOADING_LOG_INTERVAL, LoadingStep, Phase, Scheduler, lost};
use crate::plan::Spec;
use crate::protocol::{Need, Reply, State, Status};
use crate::supervisor::messages::{Action, Command, Shutdown, StopReason};
use crate::supervisor::queue::Ticket;
use crate::units;

/// How long a detached supervisor with no server waits for a request before it exits.
const LINGER: Duration = Duration::from_secs(3);
/// The same after a failure. It is longer so that `status` can still show the reason.
const LINGER_AFTER_FAILURE: Duration = Duration::from_secs(600);

impl Scheduler {
    pub(super) fn decide_while_down(&mut self, since: Instant, now: Instant) {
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
        } else if self.visitors.any_waits()
            && let Some(own) = self.serve.clone()
        {
            self.start(own, now);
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

    pub(super) fn decide_while_loading(&mut self, now: Instant) {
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

    pub(super) fn decide_while_ready(&mut self, now: Instant) {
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
        } else if self.pending_stop().is_none() && self.has_room_for(next) {
            self.grant_next(now);
        } else {
            let text = "Queued behind another thread's request";
            self.waiting.show_progress(text, &mut self.actions);
        }
    }

    fn is_idle(&self, now: Instant) -> bool {
        let unused = now.duration_since(self.last_active);
        let has_work = !self.granted.is_empty() || self.visitors.count() > 0;
        !has_work && self.idle_timeout > 0 && unused.as_secs() >= self.idle_timeout
    }

    /// Lets other tools' requests in, unless the server is about to be stopped or replaced.
    pub(super) fn decide_on_visitors(&mut self, now: Instant) {
        if matches!(self.phase, Phase::Exited) {
            let reason = self.status.reason.as_deref().unwrap_or("It was stopped.");
            let why = format!("`do-something serve` is ending. {reason}");
            for id in self.visitors.take_waiting() {
                self.actions.push(Action::TurnAway(id, why.clone()));
            }
        } else if self.pending_stop().is_none()
            && let Availability::Ready { url } = self.availability()
        {
            while let Some(id) = self.visitors.admit_next(now) {
                self.actions.push(Action::Admit(id, url.clone()));
            }
        }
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

    /// The shutdown or switch that is due. Neither is while a request is under way, except that an
    /// exit that is wanted now does not wait for other tools.
    fn reason_to_stop(&self) -> Option<StopReason> {
        let exits_now = matches!(self.shutdown, Some(Shutdown::Quit | Shutdown::Stop));
        if !self.granted.is_empty() || (self.visitors.any_is_inside() && !exits_now) {
            return None;
        }
        self.pending_stop()
    }

    /// The shutdown or switch that someone waits for.
    fn pending_stop(&self) -> Option<StopReason> {
        if let Some(shutdown) = self.shutdown {
            return Some(StopReason::Shutdown(shutdown));
        }
        if self.current_is_outdated {
            return Some(StopReason::Switch(Box::new(self.current.clone()?)));
        }
        let need = &self.waiting.front()?.need;
        if self.serves(need) {
            return None;
        }
        Some(StopReason::Switch(Box::new(need.spec.clone())))
    }

    /// Whether the current server will do for a need. A `serve` shares its model on its own terms,
    /// so there only the model has to match.
    pub(super) fn serves(&self, need: &Need) -> bool {
        match &self.current {
            None => false,
            Some(spec) if self.is_foreground() => spec.model == need.spec.model,
            Some(spec) => spec.same_server(&need.spec),
        }
    }

    /// Removes the waiting tickets that `matches` picks, and sends each of them `reply`.
    pub(super) fn dismiss_waiting(
        &mut self,
        matches: impl Fn(&Self, &Ticket) -> bool,
        reply: &Reply,
    ) {
        let mut waiting = mem::take(&mut self.waiting);
        let mut replies = Vec::new();
        waiting.dismiss(|ticket| matches(self, ticket), reply, &mut replies);
        self.waiting = waiting;
        self.actions.append(&mut replies);
    }

    /// The spec to run for one that a client wants.
    ///
    /// Under `serve`, other tools rely on the address and the key, so those outlast a switch.
    pub(super) fn spec_to_run(&self, wanted: Spec) -> Spec {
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

    pub(super) fn start(&mut self, spec: Spec, now: Instant) {
        self.status = Status {
            state: State::Loading,
            model: Some(spec.name().to_owned()),
            ..Status::default()
        };
        self.current = Some(spec.clone());
        self.current_has_loaded = false;
        self.current_is_outdated = false;
        self.phase = Phase::Loading(LoadingStep::new(now));
        self.command(Command::Start(Box::new(spec)));
    }

    fn stop(&mut self, reason: StopReason) {
        self.phase = Phase::Stopping(reason.clone());
        self.command(Command::Stop(reason));
    }

    pub(super) fn exit(&mut self, command: Command) {
        self.phase = Phase::Exited;
        self.command(command);
    }
}
