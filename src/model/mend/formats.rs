//! The table of markup that model families write for calls and reasoning, and a parser for each kind of call.

use serde_json::Value;

use crate::model::{Arguments, Call, Flaw, mend::json};

/// One of each list, in order, with any white space between. An empty string makes its step optional.
pub type Pattern = &'static [&'static [&'static str]];

/// Takes text that starts with the format's pattern; gives the calls, and the text after them.
pub type Parser = fn(&str) -> Result<(Vec<Call>, &str), Flaw>;

#[derive(Clone, Copy)]
pub enum Meaning {
    Call(Parser),
    /// Reasoning up to this tag, if no answer has begun.
    Think(&'static str),
    /// A closing tag whose opening was part of the prompt.
    EndThink,
    Framing,
}

/// A tag counts only with what must follow it, so prose that names a tag stays prose.
pub const FORMATS: &[(Pattern, Meaning)] = &[
    (&[&["<tool_call>"], &["{", "["]], Meaning::Call(hermes)),
    (&[&["<tool_call>"], &["<function="]], Meaning::Call(qwen)),
    (&[&["<function="]], Meaning::Call(qwen)),
    (&[&["[TOOL_CALLS]"]], Meaning::Call(mistral)),
    (&[&["<|tool_call>"], &["call:"]], Meaning::Call(gemma)),
    (
        &[&["<|channel|>"], &["commentary", "analysis"], &["to="]],
        Meaning::Call(harmony),
    ),
    (&[&["<|start|>assistant"], &["to="]], Meaning::Call(harmony)),
    (
        &[&["<|channel|>"], &["analysis"], &["<|message|>"]],
        Meaning::Think("<|end|>"),
    ),
    (
        &[&["<|channel|>"], &["final", "commentary"], &["<|message|>"]],
        Meaning::Framing,
    ),
    (&[&["<|start|>assistant"]], Meaning::Framing),
    (&[&["<think>"]], Meaning::Think("</think>")),
    (&[&["<thinking>"]], Meaning::Think("</thinking>")),
    (&[&["<thought>"]], Meaning::Think("</thought>")),
    (&[&["[THINK]"]], Meaning::Think("[/THINK]")),
    (&[&["<|channel>thought"]], Meaning::Think("<channel|>")),
    (&[&["</think>"]], Meaning::EndThink),
];

/// Tags that mean nothing once a reply has used gpt-oss's channels.
pub const CHANNEL_ENDS: Pattern = &[&["<|end|>", "<|return|>", "<|call|>"]];

const KEYS: &[&str] = &[
    "\"name\"",
    "\"arguments\"",
    "\"parameters\"",
    "\"type\"",
    "\"function\"",
];

/// How a reply begins if all of it may be one call.
pub const WHOLE: &[Pattern] = &[
    &[&["{"], KEYS],
    &[&["["], &["{"], KEYS],
    &[
        &["```"],
        &["json", "tool_call", ""],
        &["[", ""],
        &["{"],
        KEYS,
    ],
];

pub enum Seen {
    /// With the length of the match.
    Yes(usize),
    Maybe,
    No,
}

/// Whether `text` starts with a pattern. Unless the text has `ended`, more of it may be needed to tell.
pub fn starts_with(text: &str, pattern: Pattern, ended: bool) -> Seen {
    let mut rest = text;
    for (step, options) in pattern.iter().enumerate() {
        if step > 0 {
            rest = rest.trim_start();
        }
        match options
            .iter()
            .find(|option| rest.starts_with(**option) || (!ended && option.starts_with(rest)))
        {
            Some(option) if rest.starts_with(option) => rest = &rest[option.len()..],
            Some(_) => return Seen::Maybe,
            None => return Seen::No,
        }
    }
    Seen::Yes(text.len() - rest.len())
}

fn skip<'a>(text: &'a str, tag: &str) -> &'a str {
    text.trim_start().strip_prefix(tag).unwrap_or(text)
}

/// A tool's name, and what follows it.
fn name(text: &str) -> (&str, &str) {
    text.split_at(
        text.find(|c: char| !c.is_ascii_alphanumeric() && !"_-.".contains(c))
            .unwrap_or(text.len()),
    )
}

fn object(text: &str) -> Result<(Value, &str), Flaw> {
    let text = text.trim_start();
    json::leading(text).map(|(value, length)| (value, &text[length..]))
}

/// `{"name", "arguments"}`, or a list of them.
fn named(value: Value) -> Result<Vec<Call>, Flaw> {
    let one = |value: &Value| {
        let mut fields = value
            .get("function")
            .unwrap_or(value)
            .as_object()
            .ok_or(Flaw::Invalid)?
            .clone();
        let Some(Value::String(name)) = fields.shift_remove("name") else {
            return Err(Flaw::Invalid);
        };
        let given = fields
            .get("arguments")
            .or(fields.get("parameters"))
            .cloned();
        Ok(Call::new(&name, given.map_or(Ok(fields), json::arguments)))
    };
    value
        .as_array()
        .map_or(std::slice::from_ref(&value), Vec::as_slice)
        .iter()
        .map(one)
        .collect()
}

/// A reply that is nothing but JSON, bare or fenced, which names offered tools and gives their arguments.
pub fn whole(text: &str, tools: &[String]) -> Option<Vec<Call>> {
    let fenced = text
        .trim()
        .strip_prefix("```")
        .and_then(|text| text.strip_suffix("```"));
    let (value, rest) =
        object(fenced.map_or(text, |text| skip(skip(text, "json"), "tool_call"))).ok()?;
    let first = value.get(0).unwrap_or(&value);
    let first = first.get("function").unwrap_or(first);
    // A tool's definition has the same keys, and a description too.
    let is_call = first.get("arguments").or(first.get("parameters")).is_some()
        && first.get("description").is_none();
    named(value).ok().filter(|calls| {
        is_call && rest.trim().is_empty() && calls.iter().all(|call| tools.contains(&call.name))
    })
}

fn hermes(text: &str) -> Result<(Vec<Call>, &str), Flaw> {
    let (value, rest) = object(skip(text, "<tool_call>"))?;
    // Anything else before the closing tag means that the object ended early, at a quote that was not escaped.
    let ends = ["</tool_call>", "<tool_call>"]
        .iter()
        .any(|tag| rest.trim_start().starts_with(tag));
    if !ends && rest.contains("</tool_call>") {
        return Err(Flaw::Invalid);
    }
    Ok((named(value)?, skip(rest, "</tool_call>")))
}

fn qwen(text: &str) -> Result<(Vec<Call>, &str), Flaw> {
    let (tool, rest) = name(skip(skip(text, "<tool_call>"), "<function="));
    let mut rest = rest.strip_prefix('>').ok_or(if rest.is_empty() {
        Flaw::Cut
    } else {
        Flaw::Invalid
    })?;
    let mut arguments = Arguments::new();
    while let Some(parameter) = rest.trim_start().strip_prefix("<parameter=") {
        let (key, value) = parameter.split_once('>').ok_or(Flaw::Cut)?;
        // Values are raw text, so a closing tag counts only where the call goes on after it.
        let goes_on = |after: &str| {
            ["<parameter=", "</function>"]
                .iter()
                .any(|tag| after.trim_start().starts_with(tag))
        };
        let mut ends = value
            .match_indices("</parameter>")
            .map(|(at, tag)| (&value[..at], &value[at + tag.len()..]));
        let (value, after) = ends.find(|(_, after)| goes_on(after)).ok_or(Flaw::Cut)?;
        // A closing tag was left out, and the value has swallowed what follows it.
        if arguments.contains_key(key.trim())
            || ["\n<parameter=", "\n</function>", "</function></tool_call>"]
                .iter()
                .any(|tag| value.contains(tag))
        {
            return Err(Flaw::Invalid);
        }
        let value = value.strip_prefix('\n').unwrap_or(value);
        arguments.insert(
            key.trim().to_owned(),
            value.strip_suffix('\n').unwrap_or(value).into(),
        );
        rest = after;
    }
    // Llama puts JSON in the same tag.
    if arguments.is_empty() && rest.trim_start().starts_with('{') {
        let (value, after) = object(rest)?;
        (arguments, rest) = (json::arguments(value)?, after);
    }
    let flaw = if rest.contains("</function>") {
        Flaw::Invalid
    } else {
        Flaw::Cut
    };
    let rest = rest.trim_start().strip_prefix("</function>").ok_or(flaw)?;
    Ok((
        vec![Call::new(tool, Ok(arguments))],
        skip(rest, "</tool_call>"),
    ))
}

fn mistral(text: &str) -> Result<(Vec<Call>, &str), Flaw> {
    let (tool, rest) = name(skip(text, "[TOOL_CALLS]"));
    if tool.is_empty() {
        return object(rest).and_then(|(value, rest)| Ok((named(value)?, rest)));
    }
    let rest = rest.strip_prefix("[CALL_ID]").map_or(rest, |id| name(id).1);
    let (value, rest) = object(skip(rest, "[ARGS]"))?;
    Ok((vec![Call::new(tool, json::arguments(value))], rest))
}

fn gemma(text: &str) -> Result<(Vec<Call>, &str), Flaw> {
    const QUOTE: &str = "<|\"|>";
    let (tool, mut rest) = name(skip(skip(text, "<|tool_call>"), "call:"));
    let mut as_json = String::new();
    while let Some((before, string)) = rest
        .split_once(QUOTE)
        .filter(|(before, _)| !before.contains("<tool_call|>"))
    {
        let (string, after) = string.split_once(QUOTE).ok_or(Flaw::Cut)?;
        as_json += &format!("{before}{}", Value::from(string));
        rest = after;
    }
    as_json += rest;
    let (value, after) = object(&as_json)?;
    let after = rest
        .len()
        .checked_sub(after.len())
        .map(|end| &rest[end..])
        .ok_or(Flaw::Invalid)?;
    Ok((
        vec![Call::new(tool, json::arguments(value))],
        skip(after, "<tool_call|>"),
    ))
}

fn harmony(text: &str) -> Result<(Vec<Call>, &str), Flaw> {
    let (header, body) = text.split_once("<|message|>").ok_or(Flaw::Cut)?;
    let (tool, _) = name(header.split_once("to=").ok_or(Flaw::Invalid)?.1);
    let (value, rest) = object(body)?;
    Ok((vec![Call::new(tool, json::arguments(value))], rest))
}
