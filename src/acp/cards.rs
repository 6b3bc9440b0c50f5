//! Our cards as the protocol's tool calls.

use std::collections::HashSet;
use std::path::PathBuf;

use agent_client_protocol::v1::schema::*;
use serde_json::json;

use super::client::{extension_meta, offers_extension};
use crate::event::{Body, Card, Kind, Status};
use crate::text;

/// Zed's extension that gives a terminal card to a command which we run ourselves.
const TERMINAL_OUTPUT: &str = "terminal_output";
/// The exit code to show for a command that ended without one.
const UNKNOWN_EXIT_CODE: i32 = 1;

/// The cards of one session, as far as the editor knows them.
pub struct Cards {
    /// The editor offers [`TERMINAL_OUTPUT`].
    shows_terminals: bool,
    cwd: PathBuf,
    /// The ids of the cards that the editor has been sent and that may still change.
    open: HashSet<String>,
}

impl Cards {
    pub fn new(client: &ClientCapabilities, cwd: PathBuf) -> Self {
        Self {
            shows_terminals: offers_extension(client, TERMINAL_OUTPUT),
            cwd,
            open: HashSet::new(),
        }
    }

    pub fn is_open(&self, id: &str) -> bool {
        self.open.contains(id)
    }

    /// The update that shows a card: a whole tool call at first, and then changes to it.
    pub fn update(&mut self, card: Card) -> SessionUpdate {
        let id = card.id.clone();
        let was_open = self.is_open(&id);
        if card.status.is_final() {
            self.open.remove(&id);
        } else {
            self.open.insert(id.clone());
        }
        // Zed sets a terminal up only for a whole `tool_call`, which it takes as an update if it
        // knows the id.
        let opens_terminal =
            self.shows_terminals && matches!(card.body, Some(Body::Local { text: None, .. }));
        let meta = self.terminal_meta(&card);
        let fields = self.fields(card);
        if was_open && !opens_terminal {
            return SessionUpdate::ToolCallUpdate(ToolCallUpdate::new(id, fields).meta(meta));
        }
        let mut call = ToolCall::new(id, "").meta(meta);
        call.update(fields);
        SessionUpdate::ToolCall(call)
    }

    /// The update that adds output to a running command's card, if the editor can show it.
    pub fn output(&self, id: String, text: &str) -> Option<SessionUpdate> {
        if !self.shows_terminals {
            return None;
        }
        let output = json!({"terminal_id": id, "data": text.replace('\n', "\r\n")});
        let update = ToolCallUpdate::new(id, ToolCallUpdateFields::new())
            .meta(extension_meta(TERMINAL_OUTPUT, output));
        Some(SessionUpdate::ToolCallUpdate(update))
    }

    pub fn fields(&self, card: Card) -> ToolCallUpdateFields {
        let fields = ToolCallUpdateFields::new()
            .title(card.title.clone())
            .kind(tool_kind(card.kind))
            .status(tool_status(card.status));
        let location = card
            .path
            .clone()
            .map(|path| ToolCallLocation::new(path).line(card.line));
        fields
            .content(self.content(card).map(|content| vec![content]))
            .locations(location.map(|location| vec![location]))
    }

    fn content(&self, card: Card) -> Option<ToolCallContent> {
        let content = match card.body? {
            Body::Markdown { text } => text.into(),
            Body::Diff { old, new } => {
                let path = card.path.unwrap_or_default();
                Diff::new(path, new).old_text(old).into()
            }
            Body::Terminal { id } => ToolCallContent::Terminal(Terminal::new(id)),
            Body::Local { .. } if self.shows_terminals => {
                ToolCallContent::Terminal(Terminal::new(card.id))
            }
            Body::Local { text, .. } => text::fence(&text?).into(),
        };
        Some(content)
    }

    /// Tells the editor that a command which we run ourselves has started or ended.
    fn terminal_meta(&self, card: &Card) -> Option<Meta> {
        if !self.shows_terminals {
            return None;
        }
        let Some(Body::Local { text, exit_code }) = &card.body else {
            return None;
        };
        let is_running = text.is_none();
        if is_running {
            let info = json!({"terminal_id": card.id, "cwd": self.cwd.to_string_lossy()});
            return Some(extension_meta("terminal_info", info));
        }
        let exit_code = exit_code.unwrap_or(UNKNOWN_EXIT_CODE);
        let exit = json!({"terminal_id": card.id, "exit_code": exit_code});
        Some(extension_meta("terminal_exit", exit))
    }
}

/// Repeats a card's status. avante heeds a status only in such an update: without one it shows no
/// buttons for a question, and a card that was born finished seems to run for ever.
pub fn status_update(card: &Card) -> SessionUpdate {
    let fields = ToolCallUpdateFields::new().status(tool_status(card.status));
    SessionUpdate::ToolCallUpdate(ToolCallUpdate::new(card.id.clone(), fields))
}

fn tool_kind(kind: Kind) -> ToolKind {
    match kind {
        Kind::Read => ToolKind::Read,
        Kind::Edit => ToolKind::Edit,
        Kind::Search => ToolKind::Search,
        Kind::Execute => ToolKind::Execute,
        Kind::Plan => ToolKind::Think,
        Kind::Approval => ToolKind::SwitchMode,
        Kind::Progress | Kind::Other => ToolKind::Other,
    }
}

fn tool_status(status: Status) -> ToolCallStatus {
    match status {
        Status::Pending => ToolCallStatus::Pending,
        Status::Running => ToolCallStatus::InProgress,
        Status::Done => ToolCallStatus::Completed,
        Status::Failed => ToolCallStatus::Failed,
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    fn card(status: Status) -> Card {
        Card {
            id: "card".into(),
            status,
            ..Card::default()
        }
    }

    fn running_command() -> Card {
        let body = Body::Local {
            text: None,
            exit_code: None,
        };
        Card {
            body: Some(body),
            ..card(Status::Running)
        }
    }

    fn plain_editor() -> Cards {
        Cards::new(&ClientCapabilities::new(), "/project".into())
    }

    #[test]
    fn a_new_card_is_sent_whole() {
        let update = plain_editor().update(card(Status::Pending));
        assert!(matches!(update, SessionUpdate::ToolCall(_)));
    }

    #[test]
    fn a_known_card_is_sent_as_a_change() {
        let mut cards = plain_editor();
        cards.update(card(Status::Pending));
        let update = cards.update(running_command());
        assert!(matches!(update, SessionUpdate::ToolCallUpdate(_)));
    }

    #[test]
    fn a_known_card_is_sent_whole_to_open_a_terminal() {
        let client = ClientCapabilities::new().meta(extension_meta(TERMINAL_OUTPUT, true.into()));
        let mut cards = Cards::new(&client, "/project".into());
        cards.update(card(Status::Pending));
        let update = cards.update(running_command());
        assert!(matches!(update, SessionUpdate::ToolCall(_)));
    }

    #[test]
    fn a_finished_card_is_forgotten() {
        for status in [Status::Done, Status::Failed] {
            let mut cards = plain_editor();
            cards.update(card(Status::Pending));
            cards.update(card(status));
            assert!(!cards.is_open("card"), "{status:?}");
        }
    }
}
