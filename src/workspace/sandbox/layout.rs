//! What a confined command may reach, in terms that every level can carry out. Pure.

use std::collections::BTreeMap;
use std::path::{Path, PathBuf};

use serde::{Deserialize, Serialize};

#[derive(Clone, Copy, Debug, PartialEq, PartialOrd, Serialize, Deserialize)]
pub enum Access {
    Hidden,
    Read,
    Write,
}

#[derive(Clone, Default, Serialize, Deserialize)]
pub struct Layout {
    /// Real paths that exist. A rule holds for all below its path, unless a deeper rule says
    /// otherwise. What no rule covers can be read. A folder comes before what it holds.
    pub rules: BTreeMap<PathBuf, Access>,
    /// The symlinks on the way to what can be read, each with its target.
    pub links: BTreeMap<PathBuf, PathBuf>,
    pub project: PathBuf,
    pub home: PathBuf,
    /// The thread's private temporary folder.
    pub temporary: PathBuf,
    /// The project's private cache, which no unconfined command uses.
    pub cache: PathBuf,
    /// The project is a subfolder of its repository.
    pub is_part_of_repository: bool,
    pub network: bool,
}

impl Layout {
    pub fn access_to(&self, path: &Path) -> Access {
        let deepest = path.ancestors().find_map(|above| self.rules.get(above));
        deepest.copied().unwrap_or(Access::Read)
    }

    /// Gives a path at least this access.
    pub fn widen(&mut self, path: PathBuf, access: Access) {
        if self.access_to(&path) < access {
            self.rules.insert(path, access);
        }
    }

    /// Gives a path at most this access.
    pub fn narrow(&mut self, path: PathBuf, access: Access) {
        if self.access_to(&path) > access {
            self.rules.insert(path, access);
        }
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn the_deepest_rule_counts() {
        let mut layout = Layout::default();
        layout.narrow("/home".into(), Access::Hidden);
        layout.widen("/home/app".into(), Access::Write);
        layout.narrow("/home/app/.git".into(), Access::Read);
        for (path, access) in [
            ("/usr/bin/ls", Access::Read),
            ("/home/apple", Access::Hidden),
            ("/home/app/.gitignore", Access::Write),
            ("/home/app/.git/config", Access::Read),
        ] {
            assert_eq!(layout.access_to(Path::new(path)), access, "{path}");
        }
    }

    #[test]
    fn protecting_a_hidden_path_does_not_show_it() {
        let mut layout = Layout::default();
        layout.narrow("/home".into(), Access::Hidden);
        layout.narrow("/home/hook".into(), Access::Read);
        assert_eq!(layout.access_to(Path::new("/home/hook")), Access::Hidden);
    }
}

/// The mechanism that enforces a layout.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub enum Level {
    /// With the path of `bwrap`.
    Bubblewrap(PathBuf),
    Landlock,
    Seatbelt,
}

impl Level {
    pub fn name(&self) -> &'static str {
        match self {
            Self::Bubblewrap(_) => "bubblewrap",
            Self::Landlock => "Landlock",
            Self::Seatbelt => "Seatbelt",
        }
    }
}
