//! The editor as a frontend: our events become session updates, and our questions become
//! permission requests.

use std::mem;
use std::sync::atomic::{AtomicBool, Ordering};
use std::sync::{Arc, Mutex, Weak};

use agent_client_protocol::v1::schema::*;
use async_trait::async_trait;

use super::cards::{self, Cards};
use super::client::{ClientFacts, Connection};
use super::permission;
use super::settings::Pickers;
use crate::event::{Answer, Card, Event, Frontend, Question, Step, StepStatus};
use crate::session::Session;

pub struct Renderer {
    connection: Connection,
    session_id: SessionId,
    client: ClientFacts,
    /// This is weak because the session holds the renderer.
    session: Mutex<Weak<Session>>,
    cards: Mutex<Cards>,
    message: Mutex<StreamedMessage>,
    /// The profile that the editor shows as the current mode.
    shown_profile: Mutex<String>,
    /// Until the first turn, cards are those of a replay.
    has_begun_a_turn: AtomicBool,
}

impl Renderer {
    pub fn new(
        connection: Connection,
        session_id: SessionId,
        cards: Cards,
        client: ClientFacts,
    ) -> Self {
        Self {
            connection,
            session_id,
            client,
            session: Mutex::default(),
            cards: Mutex::new(cards),
            message: Mutex::default(),
            shown_profile: Mutex::default(),
            has_begun_a_turn: AtomicBool::new(false),
        }
    }

    /// Names the session whose settings and commands are to be shown.
    pub fn attach(&self, session: &Arc<Session>) {
        *self.session.lock().unwrap() = Arc::downgrade(session);
        *self.shown_profile.lock().unwrap() = Pickers::of(session).current_profile();
    }

    pub fn begin_turn(&self) {
        self.has_begun_a_turn.store(true, Ordering::Relaxed);
        self.end_message();
        self.show_commands();
    }

    /// Sends the list of slash commands.
    pub fn show_commands(&self) {
        let Some(session) = self.session() else {
            return;
        };
        let mut commands = Vec::new();
        for command in session.commands() {
            let input = command
                .hint
                .map(UnstructuredCommandInput::new)
                .map(AvailableCommandInput::Unstructured);
            commands.push(AvailableCommand::new(command.name, command.description).input(input));
        }
        let update = AvailableCommandsUpdate::new(commands);
        self.send(SessionUpdate::AvailableCommandsUpdate(update));
    }

    /// Answers a change of mode by the editor: the mode is sent even if it is the same as before.
    pub fn confirm_mode(&self) {
        let Some(pickers) = self.pickers() else {
            return;
        };
        self.show_mode(pickers.current_profile());
        self.show_options(pickers.options);
    }

    /// Sends the config options, and keeps the mode in step with them.
    pub fn show_settings(&self) {
        let Some(pickers) = self.pickers() else {
            return;
        };
        let profile = pickers.current_profile();
        let profile_changed = *self.shown_profile.lock().unwrap() != profile;
        if profile_changed {
            self.show_mode(profile);
        }
        self.show_options(pickers.options);
    }

    fn show_mode(&self, profile: String) {
        *self.shown_profile.lock().unwrap() = profile.clone();
        let update = CurrentModeUpdate::new(profile);
        self.send(SessionUpdate::CurrentModeUpdate(update));
    }

    fn show_options(&self, options: Vec<SessionConfigOption>) {
        let update = ConfigOptionUpdate::new(options);
        self.send(SessionUpdate::ConfigOptionUpdate(update));
    }

    fn show_notice(&self, text: &str) {
        tracing::warn!("{text}");
        let notice = self.end_message().followed_by_notice(text);
        self.send(SessionUpdate::AgentMessageChunk(chunk(notice)));
    }

    fn show_card(&self, card: Card) {
        let is_live = self.has_begun_a_turn.load(Ordering::Relaxed);
        let ending = (is_live && card.status.is_final()).then(|| cards::status_update(&card));
        let update = self.cards.lock().unwrap().update(card);
        let is_new = matches!(update, SessionUpdate::ToolCall(_));
        self.send(update);
        if !is_new {
            return;
        }
        // The editor begins a new message below a new card.
        self.end_message();
        if let Some(ending) = ending {
            self.send(ending);
        }
    }

    fn show_output(&self, card_id: String, text: &str) {
        let update = self.cards.lock().unwrap().output(card_id, text);
        if let Some(update) = update {
            self.send(update);
        }
    }

    /// Begins a new message, and gives the one that it ends.
    fn end_message(&self) -> StreamedMessage {
        mem::take(&mut *self.message.lock().unwrap())
    }

    fn session(&self) -> Option<Arc<Session>> {
        self.session.lock().unwrap().upgrade()
    }

    fn pickers(&self) -> Option<Pickers> {
        self.session().as_deref().map(Pickers::of)
    }

    fn send(&self, update: SessionUpdate) {
        let notification = SessionNotification::new(self.session_id.clone(), update);
        // This fails only once the editor is gone, and then the process is ending.
        let _ = self.connection.send_notification(notification);
    }
}

#[async_trait]
impl Frontend for Renderer {
    fn emit(&self, event: Event) {
        match event {
            Event::User { text } => {
                self.end_message();
                self.send(SessionUpdate::UserMessageChunk(chunk(text)));
            }
            Event::Text { text } => {
                self.message.lock().unwrap().push(&text);
                self.send(SessionUpdate::AgentMessageChunk(chunk(text)));
            }
            Event::Thought { text } => self.send(SessionUpdate::AgentThoughtChunk(chunk(text))),
            Event::Notice { text } => self.show_notice(&text),
            Event::Card(card) => self.show_card(card),
            Event::Output { id, text } => self.show_output(id, &text),
            Event::Plan { steps } => {
                let entries = steps.into_iter().map(plan_entry).collect();
                self.send(SessionUpdate::Plan(Plan::new(entries)));
            }
            Event::Usage { used, size, .. } => {
                self.send(SessionUpdate::UsageUpdate(UsageUpdate::new(used, size)));
            }
            Event::Title { text } => {
                let update = SessionInfoUpdate::new().title(text);
                self.send(SessionUpdate::SessionInfoUpdate(update));
            }
            Event::Settings => self.show_settings(),
        }
    }

    async fn ask(&self, mut question: Question) -> Answer {
        if !self.client.shows_labels() {
            question.auto = None;
        }
        let options = permission::options(&question);
        let card = question.card;
        let is_shown = self.cards.lock().unwrap().is_open(&card.id);
        if !is_shown {
            self.show_card(card.clone());
        }
        self.send(cards::status_update(&card));
        let card_id = card.id.clone();
        let fields = self.cards.lock().unwrap().fields(card);
        let call = ToolCallUpdate::new(card_id, fields);
        let request = RequestPermissionRequest::new(self.session_id.clone(), call, options.clone());
        match self.connection.send_request(request).block_task().await {
            Ok(response) => permission::answer(&response.outcome, &options),
            Err(_) => Answer::No,
        }
    }
}

/// What has been sent of the agent's current message. The editor appends a notice to that
/// message, so the notice must first close whatever is open there.
#[derive(Default)]
struct StreamedMessage {
    has_text: bool,
    /// The number of code fences so far. While it is odd, a code block is open.
    fences: usize,
}

impl StreamedMessage {
    fn push(&mut self, text: &str) {
        self.has_text = true;
        self.fences += text.matches("```").count();
    }

    /// The Markdown that shows a notice after this message, as a quotation of its own.
    fn followed_by_notice(&self, notice: &str) -> String {
        let gap = if self.fences % 2 == 1 {
            "\n```\n\n"
        } else if self.has_text {
            "\n\n"
        } else {
            ""
        };
        let quoted = notice.replace('\n', "\n> ");
        format!("{gap}> {quoted}\n\n")
    }
}

fn chunk(text: String) -> ContentChunk {
    ContentChunk::new(text.into())
}

fn plan_entry(step: Step) -> PlanEntry {
    let status = match step.status {
        StepStatus::Pending => PlanEntryStatus::Pending,
        StepStatus::InProgress => PlanEntryStatus::InProgress,
        StepStatus::Completed => PlanEntryStatus::Completed,
    };
    PlanEntry::new(step.content, PlanEntryPriority::Medium, status)
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_notice_stands_apart_from_the_text_before_it() {
        let cases: [(&[&str], &str); 4] = [
            (&[], "> Note\n\n"),
            (&["Some text"], "\n\n> Note\n\n"),
            (&["```\ncode"], "\n```\n\n> Note\n\n"),
            (&["```\ncode", "\n```"], "\n\n> Note\n\n"),
        ];
        for (pieces, expected) in cases {
            let mut message = StreamedMessage::default();
            for piece in pieces {
                message.push(piece);
            }
            assert_eq!(message.followed_by_notice("Note"), expected, "{pieces:?}");
        }
    }

    #[test]
    fn every_line_of_a_notice_is_quoted() {
        let notice = StreamedMessage::default().followed_by_notice("One\nTwo");
        assert_eq!(notice, "> One\n> Two\n\n");
    }
}
