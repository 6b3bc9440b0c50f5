//! A session's log, with what turns it into requests: the prefix, the tools and the budget.

use std::collections::{BTreeMap, HashSet};
use std::sync::Arc;
use std::time::Duration;

use anyhow::Result;
use serde::Serialize;

use super::controls::Controls;
use super::halt::TurnResult;
use super::{instructions, project_text};
use crate::config::{CommandRules, McpServer, Mode, SandboxSettings};
use crate::context::budget::{Budget, Calibration, WeightCache};
use crate::context::weight;
use crate::history::{Entry, Ledger, Log, Settings, query};
use crate::model::{ModelClient, Prefix, Reply};
use crate::tools::{RUN_SHELL, Toolbox};
use crate::undo::{Undoer, standing};
use crate::workspace::hooks::Hooks;
use crate::workspace::instructions::rules;
use crate::workspace::{Workspace, blocking};
use crate::{orient, text};

/// How long the first prompt waits for MCP servers.
const MCP_PATIENCE: Duration = Duration::from_secs(10);
/// A server's id for a call is kept if it is unique and of a length that every backend takes.
const USABLE_ID_LENGTHS: std::ops::RangeInclusive<usize> = 9..=256;

/// A call that the user, the mode or a rule did not allow.
#[derive(Clone, Serialize)]
pub struct RefusedCall {
    pub tool: String,
    /// The title of its card, which names the file or command.
    pub title: String,
}

pub struct Conversation {
    pub log: Log,
    pub tools: Toolbox,
    pub workspace: Arc<Workspace>,
    pub rules: CommandRules,
    pub sandbox: SandboxSettings,
    /// Those of the present turn.
    pub refused_calls: Vec<RefusedCall>,
    /// What the user has added to the prompt of the present turn.
    pub steering: Vec<String>,
    pub hooks: Hooks,
    /// The hooks for the start of a session have run.
    pub has_started: bool,
    /// The user has been asked about the project's own MCP servers.
    pub has_offered_servers: bool,
    /// The spelling in which the project's test command has been seen to work.
    pub learnt_check: Option<String>,
    /// The check has taken too long to be run before the work.
    pub has_slow_check: bool,
    /// The model writes plain code.
    is_plain: bool,
    /// The user's picks when the turn began.
    settings: Settings,
    /// The profile's replacement for our instructions.
    system_prompt: Option<String>,
    /// The project's map and test command. They are found once, so that the first request begins
    /// as the warm-up did.
    survey: Option<String>,
    calibration: Calibration,
    weight_cache: WeightCache,
    /// The MCP servers have had their time. From then on the tools change only when the history
    /// is rewritten or a server says so, because a change of tools costs the whole prompt cache.
    tools_are_fixed: bool,
}

impl Conversation {
    pub fn new(log: Log, tools: Toolbox, workspace: Arc<Workspace>) -> Self {
        Self {
            is_plain: query::prefix(log.entries()).is_some_and(|prefix| prefix.is_plain),
            hooks: Hooks::none(&workspace, &log.id),
            has_started: false,
            has_offered_servers: false,
            learnt_check: None,
            log,
            tools,
            workspace,
            rules: CommandRules::default(),
            sandbox: SandboxSettings::default(),
            refused_calls: Vec::new(),
            steering: Vec::new(),
            has_slow_check: false,
            settings: Settings::default(),
            system_prompt: None,
            survey: None,
            calibration: Calibration::default(),
            weight_cache: WeightCache::default(),
            tools_are_fixed: false,
        }
    }

    pub fn begin_turn(&mut self, settings: Settings, system_prompt: Option<String>) {
        self.refused_calls.clear();
        self.steering.clear();
        self.settings = settings;
        self.system_prompt = system_prompt;
    }

    /// Surveys the project for the prefix, unless that is done or the log has a prefix already.
    pub async fn survey_project(&mut self) {
        if self.survey.is_none() && query::prefix(self.entries()).is_none() {
            let (root, host) = (
                self.workspace.real_root.clone(),
                self.workspace.host.clone(),
            );
            self.survey = Some(blocking::run(move || orient::survey(&root, &host.env)).await);
        }
    }

    pub fn entries(&self) -> &[Entry] {
        self.log.entries()
    }

    pub fn record(&mut self, entry: Entry) -> Result<()> {
        self.log.record(entry)
    }

    /// Logs a file as seen. The rules of its folders go along with it.
    pub fn record_sighting(&mut self, sighting: Entry, window: Option<u64>) -> Result<()> {
        if let Entry::Seen { path, .. } = &sighting {
            let rules = rules::above_file(&self.workspace, path);
            let most_bytes = self.budget().result_limit(window) / 2;
            Ledger::new(&mut self.log).record_rules(rules, most_bytes)?;
        }
        self.record(sighting)
    }

    pub fn undoer(&mut self, is_automatic: bool) -> Undoer<'_> {
        Undoer {
            log: &mut self.log,
            workspace: &self.workspace,
            is_automatic,
        }
    }

    /// Records a change to the history's past. The cache is lost anyway, so late tools join now.
    pub fn rewrite(&mut self, entry: Entry) -> Result<()> {
        self.record(entry)?;
        self.record_prefix(self.prefix_with_new_tools())
    }

    /// Takes the conversation back to this line. What the server has cached before it still serves.
    pub fn rewind(&mut self, to: usize, mode: Mode) -> Result<()> {
        self.record(Entry::Rewound { to })?;
        self.calibration = Calibration::default();
        self.record_settings(mode)
    }

    /// Gives what [`Self::end_task`] must be given back.
    pub fn begin_task(&mut self, prompt: String) -> Result<Calibration> {
        self.record(Entry::TaskBegan { prompt })?;
        Ok(std::mem::take(&mut self.calibration))
    }

    /// Takes the side conversation back, but for what the user has refused in it.
    pub fn end_task(&mut self, calibration: Calibration, mode: Mode) -> Result<()> {
        let Some(began) = query::open_task(self.entries()) else {
            return Ok(());
        };
        let side = &self.entries()[began..];
        let refusals = side.iter().filter(|it| matches!(it, Entry::Refused { .. }));
        let mut kept: Vec<Entry> = refusals.cloned().collect();
        let open_calls = query::unanswered_calls(side);
        if open_calls.iter().any(|call| call.name == RUN_SHELL) {
            kept.push(Entry::Uncovered {
                text: standing::INTERRUPTED.into(),
            });
        }
        self.record(Entry::TaskEnded { began })?;
        self.calibration = calibration;
        kept.into_iter().try_for_each(|entry| self.record(entry))?;
        self.record_settings(mode)
    }

    /// Records a reply, unless it is empty. Each call first gets an id that no other call has.
    pub fn record_reply(&mut self, reply: &mut Reply) -> Result<()> {
        if *reply == Reply::default() {
            return Ok(());
        }
        if !reply.calls.is_empty() {
            let mut in_this_reply = HashSet::new();
            for call in &mut reply.calls {
                let is_used = query::calls(self.entries()).any(|earlier| earlier.id == call.id)
                    || !in_this_reply.insert(call.id.clone());
                // The server's items may refer to the id.
                let is_bound = reply.server_items.is_some() && !call.id.is_empty();
                let is_usable = is_bound || USABLE_ID_LENGTHS.contains(&call.id.len());
                if is_used || !is_usable {
                    call.id = text::new_id();
                }
            }
        }
        self.record(Entry::Reply(reply.clone()))
    }

    /// Logs what the user has picked since, and tells the model when plan mode begins or ends.
    pub fn record_settings(&mut self, mode: Mode) -> Result<()> {
        let now = Settings {
            mode,
            ..self.settings.clone()
        };
        let logged = query::settings(self.entries());
        if logged == Some(&now) {
            return Ok(());
        }
        let was_planning = logged.is_some_and(|logged| logged.mode == Mode::Plan);
        if mode == Mode::Plan && !was_planning {
            self.record_note(instructions::PLAN_ON)?;
        } else if mode != Mode::Plan && was_planning {
            self.record_note(instructions::PLAN_OFF)?;
        }
        self.record(Entry::Settings(now))
    }

    /// Records words that go to the model with the next prompt or result.
    pub fn record_note(&mut self, text: &str) -> Result<()> {
        self.record(Entry::Note { text: text.into() })
    }

    /// Names this conversation to the supervisor. The name changes when the cache is lost.
    pub fn thread(&self) -> String {
        let task = query::open_task(self.entries()).map(|line| format!("-{line}"));
        format!(
            "{}{}.{}",
            self.log.id,
            task.unwrap_or_default(),
            query::epoch(self.entries())
        )
    }

    pub fn budget(&self) -> Budget<'_> {
        let prefix_weight = match query::prefix(self.entries()) {
            Some(logged) => weight::of_prefix(logged),
            None => weight::of_prefix(&self.prefix_with_new_tools()),
        };
        Budget {
            entries: self.entries(),
            prefix_weight,
            calibration: self.calibration,
            cache: &self.weight_cache,
        }
    }

    /// Notes that the history, as it stands, is this many tokens.
    pub fn calibrate(&mut self, tokens: u64) {
        self.calibration = self.budget().calibrated(tokens);
    }

    /// What the turn's requests begin with.
    pub fn prefix(&self) -> &Prefix {
        query::prefix(self.entries()).expect("the prefix is settled before any request")
    }

    /// Takes up the protocol that suits a model, which must be connected.
    pub fn adapt_to(&mut self, model: &ModelClient) {
        self.is_plain = model.suits_plain_code();
    }

    /// What the next turn's requests will begin with.
    pub fn next_prefix(&self) -> Prefix {
        let mut prefix = self.prefix_with_new_tools();
        if self.tools_are_fixed
            && let Some(logged) = query::prefix(self.entries())
            && logged.is_plain == prefix.is_plain
        {
            prefix.tools = logged.tools.clone();
        }
        prefix
    }

    /// Whether the prefix still waits for an MCP server.
    pub fn awaits_mcp(&self) -> bool {
        !self.tools_are_fixed && !self.tools.mcp.pending().is_empty()
    }

    /// Connects to more MCP servers, whose tools join the prefix.
    pub fn add_servers(&mut self, servers: BTreeMap<String, McpServer>) {
        self.tools.mcp.add(servers, &self.workspace);
        self.tools_are_fixed = false;
    }

    /// Gives the MCP servers their time, once.
    pub async fn await_tools(&mut self, controls: &Controls<'_>) -> TurnResult {
        if self.awaits_mcp() {
            self.wait_for_mcp(controls).await?;
        }
        for (name, why) in self.tools.mcp.failures() {
            controls.frontend.warn_once(&format!(
                "The MCP server {} failed, so its tools are missing: {why}.",
                text::code(name)
            ));
        }
        Ok(())
    }

    /// Fixes what every request begins with.
    pub fn settle_prefix(&mut self, model: &ModelClient) -> Result<()> {
        self.adapt_to(model);
        let prefix = self.next_prefix();
        self.tools_are_fixed = true;
        self.record_prefix(prefix)
    }

    /// Offers the model the tools that an MCP server has now, if it has said that they changed.
    pub async fn follow_mcp_changes(&mut self, controls: &Controls<'_>) -> TurnResult {
        if !controls.unless_cancelled(self.tools.mcp.refresh()).await? {
            return Ok(());
        }
        let prefix = self.prefix_with_new_tools();
        if prefix.tools != self.prefix().tools {
            let news = "An MCP server has changed its tools, so the prompt is read again.";
            controls.frontend.notice(news);
        }
        Ok(self.record_prefix(prefix)?)
    }

    async fn wait_for_mcp(&self, controls: &Controls<'_>) -> TurnResult {
        let mcp = &self.tools.mcp;
        let names = text::code(&mcp.pending().join(", "));
        controls
            .wait
            .show(format!("Waiting for MCP servers: {names}"));
        // Those that are still pending afterwards are named below.
        let waiting = tokio::time::timeout(MCP_PATIENCE, mcp.settled());
        let _ = controls.unless_cancelled(waiting).await?;
        controls.wait.finish(|| "Waited for the MCP servers".into());
        for name in mcp.pending() {
            controls.frontend.notice(&format!(
                "The MCP server {} is slow. Its tools join after the next `/compact`.",
                text::code(name)
            ));
        }
        Ok(())
    }

    fn prefix_with_new_tools(&self) -> Prefix {
        // The project's text stays as it was when the session began.
        let (project, rules) = match query::prefix(self.entries()) {
            Some(logged) => (logged.project.clone(), logged.rules.clone()),
            None => (
                project_text::describe(&self.workspace, self.survey.as_deref()),
                Some(project_text::rules_files(&self.workspace)),
            ),
        };
        let ours = if self.is_plain {
            instructions::BRIEF_SYSTEM
        } else {
            instructions::SYSTEM
        };
        Prefix {
            instructions: self.system_prompt.as_deref().unwrap_or(ours).into(),
            project,
            rules,
            tools: self.tools.specs(self.is_plain),
            is_plain: self.is_plain,
        }
    }

    fn record_prefix(&mut self, prefix: Prefix) -> Result<()> {
        if query::prefix(self.entries()) == Some(&prefix) {
            return Ok(());
        }
        self.record(Entry::Prefix(prefix))
    }
}
