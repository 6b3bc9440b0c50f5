//! The editors with which we can register, and where each keeps its settings.

use std::path::{Path, PathBuf};

use crate::host::Paths;

const ZED_SETTINGS: &str = "settings.json";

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
            .filter(|editor| {
                editor
                    .settings_paths(paths)
                    .iter()
                    .any(|path| has_folder(path))
            })
            .collect()
    }

    pub fn name(self) -> &'static str {
        match self {
            Self::Zed => "Zed",
            Self::Jetbrains => "JetBrains",
        }
    }

    /// The settings of each installed copy, or else those that a usual copy would have.
    pub fn settings_paths(self, paths: &Paths) -> Vec<PathBuf> {
        let usual = match self {
            Self::Zed => paths.zed_config_home.join("zed").join(ZED_SETTINGS),
            Self::Jetbrains => paths.home.join(".jetbrains/acp.json"),
        };
        let flatpak = paths.flatpak_zed_config_home.join("zed").join(ZED_SETTINGS);
        let has_flatpak = self == Self::Zed && has_folder(&flatpak) && flatpak != usual;
        match (has_folder(&usual), has_flatpak) {
            (true, true) => vec![usual, flatpak],
            (false, true) => vec![flatpak],
            (_, false) => vec![usual],
        }
    }
}

fn has_folder(file: &Path) -> bool {
    file.parent().is_some_and(Path::is_dir)
}
