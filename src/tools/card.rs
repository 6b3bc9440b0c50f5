//! The card of one call, which is a tool's only way to show the user anything.

use std::path::Path;

use crate::event::{Body, Card, Event, Frontend, Kind, Status, Step};

/// The `set_` methods show nothing by themselves. What they set goes out when the card is next
/// shown, when the user is asked, or when the call ends.
pub struct CallCard<'a> {
    frontend: &'a dyn Frontend,
    card: Card,
}

impl<'a> CallCard<'a> {
    pub fn new(frontend: &'a dyn Frontend, card: Card) -> Self {
        Self { frontend, card }
    }

    pub fn into_card(self) -> Card {
        self.card
    }

    pub fn as_card(&self) -> &Card {
        &self.card
    }

    pub fn set_title(&mut self, title: String) {
        self.card.title = title;
    }

    /// Sets the line at which the editor opens the card's file.
    pub fn set_line(&mut self, line: usize) {
        self.card.line = line.try_into().ok();
    }

    pub fn set_body(&mut self, body: Body) {
        self.card.body = Some(body);
    }

    /// Shows what the call is about to do.
    pub fn describe(&mut self, kind: Kind, title: String, path: Option<&Path>) {
        self.card.kind = kind;
        self.card.title = title;
        self.card.path = path.map(Path::to_owned);
        self.show();
    }

    /// Shows that the work has begun.
    pub fn running(&mut self) {
        self.card.status = Status::Running;
        self.show();
    }

    /// Shows more output of a command that runs in this process.
    pub fn output(&self, text: String) {
        let id = self.card.id.clone();
        self.frontend.emit(Event::Output { id, text });
    }

    /// Tells the user something beside the card, unless the session has said it already.
    pub fn warn_once(&self, text: &str) {
        self.frontend.warn_once(text);
    }

    /// Replaces the plan that the user sees.
    pub fn plan(&self, steps: Vec<Step>) {
        self.frontend.emit(Event::Plan { steps });
    }

    fn show(&self) {
        self.frontend.emit(Event::Card(self.card.clone()));
    }
}
