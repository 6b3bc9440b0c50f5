//! Checks that a JSON or TOML file still parses.

use jsonc_parser::ParseOptions;
use serde::de::IgnoredAny;

use crate::text;

/// Words in the paths of editors' and compilers' settings.
/// Those files may hold comments and trailing commas.
const LENIENT_JSON: &[&str] = &["tsconfig", "jsconfig", ".vscode", ".zed", "devcontainer"];

/// The format's name and the first error, if the file is of a known format and does not parse.
pub fn error_in(name: &str, source: &str) -> Option<String> {
    match name.rsplit_once('.')? {
        (_, "json") => json_error(name, source),
        (_, "toml") => toml_error(source),
        _ => None,
    }
}

fn json_error(path: &str, source: &str) -> Option<String> {
    let error = serde_json::from_str::<IgnoredAny>(source).err()?;
    let is_lenient = LENIENT_JSON.iter().any(|word| path.contains(word));
    if is_lenient && parses_with_comments(source) {
        return None;
    }
    Some(format!("JSON: {error}."))
}

fn parses_with_comments(source: &str) -> bool {
    let options = ParseOptions {
        allow_missing_commas: false,
        ..ParseOptions::default()
    };
    jsonc_parser::parse_to_value(source, &options).is_ok()
}

fn toml_error(source: &str) -> Option<String> {
    let error = source.parse::<toml::Table>().err()?;
    let offset = error.span().map_or(0, |span| span.start);
    let line = text::line_of(source, offset);
    Some(format!("TOML: {} at line {line}.", error.message().trim()))
}
