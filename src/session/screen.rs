//! The frontend as a session speaks to it: keys are hidden, and no warning comes twice.

use std::collections::HashSet;
use std::sync::{Arc, Mutex};

use async_trait::async_trait;
use serde_json::json;

use crate::config::HookEvent;
use crate::event::{Answer, Event, Frontend, Question};
use crate::host::Secrets;
use crate::workspace::hooks::Hooks;

pub struct Screen {
    frontend: Arc<dyn Frontend>,
    secrets: Secrets,
    warnings_shown: Mutex<HashSet<String>>,
    hooks: Mutex<Option<Hooks>>,
}

impl Screen {
    pub fn new(frontend: Arc<dyn Frontend>, secrets: Secrets) -> Self {
        Self {
            frontend,
            secrets,
            warnings_shown: Mutex::default(),
            hooks: Mutex::default(),
        }
    }

    pub fn set_hooks(&self, hooks: Hooks) {
        *self.hooks.lock().unwrap() = Some(hooks);
    }
}

#[async_trait]
impl Frontend for Screen {
    fn emit(&self, mut event: Event) {
        // Tools hide the keys in their own output, and the model is never shown one.
        if let Event::Notice { text } | Event::Title { text } = &mut event {
            *text = self.secrets.redact(text).into_owned();
        }
        self.frontend.emit(event);
    }

    async fn ask(&self, question: Question) -> Answer {
        if let Some(hooks) = self.hooks.lock().unwrap().clone() {
            let details =
                json!({"notification_type": "permission_prompt", "message": question.card.title});
            tokio::spawn(async move {
                hooks
                    .run(HookEvent::Notification, &["permission_prompt"], details)
                    .await
            });
        }
        self.frontend.ask(question).await
    }

    fn can_ask(&self) -> bool {
        self.frontend.can_ask()
    }

    fn warn_once(&self, text: &str) {
        let is_new = self.warnings_shown.lock().unwrap().insert(text.to_owned());
        if is_new {
            self.notice(text);
        }
    }
}
