//! Walks the project's files in the way that listing, search and hints all share.

use std::path::Path;

use ignore::WalkBuilder;

/// The top folder of the repository that holds a folder.
pub fn repository_top(folder: &Path) -> Option<&Path> {
    folder.ancestors().find(|above| above.join(".git").exists())
}

pub fn is_in_repository(folder: &Path) -> bool {
    repository_top(folder).is_some()
}

/// A walk that honours ignore files, also outside a repository. It shows dot files, and follows no
/// symlink. `root` is the project's folder.
pub fn builder(folder: &Path, root: &Path) -> WalkBuilder {
    let in_repository = is_in_repository(folder);
    // Ignore files above the project count only in a repository. A home folder's `.gitignore` often
    // holds `*`, and only a repository's top keeps that away from its subfolders.
    let reads_parents = in_repository || folder != root;
    let mut builder = WalkBuilder::new(folder);
    builder
        .require_git(in_repository)
        .parents(reads_parents)
        .hidden(false)
        .filter_entry(|entry| entry.file_name() != ".git");
    builder
}

/// A path as the model should write it: relative if it is in the project.
pub fn display_path(path: &Path, root: &Path) -> String {
    let relative = path.strip_prefix(root).unwrap_or(path);
    relative.display().to_string()
}
