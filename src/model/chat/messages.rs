//! The `messages` of a chat request. Pure.
//!
//! Where the server takes no tools, they are described in the system prompt, and calls and
//! results go as tagged text.

use do_something_launcher::units::digest;
use serde_json::{Value, json};

use crate::model::backend::{Backend, Dialect};
use crate::model::message::{Call, Image, Message, Prefix, Reply, Request};
use crate::model::shield;

const HOW_TO_CALL: &str = "To call one, write this and stop:\n\
                           <tool_call>\n{\"name\": NAME, \"arguments\": OBJECT}\n</tool_call>";
/// Mistral's templates demand that a call's id is this many letters or digits.
const MISTRAL_ID_LENGTH: usize = 9;

pub struct MessageWriter<'a> {
    pub backend: &'a Backend,
    pub sees_images: bool,
}

impl MessageWriter<'_> {
    pub fn write(&self, request: &Request) -> Vec<Value> {
        let system = self.system_prompt(request.prefix);
        let mut wire = vec![json!({"role": "system", "content": system})];
        for message in request.messages {
            match message {
                Message::User { text, images } => {
                    wire.push(json!({"role": "user", "content": self.content(text, images)}));
                }
                Message::Assistant(reply) => wire.push(self.assistant(reply)),
                Message::Result { text, .. } if self.backend.prompted_tools => {
                    push_result_as_text(&mut wire, text);
                }
                Message::Result { id, text } => wire.push(json!({
                    "role": "tool",
                    "tool_call_id": self.call_id(id),
                    "content": shield::raise(text),
                })),
            }
        }
        wire
    }

    fn system_prompt(&self, prefix: &Prefix) -> String {
        let text = format!("{}\n\n{}", prefix.instructions, prefix.project);
        let mut text = shield::raise(&text).into_owned();
        if self.backend.prompted_tools && !prefix.tools.is_empty() {
            text += "\n\nTools:\n";
            for tool in &prefix.tools {
                text += &format!("{}\n", json!(tool));
            }
            text += HOW_TO_CALL;
        }
        text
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
        let mut message = json!({"role": "assistant", "content": reply.text});
        let takes_reasoning = !matches!(self.backend.dialect, Dialect::OpenAi | Dialect::Gemini);
        if takes_reasoning && !reply.reasoning.is_empty() {
            let field = reply.reasoning_field.as_deref();
            message[field.unwrap_or("reasoning_content")] = json!(reply.reasoning);
        }
        if reply.calls.is_empty() {
            return message;
        }
        if self.backend.prompted_tools {
            message["content"] = with_calls_as_text(reply).into();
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

    fn call(&self, call: &Call) -> Value {
        let mut wire = json!({
            "id": self.call_id(&call.id),
            "type": "function",
            "function": {"name": call.name, "arguments": arguments(call)},
        });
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

/// A call's arguments as JSON text, with each control token shielded exactly once.
/// The model may have copied such a token out of a file with or without its mark.
fn arguments(call: &Call) -> String {
    let text = json!(call.arguments).to_string();
    shield::raise(&shield::lower(&text)).into_owned()
}

fn with_calls_as_text(reply: &Reply) -> String {
    let mut parts = Vec::new();
    if !reply.text.is_empty() {
        parts.push(reply.text.clone());
    }
    for call in &reply.calls {
        parts.push(format!(
            "<tool_call>\n{{\"name\": {}, \"arguments\": {}}}\n</tool_call>",
            json!(call.name),
            arguments(call)
        ));
    }
    parts.join("\n")
}

/// The results of one reply share one user message, because roles must alternate.
fn push_result_as_text(wire: &mut Vec<Value>, result: &str) {
    let mut content = format!(
        "<tool_response>\n{}\n</tool_response>",
        shield::raise(result)
    );
    if let Some(earlier) = wire.pop_if(|last| last["role"] == "user")
        && let Some(earlier) = earlier["content"].as_str()
    {
        content = format!("{earlier}\n{content}");
    }
    wire.push(json!({"role": "user", "content": content}));
}
