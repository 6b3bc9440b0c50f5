//! Replies in the Responses API, streamed as OpenAI streams them.

use serde_json::{Value, json};

pub fn message_item(text: &str) -> Value {
    json!({
        "type": "message",
        "id": "msg_1",
        "role": "assistant",
        "status": "completed",
        "phase": "commentary",
        "content": [{"type": "output_text", "text": text, "annotations": [], "logprobs": []}],
    })
}

pub fn reasoning_item(summary: &str) -> Value {
    json!({
        "type": "reasoning",
        "id": "rs_1",
        "summary": [{"type": "summary_text", "text": summary}],
        "encrypted_content": "SEALED",
    })
}

pub fn call_item(id: &str, name: &str, arguments: Value) -> Value {
    json!({
        "type": "function_call",
        "id": format!("fc_{id}"),
        "call_id": format!("call_{id}"),
        "name": name,
        "arguments": arguments.to_string(),
    })
}

/// A completed response, with each item in deltas and then whole.
pub fn respond(items: &[Value]) -> Value {
    let mut events = events_of(items);
    events.push(completed(items));
    stream(&events)
}

pub fn events_of(items: &[Value]) -> Vec<Value> {
    let mut events = Vec::new();
    for item in items {
        let (kind, text) = match item["type"].as_str().unwrap() {
            "message" => ("output_text", &item["content"][0]["text"]),
            "reasoning" => ("reasoning_summary_text", &item["summary"][0]["text"]),
            _ => ("function_call_arguments", &item["arguments"]),
        };
        let mut begun = item.clone();
        for field in ["content", "summary", "arguments", "encrypted_content"] {
            begun.as_object_mut().unwrap().shift_remove(field);
        }
        events.push(json!({"type": "response.output_item.added", "item": begun}));
        for character in text.as_str().unwrap().chars() {
            let kind = format!("response.{kind}.delta");
            events.push(json!({"type": kind, "item_id": item["id"], "delta": character}));
        }
        events.push(json!({"type": "response.output_item.done", "item": item}));
    }
    events
}

pub fn completed(items: &[Value]) -> Value {
    let usage = json!({
        "input_tokens": 1500,
        "input_tokens_details": {"cached_tokens": 1024},
        "output_tokens": 20,
        "total_tokens": 1520,
    });
    let response =
        json!({"object": "response", "status": "completed", "output": items, "usage": usage});
    json!({"type": "response.completed", "response": response})
}

pub fn stream(events: &[Value]) -> Value {
    let frame = |event: &Value| {
        let name = event["type"].as_str().unwrap();
        format!("event: {name}\ndata: {event}\n\n")
    };
    json!({"raw": events.iter().map(frame).collect::<Vec<_>>()})
}
