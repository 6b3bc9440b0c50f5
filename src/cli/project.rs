//! The project that a command is about, which is the current folder.

use anyhow::Result;

use super::output;
use crate::app::App;
use crate::config::Config;

/// Loads the project's config, and warns of any keys in it that were ignored.
pub fn load_config(app: &App) -> Result<Config> {
    let config = app.config(&std::env::current_dir()?)?;
    if let Some(warning) = &config.warning {
        output::stderr_line(warning);
    }
    Ok(config)
}
