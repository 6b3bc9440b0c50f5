//! Each test plays inputs to a scheduler with a made-up clock, and reads its actions as text.

mod door;
mod faults;
mod granting;
mod idling;
mod loading;
mod serve;
mod shutting_down;
mod switching;
mod warm_ups;

use super::*;
use crate::api::Api;
use crate::failure::{Failure, Kind};
use crate::protocol::{Need, Request, Slot, State};
use crate::supervisor::messages::{ServerEvent, Silence};

const IDLE_TIMEOUT: u64 = 30;
const STALL_TIMEOUT: u64 = 10;
const NOTHING: [&str; 0] = [];

struct Harness {
    scheduler: Scheduler,
    now: Instant,
}

impl Harness {
    fn launch(serve: Option<Spec>) -> Self {
        let now = Instant::now();
        let scheduler = Scheduler::new(serve, now);
        let mut harness = Self { scheduler, now };
        harness.input(Input::Launched);
        harness
    }

    /// A detached supervisor with no server.
    fn down() -> Self {
        Self::launch(None)
    }

    /// Model `a` is loading for connection 1.
    fn loading() -> Self {
        let mut harness = Self::down();
        harness.acquire(1, "a");
        harness
    }

    /// Model `a` is ready, and connection 1 holds one of its slots.
    fn busy_with_slots(slots: u64) -> Self {
        let mut harness = Self::loading();
        harness.ready_with_slots(slots);
        harness.prepared(1);
        harness
    }

    /// Model `a` is ready, and connection 1 holds its only slot.
    fn busy() -> Self {
        Self::busy_with_slots(1)
    }

    /// Model `a` is ready, and its slot is free.
    fn free() -> Self {
        let mut harness = Self::busy();
        harness.disconnect(1);
        harness
    }

    /// Model `a` has been stopped, and `b` is loading for connection 2.
    fn switching() -> Self {
        let mut harness = Self::free();
        harness.acquire(2, "b");
        harness.event(ServerEvent::Stopped);
        harness
    }

    /// A `serve` of model `a` on port 8080 is ready.
    fn serving() -> Self {
        let own = Spec {
            port: Some(8080),
            key: Some("own".into()),
            idle_timeout: 0,
            ..spec("a")
        };
        let mut harness = Self::launch(Some(own));
        harness.ready();
        harness
    }

    fn input(&mut self, input: Input) -> Vec<String> {
        let actions = self.scheduler.handle(input, self.now);
        actions.iter().map(describe).collect()
    }

    fn request(&mut self, id: u64, request: Request) -> Vec<String> {
        self.input(Input::Request(ConnectionId(id), request))
    }

    fn event(&mut self, event: ServerEvent) -> Vec<String> {
        self.input(Input::Server(event))
    }

    fn acquire_spec(&mut self, id: u64, spec: Spec) -> Vec<String> {
        let need = Need {
            spec,
            ..Need::default()
        };
        self.request(id, Request::Acquire(Box::new(need)))
    }

    fn acquire(&mut self, id: u64, model: &str) -> Vec<String> {
        self.acquire_spec(id, spec(model))
    }

    fn warm_up(&mut self, id: u64, model: &str) -> Vec<String> {
        let need = Need {
            spec: spec(model),
            background: true,
            ..Need::default()
        };
        self.request(id, Request::Acquire(Box::new(need)))
    }

    fn disconnect(&mut self, id: u64) -> Vec<String> {
        self.input(Input::Disconnected(ConnectionId(id)))
    }

    fn ready_with_slots(&mut self, slots: u64) -> Vec<String> {
        self.event(ServerEvent::Ready {
            context: 4096,
            slots,
        })
    }

    fn ready(&mut self) -> Vec<String> {
        self.ready_with_slots(1)
    }

    fn prepared(&mut self, id: u64) -> Vec<String> {
        self.event(slot_prepared(id, false))
    }

    fn fail(&mut self) -> Vec<String> {
        self.event(ServerEvent::Failed(Failure::new(
            Kind::Model,
            "Broken",
            "Mend it.",
        )))
    }

    fn restart(&mut self) -> Vec<String> {
        self.event(ServerEvent::Restarting {
            kind: Kind::Crash,
            cause: "Crashed".into(),
        })
    }

    fn wait(&mut self, seconds: u64) -> Vec<String> {
        self.now += Duration::from_secs(seconds);
        self.input(Input::Tick)
    }

    fn silence(&self) -> Silence {
        Silence {
            probe_started: self.now,
            timeout: Duration::from_secs(STALL_TIMEOUT),
        }
    }

    fn hello(&self) -> Hello {
        self.scheduler.hello(0)
    }
}

fn spec(model: &str) -> Spec {
    Spec {
        model: model.into(),
        idle_timeout: IDLE_TIMEOUT,
        ..Spec::default()
    }
}

fn slot_prepared(id: u64, warm: bool) -> ServerEvent {
    ServerEvent::SlotPrepared {
        id: ConnectionId(id),
        api: Api::default(),
        pid: 0,
        warm: warm.then_some(0),
    }
}

fn describe(action: &Action) -> String {
    match action {
        Action::Reply(id, reply) => format!("{}: {}", id.0, describe_reply(reply)),
        Action::Admit(id, _) => format!("admit {}", id.0),
        Action::TurnAway(id, _) => format!("turn away {}", id.0),
        Action::Command(Command::VisitorLeft(how)) => format!("visitor {how:?}"),
        Action::Log(text) => format!("log {text}"),
        Action::Command(Command::Start(spec)) => format!("start {}", spec.name()),
        Action::Command(Command::PrepareSlot { id, .. }) => format!("prepare {}", id.0),
        Action::Command(Command::RequestFinished(_)) => "finished".into(),
        Action::Command(Command::Stop(StopReason::Idle)) => "stop idle".into(),
        Action::Command(Command::Stop(StopReason::Shutdown(how))) => format!("stop {how:?}"),
        Action::Command(Command::Stop(StopReason::Switch(to))) => format!("stop for {}", to.name()),
        Action::Command(Command::Exit) => "exit".into(),
        Action::Command(Command::ExitWithFailure(_)) => "exit with failure".into(),
    }
}

fn describe_reply(reply: &Reply) -> String {
    match reply {
        Reply::Hello(_) => "hello".into(),
        Reply::Progress { text } => text.clone(),
        Reply::Note { text } => format!("note {text}"),
        Reply::Granted(Slot { pin: Some(pin), .. }) => format!("granted slot {pin}"),
        Reply::Granted(_) => "granted".into(),
        Reply::Failed(_) => "failed".into(),
        Reply::Lost { reason } => format!("lost, {reason}"),
        Reply::Declined => "declined".into(),
        Reply::Stopped => "stopped".into(),
    }
}
