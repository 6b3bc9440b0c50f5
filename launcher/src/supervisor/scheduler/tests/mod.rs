//! Each test plays inputs to a scheduler with a made-up clock, and reads its actions as text.

mod door;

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

mod loading {
    use super::*;

    #[test]
    fn the_first_request_starts_its_server() {
        assert_eq!(
            Harness::down().acquire(1, "a"),
            ["start a", "1: Loading a (0 s)"]
        );
    }

    #[test]
    fn a_warm_up_may_start_a_server() {
        assert_eq!(
            Harness::down().warm_up(1, "a"),
            ["start a", "1: Loading a (0 s)"]
        );
    }

    #[test]
    fn progress_is_sent_only_when_it_changes() {
        let mut harness = Harness::loading();
        assert_eq!(harness.wait(0), NOTHING);
        assert_eq!(harness.wait(1), ["1: Loading a (1 s)"]);
    }

    #[test]
    fn a_long_load_is_logged_every_five_seconds() {
        let mut harness = Harness::loading();
        assert_eq!(
            harness.wait(5),
            ["1: Loading a (5 s)", "log Loading a (5 s)"]
        );
        assert_eq!(harness.wait(4), ["1: Loading a (9 s)"]);
        assert_eq!(
            harness.wait(1),
            ["1: Loading a (10 s)", "log Loading a (10 s)"]
        );
    }

    #[test]
    fn a_note_reaches_those_who_wait() {
        let note = ServerEvent::Note("Tight".into());
        assert_eq!(
            Harness::loading().event(note),
            ["log Tight", "1: note Tight"]
        );
    }
}

mod granting {
    use super::*;

    #[test]
    fn a_slot_is_granted_once_it_is_prepared() {
        let mut harness = Harness::loading();
        assert_eq!(harness.ready(), ["prepare 1"]);
        assert_eq!(harness.prepared(1), ["1: granted"]);
    }

    #[test]
    fn a_warm_slot_is_pinned() {
        let mut harness = Harness::free();
        harness.acquire(2, "a");
        assert_eq!(harness.event(slot_prepared(2, true)), ["2: granted slot 0"]);
    }

    #[test]
    fn a_request_queues_while_every_slot_is_taken() {
        assert_eq!(
            Harness::busy().acquire(2, "a"),
            ["2: Queued behind another thread's request"]
        );
    }

    #[test]
    fn a_second_slot_is_used() {
        assert_eq!(Harness::busy_with_slots(2).acquire(2, "a"), ["prepare 2"]);
    }

    #[test]
    fn slots_are_prepared_one_at_a_time() {
        let mut harness = Harness::loading();
        harness.acquire(2, "a");
        assert_eq!(harness.ready_with_slots(2), ["prepare 1"]);
        assert_eq!(harness.prepared(1), ["1: granted", "prepare 2"]);
    }

    #[test]
    fn a_freed_slot_goes_to_the_earliest_request() {
        let mut harness = Harness::busy();
        harness.acquire(2, "a");
        harness.acquire(3, "a");
        assert_eq!(harness.disconnect(1), ["prepare 2"]);
    }

    #[test]
    fn a_client_that_left_during_preparation_gets_no_grant() {
        let mut harness = Harness::free();
        harness.acquire(2, "a");
        harness.disconnect(2);
        assert_eq!(harness.prepared(2), NOTHING);
    }

    #[test]
    fn only_the_holder_of_a_slot_can_report_a_finished_request() {
        let mut harness = Harness::busy();
        assert_eq!(
            harness.request(2, Request::Done(Report::default())),
            NOTHING
        );
        assert_eq!(
            harness.request(1, Request::Done(Report::default())),
            ["finished"]
        );
    }
}

mod warm_ups {
    use super::*;

    #[test]
    fn a_real_request_overtakes_a_waiting_warm_up() {
        let mut harness = Harness::busy();
        harness.warm_up(2, "a");
        harness.acquire(3, "a");
        assert_eq!(harness.disconnect(1), ["prepare 3"]);
    }

    #[test]
    fn a_real_request_takes_the_slot_from_a_warm_up() {
        let mut harness = Harness::free();
        harness.warm_up(2, "a");
        harness.prepared(2);
        assert_eq!(
            harness.acquire(3, "a"),
            ["2: lost, a real request is waiting", "prepare 3"]
        );
    }

    #[test]
    fn a_warm_up_does_not_run_beside_a_request() {
        let actions = Harness::busy_with_slots(2).warm_up(2, "a");
        assert_eq!(actions, ["2: Queued behind another thread's request"]);
    }

    #[test]
    fn a_warm_up_for_another_model_is_declined() {
        assert_eq!(Harness::free().warm_up(2, "b"), ["2: declined"]);
    }

    #[test]
    fn a_warm_up_does_not_retry_a_failed_model() {
        let mut harness = Harness::loading();
        harness.fail();
        assert_eq!(harness.warm_up(2, "a"), ["2: declined"]);
    }

    #[test]
    fn status_does_not_count_a_warm_up_as_a_request() {
        let mut harness = Harness::busy();
        harness.warm_up(2, "a");
        assert_eq!(harness.hello().status.requests, 1);
    }
}

mod idling {
    use super::*;

    #[test]
    fn the_server_stops_at_the_idle_timeout() {
        let mut harness = Harness::free();
        assert_eq!(harness.wait(IDLE_TIMEOUT - 1), NOTHING);
        assert_eq!(harness.wait(1), ["stop idle"]);
    }

    #[test]
    fn a_held_slot_keeps_the_server_running() {
        assert_eq!(Harness::busy().wait(IDLE_TIMEOUT), NOTHING);
    }

    #[test]
    fn idle_time_counts_from_the_end_of_the_last_request() {
        let mut harness = Harness::busy();
        harness.wait(IDLE_TIMEOUT);
        assert_eq!(harness.disconnect(1), NOTHING);
    }

    #[test]
    fn the_last_request_sets_the_idle_timeout() {
        let mut harness = Harness::free();
        harness.acquire_spec(
            2,
            Spec {
                idle_timeout: 0,
                ..spec("a")
            },
        );
        harness.prepared(2);
        harness.disconnect(2);
        assert_eq!(harness.wait(100 * IDLE_TIMEOUT), NOTHING);
    }

    #[test]
    fn a_request_during_an_idle_stop_starts_the_server_afterwards() {
        let mut harness = Harness::free();
        harness.wait(IDLE_TIMEOUT);
        assert_eq!(harness.acquire(2, "a"), NOTHING);
        let actions = harness.event(ServerEvent::Stopped);
        assert_eq!(
            actions,
            ["log Stopped: idle", "start a", "2: Loading a (0 s)"]
        );
    }

    #[test]
    fn a_supervisor_with_no_server_soon_exits() {
        let mut harness = Harness::down();
        assert_eq!(harness.wait(3), NOTHING);
        assert_eq!(harness.wait(1), ["exit"]);
    }

    #[test]
    fn a_failure_stays_on_show_for_ten_minutes() {
        let mut harness = Harness::loading();
        harness.fail();
        assert_eq!(harness.wait(600), NOTHING);
        assert_eq!(harness.wait(1), ["exit"]);
    }
}

mod switching {
    use super::*;

    #[test]
    fn a_switch_waits_for_the_request_under_way() {
        let mut harness = Harness::busy();
        assert_eq!(
            harness.acquire(2, "b"),
            ["2: Switching models after another thread's request"]
        );
        assert_eq!(harness.disconnect(1), ["stop for b"]);
    }

    #[test]
    fn the_new_model_starts_once_the_old_has_stopped() {
        let mut harness = Harness::free();
        harness.acquire(2, "b");
        assert_eq!(
            harness.event(ServerEvent::Stopped),
            ["start b", "2: Loading b (0 s)"]
        );
    }

    #[test]
    fn a_load_that_nobody_waits_for_gives_way() {
        let mut harness = Harness::loading();
        harness.acquire(2, "b");
        assert_eq!(harness.disconnect(1), ["stop for b"]);
    }

    #[test]
    fn a_failed_switch_goes_back() {
        let actions = Harness::switching().fail();
        assert_eq!(
            actions,
            [
                "log Failed: Broken",
                "log Going back to a",
                "2: failed",
                "start a"
            ]
        );
    }

    #[test]
    fn the_fallback_is_the_last_model_that_loaded() {
        let mut harness = Harness::switching();
        harness.disconnect(2);
        harness.acquire(3, "c");
        harness.event(ServerEvent::Stopped);
        assert_eq!(harness.fail().last().unwrap(), "start a");
    }

    #[test]
    fn a_model_that_has_loaded_has_no_fallback() {
        let mut harness = Harness::switching();
        harness.ready();
        assert_eq!(harness.fail(), ["log Failed: Broken", "2: failed"]);
    }
}

mod faults {
    use super::*;

    #[test]
    fn a_restart_takes_back_the_slots() {
        assert_eq!(Harness::busy().restart(), ["1: lost, Crashed"]);
    }

    #[test]
    fn a_request_during_a_restart_is_told_of_it() {
        let mut harness = Harness::free();
        harness.restart();
        assert_eq!(harness.acquire(2, "a"), ["2: Restarting a (0 s)"]);
    }

    #[test]
    fn a_hang_takes_back_the_slots_without_granting_them_anew() {
        let mut harness = Harness::busy();
        harness.acquire(2, "a");
        assert_eq!(
            harness.event(ServerEvent::Hung {
                cause: "Hung".into()
            }),
            ["1: lost, Hung"]
        );
    }

    #[test]
    fn a_crash_does_not_cancel_a_switch() {
        let mut harness = Harness::free();
        harness.acquire(2, "b");
        harness.event(ServerEvent::Exiting);
        assert_eq!(harness.restart(), NOTHING);
        assert_eq!(harness.event(ServerEvent::Stopped)[0], "start b");
    }

    #[test]
    fn a_failure_spares_requests_for_other_models() {
        let mut harness = Harness::loading();
        harness.acquire(2, "b");
        assert_eq!(
            harness.fail(),
            [
                "log Failed: Broken",
                "1: failed",
                "start b",
                "2: Loading b (0 s)"
            ]
        );
    }

    #[test]
    fn the_next_prompt_retries_a_failed_model() {
        let mut harness = Harness::loading();
        harness.fail();
        assert_eq!(harness.acquire(2, "a")[0], "start a");
    }

    #[test]
    fn a_silent_request_is_told_that_the_server_is_slow() {
        let mut harness = Harness::busy();
        harness.wait(STALL_TIMEOUT);
        let actions = harness.event(ServerEvent::Slow(harness.silence()));
        assert_eq!(
            actions,
            ["1: llama-server is slow, not stuck: it is still computing"]
        );
    }

    #[test]
    fn a_silent_request_loses_its_slot_on_a_free_server() {
        let mut harness = Harness::busy();
        harness.wait(STALL_TIMEOUT);
        let actions = harness.event(ServerEvent::Unoccupied(harness.silence()));
        assert_eq!(actions, ["1: lost, The request made no progress"]);
    }

    #[test]
    fn a_request_that_moves_keeps_its_slot() {
        let mut harness = Harness::busy();
        harness.wait(STALL_TIMEOUT);
        harness.request(1, Request::Beat);
        assert_eq!(
            harness.event(ServerEvent::Unoccupied(harness.silence())),
            NOTHING
        );
    }
}

mod shutting_down {
    use super::*;

    const STOP: Request = Request::Stop { unload: false };

    #[test]
    fn a_stop_does_not_wait_for_requests() {
        assert_eq!(
            Harness::busy().request(9, STOP),
            ["1: stopped", "stop Stop"]
        );
    }

    #[test]
    fn a_stop_is_confirmed_once_the_server_is_gone() {
        let mut harness = Harness::loading();
        harness.request(9, STOP);
        let actions = harness.event(ServerEvent::Stopped);
        assert_eq!(actions, ["log Stopped", "1: stopped", "9: stopped", "exit"]);
    }

    #[test]
    fn a_retirement_waits_for_the_request_under_way() {
        let mut harness = Harness::busy();
        assert_eq!(harness.request(9, Request::Retire), NOTHING);
        assert_eq!(harness.disconnect(1), ["stop Retire"]);
    }

    #[test]
    fn a_retiring_supervisor_grants_no_slot() {
        let mut harness = Harness::busy_with_slots(2);
        harness.request(9, Request::Retire);
        assert_eq!(
            harness.acquire(2, "a"),
            ["2: Queued behind another thread's request"]
        );
    }

    #[test]
    fn a_stop_overrides_a_retirement() {
        let mut harness = Harness::busy();
        harness.request(8, Request::Retire);
        assert_eq!(harness.request(9, STOP), ["1: stopped", "stop Stop"]);
    }

    #[test]
    fn a_signal_lets_clients_ask_again() {
        let actions = Harness::busy().input(Input::Interrupted);
        assert_eq!(
            actions,
            ["1: lost, llama-server was shut down", "stop Quit"]
        );
    }

    #[test]
    fn a_supervisor_that_nobody_can_reach_retires() {
        assert_eq!(Harness::free().input(Input::SocketDeleted), ["stop Retire"]);
    }

    #[test]
    fn nothing_starts_after_the_decision_to_exit() {
        let mut harness = Harness::down();
        harness.request(9, Request::Retire);
        assert_eq!(harness.acquire(1, "a"), NOTHING);
    }
}

mod serve {
    use super::*;

    #[test]
    fn its_model_starts_without_a_request() {
        assert_eq!(
            Harness::launch(Some(spec("a"))).hello().status.state,
            State::Loading
        );
    }

    #[test]
    fn its_model_is_shared_whatever_the_flags() {
        let wanted = Spec {
            context: Some(1024),
            ..spec("a")
        };
        assert_eq!(Harness::serving().acquire_spec(1, wanted), ["prepare 1"]);
    }

    #[test]
    fn its_slot_is_never_pinned() {
        let mut harness = Harness::serving();
        harness.acquire(1, "a");
        assert_eq!(harness.event(slot_prepared(1, true)), ["1: granted"]);
    }

    #[test]
    fn a_clients_idle_timeout_does_not_apply() {
        let mut harness = Harness::serving();
        harness.acquire(1, "a");
        harness.prepared(1);
        harness.disconnect(1);
        assert_eq!(harness.wait(IDLE_TIMEOUT), NOTHING);
    }

    #[test]
    fn its_address_outlasts_a_switch() {
        let mut harness = Harness::serving();
        harness.acquire(1, "b");
        harness.event(ServerEvent::Stopped);
        let running = harness.hello().spec.unwrap();
        assert_eq!(running.name(), "b");
        assert_eq!(running.port, Some(8080));
        assert_eq!(running.key.as_deref(), Some("own"));
    }

    #[test]
    fn it_stays_after_an_unload() {
        let mut harness = Harness::serving();
        harness.request(9, Request::Stop { unload: true });
        assert_eq!(
            harness.event(ServerEvent::Stopped).last().unwrap(),
            "9: stopped"
        );
        assert_eq!(harness.wait(3600), NOTHING);
    }

    #[test]
    fn it_goes_back_to_its_own_model_when_another_fails() {
        let mut harness = Harness::serving();
        harness.acquire(1, "b");
        harness.event(ServerEvent::Stopped);
        harness.ready();
        assert_eq!(harness.fail().last().unwrap(), "start a");
    }

    #[test]
    fn it_exits_when_its_own_model_fails() {
        assert_eq!(
            Harness::serving().fail(),
            ["log Failed: Broken", "exit with failure"]
        );
    }
}
