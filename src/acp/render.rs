//! Our events as session updates, and our questions as permission requests.

use std::collections::HashSet;
use std::path::PathBuf;
use std::sync::{Arc, Mutex, Weak};

use agent_client_protocol::v1::schema::*;
use async_trait::async_trait;
use serde_json::{Value, json};

use super::Connection;
use crate::agent::Session;
use crate::event::{Answer, Body, Card, Event, Frontend, Kind, Question, Status, Step, StepStatus};

pub struct Renderer {
    connection: Connection,
    id: SessionId,
    /// Zed's extension that gives a command which we run ourselves a terminal card.
    shows_terminals: bool,
    cwd: PathBuf,
    state: Mutex<State>,
}

#[derive(Default)]
struct State {
    session: Weak<Session>,
    /// The cards that the editor knows and that may still change.
    cards: HashSet<String>,
    /// The message being streamed has text, so a notice needs a paragraph of its own.
    mid_message: bool,
    /// That text ends inside a code block.
    fences: usize,
    profile: String,
}

pub fn offers(client: &ClientCapabilities, extension: &str) -> bool {
    client
        .meta
        .as_ref()
        .and_then(|meta| meta.get(extension))
        .is_some_and(|offered| offered == true)
}

/// The profiles as legacy modes, and every picker as a config option.
pub fn options(session: &Session) -> (SessionModeState, Vec<SessionConfigOption>) {
    let settings = session.settings();
    let mode = |(value, label, about): &(String, String, Option<String>)| {
        SessionMode::new(value.clone(), label).description(about.clone())
    };
    let modes = SessionModeState::new(
        settings[0].current.clone(),
        settings[0].options.iter().map(mode).collect(),
    );
    let option = |setting: crate::agent::Setting| {
        let choice = |(value, label, about): (String, String, Option<String>)| {
            SessionConfigSelectOption::new(value, label).description(about)
        };
        let choices: Vec<SessionConfigSelectOption> =
            setting.options.into_iter().map(choice).collect();
        SessionConfigOption::select(setting.id, setting.name, setting.current, choices).category(
            match setting.id {
                "permission_mode" => SessionConfigOptionCategory::Mode,
                "thinking" => SessionConfigOptionCategory::ThoughtLevel,
                _ => SessionConfigOptionCategory::Model,
            },
        )
    };
    (modes, settings.into_iter().map(option).collect())
}

fn chunk(text: String) -> ContentChunk {
    ContentChunk::new(text.into())
}

fn meta(value: Value) -> Option<Meta> {
    serde_json::from_value(value).ok()
}

fn plan_entry(step: Step) -> PlanEntry {
    let status = match step.status {
        StepStatus::Pending => PlanEntryStatus::Pending,
        StepStatus::InProgress => PlanEntryStatus::InProgress,
        StepStatus::Completed => PlanEntryStatus::Completed,
    };
    PlanEntry::new(step.content, PlanEntryPriority::Medium, status)
}

impl Renderer {
    pub fn new(
        connection: Connection,
        id: SessionId,
        client: &ClientCapabilities,
        cwd: PathBuf,
    ) -> Self {
        Self {
            connection,
            id,
            shows_terminals: offers(client, "terminal_output"),
            cwd,
            state: Mutex::default(),
        }
    }

    pub fn attach(&self, session: &Arc<Session>) {
        let profile = session.settings().swap_remove(0).current;
        *self.state.lock().unwrap() = State {
            session: Arc::downgrade(session),
            profile,
            ..State::default()
        };
    }

    fn session(&self) -> Option<Arc<Session>> {
        self.state.lock().unwrap().session.upgrade()
    }

    fn send(&self, update: SessionUpdate) {
        // This fails only once the editor is gone, and then the process is ending.
        let _ = self
            .connection
            .send_notification(SessionNotification::new(self.id.clone(), update));
    }

    pub fn begin_turn(&self) {
        self.end_message();
        self.list_commands();
    }

    fn end_message(&self) -> (bool, bool) {
        let mut state = self.state.lock().unwrap();
        (
            std::mem::take(&mut state.mid_message),
            std::mem::take(&mut state.fences) % 2 == 1,
        )
    }

    pub fn list_commands(&self) {
        let Some(session) = self.session() else {
            return;
        };
        let commands = session.commands().into_iter().map(|command| {
            let input = command.hint.map(|hint| {
                AvailableCommandInput::Unstructured(UnstructuredCommandInput::new(hint))
            });
            AvailableCommand::new(command.name, command.description).input(input)
        });
        self.send(SessionUpdate::AvailableCommandsUpdate(
            AvailableCommandsUpdate::new(commands.collect()),
        ));
    }

    /// Keeps the legacy mode and the config options in step.
    pub fn show_settings(&self, mode_was_set: bool) {
        let Some((modes, options)) = self.session().as_deref().map(options) else {
            return;
        };
        let before = std::mem::replace(
            &mut self.state.lock().unwrap().profile,
            modes.current_mode_id.to_string(),
        );
        if mode_was_set || before != *modes.current_mode_id.0 {
            self.send(SessionUpdate::CurrentModeUpdate(CurrentModeUpdate::new(
                modes.current_mode_id,
            )));
        }
        self.send(SessionUpdate::ConfigOptionUpdate(ConfigOptionUpdate::new(
            options,
        )));
    }

    fn fields(&self, card: Card) -> ToolCallUpdateFields {
        let kind = match card.kind {
            Kind::Read => ToolKind::Read,
            Kind::Edit => ToolKind::Edit,
            Kind::Search => ToolKind::Search,
            Kind::Execute => ToolKind::Execute,
            Kind::Plan => ToolKind::Think,
            Kind::Approval => ToolKind::SwitchMode,
            Kind::Progress | Kind::Other => ToolKind::Other,
        };
        let status = match card.status {
            Status::Pending => ToolCallStatus::Pending,
            Status::Running => ToolCallStatus::InProgress,
            Status::Done => ToolCallStatus::Completed,
            Status::Failed => ToolCallStatus::Failed,
        };
        let content = match card.body {
            Some(Body::Markdown { text }) => Some(text.into()),
            Some(Body::Diff { old, new }) => Some(
                Diff::new(card.path.clone().unwrap_or_default(), new)
                    .old_text(old)
                    .into(),
            ),
            Some(Body::Terminal { id }) => Some(ToolCallContent::Terminal(Terminal::new(id))),
            Some(Body::Local { .. }) if self.shows_terminals => {
                Some(ToolCallContent::Terminal(Terminal::new(card.id)))
            }
            Some(Body::Local { text, .. }) => text.map(|text| crate::text::fence(&text).into()),
            None => None,
        };
        let locations = card
            .path
            .map(|path| vec![ToolCallLocation::new(path).line(card.line)]);
        ToolCallUpdateFields::new()
            .title(card.title)
            .kind(kind)
            .status(status)
            .content(content.map(|content| vec![content]))
            .locations(locations)
    }

    fn card(&self, card: Card) {
        let id = card.id.clone();
        let terminal = match &card.body {
            Some(Body::Local { text: None, .. }) => {
                json!({"terminal_info": {"terminal_id": id, "cwd": self.cwd.to_string_lossy()}})
            }
            Some(Body::Local { exit_code, .. }) => {
                json!({"terminal_exit": {"terminal_id": id, "exit_code": exit_code.unwrap_or(1)}})
            }
            _ => Value::Null,
        };
        let terminal = meta(terminal).filter(|_| self.shows_terminals);
        // Zed sets a terminal up only for a whole `tool_call`, which it takes as an update if it knows the id.
        let opens_terminal = terminal
            .as_ref()
            .is_some_and(|meta| meta.contains_key("terminal_info"));
        let known = {
            let cards = &mut self.state.lock().unwrap().cards;
            if matches!(card.status, Status::Done | Status::Failed) {
                cards.remove(&id)
            } else {
                !cards.insert(id.clone())
            }
        };
        let fields = self.fields(card);
        self.send(if known && !opens_terminal {
            SessionUpdate::ToolCallUpdate(ToolCallUpdate::new(id, fields).meta(terminal))
        } else {
            self.end_message();
            let mut call = ToolCall::new(id, "").meta(terminal);
            call.update(fields);
            SessionUpdate::ToolCall(call)
        });
    }
}

#[async_trait]
impl Frontend for Renderer {
    fn emit(&self, event: Event) {
        self.send(match event {
            Event::User { text } => {
                self.end_message();
                SessionUpdate::UserMessageChunk(chunk(text))
            }
            Event::Text { text } => {
                let mut state = self.state.lock().unwrap();
                (state.mid_message, state.fences) = (true, state.fences + text.matches("```").count());
                SessionUpdate::AgentMessageChunk(chunk(text))
            }
            Event::Thought { text } => SessionUpdate::AgentThoughtChunk(chunk(text)),
            Event::Notice { text } => {
                tracing::warn!("{text}");
                let gap = match self.end_message() {
                    (_, true) => "\n```\n\n",
                    (true, _) => "\n\n",
                    _ => "",
                };
                SessionUpdate::AgentMessageChunk(chunk(format!("{gap}> {}\n\n", text.replace('\n', "\n> "))))
            }
            Event::Card(card) => return self.card(card),
            Event::Output { id, text } if self.shows_terminals => {
                let output = json!({"terminal_output": {"terminal_id": id, "data": text.replace('\n', "\r\n")}});
                SessionUpdate::ToolCallUpdate(ToolCallUpdate::new(id, ToolCallUpdateFields::new()).meta(meta(output)))
            }
            Event::Output { .. } => return,
            Event::Plan { steps } => SessionUpdate::Plan(Plan::new(steps.into_iter().map(plan_entry).collect())),
            Event::Usage { used, size } => SessionUpdate::UsageUpdate(UsageUpdate::new(used, size)),
            Event::Title { text } => SessionUpdate::SessionInfoUpdate(
                SessionInfoUpdate::new().title(crate::secrets::redact(&text).into_owned()),
            ),
            Event::Settings => return self.show_settings(false),
        });
    }

    async fn ask(&self, question: Question) -> Answer {
        let Question {
            card,
            once,
            always,
            no,
            ..
        } = question;
        if !self.state.lock().unwrap().cards.contains(&card.id) {
            self.card(card.clone());
        }
        let options = [
            Some(PermissionOption::new(
                "allow_once",
                once,
                PermissionOptionKind::AllowOnce,
            )),
            always.clone().map(|always| {
                PermissionOption::new("allow_always", always, PermissionOptionKind::AllowAlways)
            }),
            Some(PermissionOption::new(
                "reject_once",
                no,
                PermissionOptionKind::RejectOnce,
            )),
        ];
        let call = ToolCallUpdate::new(card.id.clone(), self.fields(card));
        let request = RequestPermissionRequest::new(
            self.id.clone(),
            call,
            options.into_iter().flatten().collect(),
        );
        match self
            .connection
            .send_request(request)
            .block_task()
            .await
            .map(|response| response.outcome)
        {
            Ok(RequestPermissionOutcome::Selected(chosen))
                if *chosen.option_id.0 == *"allow_once" =>
            {
                Answer::Once
            }
            Ok(RequestPermissionOutcome::Selected(chosen))
                if *chosen.option_id.0 == *"allow_always" && always.is_some() =>
            {
                Answer::Always
            }
            _ => Answer::No,
        }
    }
}
