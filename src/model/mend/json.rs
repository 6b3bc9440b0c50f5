//! JSON as models write it. What is complete but sloppy is mended; what is unfinished is never closed.

use jsonc_parser::ParseOptions;
use serde_json::Value;

use crate::model::{Arguments, Flaw};

const MAX_DEPTH: usize = 64;

/// The length of the object or list that `text` starts with.
pub fn extent(text: &str) -> Result<usize, Flaw> {
    if !text.starts_with(['{', '[']) {
        return Err(if text.is_empty() {
            Flaw::Cut
        } else {
            Flaw::Invalid
        });
    }
    let (mut depth, mut quote, mut escaped) = (0, None, false);
    for (at, byte) in text.bytes().enumerate() {
        match (quote, byte) {
            (Some(_), _) if escaped => escaped = false,
            (Some(_), b'\\') => escaped = true,
            (Some(open), _) if byte == open => quote = None,
            (None, b'"' | b'\'') => quote = Some(byte),
            (None, b'{' | b'[') if depth == MAX_DEPTH => return Err(Flaw::Invalid),
            (None, b'{' | b'[') => depth += 1,
            (None, b'}' | b']') if depth == 1 => return Ok(at + 1),
            (None, b'}' | b']') => depth -= 1,
            _ => {}
        }
    }
    Err(Flaw::Cut)
}

/// The object or list that `text` starts with, and its length.
pub fn leading(text: &str) -> Result<(Value, usize), Flaw> {
    let text = &text[..extent(text)?];
    // A missing comma or a comment is more likely a string whose quotes were not escaped.
    let sloppy = ParseOptions {
        allow_missing_commas: false,
        allow_comments: false,
        ..ParseOptions::default()
    };
    let value =
        serde_json::from_str(text).or_else(|_| jsonc_parser::parse_to_serde_value(text, &sloppy));
    Ok((value.map_err(|_| Flaw::Invalid)?, text.len()))
}

/// A call's arguments, from an object or from text that holds one.
pub fn arguments(value: Value) -> Result<Arguments, Flaw> {
    match value {
        Value::Object(arguments) => Ok(arguments),
        Value::Null => Ok(Arguments::new()),
        Value::String(text) => match text.trim() {
            "" | "null" => Ok(Arguments::new()),
            quoted if quoted.starts_with('"') => {
                arguments(serde_json::from_str(quoted).map_err(|_| Flaw::Invalid)?)
            }
            text => match leading(text)? {
                (value, length) if length == text.len() => arguments(value),
                _ => Err(Flaw::Invalid),
            },
        },
        _ => Err(Flaw::Invalid),
    }
}
