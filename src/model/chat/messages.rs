//! The `messages` of a chat request. Pure.
//!
//! In our own tool protocol the tools are described in the system prompt, and calls and results
//! go as plain messages. In either protocol the messages take a form that the chat template shows
//! whole.

use std::borrow::Cow;

use do_something_launcher::units::digest;
use serde_json::{Map, Value, json};

use super::SERVER_ITEMS;
use crate::config::WireFormat;
use crate::model::backend::{Backend, Dialect};
use crate::model::message::{Call, Image, Message, Prefix, Reply, Request};
use crate::model::{plain, shield, step};

/// Mistral's templates demand that a call's id is this many letters or digits.
const MISTRAL_ID_LENGTH: usize = 9;

pub struct MessageWriter<'a> {
    pub backend: &'a Backend,
    pub sees_images: bool,
    pub is_plain: bool,
}

impl MessageWriter<'_> {
    /// Whether calls and results go as plain messages, in a protocol of our own.
    pub fn writes_calls_as_text(&self) -> bool {
        self.backend.uses_steps || self.is_plain
    }

    pub fn write(&self, request: &Request) -> Vec<Value> {
        let system = self.system_prompt(request.prefix);
        let mut messages = Cow::Borrowed(request.messages);
        if self.backend.takes_one_call_to_a_reply() && !self.writes_calls_as_text() {
            messages = one_call_to_a_reply(request.messages).into();
        }
        let mut wire = vec![json!({"role": "system", "content": system})];
        for message in messages.iter() {
            match message {
                // A small model would copy a filler, so the messages around it are joined.
                Message::Assistant(reply) if self.is_plain && *reply == Reply::filler() => {}
                Message::User { text, images } if self.is_plain => {
                    let text = plain::with_further_commands(text);
                    push_from_user(&mut wire, self.content(&text, images), "\n\n");
                }
                Message::Result { text, .. } if self.is_plain => {
                    push_from_user(&mut wire, shield::raise(text).into(), "\n\n");
                }
                Message::User { text, images } if self.backend.uses_steps => {
                    let text = step::with_further_tools(text, &request.prefix.tools);
                    wire.push(json!({"role": "user", "content": self.content(&text, images)}));
                }
                Message::User { text, images } => {
                    wire.push(json!({"role": "user", "content": self.content(text, images)}));
                }
                Message::Assistant(reply) => wire.push(self.assistant(reply)),
                Message::Result { text, .. } if self.backend.uses_steps => {
                    let text =
                        format!("<tool_response>\n{}\n</tool_response>", shield::raise(text));
                    push_from_user(&mut wire, text.into(), "\n");
                }
                Message::Result { id, text } => wire.push(object([
                    ("role", "tool".into()),
                    ("tool_call_id", self.call_id(id).into()),
                    ("content", shield::raise(text).into()),
                ])),
            }
        }
        if self.backend.quirks().misplaces_system {
            wire.remove(0);
            open_first_prompt_with(&system, &mut wire);
        }
        wire
    }

    /// What is the same in every project comes first, so that it stays cached.
    fn system_prompt(&self, prefix: &Prefix) -> String {
        let mut text = prefix.instructions.clone();
        if self.is_plain {
            text += &format!("\n\n{}", plain::describe_commands(&prefix.tools));
        } else if self.backend.uses_steps && !prefix.tools.is_empty() {
            text += &format!("\n\n{}", step::describe_tools(&prefix.tools));
        }
        if self.sees_images && !prefix.tools.is_empty() && !self.is_plain {
            text += "\n\nread_file can also show you an image file.";
        }
        shield::raise(&format!("{text}\n\n{}", prefix.project)).into_owned()
    }

    /// A user's message. A model without vision is only told that there are images.
    fn content(&self, text: &str, images: &[Image]) -> Value {
        let mut text = shield::raise(text).into_owned();
        if images.is_empty() || !self.sees_images {
            for image in images {
                text += &format!("\n[image: {}]", image.mime);
            }
            return text.into();
        }
        let mut parts = vec![json!({"type": "text", "text": text})];
        for image in images {
            let url = format!("data:{};base64,{}", image.mime, image.data);
            parts.push(json!({"type": "image_url", "image_url": {"url": url}}));
        }
        parts.into()
    }

    fn assistant(&self, reply: &Reply) -> Value {
        let mut reply = Cow::Borrowed(reply);
        if self.backend.speaks_harmony() {
            self.suit_to_harmony(reply.to_mut());
        }
        let mut message = json!({"role": "assistant", "content": reply.text});
        if let Some(field) = self.field_for_reasoning(&reply) {
            message[field] = json!(reply.reasoning);
        }
        if let Some(kept) = &reply.server_items
            && self.backend.issuer().as_ref() == Some(&kept.issuer)
        {
            message[SERVER_ITEMS] = json!(kept.items);
        }
        if self.is_plain {
            message["content"] = shield_once(&plain::write_reply(&reply)).into();
            return message;
        }
        if self.backend.uses_steps {
            message["content"] = shield_once(&step::write_steps(&reply)).into();
            return message;
        }
        if reply.calls.is_empty() {
            return message;
        }
        message["tool_calls"] = reply.calls.iter().map(|call| self.call(call)).collect();
        // TGI takes either content or calls, and prefers even an empty content.
        if self.backend.dialect == Dialect::Tgi
            && let Some(fields) = message.as_object_mut()
        {
            fields.shift_remove("content");
        }
        message
    }

    /// Where a past reply's reasoning goes, if it is sent back. That is mostly where it came.
    fn field_for_reasoning<'r>(&self, reply: &'r Reply) -> Option<&'r str> {
        const USUAL: &str = "reasoning_content";
        match self.backend.dialect {
            // DeepSeek refuses a past reply without the field, even if that had no reasoning.
            Dialect::DeepSeek => Some(USUAL),
            _ if reply.reasoning.is_empty() || !self.takes_reasoning() => None,
            // mlx_lm.server writes `reasoning`, but hands what it gets straight to the template.
            Dialect::Mlx => Some(USUAL),
            _ => Some(reply.reasoning_field.as_deref().unwrap_or(USUAL)),
        }
    }

    fn takes_reasoning(&self) -> bool {
        let is_refused = matches!(self.backend.dialect, Dialect::OpenAi | Dialect::Gemini);
        !is_refused && !self.backend.quirks().trips_on_reasoning
    }

    /// gpt-oss's template raises an error on a channel tag in a past reply, and on a call that has
    /// both text and reasoning. It shows either of the two as reasoning, so they are joined.
    fn suit_to_harmony(&self, reply: &mut Reply) {
        reply.text = shield_once(&reply.text);
        reply.reasoning = shield_once(&reply.reasoning);
        let has_native_call = !reply.calls.is_empty() && !self.writes_calls_as_text();
        let has_both = !reply.text.is_empty() && !reply.reasoning.is_empty();
        // The Responses API's own item stands for the reasoning, and would leave the text out.
        let has_own_item =
            self.backend.wire_format == WireFormat::Responses && reply.server_items.is_some();
        if has_native_call && has_both && self.takes_reasoning() && !has_own_item {
            let text = std::mem::take(&mut reply.text);
            reply.reasoning += &format!("\n\n{text}");
        }
    }

    fn call(&self, call: &Call) -> Value {
        let function = object([
            ("name", call.name.as_str().into()),
            ("arguments", arguments(call).into()),
        ]);
        let mut wire = object([
            ("id", self.call_id(&call.id).into()),
            ("type", "function".into()),
            ("function", function),
        ]);
        if let Some(extra) = &call.extra {
            wire["extra_content"] = extra.clone();
        }
        wire
    }

    /// A server's own ids go back as they came, unless Mistral's template would refuse them.
    fn call_id(&self, id: &str) -> String {
        let suits_mistral =
            id.len() == MISTRAL_ID_LENGTH && id.bytes().all(|byte| byte.is_ascii_alphanumeric());
        if suits_mistral || !self.is_mistral() {
            id.to_owned()
        } else {
            digest(id)[..MISTRAL_ID_LENGTH].to_owned()
        }
    }

    /// Devstral, Codestral and Ministral are of the family too.
    fn is_mistral(&self) -> bool {
        self.backend.found.template.contains("[TOOL_CALLS]")
            || self.backend.model.to_lowercase().contains("stral")
    }
}

/// Rewrites each reply with several calls as one reply for each, followed by that call's result.
/// The text and the reasoning stay with the first call.
fn one_call_to_a_reply(messages: &[Message]) -> Vec<Message> {
    let mut rewritten = Vec::new();
    let mut later_calls = Vec::new();
    for message in messages {
        let mut message = message.clone();
        match &mut message {
            Message::Assistant(reply) if reply.calls.len() > 1 => {
                later_calls = reply.calls.split_off(1);
            }
            // Results come in the order of their calls.
            Message::Result { .. }
                if matches!(rewritten.last(), Some(Message::Result { .. }))
                    && !later_calls.is_empty() =>
            {
                rewritten.push(Message::Assistant(Reply {
                    calls: vec![later_calls.remove(0)],
                    ..Reply::default()
                }));
            }
            _ => {}
        }
        rewritten.push(message);
    }
    rewritten
}

/// Puts the system prompt at the start of the first message, which is always the user's.
fn open_first_prompt_with(system: &str, wire: &mut Vec<Value>) {
    let Some(first) = wire.first_mut() else {
        wire.push(json!({"role": "user", "content": system}));
        return;
    };
    let text = match &mut first["content"] {
        Value::Array(parts) => &mut parts[0]["text"],
        text => text,
    };
    *text = format!("{system}\n\n{}", text.as_str().unwrap_or_default()).into();
}

/// Unlike `json!`, this moves the values in. A long history has thousands of them to a request.
fn object<const N: usize>(fields: [(&str, Value); N]) -> Value {
    Value::Object(Map::from_iter(
        fields.map(|(name, value)| (name.into(), value)),
    ))
}

fn arguments(call: &Call) -> String {
    shield_once(&serde_json::to_string(&call.arguments).expect("the keys are strings"))
}

/// The model may have copied a control token out of a file with or without its mark.
fn shield_once(written_by_model: &str) -> String {
    shield::raise(&shield::lower(written_by_model)).into_owned()
}

/// Adds a user's message. It joins one that stands before it, because roles must alternate.
fn push_from_user(wire: &mut Vec<Value>, content: Value, separator: &str) {
    let earlier = wire.pop_if(|last| last["role"] == "user");
    let content = match (earlier.map(|mut it| it["content"].take()), content) {
        (None, content) => content,
        (Some(Value::String(earlier)), Value::String(text)) => (earlier + separator + &text).into(),
        (Some(earlier), content) => [as_parts(earlier), as_parts(content)].concat().into(),
    };
    wire.push(json!({"role": "user", "content": content}));
}

fn as_parts(content: Value) -> Vec<Value> {
    match content {
        Value::Array(parts) => parts,
        text => vec![json!({"type": "text", "text": text})],
    }
}
