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
    Ok(scan(text)?.length)
}

/// What can be told of an object or list without parsing it.
struct Outline {
    length: usize,
    /// The keys at every depth, counted by their colons.
    keys: usize,
}

fn scan(text: &str) -> Result<Outline, Flaw> {
    if text.is_empty() {
        return Err(Flaw::Cut);
    }
    if !text.starts_with(['{', '[']) {
        return Err(Flaw::Invalid);
    }
    let mut depth = 0;
    let mut keys = 0;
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
            b'}' | b']' if depth == 1 => {
                return Ok(Outline {
                    length: at + 1,
                    keys,
                });
            }
            b'}' | b']' => depth -= 1,
            b':' => keys += 1,
            _ => {}
        }
    }
    Err(Flaw::Cut)
}

/// Parses the object or list that `text` starts with, and gives its length too.
pub fn leading(text: &str) -> Result<(Value, usize), Flaw> {
    let Outline { length, keys } = scan(text)?;
    let text = &text[..length];
    let value = serde_json::from_str(text).or_else(|_| parse_sloppy(text))?;
    // A parser keeps only the last of repeated keys, so one of two edits would be lost.
    if count_keys(&value) < keys {
        return Err(Flaw::Invalid);
    }
    Ok((value, length))
}

fn count_keys(value: &Value) -> usize {
    match value {
        Value::Object(fields) => fields.len() + fields.values().map(count_keys).sum::<usize>(),
        Value::Array(items) => items.iter().map(count_keys).sum(),
        _ => 0,
    }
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

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_repeated_key_is_refused() {
        for text in [r#"{"a": 1, "a": 2}"#, "{a: [{b: 1, b: 2}]}"] {
            assert_eq!(leading(text), Err(Flaw::Invalid), "{text}");
        }
    }

    #[test]
    fn a_colon_in_a_string_is_no_key() {
        assert!(leading(r#"{"a:": "b: c", "d": [{"a": ':'}]}"#).is_ok());
    }
}
