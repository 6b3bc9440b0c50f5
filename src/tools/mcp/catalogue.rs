//! `mcp`: the one tool that stands for many, so that their schemas cost nothing until one is needed.
//!
//! A schema comes as a result, at the end of the conversation. So the prefix never changes for it.

use serde_json::{Value, json};

use super::servers::Mcp;
use crate::model::{Arguments, ToolSpec};
use crate::text;
use crate::tools::error::Error;
use crate::tools::tool::object_schema;

pub const CATALOGUE: &str = ToolSpec::MCP_CATALOGUE;
/// Tools whose schemas take more bytes than this, about 600 tokens, go into the catalogue.
const MOST_BYTES_OFFERED: usize = 2400;
/// The most bytes of names in its description.
const MOST_BYTES_OF_NAMES: usize = 1800;
const SUMMARY_BYTES: usize = 100;

/// What the model is told of these tools.
pub fn offer(tools: Vec<ToolSpec>) -> Vec<ToolSpec> {
    if json!(tools).to_string().len() <= MOST_BYTES_OFFERED {
        return tools;
    }
    let names: Vec<(&str, &str)> = tools
        .iter()
        .filter_map(|it| it.name.split_once("__"))
        .collect();
    let servers: Vec<_> = names.chunk_by(|one, other| one.0 == other.0).collect();
    let mut description =
        "More tools, each named SERVER__TOOL. Give only a name to see a tool's parameters, or a \
        server's tools. Then give arguments too, to call it."
            .to_owned();
    for tools in &servers {
        let list: Vec<&str> = tools.iter().map(|(_, tool)| *tool).collect();
        let list = list.join(" ");
        let room = MOST_BYTES_OF_NAMES * tools.len() / names.len();
        description += &format!("\n{}: {}", tools[0].0, text::clip(&list, room));
    }
    let properties = json!({
        "name": {"type": "string"},
        "arguments": {"type": "object", "additionalProperties": true},
    });
    vec![ToolSpec {
        name: CATALOGUE.into(),
        description,
        parameters: object_schema(properties, &["name"]),
    }]
}

pub enum Wanted {
    /// The text is the result.
    Description(String),
    Call(ToolSpec, Arguments),
}

/// What a call of the catalogue asks for.
pub fn wanted(given: &Arguments, servers: &Mcp) -> Result<Wanted, Error> {
    let name = given
        .get("name")
        .and_then(Value::as_str)
        .unwrap_or_default();
    let tools = servers.specs();
    let Some(tool) = find(name, &tools) else {
        let of_server: Vec<&ToolSpec> = tools
            .iter()
            .filter(|it| it.name.starts_with(&format!("{name}__")))
            .collect();
        if of_server.is_empty() {
            let closest = text::closest(name, tools.iter().map(|it| it.name.as_str()));
            let advice = closest.map_or("Use SERVER__TOOL.".into(), |it| {
                format!("Did you mean `{it}`?")
            });
            return Err(Error::Malformed(format!(
                "Error: there is no one tool `{name}`. {advice}"
            )));
        }
        let line = |it: &&ToolSpec| {
            let summary = it.description.lines().next().unwrap_or_default();
            format!("{}: {}\n", it.name, text::clip(summary, SUMMARY_BYTES))
        };
        return Ok(Wanted::Description(of_server.iter().map(line).collect()));
    };
    let arguments = match given.get("arguments") {
        None | Some(Value::Null) => return Ok(Wanted::Description(describe(tool))),
        Some(Value::String(text)) => serde_json::from_str(text).ok(),
        Some(value) => value.as_object().cloned(),
    };
    let malformed = || {
        Error::Malformed(format!(
            "Error: arguments must be an object. {}",
            describe(tool)
        ))
    };
    Ok(Wanted::Call(tool.clone(), arguments.ok_or_else(malformed)?))
}

/// The server's name may be left out, if only one has such a tool.
pub fn find<'a>(name: &str, tools: &'a [ToolSpec]) -> Option<&'a ToolSpec> {
    let ending = format!("__{name}");
    let mut by_ending = tools.iter().filter(|it| it.name.ends_with(&ending));
    let only = by_ending.next().filter(|_| by_ending.next().is_none());
    tools.iter().find(|it| it.name == name).or(only)
}

pub fn describe(tool: &ToolSpec) -> String {
    format!(
        "{}: {}\nIts arguments: {}",
        tool.name, tool.description, tool.parameters
    )
}
