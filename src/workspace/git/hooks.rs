//! Finds where a repository keeps its history, and what git runs by itself from outside `.git`.

use std::fs;
use std::path::{Path, PathBuf};

use gix_config::file::{Metadata, includes, init};

use crate::host::Paths;
use crate::workspace::files::walk::repository_top;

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

/// What git obeys under another name than `.git`: the folders of its history, such as `.bare`, those
/// that `core.hooksPath` names, and the scripts that hooks link to.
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

    let mut found = folders.clone();
    for config in configs {
        let named = hooks_paths(config, folders.last(), paths);
        found.extend(named.iter().map(|path| top.join(paths.expand(path))));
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

/// Every value of `core.hooksPath` in a config file, and in those that it includes.
fn hooks_paths(config: PathBuf, git_folder: Option<&PathBuf>, paths: &Paths) -> Vec<String> {
    let mut includes = includes::Options::follow_without_conditional(Some(&paths.home));
    includes.conditional.git_dir = git_folder.map(PathBuf::as_path);
    let options = init::Options {
        includes,
        lossy: true,
        ignore_io_errors: true,
    };
    let read = gix_config::File::from_paths_metadata([Metadata::api().at(config)], options);
    let values = read
        .ok()
        .flatten()
        .and_then(|it| it.strings("core.hooksPath"));
    values.iter().flatten().map(ToString::to_string).collect()
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn hooks_that_an_included_file_names_are_found() {
        let folder = tempfile::tempdir().unwrap();
        let top = folder.path().canonicalize().unwrap();
        fs::create_dir(top.join(".git")).unwrap();
        // An include that is missing, or is for another branch, must not hide the rest.
        let config = "[includeIf \"onbranch:other\"]\npath = a\n\
            [include]\npath = missing\npath = ../shared.ini\n";
        for (name, text) in [
            (".git/HEAD", "ref: refs/heads/main"),
            (".git/config", config),
            ("shared.ini", "[core]\nhooksPath = \"my hooks\" ; why\n"),
        ] {
            fs::write(top.join(name), text).unwrap();
        }
        let paths = Paths::under(&top.join("home"));
        assert!(outside_git_folder(&top, &paths).contains(&top.join("my hooks")));
    }
}
