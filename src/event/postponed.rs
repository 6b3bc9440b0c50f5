//! A frontend for work in the background, whose notices wait for the next prompt.

use std::sync::Mutex;

use async_trait::async_trait;

use super::frontend::{Answer, Event, Frontend, Question};

#[derive(Default)]
pub struct Postponed(Mutex<Vec<String>>);

impl Postponed {
    /// Shows the notices that have been kept, and forgets them.
    pub fn show_on(&self, frontend: &dyn Frontend) {
        for text in self.0.lock().unwrap().drain(..) {
            frontend.notice(&text);
        }
    }
}

#[async_trait]
impl Frontend for Postponed {
    fn emit(&self, event: Event) {
        if let Event::Notice { text } = event {
            self.0.lock().unwrap().push(text);
        }
    }

    async fn ask(&self, _: Question) -> Answer {
        Answer::No
    }

    fn is_attended(&self) -> bool {
        false
    }

    /// The turn gives such a warning by itself.
    fn warn_once(&self, _: &str) {}
}
