//! Translates the messages of a chat request into `input` items. Pure.

use serde_json::{Value, json};

use crate::model::backend::{Backend, Dialect};
use crate::model::chat::SERVER_ITEMS;

pub fn items(messages: Vec<Value>, backend: &Backend) -> Vec<Value> {
    let mut items = Vec::new();
    for message in messages {
        match message["role"].as_str() {
            Some("assistant") => {
                if let Some(reasoning) = plain_reasoning(&message, items.len(), backend) {
                    items.push(reasoning);
                }
                items.extend(reply_items(&message));
            }
            Some("tool") => items.push(json!({
                "type": "function_call_output",
                "call_id": message["tool_call_id"],
                "output": message["content"],
            })),
            _ => items.push(prompt_item(message)),
        }
    }
    items
}

fn prompt_item(mut message: Value) -> Value {
    for part in message["content"].as_array_mut().into_iter().flatten() {
        *part = if part["type"] == "image_url" {
            let url = part["image_url"]["url"].take();
            json!({"type": "input_image", "image_url": url, "detail": "auto"})
        } else {
            json!({"type": "input_text", "text": part["text"]})
        };
    }
    message["type"] = "message".into();
    message
}

/// An item for reasoning that we hold only as text. OpenAI takes no reasoning but its own.
fn plain_reasoning(message: &Value, position: usize, backend: &Backend) -> Option<Value> {
    let mut kept = list(&message[SERVER_ITEMS]).iter();
    if kept.any(|item| item["type"] == "reasoning") || !backend.dialect.renders_templates() {
        return None;
    }
    let text = message
        .get("reasoning_content")
        .or(message.get("reasoning"))?;
    let mut item = json!({
        "type": "reasoning",
        "id": format!("rs_{position}"),
        "summary": [],
        "content": [{"type": "reasoning_text", "text": text}],
    });
    // Ollama reads only this field, in which it keeps plain text.
    if backend.dialect == Dialect::Ollama {
        item["encrypted_content"] = text.clone();
    }
    Some(item)
}

/// The items of a past reply. Those that this server gave keep their order and their ids.
///
/// The text and the calls come from the log, since they may have been mended.
fn reply_items(message: &Value) -> Vec<Value> {
    let mut text = message["content"].as_str().filter(|text| !text.is_empty());
    let mut calls = list(&message["tool_calls"]).iter().map(call_item);
    let mut items = Vec::new();
    // The server refuses reasoning that no item follows, so it waits for one.
    let mut reasoning = Vec::new();
    for kept in list(&message[SERVER_ITEMS]) {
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

fn call_item(call: &Value) -> Value {
    json!({
        "type": "function_call",
        "call_id": call["id"],
        "name": call["function"]["name"],
        "arguments": call["function"]["arguments"],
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

fn list(value: &Value) -> &[Value] {
    value.as_array().map_or(&[], Vec::as_slice)
}
