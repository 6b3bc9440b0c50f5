//! What agents and the supervisor say to each other: one JSON value a line over the supervisor's socket.
//!
//! Releases meet here after an upgrade, so this only ever grows: add fields with defaults, and never change
//! [`Reply::Hello`] or [`Request::Retire`].

use std::io;

use futures::{SinkExt, StreamExt};
use serde::de::DeserializeOwned;
use serde::{Deserialize, Serialize};
use tokio_util::codec::{Framed, LinesCodec};

use crate::api::Api;
use crate::failure::Failure;
use crate::plan::Spec;
use crate::unix::Stream;

pub const VERSION: &str = env!("CARGO_PKG_VERSION");

#[derive(Serialize, Deserialize)]
#[serde(tag = "type", rename_all = "snake_case")]
pub enum Request {
    /// Counts this connection as a client for as long as it is open.
    Attach,
    /// Asks for a slot. Closing the connection gives it back.
    Acquire(Box<Need>),
    /// The request has made progress.
    Beat,
    Done(Report),
    /// Stops the server now. With `unload`, a `serve` stays.
    Stop {
        unload: bool,
    },
    /// Finishes the requests under way, then exits.
    Retire,
}

#[derive(Clone, Default, Serialize, Deserialize)]
#[serde(default)]
pub struct Need {
    pub spec: Spec,
    /// Names the prompt's prefix: `SESSION.N`, where N changes when the prefix does.
    pub thread: String,
    /// A warm-up: it replaces no running model and gives way to any real request.
    pub background: bool,
    /// For a router, the model that will be asked.
    pub model: Option<String>,
}

#[derive(Clone, Default, Serialize, Deserialize)]
#[serde(default)]
pub struct Report {
    pub thread: String,
    /// Tokens that the server took from its cache, if it says.
    pub cached: Option<u64>,
}

#[derive(Clone, Serialize, Deserialize)]
#[serde(tag = "type", rename_all = "snake_case")]
pub enum Reply {
    /// The first line on every connection.
    Hello(Box<Hello>),
    /// What the client is waiting for.
    Progress {
        text: String,
    },
    /// Something that the user should know.
    Note {
        text: String,
    },
    Granted(Slot),
    Failed(Failure),
    /// The slot is taken back; ask again.
    Lost {
        reason: String,
    },
    /// A warm-up is not wanted now.
    Declined,
    /// The user stopped the server.
    Stopped,
}

#[derive(Clone, Default, Serialize, Deserialize)]
#[serde(default)]
pub struct Hello {
    pub version: String,
    /// The supervisor is a `serve`.
    pub foreground: bool,
    pub status: Status,
    pub spec: Option<Spec>,
}

#[derive(Clone, Default, Serialize, Deserialize)]
#[serde(default)]
pub struct Slot {
    pub api: Api,
    pub pid: u32,
    /// The slot still holds this thread's prompt, so naming it saves a copy of its cache.
    pub pin: Option<u32>,
    /// The thread's prompt needs no warm-up.
    pub warm: bool,
}

#[derive(Clone, Copy, Debug, Default, PartialEq, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum State {
    #[default]
    Stopped,
    Loading,
    Ready,
    Restarting,
    Failed,
}

/// The output of `status --json`.
#[derive(Clone, Debug, Default, Serialize, Deserialize)]
#[serde(default)]
pub struct Status {
    pub state: State,
    pub url: Option<String>,
    pub model: Option<String>,
    pub pid: Option<u32>,
    pub supervisor_pid: Option<u32>,
    pub restarts: u32,
    pub clients: usize,
    pub context: Option<u64>,
    pub slots: Option<u64>,
    /// Requests under way or waiting.
    pub requests: usize,
    /// Why it failed or last restarted.
    pub reason: Option<String>,
}

impl Status {
    pub fn is_running(&self) -> bool {
        !matches!(self.state, State::Stopped | State::Failed)
    }
}

impl std::fmt::Display for Status {
    fn fmt(&self, f: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
        write!(f, "{}", format!("{:?}", self.state).to_lowercase())?;
        self.model
            .iter()
            .try_for_each(|model| write!(f, ": {model}"))?;
        if let (Some(url), Some(pid)) = (&self.url, self.pid) {
            write!(f, " at {url} (pid {pid})")?;
        }
        if let (Some(context), Some(slots)) = (self.context, self.slots) {
            write!(f, ", context {context}, slots {slots}")?;
        }
        if self.is_running() {
            write!(
                f,
                ", clients {}, requests {}, restarts {}",
                self.clients, self.requests, self.restarts
            )?;
        }
        self.reason
            .iter()
            .try_for_each(|reason| write!(f, "\nLast fault: {reason}"))
    }
}

pub struct Wire(Framed<Stream, LinesCodec>);

impl Wire {
    pub fn new(stream: Stream) -> Self {
        Self(Framed::new(
            stream,
            LinesCodec::new_with_max_length(4 << 20),
        ))
    }

    pub async fn send(&mut self, message: &impl Serialize) -> io::Result<()> {
        self.0
            .send(serde_json::to_string(message)?)
            .await
            .map_err(io::Error::other)
    }

    /// The next message that this release understands, or `None` once the other side is gone. Safe to cancel.
    pub async fn receive<T: DeserializeOwned>(&mut self) -> Option<T> {
        loop {
            if let Ok(message) = serde_json::from_str(&self.0.next().await?.ok()?) {
                return Some(message);
            }
        }
    }
}
