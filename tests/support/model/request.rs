//! Reading and judging the chat requests that the agent sends.

use serde_json::Value;

#[track_caller]
pub fn messages(request: &Value) -> &[Value] {
    request["messages"].as_array().unwrap()
}

/// The text of each tool result in the request.
pub fn tool_results(request: &Value) -> Vec<String> {
    messages(request)
        .iter()
        .filter(|message| message["role"] == "tool")
        .map(|message| message["content"].as_str().unwrap().to_owned())
        .collect()
}

/// Every string in the request's messages, each followed by a newline.
pub fn message_text(request: &Value) -> String {
    strings(&request["messages"])
}

fn strings(value: &Value) -> String {
    match value {
        Value::String(text) => format!("{text}\n"),
        Value::Array(items) => items.iter().map(strings).collect(),
        Value::Object(fields) => fields.values().map(strings).collect(),
        _ => String::new(),
    }
}

/// Whether `later` begins with all the messages of `earlier`, as a prompt cache needs.
pub fn extends(later: &Value, earlier: &Value) -> bool {
    messages(later).starts_with(messages(earlier))
}

/// The request's size, as if three bytes made a token.
pub fn count_tokens(request: &Value) -> usize {
    let bytes = request["messages"].to_string().len() + request["tools"].to_string().len();
    bytes / 3
}

/// Why a strict chat template would refuse the request, if it would.
pub fn history_fault(request: &Value) -> Option<String> {
    let messages = request["messages"].as_array()?;
    let roles: Vec<&str> = messages
        .iter()
        .map(|message| message["role"].as_str().unwrap())
        .collect();
    let calls: Vec<&Value> = messages
        .iter()
        .filter_map(|message| message["tool_calls"].as_array())
        .flatten()
        .collect();
    let call_ids = calls.iter().map(|call| &call["id"]);
    let result_ids = messages
        .iter()
        .filter_map(|message| message.get("tool_call_id"));

    let fault = if roles.get(1) != Some(&"user") || roles.last() == Some(&"assistant") {
        "nothing to answer"
    } else if roles.windows(2).any(is_out_of_turn) {
        "roles out of turn"
    } else if !call_ids.eq(result_ids) {
        "calls and results do not pair up"
    } else if !calls.iter().all(|call| has_object_arguments(call)) {
        "arguments are not an object"
    } else {
        return None;
    };
    Some(format!("{fault}: {roles:?}"))
}

fn is_out_of_turn(pair_of_roles: &[&str]) -> bool {
    matches!(
        pair_of_roles,
        ["user" | "tool", "user"] | ["assistant", "assistant"] | [_, "system"] | ["user", "tool"]
    )
}

fn has_object_arguments(call: &Value) -> bool {
    let text = call["function"]["arguments"].as_str().unwrap();
    serde_json::from_str::<Value>(text).is_ok_and(|arguments| arguments.is_object())
}
