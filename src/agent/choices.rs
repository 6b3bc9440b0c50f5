//! What the user can pick: profile, permission mode, model and thinking.

use std::path::{Path, PathBuf};
use std::sync::Arc;

use anyhow::{Result, bail, ensure};
use clap::ValueEnum;
use do_something_launcher::{paths, unix};
use serde::{Deserialize, Serialize};

use super::Session;
use crate::app::App;
use crate::config::Thinking;
use crate::config::{Config, Mode, Profile};
use crate::history::Settings;
use crate::permissions::SharedMode;
use crate::workspace::write_atomically;

pub struct Choices {
    pub config: Config,
    /// Why the config could not be loaded.
    pub broken: Option<String>,
    pub settings: Settings,
    /// The mode in force. The one in `settings` is not used.
    pub mode: Arc<SharedMode>,
    /// The endpoint's models, and the one in use.
    pub models: (Vec<String>, String),
    pub app: Arc<App>,
}

/// One picker.
pub struct Setting {
    pub id: &'static str,
    pub name: &'static str,
    pub current: String,
    /// Value, label and description.
    pub options: Vec<(String, String, Option<String>)>,
}

/// The last picks, for the next thread. The permission mode is never among them.
#[derive(Default, Serialize, Deserialize)]
#[serde(default)]
struct Remembered {
    /// The config's own choice at the time. If the user has changed that since, it is the newer wish.
    default_profile: String,
    profile: String,
    model: Option<String>,
    thinking: Thinking,
}

fn remembered_path() -> PathBuf {
    paths::data().join("choices.json")
}

fn word(value: &impl ValueEnum) -> String {
    value
        .to_possible_value()
        .map(|value| value.get_name().to_owned())
        .unwrap_or_default()
}

impl Choices {
    /// `logged` are the settings of a session that is being continued.
    pub fn new(project: &Path, app: Arc<App>, logged: Option<&Settings>, remembers: bool) -> Self {
        let (config, broken) = match app.config(project) {
            Ok(config) => (config, None),
            Err(error) => (Config::fallback(&app.host), Some(format!("{error:#}"))),
        };
        let remembered = || {
            let last: Remembered =
                serde_json::from_slice(&std::fs::read(remembered_path()).ok()?).ok()?;
            let profile = if last.default_profile == config.active {
                last.profile
            } else {
                String::new()
            };
            Some(Settings {
                profile,
                model: last.model,
                thinking: last.thinking,
                mode: Mode::Client,
            })
        };
        let earlier = logged
            .cloned()
            .or_else(|| remembered().filter(|_| remembers));
        let mut settings = Settings {
            profile: config.active.clone(),
            ..Settings::default()
        };
        if let Some(earlier) = &earlier {
            settings.thinking = earlier.thinking;
            if !config.pinned && config.profile(&earlier.profile).is_ok() {
                settings.profile = earlier.profile.clone();
            }
            if settings.profile == earlier.profile
                && !(config.pinned && config.active().model.is_some())
            {
                settings.model = earlier.model.clone();
            }
        }
        let choices = Self {
            config,
            broken,
            settings,
            mode: Arc::new(SharedMode::new(Mode::default())),
            models: Default::default(),
            app,
        };
        let kept = earlier
            .map(|earlier| earlier.mode)
            .filter(|mode| *mode != Mode::Client);
        // Nor does `client` come back by way of a remembered profile.
        let usual = Some(choices.profile().mode)
            .filter(|mode| *mode != Mode::Client)
            .unwrap_or(choices.config.active().mode);
        choices.mode.set(
            choices
                .app
                .overrides
                .permission_mode
                .or(kept)
                .unwrap_or(usual),
        );
        choices
    }

    /// Gives a broken config another chance, since the user may have mended it. Says whether that changed anything.
    pub fn reload_if_broken(&mut self, project: &Path) -> Result<bool> {
        if self.broken.is_none() {
            return Ok(false);
        }
        let picked = std::mem::replace(self, Self::new(project, self.app.clone(), None, false));
        self.settings.thinking = picked.settings.thinking;
        if picked.mode.get() != Mode::default() {
            self.mode.set(picked.mode.get());
        }
        self.broken.clone().map_or(Ok(true), |why| bail!(why))
    }

    pub fn profile(&self) -> &Profile {
        self.config
            .profile(&self.settings.profile)
            .expect("only a profile that exists can be picked")
    }

    pub fn switch_profile(&mut self, name: &str) -> Result<()> {
        let mode = self.config.profile(name)?.mode;
        if name != self.settings.profile {
            // A mode that the user picked outlasts a switch, unless the profiles themselves differ in theirs.
            if mode != self.profile().mode {
                self.mode.set(mode);
            }
            (self.settings.profile, self.settings.model, self.models) =
                (name.to_owned(), None, Default::default());
        }
        Ok(())
    }

    pub fn remember(&self) {
        let Settings {
            profile,
            model,
            thinking,
            ..
        } = self.settings.clone();
        let last = Remembered {
            default_profile: self.config.active.clone(),
            profile,
            model,
            thinking,
        };
        let saved = unix::private_dir(&paths::data()).map_err(Into::into);
        if let Err(error) = saved
            .and_then(|()| write_atomically(&remembered_path(), &serde_json::to_string(&last)?))
        {
            tracing::warn!("Cannot remember the choice: {error:#}");
        }
    }
}

impl Session {
    pub fn settings(&self) -> Vec<Setting> {
        let choices = self.choices.lock().unwrap();
        let Settings {
            profile,
            thinking,
            model,
            ..
        } = &choices.settings;
        let mode = &choices.mode.get();
        let profiles = choices
            .config
            .profiles
            .iter()
            .map(|p| (p.name.clone(), p.name.clone(), Some(p.summary.clone())));
        let modes = [
            (Mode::Agent, "Ask first", "Ask before writes and commands"),
            (Mode::Edits, "Accept edits", "Ask only for commands"),
            (Mode::Plan, "Plan", "Read only, until you approve a plan"),
            (Mode::Client, "Never ask", "Never ask"),
        ];
        let modes = modes
            .map(|(mode, label, about)| (word(&mode), label.to_owned(), Some(about.to_owned())));
        let levels = Thinking::value_variants()
            .iter()
            .map(|level| (word(level), format!("Thinking: {}", word(level)), None));
        let mut settings = vec![
            Setting {
                id: "profile",
                name: "Profile",
                current: profile.clone(),
                options: profiles.collect(),
            },
            Setting {
                id: "permission_mode",
                name: "Permissions",
                current: word(mode),
                options: modes.into(),
            },
            Setting {
                id: "thinking",
                name: "Thinking",
                current: word(thinking),
                options: levels.collect(),
            },
        ];
        if let (models @ [_, _, ..], in_use) = (choices.models.0.as_slice(), &choices.models.1) {
            let current = model.as_ref().unwrap_or(in_use);
            let all = models
                .iter()
                .chain((!models.contains(current)).then_some(current));
            let options = all.map(|id| (id.clone(), id.clone(), None)).collect();
            settings.insert(
                2,
                Setting {
                    id: "model",
                    name: "Model",
                    current: current.clone(),
                    options,
                },
            );
        }
        settings
    }

    /// A mode applies at once, all else from the next prompt.
    pub fn set(self: &Arc<Self>, id: &str, value: &str) -> Result<()> {
        let Some(setting) = self.settings().into_iter().find(|setting| setting.id == id) else {
            bail!(
                "There is no option `{id}`. The options are profile, permission_mode, thinking and, where there are several, model."
            );
        };
        let values: Vec<&str> = setting
            .options
            .iter()
            .map(|(value, ..)| value.as_str())
            .collect();
        ensure!(
            values.contains(&value),
            "`{value}` is not a value of `{id}`. Choose from: {}.",
            values.join(", ")
        );
        let mut choices = self.choices.lock().unwrap();
        match id {
            "profile" => choices.switch_profile(value)?,
            "model" => choices.settings.model = Some(value.to_owned()),
            "thinking" => {
                choices.settings.thinking = Thinking::from_str(value, false).unwrap_or_default()
            }
            _ => {
                choices
                    .mode
                    .set(Mode::from_str(value, false).unwrap_or_default());
                return Ok(());
            }
        }
        choices.remember();
        drop(choices);
        if setting.current != value {
            self.warm_up();
        }
        Ok(())
    }

    pub(super) fn mode(&self) -> Mode {
        self.choices.lock().unwrap().mode.get()
    }
}
