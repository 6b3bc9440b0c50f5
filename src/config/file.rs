//! The config file as it is written.

use std::collections::BTreeMap;
use std::path::Path;

use anyhow::{Result, anyhow};
use do_something_launcher::api;
use serde::{Deserialize, Serialize};
use serde_json::{Map, Value};

use crate::text;

#[derive(Clone, Default, Deserialize)]
#[serde(default, deny_unknown_fields)]
pub struct ConfigFile {
    pub default_profile: Option<String>,
    pub profiles: BTreeMap<String, ProfileFile>,
    pub mcp_servers: BTreeMap<String, McpServer>,
}

#[derive(Clone, Default, Serialize, Deserialize)]
#[serde(default, deny_unknown_fields)]
pub struct ProfileFile {
    pub base_url: Option<BaseUrl>,
    pub model: Option<String>,
    pub api_key_env: Option<String>,
    pub temperature: Option<f64>,
    pub max_tokens: Option<u64>,
    pub extra_body: Map<String, Value>,
    pub system_prompt: Option<String>,
    pub permission_mode: Option<Mode>,
    pub supports_vision: Option<bool>,
    pub max_turn_requests: Option<std::num::NonZeroU32>,
    pub context_window: Option<std::num::NonZeroU64>,
    pub workspace: Option<WorkspaceKind>,
    pub skip_narration: Option<bool>,
    pub server: ServerFile,
}

#[derive(Clone, Default, Serialize, Deserialize)]
#[serde(default, deny_unknown_fields)]
pub struct ServerFile {
    pub model: Option<String>,
    pub binary: Option<String>,
    pub mmproj: Option<String>,
    pub context: Option<std::num::NonZeroU64>,
    pub slots: Option<std::num::NonZeroU64>,
    pub args: Option<Vec<String>>,
    pub idle_timeout: Option<u64>,
    pub stall_timeout: Option<std::num::NonZeroU64>,
}

/// A command, or a URL.
#[derive(Clone, Default, Deserialize)]
#[serde(default, deny_unknown_fields)]
pub struct McpServer {
    pub command: Option<String>,
    pub args: Vec<String>,
    pub env: BTreeMap<String, String>,
    pub url: Option<String>,
    pub headers: BTreeMap<String, String>,
}

#[derive(Clone, Copy, Debug, Default, PartialEq, Serialize, Deserialize, clap::ValueEnum)]
#[serde(rename_all = "snake_case")]
pub enum Mode {
    /// Ask before writes and commands
    #[default]
    Agent,
    /// Ask only for commands
    Edits,
    /// Read only, until a plan is approved
    Plan,
    /// Never ask
    Client,
}

#[derive(Clone, Copy, PartialEq, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum WorkspaceKind {
    Auto,
    Editor,
}

/// An endpoint's `/v1` root, however it was spelled.
#[derive(Clone, Debug, Serialize, Deserialize)]
#[serde(try_from = "String")]
pub struct BaseUrl(pub String);

impl TryFrom<String> for BaseUrl {
    type Error = String;

    fn try_from(text: String) -> Result<Self, String> {
        let text = text.trim();
        let whole = if text.contains("://") {
            text.to_owned()
        } else {
            format!("http://{text}")
        };
        let url = url::Url::parse(&whole)
            .ok()
            .filter(|url| matches!(url.scheme(), "http" | "https"));
        let url = url.ok_or_else(|| {
            format!("`{text}` is not an HTTP address such as http://127.0.0.1:8080/v1")
        })?;
        if url.password().is_some() || url.query().is_some() || url.fragment().is_some() {
            return Err(
                "the address must hold no password, `?` or `#`; give a key through `api_key_env`"
                    .into(),
            );
        }
        let root = url
            .as_str()
            .trim_end_matches('/')
            .trim_end_matches("/chat/completions");
        Ok(Self(if url.path() == "/" {
            format!("{root}/v1")
        } else {
            root.to_owned()
        }))
    }
}

impl BaseUrl {
    pub fn url(&self) -> url::Url {
        self.0.parse().expect("it was checked")
    }
}

/// Lays `over` on `under`, table by table.
pub fn merge(under: &mut Map<String, Value>, over: &Map<String, Value>) {
    for (key, value) in over.iter().filter(|(_, value)| !value.is_null()) {
        match (under.get_mut(key), value) {
            (Some(Value::Object(under)), Value::Object(over)) => merge(under, over),
            _ => drop(under.insert(key.clone(), value.clone())),
        }
    }
}

impl ProfileFile {
    fn keys(&self) -> Map<String, Value> {
        serde_json::to_value(self)
            .and_then(serde_json::from_value)
            .expect("a profile is a table")
    }

    pub fn over(&self, under: &Self) -> Self {
        let mut keys = under.keys();
        merge(&mut keys, &self.keys());
        serde_json::from_value(keys.into()).expect("two profiles merge into a profile")
    }

    /// Keeps only what a cloned repository may set, and names the rest.
    fn distrust(&mut self) -> Vec<String> {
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
        let harmless = Self {
            base_url: self
                .base_url
                .clone()
                .filter(|base| base.url().host_str().is_some_and(api::is_loopback)),
            model: self.model.clone(),
            extra_body,
            permission_mode: self
                .permission_mode
                .filter(|mode| matches!(mode, Mode::Agent | Mode::Plan)),
            temperature: self.temperature,
            max_tokens: self.max_tokens,
            supports_vision: self.supports_vision,
            max_turn_requests: self.max_turn_requests,
            context_window: self.context_window,
            skip_narration: self.skip_narration,
            ..Self::default()
        };
        let (all, kept) = (std::mem::replace(self, harmless).keys(), self.keys());
        all.into_iter()
            .filter(|(key, value)| kept.get(key) != Some(value))
            .map(|(key, _)| key)
            .collect()
    }
}

impl ConfigFile {
    pub fn parse(path: &Path, source: &str) -> Result<Self> {
        let source = text::plain(source);
        toml::from_str(&source).map_err(|error| {
            let before =
                &source[..source.floor_char_boundary(error.span().map_or(0, |span| span.start))];
            let message = error.message().trim().replace('\n', ", ");
            let message = ["a nonzero u32", "a nonzero u64"]
                .iter()
                .fold(message, |text, jargon| {
                    text.replace(jargon, "a whole number above 0")
                });
            // serde says "unknown field `a`, expected one of `b`, `c`".
            let mut quoted = message.split('`').skip(1).step_by(2);
            let meant = quoted
                .next()
                .filter(|_| message.starts_with("unknown"))
                .and_then(|word| text::closest(word, quoted));
            let advice = match meant {
                Some(word) => {
                    format!(
                        "{}. Did you mean `{word}`?",
                        message.split(", expected").next().unwrap_or_default()
                    )
                }
                None => format!("{message}. Correct that line."),
            };
            anyhow!(
                "`{}`, line {}: {advice}",
                path.display(),
                before.matches('\n').count() + 1
            )
        })
    }

    /// Drops whatever would start a program, skip approval, read a key or send code away, and names it.
    pub fn distrust(&mut self) -> Vec<String> {
        let mut ignored = Vec::new();
        for (name, profile) in &mut self.profiles {
            ignored.extend(
                profile
                    .distrust()
                    .into_iter()
                    .map(|key| format!("profiles.{name}.{key}")),
            );
        }
        ignored.extend(
            std::mem::take(&mut self.mcp_servers)
                .into_keys()
                .map(|name| format!("mcp_servers.{name}")),
        );
        ignored
    }
}
