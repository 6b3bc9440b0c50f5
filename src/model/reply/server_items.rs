//! Collects the items of `reasoning_details`, which must go back to the server whole.
//!
//! OpenRouter streams the text of one item in many fragments, and its signature last. Every
//! fragment may have the index 0, so only the type tells where the next item begins.

use serde_json::Value;

use crate::json::merge;

/// The types of item that come in fragments, each with the field that grows.
const STREAMED: [(&str, &str); 2] = [("reasoning.text", "text"), ("reasoning.summary", "summary")];

pub fn push(items: &mut Vec<Value>, fragment: &Value) {
    let continued = items.last_mut().filter(|last| continues(fragment, last));
    match (continued, growing_field(fragment)) {
        (Some(item), Some(field)) => extend(item, fragment, field),
        _ => items.push(fragment.clone()),
    }
}

fn growing_field(fragment: &Value) -> Option<&'static str> {
    let (_, field) = STREAMED
        .iter()
        .find(|(kind, _)| fragment["type"] == *kind)?;
    Some(field)
}

fn continues(fragment: &Value, item: &Value) -> bool {
    let is_signed = !text_of(item, "signature").is_empty();
    item["type"] == fragment["type"] && !is_signed
}

fn extend(item: &mut Value, fragment: &Value, field: &str) {
    let text = format!("{}{}", text_of(item, field), text_of(fragment, field));
    if let (Some(fields), Some(later_fields)) = (item.as_object_mut(), fragment.as_object()) {
        merge(fields, later_fields);
    }
    item[field] = text.into();
}

fn text_of<'a>(item: &'a Value, field: &str) -> &'a str {
    item[field].as_str().unwrap_or_default()
}
