//! Asks the user before a download, an install or an edit of their settings.

use crate::event::{Answer, Body, Card, Event, Frontend, Question, Status};
use crate::text;

/// Something that we would like to do on the user's machine.
pub struct Proposal {
    pub title: String,
    /// What would happen, in Markdown.
    pub details: String,
    /// The label of the answer that agrees.
    pub accept_label: &'static str,
}

impl Proposal {
    /// Asks the user, and says whether they agreed.
    pub async fn ask(self, frontend: &dyn Frontend) -> bool {
        let mut card = Card {
            id: text::new_id(),
            title: self.title,
            body: Some(Body::Markdown { text: self.details }),
            ..Card::default()
        };
        let question = Question {
            card: card.clone(),
            once: self.accept_label.into(),
            always: None,
            auto: None,
            no: "Not now".into(),
            consent: true,
            flags: Some("`--yes`"),
        };
        let agreed = frontend.ask(question).await == Answer::Once;
        card.status = if agreed { Status::Done } else { Status::Failed };
        frontend.emit(Event::Card(card));
        agreed
    }
}
