//! The protocol as the model reads it: the list of tools, and its own earlier steps.

use std::io;

use serde::Serialize;
use serde_json::ser::{Formatter, Serializer};
use serde_json::{Value, json};

use super::schema::{always_offered, has_address, needs_address};
use super::{ANSWER, ANSWER_TEXT};
use crate::model::message::{Reply, ToolSpec};

const FORM: &str = "Every reply of yours is one JSON object that calls one tool:\n\
    {\"thought\": \"one short sentence\", \"name\": \"TOOL\", \"arguments\": {...}}\n\
    The next message gives its result. The tools:";
const ABOUT_ANSWER: &str = "Reply to the user and end your turn. It changes no file.";

/// The part of the system prompt that teaches the protocol.
pub fn describe_tools(tools: &[ToolSpec]) -> String {
    let mut text = FORM.to_owned();
    for tool in tools.iter().filter(|tool| !needs_address(tool)) {
        text += &format!("\n- {}", describe_tool(tool));
    }
    text + &format!("\n- {ANSWER}({ANSWER_TEXT}): {ABOUT_ANSWER}")
}

/// A user's message, followed by the tools that any web address in it makes useful.
pub fn with_further_tools(message: &str, tools: &[ToolSpec]) -> String {
    let mut text = message.to_owned();
    for tool in tools
        .iter()
        .filter(|tool| needs_address(tool) && has_address(message))
    {
        text += &format!("\n\n[You also have the tool {}]", describe_tool(tool));
    }
    text
}

pub fn describe_tool(tool: &ToolSpec) -> String {
    let parameters: Vec<String> = always_offered(tool).map(describe_parameter).collect();
    format!(
        "{}({}): {}",
        tool.name,
        parameters.join(", "),
        tool.description
    )
}

/// A plain string needs only its name.
fn describe_parameter((name, schema): (&String, &Value)) -> String {
    if *schema == json!({"type": "string"}) {
        name.clone()
    } else {
        format!("{name}: {schema}")
    }
}

/// An earlier reply as the step that the model wrote, or would have written.
/// A reply with several calls, which only another protocol makes, is one step on each line.
pub fn write_steps(reply: &Reply) -> String {
    if reply.calls.is_empty() {
        return write_step(&reply.thought, ANSWER, json!({ANSWER_TEXT: reply.text}));
    }
    let thought = if reply.thought.is_empty() {
        &reply.text
    } else {
        &reply.thought
    };
    let steps: Vec<String> = reply
        .calls
        .iter()
        .map(|call| write_step(thought, &call.name, json!(call.arguments)))
        .collect();
    steps.join("\n")
}

fn write_step(thought: &str, name: &str, arguments: Value) -> String {
    let step = json!({"thought": thought, "name": name, "arguments": arguments});
    let mut bytes = Vec::new();
    let mut serializer = Serializer::with_formatter(&mut bytes, Spaced);
    step.serialize(&mut serializer)
        .expect("JSON can be written to memory");
    String::from_utf8(bytes).expect("JSON is UTF-8")
}

/// Puts a space after each comma and colon, as models do. The step then reads as it was
/// generated, and the server need not prefill it again.
struct Spaced;

impl Formatter for Spaced {
    fn begin_array_value<W: io::Write + ?Sized>(
        &mut self,
        out: &mut W,
        first: bool,
    ) -> io::Result<()> {
        if first { Ok(()) } else { out.write_all(b", ") }
    }

    fn begin_object_key<W: io::Write + ?Sized>(
        &mut self,
        out: &mut W,
        first: bool,
    ) -> io::Result<()> {
        self.begin_array_value(out, first)
    }

    fn begin_object_value<W: io::Write + ?Sized>(&mut self, out: &mut W) -> io::Result<()> {
        out.write_all(b": ")
    }
}
