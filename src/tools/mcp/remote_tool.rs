//! An MCP server's tools, as the model is told of them.

use std::collections::HashSet;

use do_something_launcher::units;
use serde_json::Value;

use super::schema;
use crate::json::one_or_many;
use crate::model::ToolSpec;
use crate::text;

const MAX_DESCRIPTION: usize = 1000;
/// The longest function name that every backend takes.
const MAX_NAME: usize = 64;
/// A longer name is cut, and kept unique by this many characters of its digest.
const NAME_DIGEST: usize = 8;

#[derive(Clone)]
pub struct RemoteTool {
    pub spec: ToolSpec,
    pub name_on_server: String,
    /// The server says that the tool changes nothing.
    pub read_only: bool,
    /// The parameters that the server requires and that have a default or may be null. The model
    /// may leave them out, since it is told neither, and we fill them in.
    pub defaults: Vec<(String, Value)>,
}

/// The tools, sorted by the names under which they are offered.
/// The server's instructions go with the first, so that they come and go with its tools.
pub fn offer(server: &str, listed: &[rmcp::model::Tool], instructions: &str) -> Vec<RemoteTool> {
    let mut tools: Vec<_> = listed
        .iter()
        .map(|tool| RemoteTool::new(server, tool))
        .collect();
    tools.sort_by(|a, b| (&a.spec.name, &a.name_on_server).cmp(&(&b.spec.name, &b.name_on_server)));
    tools.dedup_by(|a, b| a.name_on_server == b.name_on_server);
    let mut taken = HashSet::new();
    for tool in &mut tools {
        if !taken.insert(tool.spec.name.clone()) {
            tool.spec.name = offered_name(server, &tool.name_on_server, true);
        }
        if !tool.name_on_server.is_ascii() {
            tool.spec.description = format!("{}: {}", tool.name_on_server, tool.spec.description);
        }
    }
    let instructions = text::clip(instructions.trim(), MAX_DESCRIPTION);
    if let Some(first) = tools.first_mut()
        && !instructions.is_empty()
    {
        first.spec.description += &format!("\nAbout all tools of {server}: {instructions}");
    }
    tools
}

impl RemoteTool {
    fn new(server: &str, tool: &rmcp::model::Tool) -> Self {
        let description = tool.description.as_deref().unwrap_or_default().trim();
        let mut full_schema = Value::Object((*tool.input_schema).clone());
        let defaults = take_defaults(&mut full_schema);
        let hints = tool.annotations.as_ref();
        Self {
            spec: ToolSpec {
                name: offered_name(server, &tool.name, false),
                description: text::clip(description, MAX_DESCRIPTION).into_owned(),
                parameters: schema::reduce(&full_schema),
            },
            name_on_server: tool.name.to_string(),
            read_only: hints.is_some_and(|hints| hints.read_only_hint == Some(true)),
            defaults,
        }
    }
}

/// Takes the parameters that have a default or may be null out of `required`, and gives those values.
fn take_defaults(schema: &mut Value) -> Vec<(String, Value)> {
    let (mut defaults, mut others) = (Vec::new(), Vec::new());
    for name in one_or_many(&schema["required"])
        .iter()
        .filter_map(Value::as_str)
    {
        let property = &schema["properties"][name];
        match property
            .get("default")
            .or(allows_null(property).then_some(&Value::Null))
        {
            Some(value) => defaults.push((name.to_owned(), value.clone())),
            None => others.push(name.to_owned()),
        }
    }
    schema["required"] = others.into();
    defaults
}

fn allows_null(schema: &Value) -> bool {
    let has_null_choice = |keyword: &str| {
        let mut choices = schema[keyword].as_array().into_iter().flatten();
        choices.any(allows_null)
    };
    one_or_many(&schema["type"])
        .iter()
        .any(|name| name == "null")
        || schema["nullable"] == true
        || has_null_choice("anyOf")
        || has_null_choice("oneOf")
}

/// Joins the names of a server and its tool into one that every backend takes for a function.
/// A name that has lost much in that, or `is_taken`, ends in a digest.
fn offered_name(server: &str, tool: &str, is_taken: bool) -> String {
    let joined = format!("{server}__{tool}");
    let name = joined.replace(|c: char| !c.is_ascii_alphanumeric() && c != '-', "_");
    if name.len() <= MAX_NAME && joined.is_ascii() && !is_taken {
        return name;
    }
    let start = &name[..name.len().min(MAX_NAME - NAME_DIGEST - 1)];
    format!("{start}_{}", &units::digest(joined)[..NAME_DIGEST])
}
