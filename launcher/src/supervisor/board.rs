//! What the connections have asked for: the queue, the slots that are granted, and any order to stop.

use std::collections::{HashSet, VecDeque};
use std::sync::{Mutex, MutexGuard};
use std::time::Instant;

use tokio::sync::Notify;
use tokio::sync::mpsc::UnboundedSender;

use crate::plan::Spec;
use crate::protocol::{Hello, Need, Reply, Report, Request, Status, VERSION};

#[derive(Clone, Copy, Debug, PartialEq, PartialOrd)]
pub enum Order {
    /// Stop the server; a `serve` stays.
    Unload,
    /// Exit after the requests under way.
    Retire,
    /// Exit now; agents may start another.
    Quit,
    /// Exit now; the user wants the server to stay stopped.
    Stop,
}

pub struct Ticket {
    pub id: u64,
    pub need: Need,
    /// The last sign of progress.
    pub beat: Instant,
    sender: UnboundedSender<Reply>,
    told: String,
}

impl Ticket {
    pub fn send(&self, reply: Reply) {
        let _ = self.sender.send(reply);
    }

    /// Says what the client waits for, if that is news.
    pub fn tell(&mut self, text: &str) {
        if self.told != text {
            self.told = text.to_owned();
            self.send(Reply::Progress {
                text: text.to_owned(),
            });
        }
    }
}

pub struct State {
    pub status: Status,
    /// What runs or is being loaded.
    pub spec: Option<Spec>,
    pub queue: VecDeque<Ticket>,
    pub granted: Vec<Ticket>,
    /// Finished requests that the owner has yet to note.
    pub reports: Vec<Report>,
    pub order: Option<Order>,
    /// Who waits for the server to have stopped.
    pub stoppers: Vec<UnboundedSender<Reply>>,
    pub active: Instant,
    foreground: bool,
    clients: HashSet<u64>,
}

pub struct Board {
    state: Mutex<State>,
    changed: Notify,
}

impl Board {
    pub fn new(foreground: bool) -> Self {
        let state = State {
            status: Status::default(),
            spec: None,
            queue: VecDeque::new(),
            granted: Vec::new(),
            reports: Vec::new(),
            order: None,
            stoppers: Vec::new(),
            active: Instant::now(),
            foreground,
            clients: HashSet::new(),
        };
        Self {
            state: Mutex::new(state),
            changed: Notify::new(),
        }
    }

    pub fn lock(&self) -> MutexGuard<'_, State> {
        self.state.lock().unwrap()
    }

    /// Changes the state and wakes the owner.
    pub fn change(&self, change: impl FnOnce(&mut State)) {
        change(&mut self.lock());
        self.changed.notify_one();
    }

    pub async fn changed(&self) {
        self.changed.notified().await;
    }

    pub fn hello(&self) -> Hello {
        let state = self.lock();
        let status = Status {
            supervisor_pid: Some(std::process::id()),
            clients: state.clients.len(),
            requests: state
                .queue
                .iter()
                .chain(&state.granted)
                .filter(|ticket| !ticket.need.background)
                .count(),
            ..state.status.clone()
        };
        Hello {
            version: VERSION.into(),
            foreground: state.foreground,
            status,
            spec: state.spec.clone(),
        }
    }
}

impl State {
    pub fn receive(&mut self, id: u64, request: Request, sender: &UnboundedSender<Reply>) {
        let mut order = None;
        match request {
            Request::Attach => drop(self.clients.insert(id)),
            Request::Acquire(need) => {
                // Real requests keep their order, ahead of every warm-up.
                let first_warm_up = self
                    .queue
                    .iter()
                    .position(|ticket| ticket.need.background && !need.background);
                let ticket = Ticket {
                    id,
                    need: *need,
                    beat: Instant::now(),
                    sender: sender.clone(),
                    told: String::new(),
                };
                self.queue
                    .insert(first_warm_up.unwrap_or(self.queue.len()), ticket);
            }
            Request::Beat => self
                .granted
                .iter_mut()
                .filter(|ticket| ticket.id == id)
                .for_each(|ticket| ticket.beat = Instant::now()),
            Request::Done(report) if self.granted.iter().any(|ticket| ticket.id == id) => {
                self.reports.push(report)
            }
            Request::Done(_) => {}
            Request::Stop { unload } => {
                self.stoppers.push(sender.clone());
                order = Some(if unload { Order::Unload } else { Order::Stop });
            }
            Request::Retire => order = Some(Order::Retire),
        }
        if order > self.order {
            self.order = order;
        }
    }

    pub fn leave(&mut self, id: u64) {
        if self.granted.iter().any(|ticket| ticket.id == id) {
            self.active = Instant::now();
        }
        self.clients.remove(&id);
        self.queue.retain(|ticket| ticket.id != id);
        self.granted.retain(|ticket| ticket.id != id);
    }

    /// Whether the current server will do for a need. `serve` shares its model on its own terms.
    pub fn serves(&self, need: &Need) -> bool {
        self.spec.as_ref().is_some_and(|spec| {
            if self.foreground {
                spec.model == need.spec.model
            } else {
                spec.same_server(&need.spec)
            }
        })
    }

    /// Answers the waiting tickets that `which` picks, and takes them out of the queue.
    pub fn dismiss(&mut self, reply: &Reply, which: impl Fn(&Self, &Ticket) -> bool) {
        let (gone, kept): (VecDeque<_>, _) = std::mem::take(&mut self.queue)
            .into_iter()
            .partition(|ticket| which(self, ticket));
        self.queue = kept;
        gone.iter().for_each(|ticket| ticket.send(reply.clone()));
    }

    /// Takes back the granted slots that `which` picks.
    pub fn revoke(&mut self, reply: &Reply, which: impl Fn(&Ticket) -> bool) {
        self.granted
            .extract_if(.., |ticket| which(ticket))
            .for_each(|ticket| ticket.send(reply.clone()));
    }

    pub fn tell_queue(&mut self, text: &str) {
        self.queue.iter_mut().for_each(|ticket| ticket.tell(text));
    }
}
