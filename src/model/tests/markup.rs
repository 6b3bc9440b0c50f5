//! Samples of the markup that models write, and a short way to compare calls.

use serde_json::json;

use crate::model::Call;

/// One call to `read`, in every format.
pub const READ_IN_EVERY_FORMAT: &[&str] = &[
    "<tool_call>\n{\"name\": \"read\", \"arguments\": {\"p\": \"a\"}}",
    "<tool_call>{'name': 'read', 'arguments': '{\"p\": \"a\"}',}",
    "<tool_call>\n<function=read>\n<parameter=p>\na\n</parameter>\n</function>",
    "<function=read><parameter=p>a</parameter></function>",
    "<function=read>{\"p\": \"a\"}</function>",
    "[TOOL_CALLS]read[ARGS]{\"p\": \"a\"}",
    "[TOOL_CALLS]read[CALL_ID]abc123def[ARGS]{\"p\": \"a\"}",
    "[TOOL_CALLS] [{\"name\": \"read\", \"arguments\": {\"p\": \"a\"}}]",
    "<|tool_call>call:read{p:<|\"|>a<|\"|>}",
    "<|channel|>commentary to=functions.read <|constrain|>json<|message|>{\"p\":\"a\"}",
    "<|start|>assistant to=functions.read<|channel|>commentary json<|message|>{\"p\":\"a\"}",
    "<tool_call>read\n<arg_key>p</arg_key>\n<arg_value>a</arg_value>\n</tool_call>",
    "<minimax:tool_call><invoke name=\"read\"><parameter name=\"p\">a</parameter></invoke>",
    "<｜DSML｜function_calls>\n<｜DSML｜invoke name=\"read\">\n\
     <｜DSML｜parameter name=\"p\" string=\"true\">a</｜DSML｜parameter>\n</｜DSML｜invoke>",
    "<|tool_call_begin|>functions.read:0<|tool_call_argument_begin|>{\"p\": \"a\"}",
    "<|tool_call_start|>[read(p='a')]",
    "<|tool_call_start|>[{\"name\": \"read\", \"arguments\": {\"p\": \"a\"}}]",
    "<|python_tag|>{\"name\": \"read\", \"parameters\": {\"p\": \"a\"}}",
    "[TOOL_REQUEST]{\"name\": \"read\", \"arguments\": {\"p\": \"a\"}}",
];

/// That call, as [`describe_calls`] gives it.
pub const READ: &str = r#"read{"p":"a"}"#;

/// The parts that random content is made of.
pub const MARKUP_PARTS: &[&str] = &[
    "<think>",
    "</think>",
    "<tool_call>",
    "</tool_call>",
    "<function=",
    "</function>",
    "<parameter=p>",
    "</parameter>",
    "[TOOL_CALLS]",
    "[ARGS]",
    "<|tool_call>",
    "call:",
    "<|\"|>",
    "<tool_call|>",
    "<|channel|>",
    "analysis",
    "final",
    " to=",
    "<|message|>",
    "<|end|>",
    "<|start|>assistant",
    "{",
    "}",
    "[",
    "]",
    "\"name\":",
    "\"arguments\":",
    "\"read\"",
    "read",
    ">",
    "<",
    "`",
    "```",
    "json",
    "\n",
    " ",
    "    ",
    "é",
    "word",
    "\"",
    "\\",
    "¦",
    ",",
];

/// Writes each call as its name and its arguments, or else as its flaw.
pub fn describe_calls(calls: &[Call]) -> String {
    let descriptions: Vec<String> = calls.iter().map(describe_call).collect();
    descriptions.join(" ")
}

fn describe_call(call: &Call) -> String {
    match call.flaw {
        Some(flaw) => format!("{flaw:?}"),
        None => format!("{}{}", call.name, json!(call.arguments)),
    }
}
