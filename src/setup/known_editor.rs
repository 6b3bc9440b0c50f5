//! The editors with which we can register, and where each keeps its settings.

use std::path::{Path, PathBuf};

use crate::host::Paths;

#[derive(Clone, Copy, Debug, PartialEq, clap::ValueEnum)]
pub enum KnownEditor {
    Zed,
    Jetbrains,
}

impl KnownEditor {
    /// The editors that have a settings folder on this machine.
    pub fn installed(paths: &Paths) -> Vec<Self> {
        [Self::Zed, Self::Jetbrains]
            .into_iter()
            .filter(|editor| editor.is_installed(paths))
            .collect()
    }

    fn is_installed(self, paths: &Paths) -> bool {
        self.settings_path(paths).parent().is_some_and(Path::is_dir)
    }

    pub fn name(self) -> &'static str {
        match self {
            Self::Zed => "Zed",
            Self::Jetbrains => "JetBrains",
        }
    }

    pub fn settings_path(self, paths: &Paths) -> PathBuf {
        match self {
            Self::Zed if cfg!(target_os = "macos") => paths.home.join(".config/zed/settings.json"),
            Self::Zed => paths.config_home.join("zed/settings.json"),
            Self::Jetbrains => paths.home.join(".jetbrains/acp.json"),
        }
    }
}
