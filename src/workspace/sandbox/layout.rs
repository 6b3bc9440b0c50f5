//! What a confined command may reach, in terms that every level can carry out. Pure.

use std::collections::{BTreeMap, BTreeSet};
use std::ops::Bound;
use std::path::{Path, PathBuf};

use serde::{Deserialize, Serialize};

/// Where a command under bubblewrap finds its private temporary folder.
pub const TEMPORARY: &str = "/tmp";
/// In a git folder: what git obeys, and what leads it to other repositories or to another history.
pub const OBEYED_BY_GIT: &[&str] = &[
    "config",
    "config.worktree",
    "hooks",
    "info",
    "commondir",
    "gitdir",
    "modules",
    "worktrees",
    "branches",
    "remotes",
    "shallow",
    "objects/info",
    "refs/replace",
];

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
    /// The git folders in which git may work. Their own rules let a command only read them.
    pub git_folders: BTreeSet<PathBuf>,
    /// The protected paths that git may still change, as it does when it switches branches.
    pub checked_out: BTreeSet<PathBuf>,
    /// The folders of hooks that a tool such as Husky writes anew at each install. What is written
    /// there is discarded, so that the install goes on and the user's hooks stay.
    pub generated_hooks: Vec<PathBuf>,
    /// Hidden files, each with the harmless version that a command gets in its place.
    pub stand_ins: BTreeMap<PathBuf, PathBuf>,
    /// The user's package caches, each with the private folder that bubblewrap puts in its place.
    pub private_caches: BTreeMap<PathBuf, PathBuf>,
    /// The project holds something hidden, or a symlink to it.
    pub hides_within: bool,
    pub project: PathBuf,
    pub home: PathBuf,
    /// The thread's private temporary folder.
    pub temporary: PathBuf,
    /// The project's private cache, which no unconfined command uses.
    pub cache: PathBuf,
    /// The project is a subfolder of its repository.
    pub is_part_of_repository: bool,
    /// The whole network is open.
    pub network: bool,
    /// The port of our proxy, on the command's loopback.
    pub proxy: Option<u16>,
    /// The ports of the user's own services that a rule has opened.
    pub open_ports: Vec<u16>,
}

impl Layout {
    pub fn access_to(&self, path: &Path) -> Access {
        self.rule_for(path).1
    }

    /// The deepest rule that covers a path.
    pub fn rule_for(&self, path: &Path) -> (&Path, Access) {
        let mut above = path.ancestors();
        match above.find_map(|above| self.rules.get_key_value(above)) {
            Some((rule, access)) => (rule, *access),
            None => (Path::new("/"), Access::Read),
        }
    }

    fn rules_below(&self, folder: &Path) -> impl Iterator<Item = Access> {
        let later = self
            .rules
            .range::<Path, _>((Bound::Excluded(folder), Bound::Unbounded));
        let below = later.take_while(move |(path, _)| path.starts_with(folder));
        below.map(|(_, access)| *access)
    }

    /// Whether any rule names a path below this folder.
    pub fn holds_any(&self, folder: &Path) -> bool {
        self.rules_below(folder).next().is_some()
    }

    /// Whether something below this folder has less than this access.
    #[cfg(target_os = "linux")]
    pub fn holds_less(&self, folder: &Path, access: Access) -> bool {
        self.rules_below(folder).any(|given| given < access)
    }

    /// The real path of what a command under bubblewrap knows by this one.
    #[cfg(target_os = "linux")]
    pub fn behind_mounts(&self, path: &Path) -> PathBuf {
        for (usual, private) in &self.private_caches {
            if let Ok(rest) = path.strip_prefix(usual) {
                return private.join(rest);
            }
        }
        let Ok(rest) = path.strip_prefix(TEMPORARY) else {
            return path.to_owned();
        };
        let first = rest.iter().next().map(|it| Path::new(TEMPORARY).join(it));
        match first.is_some_and(|it| self.rules.contains_key(&it) || self.holds_any(&it)) {
            true => path.to_owned(),
            false => self.temporary.join(rest),
        }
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
