//! Finds where a repository keeps its history, and what git runs by itself from outside `.git`.

use std::fs;
use std::path::{Path, PathBuf};

use super::walk::repository_top;
use crate::host::Paths;

/// The folders that hold a repository's history. A worktree's or a submodule's lie elsewhere.
pub fn git_folders(top: &Path) -> Vec<PathBuf> {
    let pointer = fs::read_to_string(top.join(".git")).unwrap_or_default();
    let own = top.join(pointer.strip_prefix("gitdir:").unwrap_or(".git").trim());
    let common = fs::read_to_string(own.join("commondir")).ok();
    let mut folders = Vec::from_iter(common.map(|path| own.join(path.trim())));
    folders.push(own);
    folders.retain(|folder| folder.join("HEAD").is_file());
    folders
}

/// The folders that `core.hooksPath` names, and the scripts that hooks link to.
pub fn outside_git_folder(project: &Path, paths: &Paths) -> Vec<PathBuf> {
    let Some(top) = repository_top(project) else {
        return Vec::new();
    };
    let folders = git_folders(top);
    let mut configs = vec![
        paths.home.join(".gitconfig"),
        paths.config_home.join("git/config"),
    ];
    configs.extend(folders.iter().map(|folder| folder.join("config")));

    let mut found = Vec::new();
    for config in configs
        .iter()
        .filter_map(|path| fs::read_to_string(path).ok())
    {
        for (key, value) in config.lines().filter_map(|line| line.split_once('=')) {
            if key.trim().eq_ignore_ascii_case("hookspath") {
                found.push(top.join(paths.expand(value.trim().trim_matches('"'))));
            }
        }
    }
    for folder in folders {
        let hooks = fs::read_dir(folder.join("hooks"))
            .into_iter()
            .flatten()
            .flatten();
        found.extend(
            hooks
                .map(|hook| hook.path())
                .filter(|hook| hook.is_symlink()),
        );
    }
    let real = found
        .into_iter()
        .map(|path| path.canonicalize().unwrap_or(path));
    real.filter(|path| !project.starts_with(path)).collect()
}
