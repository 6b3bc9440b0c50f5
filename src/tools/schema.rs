//! Reduces any JSON schema to what llama-server's grammar builder accepts. Pure.
//!
//! One bad schema fails every request, and a `pattern` or a large bound silently switches the grammar off.

use serde_json::{Map, Value, json};

use crate::text;

const MAX_DEPTH: usize = 6;
/// References can multiply a small schema without bound.
const MAX_NODES: usize = 400;
const TYPES: &[&str] = &["string", "integer", "number", "boolean", "array", "object"];

/// The schema of a tool's parameters, which is always an object.
pub fn reduce(schema: &Value) -> Value {
    let mut reduced = node(schema, schema, 0, &mut 0);
    reduced.retain(|key, _| key == "properties" || key == "required");
    let mut parameters = json!({"type": "object", "properties": {}});
    reduced
        .into_iter()
        .for_each(|(key, value)| parameters[key] = value);
    parameters
}

/// Never empty: some templates fail on an empty object.
fn inner(schema: &Value, root: &Value, depth: usize, nodes: &mut usize) -> Value {
    let reduced = node(schema, root, depth + 2, nodes);
    if reduced.is_empty() {
        json!({"description": "Any JSON value"})
    } else {
        reduced.into()
    }
}

fn node(schema: &Value, root: &Value, depth: usize, nodes: &mut usize) -> Map<String, Value> {
    let mut out = Map::new();
    *nodes += 1;
    if depth > MAX_DEPTH * 2 || (depth > 2 && *nodes > MAX_NODES) {
        return out;
    }
    let target = schema["$ref"]
        .as_str()
        .and_then(|reference| root.pointer(reference.strip_prefix('#')?));
    let branches = |key: &str| {
        schema[key]
            .as_array()
            .into_iter()
            .flatten()
            .filter(|branch| branch["type"] != "null")
    };
    let choices: Vec<&Value> = branches("anyOf").chain(branches("oneOf")).collect();
    for part in target
        .into_iter()
        .chain(branches("allOf"))
        .chain(choices.first().copied().filter(|_| choices.len() == 1))
    {
        crate::json::merge(&mut out, &node(part, root, depth + 1, nodes));
    }
    if choices.len() > 1 {
        out.insert(
            "anyOf".into(),
            choices
                .iter()
                .take(16)
                .map(|choice| inner(choice, root, depth, nodes))
                .collect(),
        );
    }
    let listed = schema["type"]
        .as_array()
        .map_or(std::slice::from_ref(&schema["type"]), Vec::as_slice);
    let types: Vec<&str> = listed
        .iter()
        .filter_map(Value::as_str)
        .filter(|kind| TYPES.contains(kind))
        .collect();
    match types.as_slice() {
        [] => {}
        [kind] => drop(out.insert("type".into(), json!(kind))),
        kinds => drop(out.insert(
            "anyOf".into(),
            kinds.iter().map(|kind| json!({"type": kind})).collect(),
        )),
    }
    if let Some(description) = schema["description"].as_str() {
        out.insert("description".into(), text::clip(description, 300).into());
    }
    let options = schema
        .get("const")
        .map(|only| vec![only.clone()])
        .or_else(|| schema["enum"].as_array().cloned());
    if let Some(options) = options.filter(|options| (1..=100).contains(&options.len())) {
        out.insert("enum".into(), options.into());
    }
    if out.get("type").is_some_and(|kind| kind == "array") && !out.contains_key("items") {
        out.insert("items".into(), inner(&schema["items"], root, depth, nodes));
    }
    if let Some(properties) = schema["properties"]
        .as_object()
        .filter(|properties| !properties.is_empty())
    {
        let property =
            |(name, schema): (&String, &Value)| (name.clone(), inner(schema, root, depth, nodes));
        let required = schema["required"].as_array().into_iter().flatten();
        let required: Vec<&Value> = required
            .filter(|name| {
                name.as_str()
                    .is_some_and(|name| properties.contains_key(name))
            })
            .collect();
        out.insert("type".into(), "object".into());
        out.insert(
            "properties".into(),
            properties.iter().map(property).collect(),
        );
        if !required.is_empty() {
            out.insert("required".into(), json!(required));
        }
    }
    out
}
