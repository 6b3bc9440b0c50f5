//! One timed turn, in a session of its own.

use std::collections::BTreeMap;
use std::path::{Path, PathBuf};
use std::pin::pin;
use std::sync::{Arc, Mutex};
use std::time::{Duration, Instant};

use anyhow::Result;
use async_trait::async_trait;
use tokio_util::sync::CancellationToken;

use super::cause::TurnEnd;
use crate::app::App;
use crate::config::Thinking;
use crate::event::{Answer, Event, Frontend, Question};
use crate::history::{Goal, Log};
use crate::session::{Opening, Outcome, Part, Record, Session, Stop, TurnError};
use crate::workspace::NoEditor;

pub struct TimedTurn<'a> {
    pub app: Arc<App>,
    pub project: &'a Path,
    pub thinking: Thinking,
    pub timeout: Duration,
    pub has_goal: bool,
    /// Who is asked about an install or a download.
    pub user: Arc<dyn Frontend>,
    pub cancel: &'a CancellationToken,
}

pub struct FinishedTurn {
    pub end: TurnEnd,
    pub error: Option<TurnError>,
    /// What the agent last told the user. After an early end, it says why.
    pub last_notice: Option<String>,
    pub elapsed: Duration,
    pub outcome: Outcome,
    pub record: Record,
    pub log_path: PathBuf,
}

impl TimedTurn<'_> {
    pub async fn run(self, prompt: &str) -> Result<FinishedTurn> {
        let frontend = Arc::new(Quiet {
            user: self.user.clone(),
            last_notice: Mutex::default(),
        });
        let session = self.open(frontend.clone())?;

        // The clock starts after the warm-up, which in an editor runs while the user types.
        session.warm_up();
        let warming = session.finish_warm_up();
        self.cancel.run_until_cancelled(warming).await;
        let started = Instant::now();
        let ended = self.prompt(&session, prompt).await;
        let elapsed = started.elapsed();
        session.close().await;

        let log_name = format!("{}.jsonl", session.id);
        let last_notice = frontend.last_notice.lock().unwrap().take();
        Ok(FinishedTurn {
            end: *ended.as_ref().unwrap_or(&TurnEnd::Failed),
            error: ended.err(),
            last_notice,
            elapsed,
            outcome: session.outcome(),
            record: session.record().await,
            log_path: self.app.host.paths.sessions.join(log_name),
        })
    }

    fn open(&self, frontend: Arc<Quiet>) -> Result<Arc<Session>> {
        let session = Session::open(Opening {
            app: self.app.clone(),
            log: Log::new(&self.app.host, self.project),
            cwd: self.project.to_owned(),
            frontend,
            editor: Arc::new(NoEditor),
            other_folders: Vec::new(),
            mcp_servers: BTreeMap::new(),
            remembers: false,
        })?;
        session.pick_thinking(self.thinking)?;
        Ok(session)
    }

    async fn prompt(&self, session: &Arc<Session>, prompt: &str) -> Result<TurnEnd, TurnError> {
        let goal = self.has_goal.then(|| Goal {
            seconds: u32::MAX,
            ..Goal::default()
        });
        let mut turn = pin!(session.prompt_with_goal(vec![Part::Text(prompt.to_owned())], goal));
        let end = tokio::select! {
            biased;
            () = self.cancel.cancelled() => TurnEnd::Stopped(Stop::Cancelled),
            stop = &mut turn => return stop.map(TurnEnd::Stopped),
            () = tokio::time::sleep(self.timeout) => TurnEnd::TimedOut,
        };
        // The turn is left to wind down, so that its commands end and its log is whole.
        session.cancel();
        let _ = turn.await;
        Ok(end)
    }
}

/// Shows nothing of a turn, and allows nothing beyond the mode. Only an install is asked about.
struct Quiet {
    user: Arc<dyn Frontend>,
    last_notice: Mutex<Option<String>>,
}

#[async_trait]
impl Frontend for Quiet {
    fn can_ask(&self) -> bool {
        false
    }

    fn emit(&self, event: Event) {
        if let Event::Notice { text } = event {
            *self.last_notice.lock().unwrap() = Some(text);
        }
    }

    async fn ask(&self, question: Question) -> Answer {
        if question.consent {
            self.user.ask(question).await
        } else {
            Answer::No
        }
    }
}
