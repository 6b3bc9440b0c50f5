//! The scheduler's first half: recording what has happened.

use std::mem;
use std::time::Instant;

use super::{LoadingStep, Phase, Scheduler, lost};
use crate::api::Api;
use crate::failure::Failure;
use crate::plan::Spec;
use crate::protocol::{Reply, Request, Slot, State, Status};
use crate::supervisor::messages::{
    Action, Command, ConnectionId, Departure, Input, ServerEvent, Shutdown, Silence, StopReason,
};
use crate::supervisor::queue::Ticket;

impl Scheduler {
    pub(super) fn record(&mut self, input: Input, now: Instant) {
        match input {
            Input::Launched => {
                if let Some(spec) = self.serve.clone() {
                    self.start(spec, now);
                }
            }
            Input::Request(id, request) => self.record_request(id, request, now),
            Input::Disconnected(id) => self.record_disconnect(id, now),
            Input::VisitorKnocked(id, company) => self.visitors.knock(id, company),
            Input::VisitorLeft(id, departure) => {
                self.visitors.leave(id);
                if departure != Departure::Looked {
                    self.last_active = now;
                    self.command(Command::VisitorLeft(departure));
                }
            }
            Input::Server(event) => self.record_server_event(event, now),
            Input::ModelReplaced => self.current_is_outdated = true,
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
            ServerEvent::Restarting { cause, .. } => {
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

    fn slot(&self, api: Api, pid: u32, warm: Option<u32>) -> Slot {
        // Other tools may take any slot of a `serve`. Pinning one that they have taken would lose
        // both caches.
        let pin = warm.filter(|_| !self.is_foreground());
        Slot {
            api,
            pid,
            pin,
            warm: warm.is_some(),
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
            None if self.is_foreground() => "Unloaded: idle; the next request loads it again",
            None => "Stopped: idle",
            Some(Shutdown::Unload) => "Unloaded; the next request loads it again",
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
