//! Writes a conversation as `input` items. Pure.

use serde_json::{Value, json};

use crate::model::backend::{Backend, Dialect};
use crate::model::wire::prompt::{Content, Part, PastCall, PastReply, Said};

pub fn items(said: Vec<Said>, backend: &Backend) -> Vec<Value> {
    let mut items = Vec::new();
    for message in said {
        match message {
            Said::User(content) => items.push(prompt_item(content)),
            Said::Assistant(reply) => {
                items.extend(plain_reasoning(&reply, items.len(), backend));
                items.extend(reply_items(&reply));
            }
            Said::Result { id, text } => {
                items.push(json!({"type": "function_call_output", "call_id": id, "output": text}));
            }
        }
    }
    items
}

fn prompt_item(content: Content) -> Value {
    let part = |part| match part {
        Part::Text(text) => json!({"type": "input_text", "text": text}),
        Part::Image { url } => json!({"type": "input_image", "image_url": url, "detail": "auto"}),
    };
    let content: Value = match content {
        Content::Text(text) => text.into(),
        Content::Parts(parts) => parts.into_iter().map(part).collect(),
    };
    json!({"role": "user", "content": content, "type": "message"})
}

/// An item for reasoning that we hold only as text. OpenAI takes no reasoning but its own.
fn plain_reasoning(reply: &PastReply, position: usize, backend: &Backend) -> Option<Value> {
    let mut kept = reply.server_items.iter();
    if kept.any(|item| item["type"] == "reasoning") || !backend.dialect.renders_templates() {
        return None;
    }
    let text = &reply.reasoning.as_ref()?.text;
    let mut item = json!({
        "type": "reasoning",
        "id": format!("rs_{position}"),
        "summary": [],
        "content": [{"type": "reasoning_text", "text": text}],
    });
    // Ollama reads only this field, in which it keeps plain text.
    if backend.dialect == Dialect::Ollama {
        item["encrypted_content"] = json!(text);
    }
    Some(item)
}

/// The items of a past reply. Those that this server gave keep their order and their ids.
///
/// The text and the calls come from the log, since they may have been mended.
fn reply_items(reply: &PastReply) -> Vec<Value> {
    let mut text = Some(reply.text.as_str()).filter(|text| !text.is_empty());
    let mut calls = reply.calls.iter().map(call_item);
    let mut items = Vec::new();
    // The server refuses reasoning that no item follows, so it waits for one.
    let mut reasoning = Vec::new();
    for kept in &reply.server_items {
        let follower = match kept["type"].as_str() {
            Some("reasoning") => {
                reasoning.push(kept.clone());
                continue;
            }
            Some("message") => text.take().map(|text| output_message(kept, text)),
            _ => calls.next().map(|call| with_id_of(kept, call)),
        };
        if let Some(item) = follower {
            items.append(&mut reasoning);
            items.push(item);
        }
    }
    let plain = text.map(|text| json!({"type": "message", "role": "assistant", "content": text}));
    for item in plain.into_iter().chain(calls) {
        items.append(&mut reasoning);
        items.push(item);
    }
    items
}

fn call_item(call: &PastCall) -> Value {
    json!({
        "type": "function_call",
        "call_id": call.id,
        "name": call.name,
        "arguments": call.arguments,
    })
}

fn with_id_of(kept: &Value, mut call: Value) -> Value {
    if let Some(id) = kept.get("id") {
        call["id"] = id.clone();
    }
    call
}

fn output_message(kept: &Value, text: &str) -> Value {
    let mut message = kept.clone();
    message["role"] = "assistant".into();
    message["status"] = "completed".into();
    message["content"] =
        json!([{"type": "output_text", "text": text, "annotations": [], "logprobs": []}]);
    message
}
