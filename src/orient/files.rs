//! Which of a project's files are worth the model's attention.

use std::fs::File;
use std::io::Read;
use std::path::Path;

use ignore::{DirEntry, WalkBuilder};

use crate::text;
use crate::workspace::files::walk;
use crate::workspace::is_secret;

/// A larger file is data, or was generated.
const MAX_FILE_BYTES: usize = 256 << 10;
/// Text whose lines are longer than this on average is minified.
const MAX_MEAN_LINE: usize = 400;

/// These hold other people's code, even where no ignore file says so.
const DEPENDENCY_FOLDERS: &[&str] = &["node_modules", "__pycache__", "site-packages", "venv"];
const GENERATED_ENDINGS: &[&str] = &[
    ".lock",
    "-lock.json",
    "-lock.yaml",
    "go.sum",
    ".min.js",
    ".min.css",
    ".map",
    ".svg",
];

/// A walk of the project that stays out of hidden folders and of dependencies.
pub fn walker(root: &Path) -> WalkBuilder {
    let mut builder = walk::builder(root, root);
    builder.filter_entry(|entry| !is_skipped(entry));
    builder
}

fn is_skipped(entry: &DirEntry) -> bool {
    let name = entry.file_name().to_string_lossy();
    if is_folder(entry) {
        name.starts_with('.') || DEPENDENCY_FOLDERS.contains(&&*name)
    } else {
        // In a worktree, `.git` is a file.
        name == ".git" || is_secret(entry.path())
    }
}

pub fn is_folder(entry: &DirEntry) -> bool {
    entry.file_type().is_some_and(|kind| kind.is_dir())
}

/// Whether an entry is a regular file, and so no link, FIFO or device.
pub fn is_file(entry: &DirEntry) -> bool {
    entry.file_type().is_some_and(|kind| kind.is_file())
}

/// Whether a path is that of a regular file in the project which no ignore file excludes.
/// Only the folders on the way to it are listed.
pub fn is_project_file(path: &Path, root: &Path) -> bool {
    if !path.is_file() {
        return false;
    }
    let target = path.to_owned();
    let mut builder = walk::builder(root, root);
    builder
        .filter_entry(move |entry| entry.file_name() != ".git" && target.starts_with(entry.path()));
    let mut entries = builder.build().flatten();
    entries.any(|entry| entry.path() == path && is_file(&entry))
}

/// The plain text of a regular file, if it is source that a person wrote and no secret.
pub fn read_source(path: &Path) -> Option<String> {
    let name = path.file_name()?.to_str()?;
    let is_generated = GENERATED_ENDINGS.iter().any(|end| name.ends_with(end));
    if is_generated || is_secret(path) {
        return None;
    }
    let file = File::open(path).ok()?;
    let size = usize::try_from(file.metadata().ok()?.len()).ok()?;
    if size > MAX_FILE_BYTES {
        return None;
    }
    let mut content = String::with_capacity(size);
    file.take(size as u64).read_to_string(&mut content).ok()?;
    is_source(&content).then(|| text::plain(&content).into_owned())
}

/// Whether a text is neither empty, huge, binary, minified nor the holder of a private key.
pub fn is_source(text: &str) -> bool {
    !text.trim().is_empty()
        && text.len() <= MAX_FILE_BYTES
        && !text.contains('\0')
        && !text.contains("PRIVATE KEY-----")
        && text.lines().nth(text.len() / MAX_MEAN_LINE).is_some()
}
