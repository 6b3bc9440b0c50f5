//! What a slash command is given, and what it gives back.

use std::sync::Mutex;

use crate::agent::{BackgroundWarmUp, Controls, Conversation, Input};
use crate::app::App;
use crate::history::Goal;
use crate::model::{ModelClient, Occasion};
use crate::session::choices::Choices;

pub struct Invocation<'a> {
    /// The text after the command's name.
    pub argument: &'a str,
    pub app: &'a App,
    pub choices: &'a Mutex<Choices>,
    pub conversation: &'a mut Conversation,
    pub model: &'a mut ModelClient,
    pub controls: &'a Controls<'a>,
    pub warm_up: &'a BackgroundWarmUp,
    /// The warm-up to start when the command is done.
    pub next_warm_up: &'a mut Option<Occasion>,
}

pub enum Response {
    /// Markdown for the user. The model is not asked.
    Answer(String),
    /// What the model gets in place of the typed text.
    Prompt(String),
    /// The same, for a prompt whose answer these side conversations give.
    Tasks(String, Vec<String>),
    /// An earlier prompt, to be sent again as it was.
    Again(Input),
    /// These words are to be worked on until the check passes.
    Goal(String, Goal),
    /// The typed text goes to the model as it is.
    NoSuchCommand,
}

impl Response {
    pub fn answer(text: impl Into<String>) -> Self {
        Self::Answer(text.into())
    }
}

/// A command's prompt, followed by whatever the user typed after its name.
pub fn with_argument(prompt: &str, argument: &str) -> String {
    format!("{prompt}\n\n{argument}").trim_end().to_owned()
}
