//! The protocol as the model reads it: the list of commands, and its own earlier replies.

use serde_json::{Value, json};

use super::Command;
use crate::code::roles::language_tag;
use crate::model::message::{Call, Reply, ToolSpec};
use crate::model::step::{describe_tool, has_address};
use crate::text;

const COMMANDS: &str = "Reply with your answer, or with one command:
EDIT path
```
the whole function that changes or is new, or else the changed lines
```
CREATE path
```
a whole new file
```
RENAME old_name new_name
READ path or function
SEARCH text
RUN shell command";

/// For the choice that opens a turn. In the prefix they are read only once.
const KINDS_OF_REQUEST: &str = r#"Kinds of request, by example:
"Totals come out too high. They should leave out tax." is bug
"The tests fail, fix it" is bug
"Add a --quiet flag" is edit
"Delete the old banner" is remove
"Rename the function load to fetch, and its uses too" is rename
"How long is a session kept?" is question
"Why is it slow?" is question
"Build it and push" is run"#;

/// The part of the system prompt that teaches the protocol.
pub fn describe_commands(tools: &[ToolSpec]) -> String {
    let mut text = COMMANDS.to_owned();
    let mut from_mcp = tools.iter().filter(|tool| tool.is_from_mcp()).peekable();
    if from_mcp.peek().is_some() {
        text += "\nCALL tool {arguments in JSON}, with one of these tools:";
    }
    for tool in from_mcp {
        text += &format!("\n- {}", describe_tool(tool));
    }
    format!("{text}\n\n{KINDS_OF_REQUEST}")
}

/// A user's message, followed by the command that any web address in it makes useful.
pub fn with_further_commands(message: &str) -> String {
    if has_address(message) {
        format!("{message}\n\n[You also have the command FETCH address]")
    } else {
        message.to_owned()
    }
}

/// An earlier reply as the model wrote it, or would have written it.
pub fn write_reply(reply: &Reply) -> String {
    if reply.calls.is_empty() {
        return reply.text.clone();
    }
    let sentence = (!reply.text.is_empty()).then(|| format!("{}\n", reply.text));
    let calls = reply.calls.iter().map(|call| {
        let other = || format!("CALL {} {}\n", call.name, json!(call.arguments));
        write_call(call).unwrap_or_else(other)
    });
    sentence
        .into_iter()
        .chain(calls)
        .collect::<Vec<_>>()
        .join("\n")
}

/// Gives `None` for a call that no command stands for.
fn write_call(call: &Call) -> Option<String> {
    let serves = |command: &Command| command.tool().is_some_and(|(tool, _)| tool == call.name);
    let command = Command::ALL.into_iter().find(serves)?;
    let argument = |name: &str| call.arguments.get(name);
    let rest = match argument(command.tool()?.1)? {
        Value::Array(steps) => {
            let steps: Option<Vec<&str>> = steps.iter().map(Value::as_str).collect();
            steps?.join("; ")
        }
        value => value.as_str()?.to_owned(),
    };
    if let Some(lines) = argument("new_text").filter(|text| *text != "") {
        let block = text::fence_as(language_tag(&rest), lines.as_str()?);
        return Some(format!("{} {rest}\n{block}", Command::Edit.word()));
    }
    let line = format!("{} {rest}\n", command.word());
    let Some(block) = command.block() else {
        return Some(line);
    };
    Some(line + &text::fence_as(language_tag(&rest), argument(block)?.as_str()?))
}
