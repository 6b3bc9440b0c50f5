//! The body of a chat request, in the backend's dialect. Pure: the same history always gives the same bytes.

use do_something_launcher::units::digest;
use serde_json::{Map, Value, json};

use crate::config::{Profile, Thinking, catalogue};
use crate::model::backend::{Backend, Dialect};
use crate::model::{Call, Image, Message, Prefix, Reply, ToolSpec, shield};

pub struct Request<'a> {
    pub backend: &'a Backend,
    pub profile: &'a Profile,
    pub thinking: Thinking,
    pub prefix: &'a Prefix,
}

impl Request<'_> {
    pub fn sees_images(&self) -> bool {
        self.profile.vision.unwrap_or(self.backend.found.vision)
    }

    pub fn body(&self, messages: &[Message]) -> Value {
        let mut body = Map::new();
        let mut set = |key: &str, value: Value| drop(body.insert(key.to_owned(), value));
        set("model", json!(self.backend.model));
        set("messages", self.messages(messages).into());
        if !self.prefix.tools.is_empty() && !self.backend.prompted_tools {
            set(
                "tools",
                self.prefix
                    .tools
                    .iter()
                    .map(|tool| self.tool(tool))
                    .collect(),
            );
        }
        set("stream", json!(true));
        set("stream_options", json!({"include_usage": true}));
        if self.backend.dialect == Dialect::Llama {
            set("return_progress", json!(true));
            // Without this, Qwen's templates drop earlier reasoning at each user message, and the cache with it.
            set("chat_template_kwargs", json!({"preserve_thinking": true}));
        }
        let known = catalogue::matching(&self.backend.model)
            .filter(|_| self.backend.dialect == Dialect::Llama);
        if let Some(temperature) = self
            .profile
            .temperature
            .or(known.and_then(|entry| entry.profile.temperature))
        {
            set("temperature", json!(temperature));
        }
        known
            .iter()
            .for_each(|entry| crate::json::merge(&mut body, &entry.profile.extra_body));
        crate::json::merge(&mut body, &self.profile.extra_body);
        if let Value::Object(effort) = self.effort() {
            crate::json::merge(&mut body, &effort);
        }
        body.retain(|key, _| !self.backend.refused.contains(key));
        let mut body = Value::Object(body);
        self.profile
            .max_tokens
            .iter()
            .for_each(|&tokens| self.limit_output(&mut body, tokens));
        body
    }

    /// Sets the output limit, unless a lower one is set.
    pub fn limit_output(&self, body: &mut Value, tokens: u64) {
        let renamed = self.backend.dialect == Dialect::OpenAi
            || self.backend.refused.iter().any(|key| key == "max_tokens");
        let limit = &mut body[if renamed {
            "max_completion_tokens"
        } else {
            "max_tokens"
        }];
        *limit = limit.as_u64().map_or(tokens, |set| set.min(tokens)).into();
    }

    fn effort(&self) -> Value {
        let own_word = catalogue::matching(&self.backend.model)
            .and_then(|entry| entry.about.highest_effort.as_ref());
        let level = own_word
            .filter(|_| self.thinking == Thinking::High)
            .map_or(json!(self.thinking), |word| json!(word));
        let for_template = json!({"enable_thinking": true, "reasoning_effort": level});
        match (self.thinking, self.backend.dialect) {
            (Thinking::Default, _) => Value::Null,
            (Thinking::Off, Dialect::Llama | Dialect::Vllm) => {
                json!({"chat_template_kwargs": {"enable_thinking": false}})
            }
            // Gemini's larger models cannot stop reasoning.
            (Thinking::Off, Dialect::Gemini) => json!({"reasoning_effort": "low"}),
            (Thinking::Off, _) => json!({"reasoning_effort": "none"}),
            // vLLM runs gpt-oss without a template.
            (_, Dialect::Vllm) if own_word.is_none() => {
                json!({"chat_template_kwargs": for_template, "reasoning_effort": level})
            }
            (_, Dialect::Llama | Dialect::Vllm) => json!({"chat_template_kwargs": for_template}),
            (level, _) => json!({"reasoning_effort": level}),
        }
    }

    fn tool(&self, tool: &ToolSpec) -> Value {
        let mut tool = json!({"type": "function", "function": tool});
        if self.backend.bare_schemas {
            let properties = tool["function"]["parameters"]
                .get_mut("properties")
                .and_then(Value::as_object_mut);
            for schema in properties
                .into_iter()
                .flat_map(Map::values_mut)
                .filter_map(Value::as_object_mut)
            {
                schema.retain(|key, _| key == "type" || key == "description");
            }
        }
        tool
    }

    fn messages(&self, messages: &[Message]) -> Vec<Value> {
        let mut system = shield::raise(&format!(
            "{}\n\n{}",
            self.prefix.instructions, self.prefix.project
        ))
        .into_owned();
        if self.backend.prompted_tools && !self.prefix.tools.is_empty() {
            system += "\n\nTools:\n";
            self.prefix
                .tools
                .iter()
                .for_each(|tool| system += &format!("{}\n", json!(tool)));
            system += "To call one, write this and stop:\n<tool_call>\n{\"name\": NAME, \"arguments\": OBJECT}\n</tool_call>";
        }
        let mut wire = vec![json!({"role": "system", "content": system})];
        for message in messages {
            let next = match message {
                Message::User { text, images } => {
                    json!({"role": "user", "content": self.content(text, images)})
                }
                Message::Assistant(reply) => self.assistant(reply),
                Message::Result { id, text } if !self.backend.prompted_tools => {
                    json!({"role": "tool", "tool_call_id": self.id(id), "content": shield::raise(text)})
                }
                Message::Result { text, .. } => {
                    let result =
                        format!("<tool_response>\n{}\n</tool_response>", shield::raise(text));
                    let earlier = wire.pop_if(|last| last["role"] == "user");
                    let earlier = earlier
                        .as_ref()
                        .and_then(|message| message["content"].as_str());
                    json!({"role": "user", "content": earlier.map_or(result.clone(), |text| format!("{text}\n{result}"))})
                }
            };
            wire.push(next);
        }
        wire
    }

    fn content(&self, text: &str, images: &[Image]) -> Value {
        let text = shield::raise(text);
        if images.is_empty() || !self.sees_images() {
            return images
                .iter()
                .fold(text.into_owned(), |text, image| {
                    format!("{text}\n[image: {}]", image.mime)
                })
                .into();
        }
        let part = |image: &Image| json!({"type": "image_url", "image_url": {"url": format!("data:{};base64,{}", image.mime, image.data)}});
        [json!({"type": "text", "text": text})]
            .into_iter()
            .chain(images.iter().map(part))
            .collect()
    }

    fn assistant(&self, reply: &Reply) -> Value {
        let mut message = json!({"role": "assistant", "content": reply.text});
        if !reply.reasoning.is_empty()
            && !matches!(self.backend.dialect, Dialect::OpenAi | Dialect::Gemini)
        {
            message[reply
                .reasoning_field
                .as_deref()
                .unwrap_or("reasoning_content")] = json!(reply.reasoning);
        }
        // The model may have copied a control token out of a file without its mark.
        let arguments = |call: &Call| {
            shield::raise(&shield::lower(&json!(call.arguments).to_string())).into_owned()
        };
        if self.backend.prompted_tools {
            let markup = |call: &Call| {
                format!(
                    "<tool_call>\n{{\"name\": {}, \"arguments\": {}}}\n</tool_call>",
                    json!(call.name),
                    arguments(call)
                )
            };
            let parts = [reply.text.clone()]
                .into_iter()
                .filter(|text| !text.is_empty())
                .chain(reply.calls.iter().map(markup));
            message["content"] = parts.collect::<Vec<_>>().join("\n").into();
        } else if !reply.calls.is_empty() {
            let wire = |call: &Call| {
                let function = json!({"name": call.name, "arguments": arguments(call)});
                let mut wire =
                    json!({"id": self.id(&call.id), "type": "function", "function": function});
                call.extra
                    .iter()
                    .for_each(|extra| wire["extra_content"] = extra.clone());
                wire
            };
            message["tool_calls"] = reply.calls.iter().map(wire).collect();
            // TGI takes one or the other, and prefers even an empty content.
            if let Some(fields) = message
                .as_object_mut()
                .filter(|_| self.backend.dialect == Dialect::Tgi)
            {
                fields.shift_remove("content");
            }
        }
        message
    }

    /// A server's own ids go back as they came, except to Mistral's templates, which demand nine letters or digits.
    fn id(&self, id: &str) -> String {
        let fits = id.len() == 9 && id.bytes().all(|byte| byte.is_ascii_alphanumeric());
        let strict = || {
            self.backend.found.template.contains("[TOOL_CALLS]")
                || self.backend.model.to_lowercase().contains("stral")
        };
        if fits || !strict() {
            id.to_owned()
        } else {
            digest(id)[..9].to_owned()
        }
    }
}
