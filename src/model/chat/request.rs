//! The body of a chat request, in the backend's dialect.
//! Pure: the same history always gives the same bytes.

use serde_json::{Map, Value, json};

use super::messages::MessageWriter;
use crate::config::{Profile, Thinking, WireFormat, catalogue};
use crate::json::{merge, remove_path};
use crate::model::backend::{Backend, Dialect};
use crate::model::message::{Request, ToolSpec, ToolUse};
use crate::model::{plain, step, thinking};

type Body = Map<String, Value>;

/// The options, each with its value, that make other templates than Qwen's keep earlier reasoning.
/// They are those of GLM, Nemotron, LFM, Hunyuan and DeepSeek.
const REASONING_KEEPERS: [(&str, bool); 5] = [
    ("clear_thinking", false),
    ("truncate_history_thinking", false),
    ("keep_past_thinking", true),
    ("preserved_thinking", true),
    ("drop_thinking", false),
];

/// The output limit for mlx_lm.server, which otherwise ends every reply at 512 tokens.
const MLX_OUTPUT_LIMIT: u64 = 32768;

/// The least temperature of a request that is sent again for another reply.
const VARIED_TEMPERATURE: f64 = 0.9;

/// Everything beside the request itself that decides its body.
pub struct ChatFormat<'a> {
    pub backend: &'a Backend,
    pub profile: &'a Profile,
    pub thinking: Thinking,
    /// The most tokens of reasoning, where the server can enforce that.
    pub thinking_budget: Option<u64>,
}

impl ChatFormat<'_> {
    pub fn sees_images(&self) -> bool {
        self.profile.vision.unwrap_or(self.backend.found.vision)
    }

    /// `slot` is the llama-server slot that must serve the request, if it matters.
    pub fn body(&self, request: &Request, slot: Option<u64>) -> Value {
        let mut body = self.conversation(request);
        if let Some(slot) = slot {
            body.insert("id_slot".into(), slot.into());
        }
        let thinking = if request.prefix.is_plain {
            Thinking::Off
        } else {
            self.limit_thinking(&mut body);
            self.thinking
        };
        self.add_sampling(&mut body);
        self.vary(&mut body, request);
        if let Value::Object(effort) = self.effort(thinking) {
            merge(&mut body, &effort);
        }
        self.constrain(&mut body, request);
        for path in &self.backend.refused {
            remove_path(&mut body, path);
        }
        self.limit_output(&mut body, request.output_limit);
        body.into()
    }

    /// The fields that every request has.
    fn conversation(&self, request: &Request) -> Body {
        let writer = MessageWriter {
            backend: self.backend,
            sees_images: self.sees_images(),
            is_plain: request.prefix.is_plain,
        };
        let tools = &request.prefix.tools;
        let mut body = Body::new();
        body.insert("model".into(), json!(self.backend.model));
        body.insert("messages".into(), writer.write(request).into());
        if !tools.is_empty() && !writer.writes_calls_as_text() {
            let tools = tools.iter().map(|tool| self.tool(tool));
            body.insert("tools".into(), tools.collect());
        }
        body.insert("stream".into(), true.into());
        body.insert("stream_options".into(), json!({"include_usage": true}));
        if self.backend.dialect == Dialect::Llama {
            body.insert("return_progress".into(), true.into());
            body.insert("chat_template_kwargs".into(), self.template_options());
        }
        body
    }

    /// Without these, templates drop earlier reasoning at each user message, and the cache with it.
    fn template_options(&self) -> Value {
        let mut options = json!({"preserve_thinking": true});
        for (name, value) in REASONING_KEEPERS {
            if self.backend.found.template.contains(name) {
                options[name] = value.into();
            }
        }
        options
    }

    /// Whether the reply will be a step of our own protocol.
    pub fn expects_step(&self, request: &Request) -> bool {
        self.backend.uses_steps && !request.prefix.tools.is_empty() && !request.prefix.is_plain
    }

    /// Holds the reply to what the request allows. None of this changes the prompt.
    fn constrain(&self, body: &mut Body, request: &Request) {
        if request.prefix.is_plain {
            body.insert("grammar".into(), plain::grammar(request).into());
            return;
        }
        if self.expects_step(request) {
            // llama-server takes a grammar or a schema, and the user's own grammar comes first.
            if body.contains_key("grammar") {
                return;
            }
            let schema = json!({"name": "step", "schema": step::schema(request)});
            let format = json!({"type": "json_schema", "json_schema": schema});
            body.insert("response_format".into(), format);
            return;
        }
        let choice = match request.tool_use {
            ToolUse::Allowed => return,
            ToolUse::Required => "required",
            ToolUse::Forbidden => "none",
        };
        if body.contains_key("tools") {
            body.insert("tool_choice".into(), choice.into());
        }
    }

    fn limit_thinking(&self, body: &mut Body) {
        if let Some(tokens) = self.thinking_budget {
            // Newer servers also call this `reasoning_budget_tokens`, and take either name.
            body.insert("thinking_budget_tokens".into(), tokens.into());
            body.insert(
                "reasoning_budget_message".into(),
                thinking::CLOSING_SENTENCE.into(),
            );
        }
    }

    /// Adds the sampling that a known model's makers recommend, and the profile's over it.
    fn add_sampling(&self, body: &mut Body) {
        let recommended = match self.backend.dialect {
            Dialect::Llama => catalogue::matching(&self.backend.model).map(|entry| &entry.profile),
            _ => None,
        };
        let usual_temperature = recommended.and_then(|profile| profile.temperature);
        if let Some(temperature) = self.profile.temperature.or(usual_temperature) {
            body.insert("temperature".into(), json!(temperature));
        }
        if let Some(recommended) = recommended {
            merge(body, &recommended.extra_body);
        }
        merge(body, &self.profile.extra_body);
    }

    /// A first reply in plain code, and a choice, are the likeliest ones. Later ones differ.
    fn vary(&self, body: &mut Body, request: &Request) {
        let temperature = body.get("temperature").and_then(Value::as_f64);
        if let Some(seed) = request.seed {
            let varied = temperature.unwrap_or(0.0).max(VARIED_TEMPERATURE);
            body.insert("temperature".into(), json!(varied));
            if self.backend.wire_format == WireFormat::Chat {
                body.insert("seed".into(), seed.into());
            }
        } else if request.prefix.is_plain {
            let is_choice = request.form.is_some_and(|form| !form.choices.is_empty());
            let wanted = temperature.filter(|_| !is_choice).unwrap_or(0.0);
            body.insert("temperature".into(), json!(wanted));
        }
    }

    /// Sets the lowest of the request's, the profile's and `extra_body`'s output limits.
    fn limit_output(&self, body: &mut Body, asked: Option<u64>) {
        let refuses_old_name = self.backend.refused.iter().any(|name| name == "max_tokens");
        let field = if self.backend.dialect == Dialect::OpenAi || refuses_old_name {
            "max_completion_tokens"
        } else {
            "max_tokens"
        };
        let from_extra_body = body.get(field).and_then(Value::as_u64);
        let limits = [asked, self.profile.max_tokens, from_extra_body];
        let unless_told = (self.backend.dialect == Dialect::Mlx).then(|| self.limit_for_mlx());
        if let Some(limit) = limits.into_iter().flatten().min().or(unless_told) {
            body.insert(field.into(), limit.into());
        }
    }

    /// Another server can pass for mlx_lm.server, and may refuse a limit that its window cannot hold.
    fn limit_for_mlx(&self) -> u64 {
        let share_of_window = self.backend.window.map_or(u64::MAX, |window| window / 4);
        MLX_OUTPUT_LIMIT.min(share_of_window)
    }

    /// The fields that set how much the model reasons, or null to leave that alone.
    fn effort(&self, thinking: Thinking) -> Value {
        let own_word_for_high = catalogue::matching(&self.backend.model)
            .and_then(|entry| entry.about.highest_effort.as_ref());
        let level = match (thinking, own_word_for_high) {
            (Thinking::High, Some(word)) => json!(word),
            (level, _) => json!(level),
        };
        let for_template = json!({"enable_thinking": true, "reasoning_effort": level});
        match (thinking, self.backend.dialect) {
            (Thinking::Default, _) => Value::Null,
            (Thinking::Off, Dialect::Llama | Dialect::Vllm | Dialect::Mlx) => {
                json!({"chat_template_kwargs": {"enable_thinking": false}})
            }
            // Gemini's larger models cannot stop reasoning.
            (Thinking::Off, Dialect::Gemini) => json!({"reasoning_effort": "low"}),
            (Thinking::Off, Dialect::DeepSeek) => json!({"thinking": {"type": "disabled"}}),
            (Thinking::Off, _) => json!({"reasoning_effort": "none"}),
            // vLLM runs gpt-oss without a template.
            (_, Dialect::Vllm) if own_word_for_high.is_none() => {
                json!({"chat_template_kwargs": for_template, "reasoning_effort": level})
            }
            (_, Dialect::DeepSeek) => {
                json!({"thinking": {"type": "enabled"}, "reasoning_effort": level})
            }
            (_, Dialect::Llama | Dialect::Vllm | Dialect::Mlx) => {
                json!({"chat_template_kwargs": for_template})
            }
            (level, _) => json!({"reasoning_effort": level}),
        }
    }

    fn tool(&self, tool: &ToolSpec) -> Value {
        let mut function = json!(tool);
        if self.backend.bare_schemas {
            flatten_parameters(&mut function["parameters"]);
        }
        json!({"type": "function", "function": function})
    }
}

/// Leaves each parameter with only its type and its description.
fn flatten_parameters(parameters: &mut Value) {
    let Some(Value::Object(properties)) = parameters.get_mut("properties") else {
        return;
    };
    for schema in properties.values_mut().filter_map(Value::as_object_mut) {
        schema.retain(|key, _| key == "type" || key == "description");
    }
}
