//! A parser for each kind of call that model families write into their text.

use serde_json::Value;

use super::{json, pattern};
use crate::json::one_or_many;
use crate::model::{Arguments, Call, Flaw};

/// Parses a text that starts with its format's pattern.
pub type CallParser = fn(&str) -> Result<ParsedCalls<'_>, Flaw>;

pub struct ParsedCalls<'a> {
    pub calls: Vec<Call>,
    /// The text after the calls.
    pub rest: &'a str,
}

impl<'a> ParsedCalls<'a> {
    pub fn one(tool: &str, arguments: Result<Arguments, Flaw>, rest: &'a str) -> Self {
        Self {
            calls: vec![Call::new(tool, arguments)],
            rest,
        }
    }
}

/// Parses a reply that is nothing but JSON, bare or fenced. It counts as calls only if it names
/// offered tools and gives their arguments. Several calls may follow one another.
///
/// ```text
/// {"name": "read_file", "arguments": {"path": "a.rs"}}
/// ```
pub fn bare_json(text: &str, tools: &[String]) -> Option<Vec<Call>> {
    let mut calls = Vec::new();
    let mut rest = without_fence(text);
    while calls.is_empty() || !rest.trim().is_empty() {
        let (value, after) = take_json(rest).ok()?;
        if !looks_like_call(&value) {
            return None;
        }
        calls.extend(calls_from_json(&value).ok()?);
        rest = after;
    }
    let all_are_offered = calls.iter().all(|call| tools.contains(&call.name));
    all_are_offered.then_some(calls)
}

/// Gives the inside of a code block, or `text` itself if it is not one.
fn without_fence(text: &str) -> &str {
    if let Some(opened) = text.trim().strip_prefix("```")
        && let Some(inside) = opened.strip_suffix("```")
    {
        return skip_tag(skip_tag(inside, "json"), "tool_call");
    }
    text
}

/// Whether an object, or the first one in a list, has the keys of a call.
fn looks_like_call(value: &Value) -> bool {
    let first = value.get(0).unwrap_or(value);
    let fields = first.get("function").unwrap_or(first);
    let has_arguments = fields.get("arguments").is_some() || fields.get("parameters").is_some();
    // A tool's definition has the same keys, and a description too.
    has_arguments && fields.get("description").is_none()
}

/// Parses the Hermes format, which holds one call or a list of them.
///
/// ```text
/// <tool_call>{"name": "read_file", "arguments": {"path": "a.rs"}}</tool_call>
/// ```
pub fn hermes(text: &str) -> Result<ParsedCalls<'_>, Flaw> {
    json_between(text, "<tool_call>", "</tool_call>")
}

/// Parses the form that LM Studio asks for when a model's template has no tools.
///
/// ```text
/// [TOOL_REQUEST]{"name": "read_file", "arguments": {"path": "a.rs"}}[END_TOOL_REQUEST]
/// ```
pub fn tool_request(text: &str) -> Result<ParsedCalls<'_>, Flaw> {
    json_between(text, "[TOOL_REQUEST]", "[END_TOOL_REQUEST]")
}

/// Parses Llama 3's format.
///
/// ```text
/// <|python_tag|>{"name": "read_file", "parameters": {"path": "a.rs"}}<|eom_id|>
/// ```
pub fn python_tag(text: &str) -> Result<ParsedCalls<'_>, Flaw> {
    json_between(text, "<|python_tag|>", "<|eom_id|>")
}

/// Parses what LFM2 writes when it is asked for JSON.
///
/// ```text
/// <|tool_call_start|>[{"name": "read_file", "arguments": {"path": "a.rs"}}]<|tool_call_end|>
/// ```
pub fn lfm2_json(text: &str) -> Result<ParsedCalls<'_>, Flaw> {
    json_between(text, "<|tool_call_start|>", "<|tool_call_end|>")
}

/// Parses calls in JSON between two tags, of which the closing one may be missing.
fn json_between<'a>(text: &'a str, opening: &str, closing: &str) -> Result<ParsedCalls<'a>, Flaw> {
    let (value, rest) = take_json(skip_tag(text, opening))?;
    // Anything else before the closing tag means that the object ended early, at a quote that was
    // not escaped.
    let is_at_tag = starts_with_any_tag(rest, &[closing, opening]);
    if !is_at_tag && rest.contains(closing) {
        return Err(Flaw::Invalid);
    }
    Ok(ParsedCalls {
        calls: calls_from_json(&value)?,
        rest: skip_tag(rest, closing),
    })
}

/// Parses one call in Kimi's format. The tags of the section around it may be missing.
///
/// ```text
/// <|tool_calls_section_begin|><|tool_call_begin|>functions.read_file:0
/// <|tool_call_argument_begin|>{"path": "a.rs"}<|tool_call_end|><|tool_calls_section_end|>
/// ```
pub fn kimi(text: &str) -> Result<ParsedCalls<'_>, Flaw> {
    const CLOSING_TAG: &str = "<|tool_call_end|>";

    let call = skip_tag(text, "<|tool_calls_section_begin|>");
    let (tool, rest) = take_name(skip_tag(call, "<|tool_call_begin|>").trim_start());
    let numbered = rest.split_once("<|tool_call_argument_begin|>");
    let (number, body) = numbered.ok_or(Flaw::Cut)?;
    let (value, rest) = take_json(body)?;
    let ended_early = !starts_with_any_tag(rest, &[CLOSING_TAG]) && rest.contains(CLOSING_TAG);
    if ended_early || number.contains('<') {
        return Err(Flaw::Invalid);
    }
    let rest = skip_tag(skip_tag(rest, CLOSING_TAG), "<|tool_calls_section_end|>");
    Ok(ParsedCalls::one(tool, json::arguments(value), rest))
}

/// Parses Qwen's format, whose outer tag may be missing, and Llama's, which puts JSON in the same
/// `function` tag.
///
/// ```text
/// <tool_call>
/// <function=read_file>
/// <parameter=path>
/// a.rs
/// </parameter>
/// </function>
/// </tool_call>
///
/// <function=read_file>{"path": "a.rs"}</function>
/// ```
pub fn qwen(text: &str) -> Result<ParsedCalls<'_>, Flaw> {
    let function = skip_tag(text, "<tool_call>");
    let (tool, rest) = take_name(skip_tag(function, "<function="));
    if rest.is_empty() {
        return Err(Flaw::Cut);
    }
    let body = rest.strip_prefix('>').ok_or(Flaw::Invalid)?;

    let (arguments, rest) = if body.trim_start().starts_with('{') {
        let (value, rest) = take_json(body)?;
        (json::arguments(value)?, rest)
    } else {
        take_parameters(body)?
    };

    match rest.trim_start().strip_prefix("</function>") {
        Some(rest) => Ok(ParsedCalls::one(
            tool,
            Ok(arguments),
            skip_tag(rest, "</tool_call>"),
        )),
        None if rest.contains("</function>") => Err(Flaw::Invalid),
        None => Err(Flaw::Cut),
    }
}

/// Splits off a run of Qwen's `<parameter=KEY>VALUE</parameter>`.
fn take_parameters(text: &str) -> Result<(Arguments, &str), Flaw> {
    /// What a value holds if its closing tag was left out, so that it swallowed what follows.
    const SWALLOWED: &[&str] = &["\n<parameter=", "\n</function>", "</function></tool_call>"];

    let mut arguments = Arguments::new();
    let mut rest = text;
    while let Some(parameter) = rest.trim_start().strip_prefix("<parameter=") {
        let (key, after_key) = parameter.split_once('>').ok_or(Flaw::Cut)?;
        let key = key.trim();
        let (value, after_value) = take_parameter_value(after_key).ok_or(Flaw::Cut)?;
        if arguments.contains_key(key) || SWALLOWED.iter().any(|tag| value.contains(tag)) {
            return Err(Flaw::Invalid);
        }
        let value = value.strip_prefix('\n').unwrap_or(value);
        let value = value.strip_suffix('\n').unwrap_or(value);
        arguments.insert(key.to_owned(), value.into());
        rest = after_value;
    }
    Ok((arguments, rest))
}

/// Splits `text` around the tag that closes a parameter. Values are raw text, so such a tag counts
/// only where the call goes on after it.
fn take_parameter_value(text: &str) -> Option<(&str, &str)> {
    for (at, tag) in text.match_indices("</parameter>") {
        let rest = &text[at + tag.len()..];
        if starts_with_any_tag(rest, &["<parameter=", "</function>"]) {
            return Some((&text[..at], rest));
        }
    }
    None
}

/// Parses Mistral's formats.
///
/// ```text
/// [TOOL_CALLS][{"name": "read_file", "arguments": {"path": "a.rs"}}]
/// [TOOL_CALLS]read_file[ARGS]{"path": "a.rs"}
/// [TOOL_CALLS]read_file[CALL_ID]abc123def[ARGS]{"path": "a.rs"}
/// ```
pub fn mistral(text: &str) -> Result<ParsedCalls<'_>, Flaw> {
    let (tool, mut rest) = take_name(skip_tag(text, "[TOOL_CALLS]"));
    if tool.is_empty() {
        let (value, rest) = take_json(rest)?;
        let calls = calls_from_json(&value)?;
        return Ok(ParsedCalls { calls, rest });
    }
    if let Some(from_id) = rest.strip_prefix("[CALL_ID]") {
        let (_id, after_id) = take_name(from_id);
        rest = after_id;
    }
    let (value, rest) = take_json(skip_tag(rest, "[ARGS]"))?;
    Ok(ParsedCalls::one(tool, json::arguments(value), rest))
}

/// Parses Gemma's format, which is JSON with bare keys and with a token in place of each quote.
///
/// ```text
/// <|tool_call>call:read_file{path:<|"|>a.rs<|"|>}<tool_call|>
/// ```
pub fn gemma(text: &str) -> Result<ParsedCalls<'_>, Flaw> {
    const QUOTE: &str = "<|\"|>";
    const CLOSING_TAG: &str = "<tool_call|>";

    let call = skip_tag(text, "<|tool_call>");
    let (tool, mut unconverted) = take_name(skip_tag(call, "call:"));

    let mut as_json = String::new();
    while let Some((before, from_string)) = unconverted.split_once(QUOTE)
        && !before.contains(CLOSING_TAG)
    {
        let (string, after) = from_string.split_once(QUOTE).ok_or(Flaw::Cut)?;
        as_json += before;
        as_json += &Value::from(string).to_string();
        unconverted = after;
    }
    as_json += unconverted;

    // The object must end after its last string, where the copy and the original are the same.
    let (value, after_object) = take_json(&as_json)?;
    let Some(object_end) = unconverted.len().checked_sub(after_object.len()) else {
        return Err(Flaw::Invalid);
    };
    let rest = skip_tag(&unconverted[object_end..], CLOSING_TAG);
    Ok(ParsedCalls::one(tool, json::arguments(value), rest))
}

/// Parses Harmony, the format of gpt-oss. The tool may be named before or after the channel.
///
/// ```text
/// <|channel|>commentary to=functions.read_file <|constrain|>json<|message|>{"path": "a.rs"}
/// <|start|>assistant to=functions.read_file<|channel|>commentary<|message|>{"path": "a.rs"}
/// ```
pub fn harmony(text: &str) -> Result<ParsedCalls<'_>, Flaw> {
    let (header, body) = text.split_once("<|message|>").ok_or(Flaw::Cut)?;
    let (_, recipient) = header.split_once("to=").ok_or(Flaw::Invalid)?;
    let (tool, _) = take_name(recipient);
    let (value, rest) = take_json(body)?;
    Ok(ParsedCalls::one(tool, json::arguments(value), rest))
}

/// Reads `{"name": …, "arguments": …}`, or a list of such objects.
fn calls_from_json(value: &Value) -> Result<Vec<Call>, Flaw> {
    one_or_many(value).iter().map(call_from_json).collect()
}

fn call_from_json(value: &Value) -> Result<Call, Flaw> {
    let function = value.get("function").unwrap_or(value);
    let mut fields = function.as_object().ok_or(Flaw::Invalid)?.clone();
    let Some(Value::String(name)) = fields.shift_remove("name") else {
        return Err(Flaw::Invalid);
    };
    let arguments = match fields.get("arguments").or(fields.get("parameters")) {
        Some(nested) => json::arguments(nested.clone()),
        // The arguments stand beside the name.
        None => Ok(fields),
    };
    Ok(Call::new(&name, arguments))
}

/// Skips white space and `tag`. If the tag is not there, nothing is skipped.
pub fn skip_tag<'a>(text: &'a str, tag: &str) -> &'a str {
    text.trim_start().strip_prefix(tag).unwrap_or(text)
}

/// Whether one of `tags` is the first thing in `text` after white space.
pub fn starts_with_any_tag(text: &str, tags: &[&str]) -> bool {
    let text = text.trim_start();
    tags.iter().any(|tag| text.starts_with(tag))
}

/// Splits off a tool's name, which may be empty.
pub fn take_name(text: &str) -> (&str, &str) {
    text.split_at(pattern::name_length(text))
}

/// Splits off a JSON object or list.
fn take_json(text: &str) -> Result<(Value, &str), Flaw> {
    let text = text.trim_start();
    let (value, length) = json::leading(text)?;
    Ok((value, &text[length..]))
}
