//! The conversation as a backend is to get it, before any wire format has spelt it. Pure.
//!
//! In our own tool protocol the tools are described in the system prompt, and calls and results
//! go as plain messages. In either protocol the messages take a form that the chat template shows
//! whole.

use std::borrow::Cow;

use do_something_launcher::units::digest;
use serde_json::Value;

use super::Options;
use crate::config::WireFormat;
use crate::model::backend::{Backend, Dialect};
use crate::model::message::{Call, Image, Message, Prefix, Reply, Request, ToolSpec};
use crate::model::{plain, shield, step};

/// Mistral's templates demand that a call's id is this many letters or digits.
const MISTRAL_ID_LENGTH: usize = 9;

pub struct Prompt {
    /// It is `None` where it opens the first message instead.
    pub system: Option<String>,
    pub said: Vec<Said>,
    /// The tools that the server is to describe.
    pub tools: Vec<ToolSpec>,
}

pub enum Said {
    User(Content),
    Assistant(PastReply),
    Result { id: String, text: String },
}

pub enum Content {
    Text(String),
    Parts(Vec<Part>),
}

pub enum Part {
    Text(String),
    Image { url: String },
}

pub struct PastReply {
    pub text: String,
    pub reasoning: Option<PastReasoning>,
    /// What this server gave with the reply, and wants back.
    pub server_items: Vec<Value>,
    pub calls: Vec<PastCall>,
}

pub struct PastReasoning {
    pub text: String,
    /// The name that the server has for it.
    pub field: String,
}

pub struct PastCall {
    pub id: String,
    pub name: String,
    /// A JSON object.
    pub arguments: String,
    pub extra: Option<Value>,
}

impl Prompt {
    pub fn of(request: &Request, options: &Options) -> Self {
        let writer = Writer {
            backend: options.backend,
            sees_images: options.sees_images(),
            is_plain: request.prefix.is_plain,
        };
        let mut said = writer.write(request);
        let mut system = Some(writer.system_prompt(request.prefix));
        if let Some(system) = system.take_if(|_| options.backend.quirks().misplaces_system) {
            open_first_prompt_with(system, &mut said);
        }
        let tools = request.prefix.tools.iter();
        let tools = tools.filter(|_| !writer.writes_calls_as_text());
        Self {
            system,
            said,
            tools: tools.map(|tool| writer.tool(tool)).collect(),
        }
    }
}

struct Writer<'a> {
    backend: &'a Backend,
    sees_images: bool,
    is_plain: bool,
}

impl Writer<'_> {
    /// Whether calls and results go as plain messages, in a protocol of our own.
    fn writes_calls_as_text(&self) -> bool {
        self.backend.uses_steps || self.is_plain
    }

    fn write(&self, request: &Request) -> Vec<Said> {
        let mut messages = Cow::Borrowed(request.messages);
        if self.backend.takes_one_call_to_a_reply() && !self.writes_calls_as_text() {
            messages = one_call_to_a_reply(request.messages).into();
        }
        let mut said = Vec::new();
        for message in messages.iter() {
            match message {
                // A small model would copy a filler, so the messages around it are joined.
                Message::Assistant(reply) if self.is_plain && *reply == Reply::filler() => {}
                Message::User { text, images } if self.is_plain => {
                    let text = plain::with_further_commands(text);
                    push_from_user(&mut said, self.content(&text, images), "\n\n");
                }
                Message::Result { text, .. } if self.is_plain => {
                    push_from_user(&mut said, self.content(text, &[]), "\n\n");
                }
                Message::User { text, images } if self.backend.uses_steps => {
                    let text = step::with_further_tools(text, &request.prefix.tools);
                    said.push(Said::User(self.content(&text, images)));
                }
                Message::User { text, images } => said.push(Said::User(self.content(text, images))),
                Message::Assistant(reply) => said.push(Said::Assistant(self.assistant(reply))),
                Message::Result { text, .. } if self.backend.uses_steps => {
                    let text =
                        format!("<tool_response>\n{}\n</tool_response>", shield::raise(text));
                    push_from_user(&mut said, Content::Text(text), "\n");
                }
                Message::Result { id, text } => said.push(Said::Result {
                    id: self.call_id(id),
                    text: shield::raise(text).into_owned(),
                }),
            }
        }
        said
    }

    /// A server that has refused the schemas gets only each parameter's type and description.
    fn tool(&self, tool: &ToolSpec) -> ToolSpec {
        let mut tool = tool.clone();
        if self.backend.bare_schemas
            && let Some(Value::Object(properties)) = tool.parameters.get_mut("properties")
        {
            for schema in properties.values_mut().filter_map(Value::as_object_mut) {
                schema.retain(|key, _| key == "type" || key == "description");
            }
        }
        tool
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
    fn content(&self, text: &str, images: &[Image]) -> Content {
        let mut text = shield::raise(text).into_owned();
        if images.is_empty() || !self.sees_images {
            for image in images {
                text += &format!("\n[image: {}]", image.mime);
            }
            return Content::Text(text);
        }
        let mut parts = vec![Part::Text(text)];
        for image in images {
            let url = format!("data:{};base64,{}", image.mime, image.data);
            parts.push(Part::Image { url });
        }
        Content::Parts(parts)
    }

    fn assistant(&self, reply: &Reply) -> PastReply {
        let mut reply = Cow::Borrowed(reply);
        if self.backend.speaks_harmony() {
            self.suit_to_harmony(reply.to_mut());
        }
        let (text, calls) = if self.is_plain {
            (shield_once(&plain::write_reply(&reply)), Vec::new())
        } else if self.backend.uses_steps {
            (shield_once(&step::write_steps(&reply)), Vec::new())
        } else {
            let calls = reply.calls.iter().map(|call| self.call(call));
            (reply.text.clone(), calls.collect())
        };
        let reasoning = self.field_for_reasoning(&reply).map(|field| PastReasoning {
            text: reply.reasoning.clone(),
            field: field.to_owned(),
        });
        let kept = reply.server_items.as_ref();
        let kept = kept.filter(|kept| self.backend.issuer().as_ref() == Some(&kept.issuer));
        PastReply {
            text,
            reasoning,
            server_items: kept.map(|kept| kept.items.clone()).unwrap_or_default(),
            calls,
        }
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

    fn call(&self, call: &Call) -> PastCall {
        let arguments = serde_json::to_string(&call.arguments).expect("the keys are strings");
        PastCall {
            id: self.call_id(&call.id),
            name: call.name.clone(),
            arguments: shield_once(&arguments),
            extra: call.extra.clone(),
        }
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
fn open_first_prompt_with(system: String, said: &mut Vec<Said>) {
    let text = match said.first_mut() {
        Some(Said::User(Content::Text(text))) => Some(text),
        Some(Said::User(Content::Parts(parts))) => match parts.first_mut() {
            Some(Part::Text(text)) => Some(text),
            _ => None,
        },
        _ => None,
    };
    match text {
        Some(text) => *text = format!("{system}\n\n{text}"),
        None => said.insert(0, Said::User(Content::Text(system))),
    }
}

/// The model may have copied a control token out of a file with or without its mark.
fn shield_once(written_by_model: &str) -> String {
    shield::raise(&shield::lower(written_by_model)).into_owned()
}

/// Adds a user's message. It joins one that stands before it, because roles must alternate.
fn push_from_user(said: &mut Vec<Said>, content: Content, separator: &str) {
    let earlier = said.pop_if(|last| matches!(last, Said::User(_)));
    let joined = match (earlier, content) {
        (Some(Said::User(Content::Text(earlier))), Content::Text(text)) => {
            Content::Text(earlier + separator + &text)
        }
        (Some(Said::User(earlier)), content) => {
            Content::Parts(parts_of(earlier).chain(parts_of(content)).collect())
        }
        (_, content) => content,
    };
    said.push(Said::User(joined));
}

fn parts_of(content: Content) -> impl Iterator<Item = Part> {
    match content {
        Content::Parts(parts) => parts.into_iter(),
        Content::Text(text) => vec![Part::Text(text)].into_iter(),
    }
}
