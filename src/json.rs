//! Helpers for JSON values.

use serde_json::{Map, Value};

/// Lays `over` on `under`, object by object. A null in `over` changes nothing.
pub fn merge(under: &mut Map<String, Value>, over: &Map<String, Value>) {
    for (key, value) in over {
        match (under.get_mut(key), value) {
            (_, Value::Null) => {}
            (Some(Value::Object(under)), Value::Object(over)) => merge(under, over),
            _ => {
                under.insert(key.clone(), value.clone());
            }
        }
    }
}

/// The items of a list, or any other value as the only item.
pub fn one_or_many(value: &Value) -> &[Value] {
    match value {
        Value::Array(items) => items,
        other => std::slice::from_ref(other),
    }
}

/// Removes the field at a path such as `reasoning.summary`, and any object that this leaves empty.
pub fn remove_path(fields: &mut Map<String, Value>, path: &str) {
    let Some((first, rest)) = path.split_once('.') else {
        fields.shift_remove(path);
        return;
    };
    if let Some(Value::Object(inner)) = fields.get_mut(first) {
        remove_path(inner, rest);
        if inner.is_empty() {
            fields.shift_remove(first);
        }
    }
}
