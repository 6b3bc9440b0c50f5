//! The config file as the user writes it.

use std::collections::BTreeMap;
use std::num::{NonZeroU32, NonZeroU64};
use std::path::Path;

use anyhow::{Result, anyhow};
use do_something_launcher::api;
use serde::{Deserialize, Serialize};
use serde_json::{Map, Value};

use super::base_url::BaseUrl;
use super::hooks::HookTable;
use super::options::{Assist, Mode, ToolProtocol, WireFormat};
use super::permissions::{CommandRules, SandboxSettings};
use crate::{json, text};

#[derive(Clone, Default, Deserialize)]
#[serde(default, deny_unknown_fields)]
pub struct ConfigFile {
    pub default_profile: Option<String>,
    pub profiles: BTreeMap<String, ProfileFile>,
    pub mcp_servers: BTreeMap<String, McpServer>,
    pub permissions: CommandRules,
    pub sandbox: SandboxSettings,
    pub hooks: HookTable,
}

#[derive(Clone, Default, Serialize, Deserialize)]
#[serde(default, deny_unknown_fields)]
pub struct ProfileFile {
    pub base_url: Option<BaseUrl>,
    pub model: Option<String>,
    pub api: Option<WireFormat>,
    pub api_key_env: Option<String>,
    pub headers: BTreeMap<String, String>,
    pub temperature: Option<f64>,
    pub max_tokens: Option<u64>,
    pub extra_body: Map<String, Value>,
    pub system_prompt: Option<String>,
    pub permission_mode: Option<Mode>,
    pub supports_vision: Option<bool>,
    pub max_turn_requests: Option<NonZeroU32>,
    pub context_window: Option<NonZeroU64>,
    pub workspace: Option<WorkspaceKind>,
    pub skip_narration: Option<bool>,
    pub tool_protocol: Option<ToolProtocol>,
    pub assist: Option<Assist>,
    pub check: Option<String>,
    pub server: ServerFile,
}

#[derive(Clone, Default, Serialize, Deserialize)]
#[serde(default, deny_unknown_fields)]
pub struct ServerFile {
    pub model: Option<String>,
    pub binary: Option<String>,
    pub mmproj: Option<String>,
    pub context: Option<NonZeroU64>,
    pub slots: Option<NonZeroU64>,
    pub args: Option<Vec<String>>,
    pub idle_timeout: Option<u64>,
    pub stall_timeout: Option<NonZeroU64>,
    pub keep_loaded: Option<bool>,
}

/// How to reach an MCP server: by starting a command, or at a URL.
#[derive(Clone, Default, Deserialize)]
#[serde(default, deny_unknown_fields)]
pub struct McpServer {
    pub command: Option<String>,
    pub args: Vec<String>,
    pub env: BTreeMap<String, String>,
    pub url: Option<String>,
    pub headers: BTreeMap<String, String>,
    /// Only these are offered. A `*` stands for any text.
    pub tools: Option<Vec<String>>,
    /// It comes from the user's own config, so `${NAME}` in it is a variable.
    #[serde(skip)]
    pub has_variables: bool,
}

#[derive(Clone, Copy, PartialEq, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum WorkspaceKind {
    Auto,
    Editor,
}

impl ConfigFile {
    /// Parses the text of the file at `path`. An error names the line and a fix.
    pub fn parse(path: &Path, source: &str) -> Result<Self> {
        let source = text::plain(source);
        toml::from_str(&source).map_err(|error| {
            let offset = error.span().map_or(0, |span| span.start);
            let line = text::line_of(&source, offset);
            let advice = advice_for(error.message());
            anyhow!("`{}`, line {line}: {advice}", path.display())
        })
    }

    /// Drops whatever would start a program, skip approval, read a key or send code away.
    /// Gives the names of the keys that were dropped.
    pub fn drop_unsafe_keys(&mut self) -> Vec<String> {
        let mut dropped = Vec::new();
        for (name, profile) in &mut self.profiles {
            let harmless = profile.harmless_part();
            let kept = harmless.to_table();
            for (key, value) in profile.to_table() {
                if kept.get(&key) != Some(&value) {
                    dropped.push(format!("profiles.{name}.{key}"));
                }
            }
            *profile = harmless;
        }
        for name in std::mem::take(&mut self.mcp_servers).into_keys() {
            dropped.push(format!("mcp_servers.{name}"));
        }
        if !std::mem::take(&mut self.permissions.allow).is_empty() {
            dropped.push("permissions.allow".into());
        }
        if std::mem::take(&mut self.sandbox) != SandboxSettings::default() {
            dropped.push("sandbox".into());
        }
        if !std::mem::take(&mut self.hooks).is_empty() {
            dropped.push("hooks".into());
        }
        dropped
    }
}

/// Turns the parser's message into plain words, with a fix.
fn advice_for(message: &str) -> String {
    let message = message
        .trim()
        .replace('\n', ", ")
        .replace("a nonzero u32", "a whole number above 0")
        .replace("a nonzero u64", "a whole number above 0");
    if is_about_escape(&message) {
        return format!(
            "{message}. In double quotes a backslash begins an escape, so write a path with `/` or in single quotes."
        );
    }
    match word_meant(&message) {
        Some(word) => {
            let problem = message.split(", expected").next().unwrap_or_default();
            format!("{problem}. Did you mean `{word}`?")
        }
        None => format!("{message}. Correct that line."),
    }
}

/// Only the words before any quotation are the parser's own. The rest may be the user's.
fn is_about_escape(message: &str) -> bool {
    let own_words = message.split(['`', '"']).next().unwrap_or_default();
    own_words.contains("escape") || own_words.contains("unicode")
}

/// The likely word behind a typo. serde says "unknown field `a`, expected one of `b`, `c`".
fn word_meant(message: &str) -> Option<&str> {
    if !message.starts_with("unknown") {
        return None;
    }
    let mut quoted_words = message.split('`').skip(1).step_by(2);
    let typed = quoted_words.next()?;
    text::closest(typed, quoted_words)
}

impl ProfileFile {
    fn to_table(&self) -> Map<String, Value> {
        serde_json::to_value(self)
            .and_then(serde_json::from_value)
            .expect("a profile is a table")
    }

    /// This profile, with each key that it leaves out taken from `under`.
    pub fn over(&self, under: &Self) -> Self {
        let mut table = under.to_table();
        json::merge(&mut table, &self.to_table());
        serde_json::from_value(table.into()).expect("two profiles merge into a profile")
    }

    /// The keys that a cloned repository may set.
    fn harmless_part(&self) -> Self {
        const SAMPLING: &[&str] = &[
            "top_p",
            "top_k",
            "min_p",
            "presence_penalty",
            "frequency_penalty",
            "repeat_penalty",
            "seed",
        ];
        let mut extra_body = self.extra_body.clone();
        extra_body.retain(|key, _| SAMPLING.contains(&key.as_str()));
        let base_url = self
            .base_url
            .clone()
            .filter(|base| base.url().host_str().is_some_and(api::is_loopback));
        let permission_mode = self
            .permission_mode
            .filter(|mode| matches!(mode, Mode::Agent | Mode::Plan));
        Self {
            base_url,
            extra_body,
            permission_mode,
            model: self.model.clone(),
            api: self.api,
            temperature: self.temperature,
            max_tokens: self.max_tokens,
            supports_vision: self.supports_vision,
            max_turn_requests: self.max_turn_requests,
            context_window: self.context_window,
            skip_narration: self.skip_narration,
            tool_protocol: self.tool_protocol,
            assist: self.assist,
            ..Self::default()
        }
    }
}
