//! The tables `[[hooks.EVENT]]`, in the shape that Claude Code and codex share.

use std::collections::BTreeMap;

use regex::Regex;
use serde::{Deserialize, Serialize};

pub type HookTable = BTreeMap<HookEvent, Vec<Hook>>;

#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Serialize, Deserialize)]
pub enum HookEvent {
    SessionStart,
    UserPromptSubmit,
    PreToolUse,
    PostToolUse,
    Stop,
    Notification,
}

#[derive(Clone, Deserialize)]
#[serde(deny_unknown_fields)]
pub struct Hook {
    #[serde(default)]
    pub matcher: Matcher,
    pub command: String,
    /// In seconds.
    pub timeout: Option<u64>,
}

/// A regular expression for a whole name. Nothing, or `*`, matches any.
#[derive(Clone, Default, Deserialize)]
#[serde(try_from = "String")]
pub struct Matcher(Option<Regex>);

impl Matcher {
    /// An event that has no names matches every matcher.
    pub fn matches_any(&self, names: &[&str]) -> bool {
        let pattern = self.0.as_ref().filter(|_| !names.is_empty());
        pattern.is_none_or(|pattern| names.iter().any(|name| pattern.is_match(name)))
    }
}

impl TryFrom<String> for Matcher {
    type Error = String;

    fn try_from(text: String) -> Result<Self, String> {
        if matches!(text.as_str(), "" | "*") {
            return Ok(Self(None));
        }
        match Regex::new(&format!("^(?:{text})$")) {
            Ok(pattern) => Ok(Self(Some(pattern))),
            Err(_) => Err(format!(
                "`{text}` is no regular expression such as `edit_file|write_file`"
            )),
        }
    }
}
