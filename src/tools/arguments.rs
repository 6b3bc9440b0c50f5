//! A call's name and arguments, checked against the tool's schema. Plain aliases and types are accepted.

use serde_json::Value;

use super::{Error, Result};
use crate::model::{Arguments, ToolSpec, mend::json, shield};
use crate::text;

/// Other agents' words for our parameters, in lower case with no separators.
const ALIASES: &[(&str, &[&str])] = &[
    (
        "path",
        &[
            "filepath",
            "file",
            "filename",
            "absolutepath",
            "targetfile",
            "dir",
            "directory",
            "dirpath",
            "folder",
        ],
    ),
    ("content", &["contents", "text", "filetext", "filecontent"]),
    (
        "old_text",
        &["oldstring", "oldstr", "old", "search", "find"],
    ),
    (
        "new_text",
        &["newstring", "newstr", "new", "replace", "replacement"],
    ),
    ("line", &["offset", "start", "startline", "linestart"]),
    ("limit", &["lines", "maxlines", "numlines", "count"]),
    ("pattern", &["query", "regex"]),
    ("glob", &["include", "filepattern"]),
    ("command", &["cmd", "script"]),
    ("steps", &["plan", "entries", "todos", "items", "tasks"]),
];

fn bare(word: &str) -> String {
    word.to_lowercase().replace(['_', '-', ' '], "")
}

pub fn find_tool<'a>(name: &str, offered: &'a [ToolSpec]) -> Result<&'a ToolSpec> {
    let exact = offered.iter().find(|tool| tool.name == name);
    exact
        .or_else(|| offered.iter().find(|tool| bare(&tool.name) == bare(name)))
        .ok_or_else(|| {
            let names: Vec<&str> = offered.iter().map(|tool| tool.name.as_str()).collect();
            Error::Malformed(format!(
                "Error: there is no tool `{}`. The tools are: {}.",
                text::clip(name, 80),
                names.join(", ")
            ))
        })
}

pub struct Given(Arguments);

/// A value as the schema's type, where its meaning is plain.
fn convert(value: &Value, schema: &Value) -> Option<Value> {
    match (schema["type"].as_str().unwrap_or_default(), value) {
        ("string", Value::Number(_) | Value::Bool(_)) => Some(value.to_string().into()),
        ("integer" | "number" | "boolean", Value::String(text)) => convert(
            &serde_json::from_str(&text.to_lowercase())
                .ok()
                .filter(|value: &Value| !value.is_string())?,
            schema,
        ),
        ("integer", Value::Number(number)) if number.is_f64() => number
            .as_f64()
            .filter(|n| n.fract() == 0.0)
            .map(|n| (n as i64).into()),
        ("array" | "object", Value::String(text)) => {
            convert(&json::leading(text.trim()).ok()?.0, schema)
        }
        ("string", Value::String(_))
        | ("integer" | "number", Value::Number(_))
        | ("boolean", Value::Bool(_))
        | ("array", Value::Array(_))
        | ("object", Value::Object(_))
        | ("", _) => Some(value.clone()),
        _ => None,
    }
}

fn unshield(value: &mut Value) {
    match value {
        Value::String(text) => *text = shield::lower(text).into_owned(),
        Value::Array(items) => items.iter_mut().for_each(unshield),
        Value::Object(fields) => fields.values_mut().for_each(unshield),
        _ => {}
    }
}

impl Given {
    pub fn check(tool: &ToolSpec, arguments: &Arguments) -> Result<Self> {
        let empty = Arguments::new();
        let properties = tool.parameters["properties"].as_object().unwrap_or(&empty);
        let required = |name: &str| {
            tool.parameters["required"]
                .as_array()
                .is_some_and(|names| names.iter().any(|n| n == name))
        };
        let wrong = |what: String| {
            let names = properties.keys().map(|name| {
                if required(name) {
                    name.clone()
                } else {
                    format!("{name}?")
                }
            });
            Error::Malformed(format!(
                "Error: {what}. Call {}({}).",
                tool.name,
                names.collect::<Vec<_>>().join(", ")
            ))
        };
        let mut given = arguments.clone();
        for (name, schema) in properties {
            let aliases = ALIASES
                .iter()
                .find(|(ours, _)| ours == name)
                .map_or(&[][..], |(_, aliases)| aliases);
            let means = |key: &&String| {
                !properties.contains_key(*key)
                    && (bare(key) == bare(name) || aliases.contains(&&*bare(key)))
            };
            let key = if given.contains_key(name) {
                name
            } else {
                arguments.keys().find(means).unwrap_or(name)
            };
            match given.shift_remove(key).filter(|value| !value.is_null()) {
                None if required(name) => return Err(wrong(format!("`{name}` is missing"))),
                None => {}
                Some(value) => match convert(&value, schema) {
                    Some(value) => drop(given.insert(name.clone(), value)),
                    None if value == "" && !required(name) => {}
                    None => {
                        return Err(wrong(format!(
                            "`{name}` must be of type {}",
                            schema["type"]
                        )));
                    }
                },
            }
        }
        // Doing the rest without one of these would do something else than was meant.
        let changes_meaning = |(key, value): &(&String, &Value)| {
            let is_set = !(value.is_null()
                || **value == false
                || **value == ""
                || **value == "."
                || **value == "w");
            let meaningful: &[&str] = match tool.name.as_str() {
                "run_shell" => &["args", "cwd", "dir", "path", "folder", "dryrun"],
                "write_file" | "edit_file" => &["append", "mode", "dryrun", "preview"],
                _ => &[],
            };
            is_set && meaningful.iter().any(|word| bare(key).contains(word))
        };
        if let Some((key, _)) = given.iter().find(changes_meaning) {
            return Err(wrong(format!(
                "there is no parameter `{key}`, so nothing was done"
            )));
        }
        given.values_mut().for_each(unshield);
        Ok(Self(given))
    }

    /// Empty if it is absent.
    pub fn text(&self, name: &str) -> &str {
        self.value(name).as_str().unwrap_or_default()
    }

    /// `None` unless it is above zero.
    pub fn count(&self, name: &str) -> Option<usize> {
        self.value(name)
            .as_u64()
            .filter(|&count| count > 0)
            .and_then(|count| count.try_into().ok())
    }

    pub fn value(&self, name: &str) -> &Value {
        self.0.get(name).unwrap_or(&Value::Null)
    }

    pub fn into_map(self) -> Arguments {
        self.0
    }
}
