//! JSON as models write it. What is complete but sloppy is mended. What is unfinished is never
//! closed.

use jsonc_parser::ParseOptions;
use serde_json::Value;

use super::escapes;
use crate::model::{Arguments, Flaw};

/// How deeply objects and lists may nest.
const MAX_DEPTH: usize = 64;

/// Gives the length of the object or list that `text` starts with, by counting brackets.
pub fn leading_length(text: &str) -> Result<usize, Flaw> {
    if text.is_empty() {
        return Err(Flaw::Cut);
    }
    if !text.starts_with(['{', '[']) {
        return Err(Flaw::Invalid);
    }
    let mut depth = 0;
    let mut open_quote = None;
    let mut is_escaped = false;
    for (at, byte) in text.bytes().enumerate() {
        if let Some(quote) = open_quote {
            if is_escaped {
                is_escaped = false;
            } else if byte == b'\\' {
                is_escaped = true;
            } else if byte == quote {
                open_quote = None;
            }
            continue;
        }
        match byte {
            b'"' | b'\'' => open_quote = Some(byte),
            b'{' | b'[' if depth == MAX_DEPTH => return Err(Flaw::Invalid),
            b'{' | b'[' => depth += 1,
            b'}' | b']' if depth == 1 => return Ok(at + 1),
            b'}' | b']' => depth -= 1,
            _ => {}
        }
    }
    Err(Flaw::Cut)
}

/// Parses the object or list that `text` starts with, and gives its length too.
pub fn leading(text: &str) -> Result<(Value, usize), Flaw> {
    let length = leading_length(text)?;
    let text = &text[..length];
    let value = serde_json::from_str(text).or_else(|_| parse_sloppy(text))?;
    Ok((value, length))
}

/// Parses JSON that has single quotes, bare keys or trailing commas, such as `{path: 'a.rs',}`.
fn parse_sloppy(text: &str) -> Result<Value, Flaw> {
    // A missing comma or a comment is refused. It is more likely a string whose quotes were not
    // escaped.
    let options = ParseOptions {
        allow_missing_commas: false,
        allow_comments: false,
        ..ParseOptions::default()
    };
    let text = escapes::keep_stray_backslashes(text)?;
    jsonc_parser::parse_to_serde_value(&text, &options).map_err(|_| Flaw::Invalid)
}

/// Reads a call's arguments from an object, or from a string that holds one.
pub fn arguments(value: Value) -> Result<Arguments, Flaw> {
    match value {
        Value::Object(arguments) => Ok(arguments),
        Value::Null => Ok(Arguments::new()),
        Value::String(text) => arguments_in_text(text.trim()),
        _ => Err(Flaw::Invalid),
    }
}

fn arguments_in_text(text: &str) -> Result<Arguments, Flaw> {
    if text.is_empty() || text == "null" {
        return Ok(Arguments::new());
    }
    if text.starts_with('"') {
        // The arguments were encoded as a string once more.
        let decoded = serde_json::from_str(text).map_err(|_| Flaw::Invalid)?;
        return arguments(decoded);
    }
    let (value, length) = leading(text)?;
    if length < text.len() {
        return Err(Flaw::Invalid);
    }
    arguments(value)
}
