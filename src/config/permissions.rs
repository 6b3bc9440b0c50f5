//! The tables `[permissions]` and `[sandbox]`, which hold for every profile.

use std::path::PathBuf;
use std::str::FromStr;

use serde::Deserialize;

use super::hosts::HostPattern;

/// What needs no question, and what is never done.
#[derive(Clone, Default, Deserialize)]
#[serde(default, deny_unknown_fields)]
pub struct CommandRules {
    pub allow: Vec<CommandPattern>,
    pub deny: Vec<CommandPattern>,
}

/// A rule such as `git status`, `npm run *`, `host:example.org` or `mcp:SERVER__*`.
#[derive(Clone, Debug, PartialEq, Deserialize)]
#[serde(try_from = "String")]
pub struct CommandPattern {
    pub text: String,
    pub subject: Subject,
}

#[derive(Clone, Debug, PartialEq)]
pub enum Subject {
    /// There is at least one word.
    Command(Vec<String>),
    Host(HostPattern),
    /// The name of an MCP tool, in which `*` stands for any text.
    Mcp(String),
}

impl CommandPattern {
    pub fn host(&self) -> Option<&HostPattern> {
        match &self.subject {
            Subject::Host(host) => Some(host),
            _ => None,
        }
    }
}

impl FromStr for CommandPattern {
    type Err = String;

    fn from_str(text: &str) -> Result<Self, String> {
        let text = text.trim();
        let subject = match (text.split_once(':'), shlex::split(text)) {
            (Some(("host", host)), _) => Subject::Host(host.trim().parse()?),
            (Some(("mcp", tool)), _) => Subject::Mcp(tool.trim().to_owned()),
            (_, Some(words)) if !words.is_empty() => Subject::Command(words),
            _ => {
                let advice = "a rule must be a command with its quotes closed, such as `npm run *`";
                return Err(advice.into());
            }
        };
        let text = text.to_owned();
        Ok(Self { text, subject })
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
    pub hosts: Vec<HostPattern>,
    /// The variables that commands get although they look like secrets.
    pub env: Vec<String>,
    /// The editor's further folders. Undo does not follow commands there, so they may only be read.
    #[serde(skip)]
    pub other_folders: Vec<PathBuf>,
}
