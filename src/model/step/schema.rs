//! The JSON schema that makes every reply one valid step.
//!
//! The schema is not part of the prompt. So it can differ from one request to the next, and the
//! prompt cache still holds.

use serde_json::{Map, Value, json};

use super::{ANSWER, ANSWER_TEXT};
use crate::model::message::{Message, Request, ToolSpec, ToolUse};

/// Each character of a thought is waited for, so it is kept to about one sentence.
const LONGEST_THOUGHT: usize = 200;

pub fn schema(request: &Request) -> Value {
    let last_result = match request.messages.last() {
        Some(Message::Result { text, .. }) => text.as_str(),
        _ => "",
    };
    let mut steps = Vec::new();
    for tool in &request.prefix.tools {
        let is_withheld =
            request.withheld_tools.contains(&tool.name) || lacks_address(tool, request);
        if request.tool_use != ToolUse::Forbidden && !is_withheld {
            steps.push(step(&tool.name, arguments(tool, last_result)));
        }
    }
    if request.tool_use != ToolUse::Required || steps.is_empty() {
        let text = json!({ANSWER_TEXT: {"type": "string"}});
        steps.push(step(ANSWER, object(text, json!([ANSWER_TEXT]))));
    }
    json!({"anyOf": steps})
}

fn lacks_address(tool: &ToolSpec, request: &Request) -> bool {
    let gives_one =
        |message: &Message| matches!(message, Message::User { text, .. } if has_address(text));
    needs_address(tool) && !request.messages.iter().any(gives_one)
}

/// A small model makes addresses up. So it hears of such a tool only once the user has given one.
pub(super) fn needs_address(tool: &ToolSpec) -> bool {
    !tool.is_from_mcp() && required(tool).iter().any(|name| name == "url")
}

pub fn has_address(text: &str) -> bool {
    text.contains("://")
}

fn step(name: &str, arguments: Value) -> Value {
    let properties = json!({
        "thought": {"type": "string", "maxLength": LONGEST_THOUGHT},
        "name": {"const": name},
        "arguments": arguments,
    });
    object(properties, json!(["thought", "name", "arguments"]))
}

fn object(properties: Value, required: Value) -> Value {
    json!({
        "type": "object",
        "properties": properties,
        "required": required,
        "additionalProperties": false,
    })
}

/// A small model fills in every parameter that it may, and mostly wrongly. So an optional one is
/// allowed only after a result has named it, as in "Continue with line=201".
fn arguments(tool: &ToolSpec, last_result: &str) -> Value {
    let mut properties = Map::new();
    for (name, schema) in parameters(tool) {
        if is_always_offered(tool, name) || has_word(last_result, name) {
            properties.insert(name.clone(), schema.clone());
        }
    }
    object(properties.into(), json!(required(tool)))
}

/// The parameters that every step may give.
pub(super) fn always_offered(tool: &ToolSpec) -> impl Iterator<Item = (&String, &Value)> {
    parameters(tool).filter(|(name, _)| is_always_offered(tool, name))
}

/// An MCP tool's results do not name its optional parameters, so it always has them all.
/// Any other has its required ones, and its first.
fn is_always_offered(tool: &ToolSpec, name: &str) -> bool {
    let is_first = parameters(tool)
        .next()
        .is_some_and(|(first, _)| first == name);
    tool.is_from_mcp() || is_first || required(tool).iter().any(|other| other == name)
}

fn parameters(tool: &ToolSpec) -> impl Iterator<Item = (&String, &Value)> {
    tool.parameters["properties"]
        .as_object()
        .into_iter()
        .flatten()
}

fn required(tool: &ToolSpec) -> &[Value] {
    tool.parameters["required"]
        .as_array()
        .map_or(&[], Vec::as_slice)
}

fn has_word(text: &str, word: &str) -> bool {
    text.split(|c: char| !c.is_alphanumeric() && c != '_')
        .any(|other| other == word)
}
