//! The config and what the user has picked from it: profile, model, thinking and permission mode.

use std::path::Path;
use std::sync::Arc;

use anyhow::Result;

use super::remembered::Remembered;
use crate::agent::TurnError;
use crate::app::App;
use crate::config::{Config, Mode, Profile, Thinking};
use crate::history::Settings;
use crate::model::{ModelList, Selection};
use crate::permissions::SharedMode;

pub struct Choices {
    pub config: Config,
    /// Why the config could not be loaded. A fallback then stands in for it.
    config_error: Option<String>,
    /// The name of a profile that exists.
    profile: String,
    pub model: Option<String>,
    pub thinking: Thinking,
    pub mode: Arc<SharedMode>,
    /// The models that the profile's server offers, once it has been reached.
    pub models: ModelList,
    /// The user has picked something that is not stored yet.
    pub has_unsaved: bool,
}

/// What a new or reopened session takes over.
struct Inherited {
    profile: Option<String>,
    model: Option<String>,
    thinking: Thinking,
    /// Set only for a reopened session.
    mode: Option<Mode>,
}

impl Choices {
    /// The config's own choices.
    pub fn load(app: &App, project: &Path) -> Self {
        let (config, config_error) = match app.config(project) {
            Ok(config) => (config, None),
            Err(error) => (Config::fallback(&app.host), Some(format!("{error:#}"))),
        };
        let mode = app
            .overrides
            .permission_mode
            .unwrap_or(config.active().mode);
        Self {
            profile: config.active.clone(),
            config,
            config_error,
            model: None,
            thinking: Thinking::default(),
            mode: Arc::new(SharedMode::new(mode)),
            models: ModelList::default(),
            has_unsaved: false,
        }
    }

    /// Goes on with the picks of a reopened session.
    pub fn resume(&mut self, logged: &Settings, app: &App) {
        let inherited = Inherited {
            profile: Some(logged.profile.clone()),
            model: logged.model.clone(),
            thinking: logged.thinking,
            mode: Some(logged.mode),
        };
        self.inherit(inherited, app);
    }

    /// Starts from what the user last picked in another thread.
    pub fn recall(&mut self, picks: Remembered, app: &App) {
        let default_is_unchanged = picks.default_profile == self.config.active;
        let inherited = Inherited {
            profile: default_is_unchanged.then_some(picks.profile),
            model: picks.model,
            thinking: picks.thinking,
            mode: None,
        };
        self.inherit(inherited, app);
    }

    fn inherit(&mut self, inherited: Inherited, app: &App) {
        self.thinking = inherited.thinking;
        if let Some(name) = inherited.profile {
            if !self.config.pinned && self.config.profile(&name).is_ok() {
                self.profile = name.clone();
            }
            let model_is_pinned = self.config.pinned && self.config.active().model.is_some();
            if self.profile == name && !model_is_pinned {
                self.model = inherited.model;
            }
        }
        // "Never ask" must be chosen anew. It comes back neither from the log nor with a profile.
        let carried_over = [inherited.mode, Some(self.profile().mode)]
            .into_iter()
            .flatten()
            .find(|mode| *mode != Mode::Client);
        if let Some(mode) = app.overrides.permission_mode.or(carried_over) {
            self.mode.set(mode);
        }
    }

    /// Fails if the config could not be loaded.
    pub fn check(&self) -> Result<(), TurnError> {
        match &self.config_error {
            Some(why) => Err(TurnError::Config(why.clone())),
            None => Ok(()),
        }
    }

    /// Loads a broken config again, and says whether it is now mended.
    /// The thinking level and the mode that the user picked meanwhile stay.
    pub fn reload_if_broken(&mut self, app: &App, project: &Path) -> bool {
        if self.config_error.is_none() {
            return false;
        }
        let reloaded = Self::load(app, project);
        if self.mode.get() == Mode::default() {
            self.mode.set(reloaded.mode.get());
        }
        *self = Self {
            thinking: self.thinking,
            mode: self.mode.clone(),
            ..reloaded
        };
        self.config_error.is_none()
    }

    pub fn profile(&self) -> &Profile {
        self.config
            .profile(&self.profile)
            .expect("only a profile that exists can be picked")
    }

    pub fn switch_profile(&mut self, name: &str) -> Result<()> {
        let mode = self.config.profile(name)?.mode;
        if name == self.profile {
            return Ok(());
        }
        // A mode that the user picked outlasts a switch, unless the two profiles differ in theirs.
        if mode != self.profile().mode {
            self.mode.set(mode);
        }
        self.profile = name.to_owned();
        self.model = None;
        self.models = ModelList::default();
        Ok(())
    }

    /// Returns from a profile that failed to one that worked, and says whether it did.
    /// It does nothing if the user has picked a third one meanwhile.
    pub fn switch_back(&mut self, failed: &str, working: &str) -> bool {
        if self.profile != failed || failed == working || self.switch_profile(working).is_err() {
            return false;
        }
        self.has_unsaved = true;
        true
    }

    /// The picks as the log records them.
    pub fn settings(&self) -> Settings {
        Settings {
            profile: self.profile.clone(),
            model: self.model.clone(),
            mode: self.mode.get(),
            thinking: self.thinking,
        }
    }

    /// The picks as the model client takes them.
    pub fn selection(&self) -> Selection {
        Selection {
            profile: self.profile().clone(),
            model: self.model.clone(),
            thinking: self.thinking,
        }
    }

    /// The picks to store for the next thread, if there are new ones.
    pub fn take_unsaved(&mut self) -> Option<Remembered> {
        if !std::mem::take(&mut self.has_unsaved) {
            return None;
        }
        Some(Remembered {
            default_profile: self.config.active.clone(),
            profile: self.profile.clone(),
            model: self.model.clone(),
            thinking: self.thinking,
        })
    }
}
