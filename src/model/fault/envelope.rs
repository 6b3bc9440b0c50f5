//! An error's body, in whatever shape a backend or a proxy wraps it.

use regex::Regex;
use serde_json::Value;

use crate::text;

const MAX_MESSAGE: usize = 600;
const MAX_SEARCHED: usize = 8192;

pub struct Envelope {
    /// The innermost message, for the user.
    pub message: String,
    /// The whole body in lower case and without escapes, to look for phrases in.
    searchable: String,
}

impl Envelope {
    pub fn open(status: u16, body: &Value) -> Self {
        let message = match innermost_message(body) {
            // A gateway answers with a page, which says no more than its status.
            Some(text) if !text.trim().is_empty() && !text.trim().starts_with('<') => {
                text::clip(text.trim(), MAX_MESSAGE).into()
            }
            _ => format!("HTTP {status}"),
        };
        let searchable = text::clip(&body.to_string(), MAX_SEARCHED)
            .replace('\\', "")
            .to_lowercase();
        Self {
            message,
            searchable,
        }
    }

    /// Whether the body holds any of the phrases.
    pub fn says(&self, phrases: &[&str]) -> bool {
        phrases
            .iter()
            .any(|phrase| self.searchable.contains(phrase))
    }

    /// The first group of the pattern that took part in a match.
    pub fn capture(&self, pattern: &Regex) -> Option<&str> {
        let groups = pattern.captures(&self.searchable)?;
        let group = groups.iter().skip(1).flatten().next()?;
        Some(group.as_str())
    }

    /// The number that the pattern captures, if it is above zero.
    pub fn number(&self, pattern: &Regex) -> Option<u64> {
        let number = self.capture(pattern)?.parse().ok()?;
        (number > 0).then_some(number)
    }
}

/// Looks through every wrapper, because proxies nest one error as a string in another.
fn innermost_message(value: &Value) -> Option<String> {
    match value {
        Value::String(text) => {
            let nested: Value = serde_json::from_str(text).unwrap_or_default();
            Some(innermost_message(&nested).unwrap_or_else(|| text.clone()))
        }
        Value::Array(items) => items.iter().find_map(innermost_message),
        // OpenRouter's own message says little, and the provider's is in `metadata.raw`.
        Value::Object(fields) => ["error", "metadata", "raw", "message", "detail", "msg"]
            .iter()
            .find_map(|key| innermost_message(fields.get(*key)?)),
        _ => None,
    }
}
