//! Everything that a session or a command starts from. It is built once, by `main` or by a test.

use std::path::Path;
use std::sync::Arc;

use anyhow::Result;

use crate::config::{self, Config, Overrides};
use crate::host::Host;

pub struct App {
    pub host: Arc<Host>,
    /// What the command line says.
    pub overrides: Overrides,
    /// A config that stands in for every file.
    given_config: Option<Config>,
}

impl App {
    /// An app that finds its config in the usual places.
    pub fn new(host: Host, overrides: Overrides) -> Self {
        Self {
            host: Arc::new(host),
            overrides,
            given_config: None,
        }
    }

    /// An app whose sessions all use this config, and read no config file.
    pub fn with_config(host: Host, config: Config) -> Self {
        Self {
            given_config: Some(config),
            ..Self::new(host, Overrides::default())
        }
    }

    /// The config for a project. Files are read at each call, so a new thread sees any edits.
    pub fn config(&self, project: &Path) -> Result<Config> {
        match &self.given_config {
            Some(config) => Ok(config.clone()),
            None => config::load(&self.host, project, &self.overrides),
        }
    }
}
