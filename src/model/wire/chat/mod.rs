//! The wire format of chat completions. Pure: the same history always gives the same bytes.

mod decode;

use serde_json::{Map, Value, json};

pub use self::decode::ChunkDecoder;
use super::prompt::{Content, Part, PastCall, PastReply, Prompt, Said};
use super::{Body, Options};
use crate::model::backend::Dialect;
use crate::model::message::{Request, SERVER_ITEMS};

pub const ROUTE: &str = "chat/completions";

pub fn encode(request: &Request, options: &Options) -> Value {
    let Prompt {
        system,
        said,
        tools,
    } = Prompt::of(request, options);
    let system = system.map(|text| json!({"role": "system", "content": text}));
    let messages = said.into_iter().map(|it| message(it, options));

    let mut body = Body::new();
    body.insert("model".into(), json!(options.backend.model));
    body.insert(
        "messages".into(),
        system.into_iter().chain(messages).collect(),
    );
    if !tools.is_empty() {
        let tools = tools
            .iter()
            .map(|it| json!({"type": "function", "function": it}));
        body.insert("tools".into(), tools.collect());
    }
    body.insert("stream".into(), true.into());
    body.insert("stream_options".into(), json!({"include_usage": true}));
    options.add_settings(&mut body, request);
    if let Some(seed) = request.seed {
        body.insert("seed".into(), seed.into());
    }
    if let Some(schema) = options.step_schema(request) {
        let format =
            json!({"type": "json_schema", "json_schema": {"name": "step", "schema": schema}});
        body.insert("response_format".into(), format);
    }
    options.remove_refused(&mut body);
    limit_output(&mut body, request, options);
    body.into()
}

fn limit_output(body: &mut Body, request: &Request, options: &Options) {
    let backend = options.backend;
    let refuses_old_name = backend.refused.iter().any(|name| name == "max_tokens");
    let field = if backend.dialect == Dialect::OpenAi || refuses_old_name {
        "max_completion_tokens"
    } else {
        "max_tokens"
    };
    let from_extra_body = body.get(field).and_then(Value::as_u64);
    if let Some(limit) = options.output_limit(request, from_extra_body) {
        body.insert(field.into(), limit.into());
    }
}

fn message(said: Said, options: &Options) -> Value {
    match said {
        Said::User(it) => object([("role", "user".into()), ("content", content(it))]),
        Said::Assistant(reply) => assistant(reply, options),
        Said::Result { id, text } => object([
            ("role", "tool".into()),
            ("tool_call_id", id.into()),
            ("content", text.into()),
        ]),
    }
}

fn content(content: Content) -> Value {
    let part = |part| match part {
        Part::Text(text) => json!({"type": "text", "text": text}),
        Part::Image { url } => json!({"type": "image_url", "image_url": {"url": url}}),
    };
    match content {
        Content::Text(text) => text.into(),
        Content::Parts(parts) => parts.into_iter().map(part).collect(),
    }
}

fn assistant(reply: PastReply, options: &Options) -> Value {
    let mut message = Map::with_capacity(4);
    message.insert("role".into(), "assistant".into());
    // TGI takes either content or calls, and prefers even an empty content.
    if reply.calls.is_empty() || options.backend.dialect != Dialect::Tgi {
        message.insert("content".into(), reply.text.into());
    }
    if let Some(reasoning) = reply.reasoning {
        message.insert(reasoning.field, reasoning.text.into());
    }
    if !reply.server_items.is_empty() {
        message.insert(SERVER_ITEMS.into(), reply.server_items.into());
    }
    if !reply.calls.is_empty() {
        let calls = reply.calls.into_iter().map(call);
        message.insert("tool_calls".into(), calls.collect());
    }
    message.into()
}

fn call(call: PastCall) -> Value {
    let function = object([
        ("name", call.name.into()),
        ("arguments", call.arguments.into()),
    ]);
    let mut encoded = object([
        ("id", call.id.into()),
        ("type", "function".into()),
        ("function", function),
    ]);
    if let Some(extra) = call.extra {
        encoded["extra_content"] = extra;
    }
    encoded
}

/// Unlike `json!`, this moves the values in. A long history has thousands of them to a request.
fn object<const N: usize>(fields: [(&str, Value); N]) -> Value {
    Value::Object(Map::from_iter(
        fields.map(|(name, value)| (name.into(), value)),
    ))
}
