//! The card that shows a wait of the agent's own, such as loading a model.

use std::sync::Mutex;

use super::card::{Card, Kind, Status};
use super::frontend::{Event, Frontend};
use crate::text;

/// One card whose title carries the progress.
/// It appears with the first news, and it fails if it is dropped unfinished.
pub struct Wait<'a> {
    pub frontend: &'a dyn Frontend,
    card: Mutex<Option<Card>>,
}

impl<'a> Wait<'a> {
    pub fn new(frontend: &'a dyn Frontend) -> Self {
        Self {
            frontend,
            card: Mutex::new(None),
        }
    }

    pub fn show(&self, title: String) {
        let mut card = self.card.lock().unwrap();
        let card = card.get_or_insert_with(progress_card);
        if card.title != title {
            card.title = title;
            self.frontend.emit(Event::Card(card.clone()));
        }
    }

    /// Closes the card, if one is shown. Later news opens another.
    pub fn finish(&self, title: impl FnOnce() -> String) {
        if let Some(mut card) = self.card.lock().unwrap().take() {
            card.title = title();
            card.status = Status::Done;
            self.frontend.emit(Event::Card(card));
        }
    }

    pub fn fail(&self) {
        if let Some(mut card) = self.card.lock().unwrap().take() {
            card.status = Status::Failed;
            self.frontend.emit(Event::Card(card));
        }
    }
}

impl Drop for Wait<'_> {
    fn drop(&mut self) {
        self.fail();
    }
}

fn progress_card() -> Card {
    Card {
        id: text::new_id(),
        kind: Kind::Progress,
        status: Status::Running,
        ..Card::default()
    }
}
