//! Finds what git runs by itself from outside `.git`.

use std::fs;
use std::path::{Path, PathBuf};

/// The top folder of the repository that holds a folder.
pub fn repository_top(folder: &Path) -> Option<&Path> {
    folder.ancestors().find(|above| above.join(".git").exists())
}

/// The real paths of the folder that `core.hooksPath` names, and of the scripts that hooks link to.
pub fn outside_git_folder(project: &Path) -> Vec<PathBuf> {
    let Some(top) = repository_top(project) else {
        return Vec::new();
    };
    let mut paths = Vec::new();
    let config = fs::read_to_string(top.join(".git/config")).unwrap_or_default();
    for (key, value) in config.lines().filter_map(|line| line.split_once('=')) {
        if key.trim().eq_ignore_ascii_case("hookspath") {
            paths.push(top.join(value.trim().trim_matches('"')));
        }
    }
    let hooks = fs::read_dir(top.join(".git/hooks")).into_iter().flatten();
    for hook in hooks.flatten() {
        if hook.file_type().is_ok_and(|kind| kind.is_symlink()) {
            paths.push(hook.path());
        }
    }
    let real_paths = paths.iter().filter_map(|path| path.canonicalize().ok());
    real_paths.collect()
}
