//! One turn: from the user's prompt to the model's last word.

use std::time::Duration;

use tokio_util::sync::CancellationToken;

use super::guard::{Guard, Verdict};
use super::input::Part;
use super::warm::Occasion;
use super::{Halt, Session, State, Step, Stop, instructions};
use crate::config::{Mode, Profile};
use crate::event::{Event, Frontend, Wait};
use crate::history::{Entry, Prompt, Settings, context};
use crate::model::Prefix;
use crate::text;

const MCP_PATIENCE: Duration = Duration::from_secs(10);

pub struct Turn<'a> {
    pub session: &'a Session,
    pub state: &'a mut State,
    pub frontend: &'a dyn Frontend,
    pub cancel: CancellationToken,
    /// As they were when the turn began.
    pub profile: Profile,
    pub settings: Settings,
    pub wait: Wait<'a>,
    /// The warm-up to begin after a turn that does not ask the model.
    pub owed: Option<Occasion>,
    pub asked_model: bool,
}

impl<'a> Turn<'a> {
    pub fn new(
        session: &'a Session,
        state: &'a mut State,
        frontend: &'a dyn Frontend,
        cancel: CancellationToken,
    ) -> Self {
        let choices = session.choices.lock().unwrap();
        let (profile, settings, wait) = (
            choices.profile().clone(),
            choices.settings.clone(),
            Wait::new(frontend),
        );
        state.link.begin_turn();
        Self {
            session,
            state,
            frontend,
            cancel,
            profile,
            settings,
            wait,
            owed: None,
            asked_model: false,
        }
    }

    pub async fn run(&mut self, parts: Vec<Part>) -> Step {
        let config = self.check_config();
        let Some(prompt) = self.obey_or_expand(parts).await? else {
            return Ok(());
        };
        config?;
        self.asked_model = true;
        self.begin(prompt).await?;

        let mut guard = Guard::default();
        for _ in 0..self.profile.max_turn_requests {
            let completion = self.ask_model().await?;
            let verdict = match completion.reply.calls.as_slice() {
                [] => guard.judge_answer(
                    &completion,
                    self.session.mode(),
                    self.ran_out_of_context(&completion),
                ),
                calls => self.answer_all(calls, &mut guard).await?,
            };
            match verdict {
                Verdict::GoOn => {}
                Verdict::Nudge(text) => self.record(Entry::Nudge { text: text.into() })?,
                Verdict::Done => return Ok(()),
                Verdict::GiveUp(halt) => return Err(halt),
            }
        }
        let limit = self.profile.max_turn_requests;
        let why = format!(
            "Stopped after {limit} requests to the model in one turn. Say \"continue\", or raise `max_turn_requests`."
        );
        Err(Halt::Stop(Stop::MaxTurnRequests, why))
    }

    fn check_config(&mut self) -> Step {
        let mut choices = self.session.choices.lock().unwrap();
        let mended = choices.reload_if_broken(&self.session.workspace.root)?;
        (self.profile, self.settings) = (choices.profile().clone(), choices.settings.clone());
        let (warning, servers) = (
            choices.config.warning.clone(),
            choices.config.mcp_servers.clone(),
        );
        drop(choices);
        if mended {
            self.state.tools.mcp.add(servers, &self.session.workspace);
            self.frontend.emit(Event::Settings);
        }
        warning.iter().for_each(|warning| self.warn_once(warning));
        Ok(())
    }

    /// The prompt is in the log before anything can go wrong with the server.
    async fn begin(&mut self, prompt: Prompt) -> Step {
        if !self
            .entries()
            .iter()
            .any(|entry| matches!(entry, Entry::User(_)))
        {
            self.frontend.emit(Event::Title {
                text: crate::secrets::redact(&prompt.title()).into_owned(),
            });
        }
        let has_images = !prompt.images.is_empty();
        self.note_settings()?;
        self.record(Entry::User(prompt))?;
        self.get_ready().await?;
        if has_images && !self.request().sees_images() {
            self.frontend.notice(
                "This model takes no images, so it was only told that there is one. If it does, set `supports_vision`.",
            );
        }
        Ok(())
    }

    pub async fn get_ready(&mut self) -> Step {
        if self.profile.server.source().is_some() || self.profile.server.base_url().is_none() {
            do_something_launcher::lease::resume();
        }
        self.settle_prefix().await?;
        self.await_warm_up().await?;
        self.connect().await
    }

    /// Gives the MCP servers their time, once, and fixes what every request begins with.
    async fn settle_prefix(&mut self) -> Step {
        let first = !std::mem::replace(&mut self.state.settled, true);
        if first && !self.state.tools.mcp.pending().is_empty() {
            self.wait.show(format!(
                "Waiting for MCP servers: {}",
                text::code(&self.state.tools.mcp.pending().join(", "))
            ));
            let waited = self
                .unless_cancelled(tokio::time::timeout(
                    MCP_PATIENCE,
                    self.state.tools.mcp.settled(),
                ))
                .await;
            self.state.settled = waited.is_ok();
            drop(waited?);
            self.wait.finish(|| "Waited for the MCP servers".into());
            for name in self.state.tools.mcp.pending() {
                self.frontend.notice(&format!(
                    "The MCP server {} is slow. Its tools join after the next `/compact`.",
                    text::code(name)
                ));
            }
        }
        let failures = self.state.tools.mcp.failures().into_iter();
        let failures: Vec<String> = failures
            .map(|(name, why)| {
                format!(
                    "The MCP server {} failed, so its tools are missing: {why}.",
                    text::code(name)
                )
            })
            .collect();
        failures.iter().for_each(|failure| self.warn_once(failure));
        self.record_prefix(first)
    }

    /// Tools change only with `fresh_tools`, because that costs the whole cache.
    pub fn prefix(&self, fresh_tools: bool) -> Prefix {
        let logged = context::prefix(self.entries());
        Prefix {
            instructions: self
                .profile
                .system_prompt
                .clone()
                .unwrap_or_else(|| instructions::SYSTEM.into()),
            project: logged.map_or_else(
                || instructions::project(&self.session.workspace),
                |logged| logged.project.clone(),
            ),
            tools: match logged {
                Some(logged) if !fresh_tools => logged.tools.clone(),
                _ => self.state.tools.specs(),
            },
        }
    }

    fn record_prefix(&mut self, fresh_tools: bool) -> Step {
        let prefix = self.prefix(fresh_tools);
        if context::prefix(self.entries()) != Some(&prefix) {
            self.record(Entry::Prefix(prefix))
        } else {
            Ok(())
        }
    }

    /// Records a change to the history's past. The cache is lost anyway, so late tools join now.
    pub fn rewrite(&mut self, entry: Entry) -> Step {
        self.record(entry)?;
        self.owed = Some(Occasion::Cold);
        self.record_prefix(true)
    }

    /// Logs what the user has picked since, and tells the model when plan mode begins or ends.
    pub fn note_settings(&mut self) -> Step {
        let now = Settings {
            mode: self.session.mode(),
            ..self.settings.clone()
        };
        let logged = context::settings(self.entries());
        if logged == Some(&now) {
            return Ok(());
        }
        let planning = now.mode == Mode::Plan;
        if planning != logged.is_some_and(|logged| logged.mode == Mode::Plan) {
            self.record(Entry::Note {
                text: if planning {
                    instructions::PLAN_ON
                } else {
                    instructions::PLAN_OFF
                }
                .into(),
            })?;
        }
        self.record(Entry::Settings(now))
    }

    pub fn entries(&self) -> &[Entry] {
        self.state.log.entries()
    }

    pub fn record(&mut self, entry: Entry) -> Step {
        Ok(self.state.log.record(entry)?)
    }

    pub fn warn_once(&mut self, warning: &str) {
        if self.frontend.is_attended() && self.state.told.insert(warning.to_owned()) {
            self.frontend.notice(warning);
        }
    }

    pub async fn unless_cancelled<T>(&self, work: impl Future<Output = T>) -> Step<T> {
        self.cancel
            .run_until_cancelled(work)
            .await
            .ok_or(Halt::Cancelled)
    }
}

impl Drop for Turn<'_> {
    fn drop(&mut self) {
        self.state.link.grant = None;
    }
}
