//! Weight: roughly the bytes that something comes to in the prompt.
//! It is cheap to work out, and the budget turns it into tokens.

use serde::Serialize;

use crate::history::Entry;
use crate::model::{Message, Prefix, Reply, plain};

/// Code and JSON run to about this many bytes a token. Prose runs to more.
pub const BYTES_PER_TOKEN: usize = 3;
/// What a chat template adds around a message or a call.
const FRAMING: usize = 30;
const IMAGE: usize = 1000 * BYTES_PER_TOKEN;

pub fn of_json(value: &impl Serialize) -> usize {
    serde_json::to_string(value).map_or(0, |text| text.len())
}

pub fn of_messages(messages: &[Message]) -> usize {
    messages.iter().map(of_message).sum()
}

pub fn of_message(message: &Message) -> usize {
    let content = match message {
        Message::User { text, images } => text.len() + images.len() * IMAGE,
        Message::Assistant(reply) => of_reply(reply),
        Message::Result { text, .. } => text.len(),
    };
    FRAMING + content
}

/// Plain code has a short list of commands in the place of the built-in tools' schemas.
pub fn of_prefix(prefix: &Prefix) -> usize {
    if !prefix.is_plain {
        return of_json(prefix);
    }
    prefix.instructions.len() + prefix.project.len() + plain::describe_commands(&prefix.tools).len()
}

pub fn of_entry(entry: &Entry) -> usize {
    match entry {
        Entry::User(prompt) => prompt.for_model().len() + prompt.images.len() * IMAGE,
        Entry::Reply(reply) => of_reply(reply),
        Entry::Result { text, .. }
        | Entry::Note { text }
        | Entry::Nudge { text }
        | Entry::Steering { text, .. } => text.len(),
        Entry::Briefing { before, after } => before.len() + after.len(),
        Entry::TaskBegan { prompt } => prompt.len(),
        Entry::Rules { text, .. } | Entry::Carried { text } => text.len(),
        Entry::Image(_) => IMAGE,
        _ => 0,
    }
}

fn of_reply(reply: &Reply) -> usize {
    let mut weight = reply.text.len() + reply.reasoning.len() + reply.thought.len();
    for call in &reply.calls {
        weight += FRAMING + call.name.len() + of_json(&call.arguments);
    }
    weight
}
