//! Finds out what a llama-server's chat template does with tool calls, by having it render some.

use do_something_launcher::api::Api;
use serde_json::{Value, json};

/// Words that stand only in the probe's call and in its result.
const ARGUMENT: &str = "probe7argument";
const RESULT: &str = "probe7result";

/// Whether the template leaves a past call, or its result, out of the prompt.
/// A model with such a template sees empty turns of its own, and repeats each call.
pub async fn loses_calls(api: &Api, model: &str) -> bool {
    match api.render(&probe(model)).await {
        Some(prompt) => !prompt.contains(ARGUMENT) || !prompt.contains(RESULT),
        None => false,
    }
}

fn probe(model: &str) -> Value {
    let parameters = json!({"type": "object", "properties": {"x": {"type": "string"}}});
    let function = json!({"name": "probe", "arguments": json!({"x": ARGUMENT}).to_string()});
    let call = json!({"id": "probe0001", "type": "function", "function": function});
    json!({
        "model": model,
        "messages": [
            {"role": "user", "content": "Hi"},
            {"role": "assistant", "content": "", "tool_calls": [call]},
            {"role": "tool", "tool_call_id": "probe0001", "content": RESULT},
        ],
        "tools": [{
            "type": "function",
            "function": {"name": "probe", "description": "A probe", "parameters": parameters},
        }],
    })
}
