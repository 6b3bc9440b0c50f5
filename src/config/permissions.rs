//! The tables `[permissions]` and `[sandbox]`, which hold for every profile.

use std::path::PathBuf;
use std::str::FromStr;

use serde::Deserialize;

/// Commands that need no question, and commands that never run.
#[derive(Clone, Default, Deserialize)]
#[serde(default, deny_unknown_fields)]
pub struct CommandRules {
    pub allow: Vec<CommandPattern>,
    pub deny: Vec<CommandPattern>,
}

/// A rule such as `git status` or `npm run *`.
#[derive(Clone, Debug, PartialEq, Deserialize)]
#[serde(try_from = "String")]
pub struct CommandPattern {
    pub text: String,
    /// There is at least one word.
    pub words: Vec<String>,
}

impl FromStr for CommandPattern {
    type Err = String;

    fn from_str(text: &str) -> Result<Self, String> {
        match shlex::split(text) {
            Some(words) if !words.is_empty() => Ok(Self {
                text: text.trim().to_owned(),
                words,
            }),
            _ => Err("a rule must be a command with its quotes closed, such as `npm run *`".into()),
        }
    }
}

impl TryFrom<String> for CommandPattern {
    type Error = String;

    fn try_from(text: String) -> Result<Self, String> {
        text.parse()
    }
}

/// What confined commands may reach beyond the project.
#[derive(Clone, Default, PartialEq, Deserialize)]
#[serde(default, deny_unknown_fields)]
pub struct SandboxSettings {
    pub writable: Vec<PathBuf>,
    pub readable: Vec<PathBuf>,
    pub network: bool,
}
