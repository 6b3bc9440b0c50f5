//! The wire format of OpenAI's Responses API. Pure.

mod decode;
mod input;

use serde_json::{Value, json};

use self::decode::EventDecoder;
use super::prompt::Prompt;
use super::{Body, Options};
use crate::model::backend::Dialect;
use crate::model::message::{Request, ToolSpec};

pub const ROUTE: &str = "responses";
/// A profile can serve either format, so its `extra_body` may have any of these.
const OUTPUT_LIMITS: [&str; 3] = ["max_tokens", "max_completion_tokens", "max_output_tokens"];

pub fn encode(request: &Request, options: &Options) -> Value {
    let backend = options.backend;
    let prompt = Prompt::of(request, options);
    let mut body = Body::new();
    body.insert("model".into(), json!(backend.model));
    body.insert("store".into(), false.into());
    // llama-server encrypts nothing, and shows its reasoning in full.
    if backend.dialect != Dialect::Llama {
        body.insert("include".into(), json!(["reasoning.encrypted_content"]));
        body.insert("reasoning".into(), json!({"summary": "auto"}));
    }
    if let Some(system) = prompt.system {
        body.insert("instructions".into(), system.into());
    }
    body.insert("input".into(), input::items(prompt.said, backend).into());
    if !prompt.tools.is_empty() {
        body.insert("tools".into(), prompt.tools.into_iter().map(tool).collect());
    }
    body.insert("stream".into(), true.into());
    if let Some(schema) = options.step_schema(request) {
        let format = json!({"type": "json_schema", "name": "step", "schema": schema});
        body.insert("text".into(), json!({"format": format}));
    }
    options.add_settings(&mut body, request);
    options.remove_refused(&mut body);
    nest_effort(&mut body);
    respell_extra_body(&mut body);
    let in_extra_body = OUTPUT_LIMITS.map(|name| body.shift_remove(name)?.as_u64());
    let lowest = in_extra_body.into_iter().flatten().min();
    if let Some(limit) = options.output_limit(request, lowest) {
        body.insert("max_output_tokens".into(), limit.into());
    }
    // The server names what it refuses by this API's names, which only now are all there.
    options.remove_refused(&mut body);
    body.into()
}

pub fn decoder_for(body: &Value, options: &Options) -> EventDecoder {
    EventDecoder::new(body["max_output_tokens"].as_u64(), options.backend.window)
}

/// This API makes a tool strict unless told otherwise, and a strict tool has no optional parameter.
fn tool(spec: ToolSpec) -> Value {
    json!({
        "type": "function",
        "name": spec.name,
        "description": spec.description,
        "parameters": spec.parameters,
        "strict": false,
    })
}

/// An effort that `extra_body` gives in this API's own form wins.
fn nest_effort(body: &mut Body) {
    if let Some(effort) = body.shift_remove("reasoning_effort")
        && let Value::Object(reasoning) = body.entry("reasoning").or_insert(json!({}))
    {
        reasoning.entry("effort").or_insert(effort);
    }
}

/// A profile that was written for chat completions must go on working when a server asks for this API.
fn respell_extra_body(body: &mut Body) {
    body.shift_remove("stream_options");
    if let Some(Value::Array(tools)) = body.get_mut("tools") {
        for tool in tools.iter_mut().filter(|tool| tool["type"] == "function") {
            lift(tool, "function");
            if tool["strict"].is_null() {
                tool["strict"] = false.into();
            }
        }
    }
    if let Some(mut format) = body.shift_remove("response_format")
        && let Value::Object(text) = body.entry("text").or_insert(json!({}))
    {
        lift(&mut format, "json_schema");
        text.entry("format").or_insert(format);
    }
}

/// Moves the fields of an inner object up into `value`.
fn lift(value: &mut Value, inner_name: &str) {
    if let Some(fields) = value.as_object_mut()
        && let Some(Value::Object(inner)) = fields.shift_remove(inner_name)
    {
        fields.extend(inner);
    }
}
