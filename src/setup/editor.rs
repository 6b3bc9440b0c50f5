//! Our entry in an editor's settings. Every other byte of the file stays as it is.

use std::fs;
use std::path::{Path, PathBuf};

use anyhow::{Context, Result};
use do_something_launcher::paths;
use jsonc_parser::ParseOptions;
use jsonc_parser::cst::{CstInputValue, CstObject, CstRootNode};

use crate::text::BOM;
use crate::workspace::write_atomically;

const NAME: &str = "do-something";

#[derive(Clone, Copy, Debug, PartialEq, clap::ValueEnum)]
pub enum Editor {
    Zed,
    Jetbrains,
}

/// How the editor is to start us.
pub struct Launch {
    pub command: String,
    /// If empty, an existing entry keeps its own.
    pub args: Vec<String>,
    /// Added where the entry does not set them.
    pub env: Vec<(String, String)>,
}

impl Editor {
    pub const ALL: [Self; 2] = [Self::Zed, Self::Jetbrains];

    pub fn name(self) -> &'static str {
        match self {
            Self::Zed => "Zed",
            Self::Jetbrains => "JetBrains",
        }
    }

    pub fn settings(self) -> PathBuf {
        match self {
            Self::Zed if cfg!(target_os = "macos") => {
                paths::home().join(".config/zed/settings.json")
            }
            Self::Zed => paths::config_home().join("zed/settings.json"),
            Self::Jetbrains => paths::home().join(".jetbrains/acp.json"),
        }
    }

    pub fn is_installed(self) -> bool {
        self.settings().parent().is_some_and(Path::is_dir)
    }

    fn read(self) -> Result<(String, CstRootNode)> {
        let path = self.settings();
        let broken = || {
            format!(
                "`{}` was left alone because it cannot be parsed. Mend it first",
                path.display()
            )
        };
        let text = if path.exists() {
            fs::read_to_string(&path).with_context(broken)?
        } else {
            String::new()
        };
        let options = ParseOptions {
            allow_missing_commas: false,
            ..ParseOptions::default()
        };
        let root =
            CstRootNode::parse(text.trim_start_matches(BOM), &options).with_context(broken)?;
        Ok((text, root))
    }

    /// The command of the entry that starts us, under whatever name.
    pub fn registered(self) -> Result<Option<String>> {
        let settings = self.read()?.1.to_serde_value().unwrap_or_default();
        let entries = settings["agent_servers"].as_object().into_iter().flatten();
        let mut commands =
            entries.filter_map(|(name, entry)| Some((name, entry["command"].as_str()?)));
        Ok(commands
            .find(|(name, command)| *name == NAME || command.ends_with(NAME))
            .map(|(_, command)| command.to_owned()))
    }

    /// The settings with our entry, or `None` if they have it already.
    pub fn with_entry(self, launch: &Launch) -> Result<Option<String>> {
        let (before, root) = self.read()?;
        let entry = root
            .object_value_or_create()
            .and_then(|all| all.object_value_or_create("agent_servers"));
        let entry = entry.and_then(|servers| servers.object_value_or_create(NAME)).with_context(|| {
            format!(
                "`{}` was left alone because it, or its `agent_servers`, is not an object. Mend it first.",
                self.settings().display()
            )
        })?;
        let add = |object: &CstObject, key: &str, value: CstInputValue| {
            object.get(key).unwrap_or_else(|| object.append(key, value))
        };
        if self == Self::Zed {
            add(&entry, "type", "custom".into());
        }
        let now = entry.to_serde_value().unwrap_or_default();
        if now["command"] != launch.command {
            add(&entry, "command", CstInputValue::Null).set_value(launch.command.as_str().into());
        }
        let args = add(&entry, "args", CstInputValue::Array(Vec::new()));
        if !launch.args.is_empty() && now["args"] != serde_json::json!(launch.args) {
            args.set_value(launch.args.clone().into());
        }
        for (name, value) in &launch.env {
            entry
                .object_value_or_create("env")
                .iter()
                .for_each(|env| drop(add(env, name, value.as_str().into())));
        }
        let after = format!(
            "{}{root}",
            &before[..before.len() - before.trim_start_matches(BOM).len()]
        );
        Ok((after != before).then_some(after))
    }

    /// Writes the settings, and gives the backup's path if there was a file. No earlier backup is overwritten.
    pub fn save(self, text: &str) -> Result<Option<PathBuf>> {
        let path = self.settings();
        let name = |count| {
            path.with_added_extension(if count == 0 {
                "bak".to_owned()
            } else {
                format!("{count}.bak")
            })
        };
        let backup = (0..)
            .map(name)
            .find(|backup| !backup.exists())
            .filter(|_| path.exists());
        if let Some(backup) = &backup {
            fs::copy(&path, backup)
                .with_context(|| format!("Cannot write the backup `{}`", backup.display()))?;
        }
        write_atomically(&path, text)
            .with_context(|| format!("Cannot write `{}`", path.display()))?;
        Ok(backup)
    }
}
