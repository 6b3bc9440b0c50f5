//! A session and its turns. It speaks [`Event`]s to a [`Frontend`], and knows nothing of ACP or of terminals.

mod ask;
mod budget;
mod calls;
mod choices;
mod commands;
mod compaction;
mod exchange;
mod guard;
mod input;
mod instructions;
mod link;
mod recovery;
mod stats;
mod turn;
mod undo;
mod warm;

use std::collections::{BTreeMap, HashSet};
use std::path::PathBuf;
use std::sync::{Arc, Mutex};

use anyhow::Result;
use tokio_util::sync::CancellationToken;

use self::budget::Gauge;
use self::choices::Choices;
pub use self::choices::Setting;
pub use self::input::Part;
use self::link::Link;
use self::stats::Stats;
use self::turn::Turn;
use self::warm::{Occasion, WarmUp};
use crate::config::McpServer;
use crate::event::{Event, Frontend, Status};
use crate::history::{Entry, Log, context};
use crate::tools::Toolbox;
use crate::workspace::{Editor, Workspace};
use crate::{secrets, text};

#[derive(Clone, Copy, Debug, PartialEq, serde::Serialize)]
#[serde(rename_all = "snake_case")]
pub enum Stop {
    EndTurn,
    MaxTokens,
    MaxTurnRequests,
    Cancelled,
}

/// Why a turn ends early.
enum Halt {
    Cancelled,
    /// With what to tell the user.
    Stop(Stop, String),
    Failed(anyhow::Error),
}

impl From<anyhow::Error> for Halt {
    fn from(error: anyhow::Error) -> Self {
        Self::Failed(error)
    }
}

type Step<T = ()> = Result<T, Halt>;

pub struct Opening {
    pub log: Log,
    pub cwd: PathBuf,
    pub frontend: Arc<dyn Frontend>,
    pub editor: Arc<dyn Editor>,
    pub app: Arc<crate::app::App>,
    pub mcp_servers: BTreeMap<String, McpServer>,
    /// Start from what the user last picked in an editor.
    pub remembers: bool,
}

pub struct Session {
    pub id: String,
    frontend: Arc<dyn Frontend>,
    workspace: Workspace,
    /// Apart from the state, so that it can change in mid-turn.
    choices: Mutex<Choices>,
    cancel: Mutex<CancellationToken>,
    warm_up: Mutex<Option<WarmUp>>,
    /// Held for the length of a turn.
    state: tokio::sync::Mutex<State>,
}

struct State {
    log: Log,
    link: Link,
    tools: Toolbox,
    gauge: Gauge,
    stats: Stats,
    /// Warnings that this session has had.
    told: HashSet<String>,
    /// The MCP servers have had their time, and the prefix is fixed until the history is next rewritten.
    settled: bool,
}

impl Session {
    /// Returns at once. MCP servers connect in the background.
    pub fn open(opening: Opening) -> Result<Arc<Self>> {
        let Opening {
            log,
            cwd,
            frontend,
            editor,
            app,
            mut mcp_servers,
            remembers,
        } = opening;
        let workspace = Workspace::new(cwd, editor, app.host.clone())?;
        let choices = Choices::new(
            &workspace.root,
            app,
            context::settings(log.entries()),
            remembers,
        );
        mcp_servers.extend(choices.config.mcp_servers.clone());
        let mut tools = Toolbox::default();
        tools.mcp.add(mcp_servers, &workspace);
        let (id, link, gauge, stats) = (
            log.id.clone(),
            Link::default(),
            Gauge::default(),
            Stats::default(),
        );
        let state = State {
            log,
            link,
            tools,
            gauge,
            stats,
            told: HashSet::new(),
            settled: false,
        }
        .into();
        let (cancel, warm_up) = Default::default();
        Ok(Arc::new(Self {
            id,
            frontend,
            workspace,
            choices: choices.into(),
            cancel,
            warm_up,
            state,
        }))
    }

    /// The turn is subject to [`Session::cancel`] from this call on. A failure has been told to the user too.
    pub fn prompt(
        self: &Arc<Self>,
        parts: Vec<Part>,
    ) -> impl Future<Output = Result<Stop, String>> + use<> {
        let (session, cancel) = (self.clone(), self.cancel.lock().unwrap().clone());
        async move {
            let interrupted = session.interrupt_warm_up();
            let Some(mut state) = cancel.run_until_cancelled(session.state.lock()).await else {
                return Ok(Stop::Cancelled);
            };
            let mut turn = Turn::new(&session, &mut state, &*session.frontend, cancel.clone());
            turn.owed = interrupted;
            let outcome = turn.run(parts).await;
            let replied =
                (outcome.is_ok() && turn.state.link.is_managed()).then_some(Occasion::Replied);
            let next = if turn.asked_model { replied } else { turn.owed };
            drop(turn);
            if let Some(occasion) = next {
                session.begin_warm_up(occasion);
            }
            let (said, ending) = match outcome {
                _ if cancel.is_cancelled() => return Ok(Stop::Cancelled),
                Ok(()) => return Ok(Stop::EndTurn),
                Err(Halt::Cancelled) => return Ok(Stop::Cancelled),
                Err(Halt::Stop(stop, why)) => (why, Some(stop)),
                Err(Halt::Failed(error)) => {
                    (secrets::redact(&format!("{error:#}")).into_owned(), None)
                }
            };
            session.frontend.notice(&said);
            ending.ok_or(said)
        }
    }

    pub fn cancel(&self) {
        std::mem::take(&mut *self.cancel.lock().unwrap()).cancel();
    }

    /// Ends all work, and waits until the log is at rest.
    pub async fn close(&self) {
        self.cancel();
        self.warm_up.lock().unwrap().take();
        let mut state = self.state.lock().await;
        self.warm_up.lock().unwrap().take();
        state.log.close();
    }

    /// Shows the session so far.
    pub async fn replay(&self) {
        let state = self.state.lock().await;
        let (entries, emit) = (state.log.entries(), |event| self.frontend.emit(event));
        let skip_narration = self.choices.lock().unwrap().profile().skip_narration;
        for entry in entries {
            match entry.clone() {
                Entry::User(prompt) => emit(Event::User { text: prompt.text }),
                Entry::Reply(reply) => {
                    if !reply.reasoning.is_empty() {
                        emit(Event::Thought {
                            text: reply.reasoning,
                        });
                    }
                    if !reply.text.is_empty() && (!skip_narration || reply.calls.is_empty()) {
                        emit(Event::Text { text: reply.text });
                    }
                }
                Entry::Result { card, .. } => emit(Event::Card(card)),
                Entry::Undone { .. } => self.frontend.notice("Edits were taken back with `/undo`."),
                Entry::Cleared => self.frontend.notice("The context was cleared."),
                Entry::Unreadable => self
                    .frontend
                    .notice("A damaged line of this session's log was skipped."),
                _ => {}
            }
        }
        for call in context::unanswered(entries) {
            let title = format!("{} (interrupted)", text::code(&call.name));
            emit(Event::Card(crate::event::Card {
                id: text::new_id(),
                title,
                status: Status::Failed,
                ..Default::default()
            }));
        }
        if let steps @ [_, ..] = context::plan(entries) {
            emit(Event::Plan {
                steps: steps.to_vec(),
            });
        }
    }

    /// The slash commands: name, description, and a hint if it takes text.
    pub fn commands(&self) -> Vec<commands::Listing> {
        commands::list(&self.workspace)
    }
}
