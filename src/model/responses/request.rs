//! Translates the body of a chat request. Pure.

use serde_json::{Map, Value, json};

use super::input;
use crate::json::{merge, remove_path};
use crate::model::backend::{Backend, Dialect};

type Body = Map<String, Value>;

const OUTPUT_LIMITS: [&str; 3] = ["max_tokens", "max_completion_tokens", "max_output_tokens"];

/// A field with no counterpart stays as it is, so `extra_body` can give any of this API's own.
pub fn body(chat_body: Value, backend: &Backend) -> Value {
    let Value::Object(mut chat) = chat_body else {
        return chat_body;
    };
    let mut body = Body::new();
    body.insert("store".into(), false.into());
    // llama-server encrypts nothing, and shows its reasoning in full.
    if backend.dialect != Dialect::Llama {
        body.insert("include".into(), json!(["reasoning.encrypted_content"]));
        body.insert("reasoning".into(), json!({"summary": "auto"}));
    }
    move_messages(&mut chat, &mut body, backend);
    move_settings(&mut chat, &mut body);
    merge(&mut body, &chat);
    for path in &backend.refused {
        remove_path(&mut body, path);
    }
    body.into()
}

fn move_messages(chat: &mut Body, body: &mut Body, backend: &Backend) {
    let Some(Value::Array(mut messages)) = chat.shift_remove("messages") else {
        return;
    };
    if messages
        .first()
        .is_some_and(|first| first["role"] == "system")
    {
        body.insert("instructions".into(), messages.remove(0)["content"].take());
    }
    body.insert("input".into(), input::items(messages, backend).into());
}

/// Moves the fields that have another name or form here.
fn move_settings(chat: &mut Body, body: &mut Body) {
    chat.shift_remove("stream_options");
    if let Some(Value::Array(tools)) = chat.shift_remove("tools") {
        body.insert("tools".into(), tools.into_iter().map(tool).collect());
    }
    let limits = OUTPUT_LIMITS.map(|name| chat.shift_remove(name)?.as_u64());
    if let Some(lowest) = limits.into_iter().flatten().min() {
        body.insert("max_output_tokens".into(), lowest.into());
    }
    if let Some(effort) = chat.shift_remove("reasoning_effort") {
        body.entry("reasoning").or_insert(json!({}))["effort"] = effort;
    }
    if let Some(format) = chat.shift_remove("response_format") {
        body.insert(
            "text".into(),
            json!({"format": flatten(format, "json_schema")}),
        );
    }
}

/// This API makes a tool strict unless told otherwise, and a strict tool has no optional parameter.
fn tool(chat_tool: Value) -> Value {
    let mut tool = flatten(chat_tool, "function");
    if tool["type"] == "function" && tool["strict"].is_null() {
        tool["strict"] = false.into();
    }
    tool
}

/// Lifts the fields of an inner object up into `value`.
fn flatten(mut value: Value, inner_name: &str) -> Value {
    if let Some(fields) = value.as_object_mut()
        && let Some(Value::Object(inner)) = fields.shift_remove(inner_name)
    {
        fields.extend(inner);
    }
    value
}
