//! Parsers for calls that give each argument as raw text between tags of its own.

use serde_json::Value;

use super::parsers::{ParsedCalls, skip_tag, starts_with_any_tag, take_name};
use crate::model::{Arguments, Call, Flaw};

/// Parses GLM's format.
///
/// ```text
/// <tool_call>read_file<arg_key>path</arg_key><arg_value>a.rs</arg_value></tool_call>
/// ```
pub fn glm(text: &str) -> Result<ParsedCalls<'_>, Flaw> {
    const KEY: &str = "<arg_key>";
    const END: &str = "</tool_call>";

    let (tool, mut rest) = take_name(skip_tag(text, "<tool_call>").trim_start());
    let mut arguments = Arguments::new();
    while let Some(from_key) = rest.trim_start().strip_prefix(KEY) {
        let (key, after_key) = from_key.split_once("</arg_key>").ok_or(Flaw::Cut)?;
        let from_value = expect_tag(after_key, "<arg_value>")?;
        let (value, after_value) = take_value(from_value, "</arg_value>", KEY, END)?;
        insert_once(&mut arguments, key.trim(), value.into())?;
        rest = after_value;
    }
    Ok(ParsedCalls::one(
        tool,
        Ok(arguments),
        expect_tag(rest, END)?,
    ))
}

/// Parses MiniMax's format.
///
/// ```text
/// <minimax:tool_call>
/// <invoke name="read_file"><parameter name="path">a.rs</parameter></invoke>
/// </minimax:tool_call>
/// ```
pub fn minimax(text: &str) -> Result<ParsedCalls<'_>, Flaw> {
    invocations(text, "")
}

/// Parses DeepSeek's DSML, which is MiniMax's format with a mark in each tag. A value is JSON where
/// its tag says `string="false"`.
///
/// ```text
/// <｜DSML｜tool_calls>
/// <｜DSML｜invoke name="read_file">
/// <｜DSML｜parameter name="path" string="true">a.rs</｜DSML｜parameter>
/// </｜DSML｜invoke>
/// </｜DSML｜tool_calls>
/// ```
pub fn dsml(text: &str) -> Result<ParsedCalls<'_>, Flaw> {
    invocations(text, "｜DSML｜")
}

/// Parses an outer tag and the `invoke` elements in it. Each inner tag's name begins with `mark`.
fn invocations<'a>(text: &'a str, mark: &str) -> Result<ParsedCalls<'a>, Flaw> {
    let (outer_tag, mut rest) = text.split_once('>').ok_or(Flaw::Cut)?;
    let opening = format!("<{mark}invoke");
    let mut calls = Vec::new();
    while let Some(invocation) = rest.trim_start().strip_prefix(&opening) {
        let (attributes, body) = invocation.split_once('>').ok_or(Flaw::Cut)?;
        let (arguments, after) = take_parameters(body, mark)?;
        calls.push(Call::new(name_in(attributes)?, Ok(arguments)));
        rest = after;
    }
    let outer_end = outer_tag.replacen('<', "</", 1) + ">";
    let rest = skip_tag(rest, &outer_end);
    Ok(ParsedCalls { calls, rest })
}

/// Splits off the parameters of an `invoke` element, and its closing tag.
fn take_parameters<'a>(body: &'a str, mark: &str) -> Result<(Arguments, &'a str), Flaw> {
    let opening = format!("<{mark}parameter name=");
    let closing = format!("</{mark}parameter>");
    let end = format!("</{mark}invoke>");
    let mut arguments = Arguments::new();
    let mut rest = body;
    while rest.trim_start().starts_with(&opening) {
        let (attributes, from_value) = rest.split_once('>').ok_or(Flaw::Cut)?;
        let (raw, after_value) = take_value(from_value, &closing, &opening, &end)?;
        let value = if attributes.contains("string=\"false\"") {
            serde_json::from_str(raw).map_err(|_| Flaw::Invalid)?
        } else {
            Value::from(raw)
        };
        insert_once(&mut arguments, name_in(attributes)?, value)?;
        rest = after_value;
    }
    Ok((arguments, expect_tag(rest, &end)?))
}

/// The value of the attribute `name`.
fn name_in(attributes: &str) -> Result<&str, Flaw> {
    let (_, value) = attributes.split_once("name=").ok_or(Flaw::Invalid)?;
    let (name, _) = take_name(value.trim_start_matches(['"', '\'']));
    Ok(name)
}

/// Splits `text` around the tag that closes a value. It counts only where the `next` argument or
/// the `end` of the call follows it. A value that holds `next` was never closed.
fn take_value<'a>(
    text: &'a str,
    closing: &str,
    next: &str,
    end: &str,
) -> Result<(&'a str, &'a str), Flaw> {
    for (at, _) in text.match_indices(closing) {
        let value = &text[..at];
        let rest = &text[at + closing.len()..];
        if !starts_with_any_tag(rest, &[next, end]) {
            continue;
        }
        if value.contains(next) {
            return Err(Flaw::Invalid);
        }
        return Ok((value, rest));
    }
    Err(flaw_of_missing(end, text))
}

/// Skips white space and a tag that must be there.
fn expect_tag<'a>(text: &'a str, tag: &str) -> Result<&'a str, Flaw> {
    let rest = text.trim_start().strip_prefix(tag);
    rest.ok_or_else(|| flaw_of_missing(tag, text))
}

/// A call that cannot go on was cut off, unless the tag that it needs does come later.
fn flaw_of_missing(tag: &str, text: &str) -> Flaw {
    if text.contains(tag) {
        Flaw::Invalid
    } else {
        Flaw::Cut
    }
}

fn insert_once(arguments: &mut Arguments, key: &str, value: Value) -> Result<(), Flaw> {
    match arguments.insert(key.to_owned(), value) {
        Some(_) => Err(Flaw::Invalid),
        None => Ok(()),
    }
}
