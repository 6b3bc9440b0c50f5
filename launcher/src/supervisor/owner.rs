//! The server's life: load it, grant its slots, and restart, switch or stop it.

use std::process::Stdio;
use std::sync::Arc;
use std::time::{Duration, Instant};

use anyhow::Result;
use tokio::time::{sleep, timeout};

use super::board::{Board, Order};
use super::log::Log;
use super::slot::Keeper;
use super::watchdog::watch;
use crate::failure::{Failure, Kind};
use crate::plan::{Plan, Spec};
use crate::protocol::{Reply, Slot, State, Status};
use crate::server::Server;
use crate::{paths, preflight, units, unix};

/// Crashes in a row, with no finished request or long calm between them, that end in `failed`.
const CRASH_LOOP: u32 = 6;
const CALM: Duration = Duration::from_secs(60);
const TICK: Duration = Duration::from_secs(1);

/// Why a server's run ends.
enum End {
    Ordered,
    Idle,
    Switch(Box<Spec>),
    Failed(Failure),
}

pub struct Owner {
    board: Arc<Board>,
    log: Log,
    /// What `serve` was asked to run.
    serve: Option<Spec>,
    crashes: u32,
    /// The current spec has been ready at least once.
    has_loaded: bool,
}

impl Owner {
    pub fn new(board: Arc<Board>, log: Log, serve: Option<Spec>) -> Self {
        Self {
            board,
            log,
            serve,
            crashes: 0,
            has_loaded: false,
        }
    }

    pub async fn run(mut self) -> Result<()> {
        let (mut next, mut previous) = (self.serve.clone(), None::<Spec>);
        loop {
            let Some(spec) = (if next.is_some() {
                next.take()
            } else {
                self.await_need().await
            }) else {
                return Ok(());
            };
            let end = self.keep(&spec).await;
            if self.has_loaded {
                previous = None;
            }
            match end {
                End::Switch(wanted) => {
                    previous = previous.or(self.has_loaded.then_some(spec));
                    next = Some(self.adopt(*wanted));
                }
                End::Failed(failure) => {
                    next = previous
                        .take()
                        .or_else(|| self.serve.clone().filter(|own| own.model != spec.model));
                    self.fail(&failure, next.as_ref());
                    if next.is_none() && self.serve.is_some() {
                        return Err(failure.into());
                    }
                }
                End::Idle | End::Ordered => {
                    previous = None;
                    let order = self.board.lock().order;
                    self.log.event(match order {
                        None => "Stopped: idle",
                        Some(Order::Unload) => "Unloaded; an agent's next prompt loads it again",
                        Some(_) => "Stopped",
                    });
                    let mut state = self.board.lock();
                    (state.status, state.spec) = (Status::default(), None);
                }
            }
        }
    }

    /// Under `serve`, other tools rely on the address and the key, so those outlast a switch.
    fn adopt(&self, wanted: Spec) -> Spec {
        match self.serve.clone() {
            Some(serve) if serve.model == wanted.model => serve,
            Some(Spec {
                host,
                port,
                key,
                open,
                idle_timeout,
                ..
            }) => Spec {
                host,
                port,
                key,
                open,
                idle_timeout,
                ..wanted
            },
            None => wanted,
        }
    }

    /// With no server: the next spec to load, or `None` when it is time to exit.
    async fn await_need(&self) -> Option<Spec> {
        let since = Instant::now();
        loop {
            {
                let mut state = self.board.lock();
                let failed = state.status.state == State::Failed;
                if let Some(order) = state.order.take() {
                    if matches!(order, Order::Stop | Order::Unload) {
                        state.dismiss(&Reply::Stopped, |_, _| true);
                    }
                    state
                        .stoppers
                        .drain(..)
                        .for_each(|stopper| drop(stopper.send(Reply::Stopped)));
                    if order != Order::Unload || self.serve.is_none() {
                        return None;
                    }
                }
                state.dismiss(&Reply::Declined, |state, ticket| {
                    ticket.need.background && state.serves(&ticket.need)
                });
                if let Some(ticket) = state.queue.front() {
                    return Some(self.adopt(ticket.need.spec.clone()));
                }
                // A failure stays on show for `status`.
                if self.serve.is_none() && since.elapsed() > TICK * if failed { 600 } else { 3 } {
                    return None;
                }
            }
            self.pause().await;
        }
    }

    /// Waits for news or the next tick. With its socket deleted nobody can reach this supervisor, so it leaves.
    async fn pause(&self) {
        if timeout(TICK, self.board.changed()).await.is_err() && !paths::socket().exists() {
            self.board.lock().order.get_or_insert(Order::Retire);
        }
    }

    /// Runs one spec through its crashes, until there is a reason to end.
    async fn keep(&mut self, spec: &Spec) -> End {
        (self.crashes, self.has_loaded) = (0, false);
        self.board.change(|state| {
            state.status = Status {
                state: State::Loading,
                model: Some(spec.name().to_owned()),
                ..Status::default()
            };
            state.spec = Some(spec.clone());
        });
        let mut plan = match self.loading(spec, Plan::new(spec.clone())).await {
            Ok(plan) => plan,
            Err(end) => return end,
        };
        self.announce(&mut plan);
        let mut delay = Duration::ZERO;
        loop {
            let failure = match self.run_once(&mut plan, delay).await {
                End::Failed(failure) => failure,
                end => return end,
            };
            let lost = Reply::Lost {
                reason: failure.cause.clone(),
            };
            delay = match self.after_failure(&mut plan, failure) {
                Ok(delay) => delay,
                Err(failure) => return End::Failed(failure),
            };
            self.board.lock().revoke(&lost, |_| true);
        }
    }

    fn announce(&self, plan: &mut Plan) {
        plan.snapshots = plan
            .snapshots
            .take()
            .filter(|folder| unix::private_dir(folder).is_ok());
        self.log.event(&format!(
            "Loading {} ({})",
            plan.spec.name(),
            units::size(plan.shape.weights)
        ));
        for name in plan
            .spec
            .env
            .keys()
            .filter(|name| name.starts_with("LLAMA_ARG_"))
        {
            self.log.event(&format!(
                "Ignoring {name}; give flags in `server.args` instead"
            ));
        }
        match &plan.fit.why {
            Some(why) if !plan.fit.fits => {
                self.note(&format!("{} may not fit: {why}.", plan.spec.name()))
            }
            Some(why) => self.log.event(&format!(
                "Agents work best with 32K of context or more, and {why}"
            )),
            None => {}
        }
    }

    fn note(&self, text: &str) {
        self.log.event(text);
        let state = self.board.lock();
        state.queue.iter().chain(&state.granted).for_each(|ticket| {
            ticket.send(Reply::Note {
                text: text.to_owned(),
            })
        });
    }

    async fn run_once(&mut self, plan: &mut Plan, delay: Duration) -> End {
        let spec = plan.spec.clone();
        let mut server = match self.loading(&spec, self.spawn(plan, delay)).await {
            Ok(server) => server,
            Err(end) => return end,
        };
        let end = match self.loading(&spec, server.ready()).await {
            Ok(()) => self.tend(plan, &mut server).await,
            Err(end) => end,
        };
        self.board.lock().status.pid = None;
        server.stop().await;
        end
    }

    async fn spawn(&self, plan: &mut Plan, delay: Duration) -> Result<Server, Failure> {
        sleep(delay).await;
        // The server holds this lock as its stdin, so one that a killed supervisor left is gone before ours starts.
        let since = Instant::now();
        let lock = loop {
            match super::try_lock("server.lock") {
                Ok(None) if since.elapsed() < 10 * TICK => sleep(Duration::from_millis(5)).await,
                Ok(None) if std::fs::remove_file(paths::run().join("server.lock")).is_ok() => {}
                outcome => break outcome.ok().flatten(),
            }
        };
        let log = self.log.clone();
        let server = Server::spawn(
            plan,
            lock.map_or_else(Stdio::null, Stdio::from),
            move |line| log.line(line),
        )?;
        self.log
            .line(&format!("[do-something] {}", plan.command_line()));
        let status = &mut self.board.lock().status;
        (status.pid, status.url) = (Some(server.pid), Some(server.api.url.clone()));
        Ok(server)
    }

    /// Does a step of loading while telling those who wait, unless an order or another model's request ends it.
    async fn loading<T>(
        &self,
        spec: &Spec,
        step: impl Future<Output = Result<T, Failure>>,
    ) -> Result<T, End> {
        let (mut step, since, mut reported) = (std::pin::pin!(step), Instant::now(), 0);
        loop {
            if let Some(end) = self.reason_to_end() {
                return Err(end);
            }
            let verb = if self.board.lock().status.state == State::Restarting {
                "Restarting"
            } else {
                "Loading"
            };
            let text = format!("{verb} {} ({})", spec.name(), units::time(since.elapsed()));
            self.board.lock().tell_queue(&text);
            if since.elapsed().as_secs() / 5 > reported {
                reported += 1;
                self.log.event(&text);
            }
            tokio::select! {
                outcome = &mut step => return outcome.map_err(End::Failed),
                () = self.pause() => {}
            }
        }
    }

    fn reason_to_end(&self) -> Option<End> {
        let mut state = self.board.lock();
        state.dismiss(&Reply::Declined, |state, ticket| {
            ticket.need.background && !state.serves(&ticket.need)
        });
        if state.order.is_some()
            || state
                .queue
                .front()
                .is_some_and(|ticket| !ticket.need.background)
        {
            state.revoke(
                &Reply::Lost {
                    reason: "a real request is waiting".into(),
                },
                |ticket| ticket.need.background,
            );
        }
        match state.order {
            Some(Order::Stop | Order::Unload) => state.revoke(&Reply::Stopped, |_| true),
            Some(Order::Quit) => state.revoke(
                &Reply::Lost {
                    reason: "llama-server was shut down".into(),
                },
                |_| true,
            ),
            Some(Order::Retire) | None => {}
        }
        let other = state
            .queue
            .front()
            .filter(|ticket| !state.serves(&ticket.need));
        match state.order {
            _ if !state.granted.is_empty() => None,
            Some(_) => Some(End::Ordered),
            None => other.map(|ticket| End::Switch(Box::new(ticket.need.spec.clone()))),
        }
    }

    /// Serves requests until the server dies or has to stop.
    async fn tend(&mut self, plan: &Plan, server: &mut Server) -> End {
        let found = preflight::inspect(&server.api).await.unwrap_or_default();
        let slots = found.slots.or(plan.spec.slots).unwrap_or(1).max(1);
        let context = found.context.unwrap_or(plan.fit.context);
        self.board.change(|state| {
            (state.status.state, state.status.context, state.status.slots) =
                (State::Ready, Some(context), Some(slots));
            state.active = Instant::now();
        });
        self.has_loaded = true;
        self.log.event(&format!(
            "Ready at {}: {}, context {context}, slots {slots}",
            server.api.url,
            plan.spec.name()
        ));

        let since = Instant::now();
        let mut keeper = Keeper::new(plan, server.api.clone(), slots, self.log.clone());
        let watchdog = watch(
            self.board.clone(),
            server.probe(None),
            plan.router,
            keeper.disturbance(),
        );
        let (api, pid) = (server.api.clone(), server.pid);
        let end = tokio::select! {
            biased;
            failure = server.exited() => End::Failed(failure),
            how = watchdog => {
                self.board.change(|state| state.revoke(&Reply::Lost { reason: Failure::hung(how).cause }, |_| true));
                End::Failed(server.hung(how).await)
            }
            end = self.grant_slots(&plan.spec, Slot { api, pid, ..Slot::default() }, slots as usize, &mut keeper) => end,
        };
        if since.elapsed() > CALM {
            self.crashes = 0;
        }
        if !matches!(end, End::Failed(_)) {
            keeper.save().await;
        }
        end
    }

    async fn grant_slots(
        &mut self,
        spec: &Spec,
        slot: Slot,
        slots: usize,
        keeper: &mut Keeper,
    ) -> End {
        let mut idle_timeout = spec.idle_timeout;
        loop {
            for report in std::mem::take(&mut self.board.lock().reports) {
                self.crashes = 0;
                keeper.finished(report);
            }
            if let Some(end) = self.reason_to_end() {
                return end;
            }
            let next = {
                let mut state = self.board.lock();
                let (busy, open) = (state.granted.len(), state.order.is_none());
                let idle = idle_timeout > 0 && state.active.elapsed().as_secs() >= idle_timeout;
                match state
                    .queue
                    .front()
                    .map(|ticket| (state.serves(&ticket.need), ticket.need.background))
                {
                    None if busy == 0 && idle => return End::Idle,
                    Some((true, background))
                        if open && busy < if background { 1 } else { slots } =>
                    {
                        let mut ticket = state.queue.pop_front().expect("the queue has a front");
                        ticket.beat = Instant::now();
                        let next = (ticket.id, ticket.need.clone());
                        state.granted.push(ticket);
                        Some(next)
                    }
                    front => {
                        let why = if front.is_some_and(|(serves, _)| serves) {
                            "Queued behind"
                        } else {
                            "Switching models after"
                        };
                        state.tell_queue(&format!("{why} another thread's request"));
                        None
                    }
                }
            };
            let Some((id, need)) = next else {
                self.pause().await;
                continue;
            };
            if self.serve.is_none() {
                idle_timeout = need.spec.idle_timeout;
            }
            let warm = keeper.prepare(&need).await;
            // Other tools use a `serve` behind our back, and pinning a slot that they took would lose both caches.
            let pin = (warm && self.serve.is_none()).then_some(0);
            for ticket in self
                .board
                .lock()
                .granted
                .iter_mut()
                .filter(|ticket| ticket.id == id)
            {
                ticket.beat = Instant::now();
                ticket.send(Reply::Granted(Slot {
                    pin,
                    warm,
                    ..slot.clone()
                }));
            }
        }
    }

    /// The delay before the next start, or the failure if there is to be none.
    fn after_failure(
        &mut self,
        plan: &mut Plan,
        mut failure: Failure,
    ) -> Result<Duration, Failure> {
        let lost_race_for_port = failure.kind == Kind::Port && plan.spec.port.is_none();
        if failure.kind.is_lasting() && !lost_race_for_port {
            return Err(failure);
        }
        let out_of_memory = matches!(failure.kind, Kind::Memory | Kind::Batch);
        self.crashes += u32::from(!out_of_memory);
        if self.crashes >= CRASH_LOOP {
            failure.cause = format!("{}, {CRASH_LOOP} times in a row", failure.cause);
            return Err(failure);
        }
        // One SIGKILL may be anyone's; a run of them is the kernel reclaiming memory.
        let step = (out_of_memory || (failure.kind == Kind::Killed && self.crashes > 3))
            .then(|| plan.step_down(failure.kind));
        match step {
            Some(Some(change)) => self.note(&format!("{}, so {change}.", failure.cause)),
            Some(None) if out_of_memory => return Err(failure),
            _ => self.log.event(&format!("{}; restarting", failure.cause)),
        }
        self.board.change(|state| {
            state.status.state = State::Restarting;
            state.status.restarts += 1;
            state.status.reason = Some(failure.cause);
        });
        Ok(Duration::from_millis(250) * ((1 << self.crashes.saturating_sub(1)) - 1))
    }

    fn fail(&self, failure: &Failure, back_to: Option<&Spec>) {
        self.log.event(&format!("Failed: {}", failure.cause));
        if let Some(spec) = back_to {
            self.log.event(&format!("Going back to {}", spec.name()));
        }
        let mut state = self.board.lock();
        state.revoke(&Reply::Failed(failure.clone()), |_| true);
        state.dismiss(&Reply::Failed(failure.clone()), |state, ticket| {
            state.serves(&ticket.need)
        });
        let (model, restarts) = (state.status.model.take(), state.status.restarts);
        state.status = Status {
            state: State::Failed,
            model,
            restarts,
            reason: Some(failure.to_string()),
            ..Status::default()
        };
    }
}
