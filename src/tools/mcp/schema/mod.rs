//! Reduces any JSON schema to what llama-server's grammar builder accepts. Pure.
//!
//! One bad schema fails every request, and a `pattern` or a large bound silently switches the
//! grammar off. So references are resolved, and only the keywords that are copied here remain.

#[cfg(test)]
mod tests;

use serde_json::{Map, Value, json};

use crate::json::{merge, one_or_many};
use crate::text;

/// The depth that a property, a list's items or one of several choices adds.
const NESTED_DEPTH: usize = 2;
/// The depth that a merged schema adds. It nests nothing, but a circle of references must end.
const MERGED_DEPTH: usize = 1;
const MAX_DEPTH: usize = 6 * NESTED_DEPTH;
/// After this many schemas, only the tool's own parameters are still reduced. References can
/// multiply a small schema without bound.
const MAX_VISITED: usize = 400;
const MAX_CHOICES: usize = 16;
const MAX_ENUM_VALUES: usize = 100;
const MAX_DESCRIPTION_BYTES: usize = 300;

const TYPES: &[&str] = &["string", "integer", "number", "boolean", "array", "object"];

/// The keywords of one schema, with their values.
type Keywords = Map<String, Value>;

/// Gives the schema of a tool's parameters, which is always an object.
pub fn reduce(schema: &Value) -> Value {
    let mut reducer = SchemaReducer {
        root: schema,
        visited: 0,
    };
    let mut parameters = json!({"type": "object", "properties": {}});
    for (keyword, value) in reducer.reduce(schema, 0) {
        if keyword == "properties" || keyword == "required" {
            parameters[keyword] = value;
        }
    }
    parameters
}

struct SchemaReducer<'a> {
    /// The schema that references point into.
    root: &'a Value,
    visited: usize,
}

impl<'a> SchemaReducer<'a> {
    /// Reduces one schema. Beyond the limits, nothing is left of it.
    fn reduce(&mut self, schema: &Value, depth: usize) -> Keywords {
        let mut reduced = Keywords::new();
        self.visited += 1;
        if depth > MAX_DEPTH || (depth > NESTED_DEPTH && self.visited > MAX_VISITED) {
            return reduced;
        }
        if let Some(target) = self.referenced_by(schema) {
            self.merge_into(&mut reduced, target, depth);
        }
        for part in branches(schema, "allOf") {
            self.merge_into(&mut reduced, part, depth);
        }
        self.copy_choices(&mut reduced, schema, depth);
        copy_type(&mut reduced, schema);
        copy_description(&mut reduced, schema);
        copy_enum(&mut reduced, schema);
        self.copy_items(&mut reduced, schema, depth);
        self.copy_properties(&mut reduced, schema, depth);
        reduced
    }

    /// Reduces a schema that stands inside one at `depth`. The result is never empty, because some
    /// templates fail on an empty object.
    fn reduce_nested(&mut self, schema: &Value, depth: usize) -> Value {
        let reduced = self.reduce(schema, depth + NESTED_DEPTH);
        if reduced.is_empty() {
            json!({"description": "Any JSON value"})
        } else {
            reduced.into()
        }
    }

    /// Finds what a reference such as `"$ref": "#/$defs/Kind"` points to.
    fn referenced_by(&self, schema: &Value) -> Option<&'a Value> {
        let pointer = schema["$ref"].as_str()?.strip_prefix('#')?;
        self.root.pointer(pointer)
    }

    fn merge_into(&mut self, reduced: &mut Keywords, part: &Value, depth: usize) {
        merge(reduced, &self.reduce(part, depth + MERGED_DEPTH));
    }

    /// Copies `anyOf` and `oneOf` as one `anyOf`. A single choice is merged in their place.
    fn copy_choices(&mut self, reduced: &mut Keywords, schema: &Value, depth: usize) {
        let choices: Vec<&Value> = branches(schema, "anyOf")
            .chain(branches(schema, "oneOf"))
            .take(MAX_CHOICES)
            .collect();
        match choices.as_slice() {
            [] => {}
            [only] => self.merge_into(reduced, only, depth),
            several => {
                let any_of = several
                    .iter()
                    .map(|choice| self.reduce_nested(choice, depth));
                reduced.insert("anyOf".into(), any_of.collect());
            }
        }
    }

    /// Gives a list the schema of its items, unless a merged schema has done so.
    fn copy_items(&mut self, reduced: &mut Keywords, schema: &Value, depth: usize) {
        let is_list = reduced.get("type").is_some_and(|name| name == "array");
        if is_list && !reduced.contains_key("items") {
            reduced.insert("items".into(), self.reduce_nested(&schema["items"], depth));
        }
    }

    /// Copies `properties`, and those names in `required` that are among them.
    fn copy_properties(&mut self, reduced: &mut Keywords, schema: &Value, depth: usize) {
        let Some(properties) = schema["properties"].as_object() else {
            return;
        };
        if properties.is_empty() {
            return;
        }
        let reduced_properties = properties
            .iter()
            .map(|(name, property)| (name, self.reduce_nested(property, depth)))
            .collect();
        reduced.insert("type".into(), "object".into());
        reduced.insert("properties".into(), reduced_properties);

        let required: Vec<&str> = items_of(&schema["required"])
            .iter()
            .filter_map(Value::as_str)
            .filter(|name| properties.contains_key(*name))
            .collect();
        if !required.is_empty() {
            reduced.insert("required".into(), required.into());
        }
    }
}

/// Copies the types that the grammar knows. Several of them become an `anyOf`.
fn copy_type(reduced: &mut Keywords, schema: &Value) {
    let types: Vec<&str> = one_or_many(&schema["type"])
        .iter()
        .filter_map(Value::as_str)
        .filter(|name| TYPES.contains(name))
        .collect();
    match types.as_slice() {
        [] => {}
        [only] => {
            reduced.insert("type".into(), json!(only));
        }
        several => {
            let any_of = several.iter().map(|name| json!({"type": name}));
            reduced.insert("anyOf".into(), any_of.collect());
        }
    }
}

fn copy_description(reduced: &mut Keywords, schema: &Value) {
    if let Some(description) = schema["description"].as_str() {
        let clipped = text::clip(description, MAX_DESCRIPTION_BYTES);
        reduced.insert("description".into(), clipped.into());
    }
}

/// Copies `enum` unless it is empty or long. A `const` becomes an `enum` of one value.
fn copy_enum(reduced: &mut Keywords, schema: &Value) {
    let values = match schema.get("const") {
        Some(only) => std::slice::from_ref(only),
        None => items_of(&schema["enum"]),
    };
    if (1..=MAX_ENUM_VALUES).contains(&values.len()) {
        reduced.insert("enum".into(), values.into());
    }
}

/// The schemas listed under a keyword such as `anyOf`, except those that only allow null.
fn branches<'a>(schema: &'a Value, keyword: &str) -> impl Iterator<Item = &'a Value> {
    items_of(&schema[keyword])
        .iter()
        .filter(|branch| branch["type"] != "null")
}

/// The items of a list. Any other value has none.
fn items_of(value: &Value) -> &[Value] {
    value.as_array().map_or(&[], Vec::as_slice)
}
