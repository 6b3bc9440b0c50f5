//! What a project's files hold, to tell afterwards whether any was changed.

use std::collections::BTreeMap;
use std::fs;
use std::path::{Path, PathBuf};

use do_something_launcher::units::digest;
use ignore::{DirEntry, WalkBuilder};

/// Files and folders that appear when code is only built or tested.
const BY_PRODUCTS: &[&str] = &[
    ".git",
    ".mypy_cache",
    ".pytest_cache",
    ".ruff_cache",
    "Cargo.lock",
    "__pycache__",
    "node_modules",
    "package-lock.json",
    "target",
];
/// A larger file is known only by its size.
const MAX_READ: u64 = 16 << 20;

/// A fingerprint of each file.
#[derive(PartialEq)]
pub struct Snapshot(BTreeMap<PathBuf, String>);

impl Snapshot {
    /// A file that cannot be read counts as missing.
    pub fn of(project: &Path) -> Self {
        let walk = WalkBuilder::new(project)
            .standard_filters(false)
            .filter_entry(|entry| !is_by_product(entry))
            .build();
        let mut files = BTreeMap::new();
        for entry in walk.flatten() {
            if let Some(fingerprint) = fingerprint(entry.path()) {
                files.insert(entry.into_path(), fingerprint);
            }
        }
        Self(files)
    }
}

fn is_by_product(entry: &DirEntry) -> bool {
    BY_PRODUCTS.iter().any(|name| entry.file_name() == *name)
}

fn fingerprint(path: &Path) -> Option<String> {
    let metadata = path.symlink_metadata().ok()?;
    if metadata.is_symlink() {
        return Some(fs::read_link(path).ok()?.display().to_string());
    }
    if !metadata.is_file() {
        return None;
    }
    if metadata.len() > MAX_READ {
        return Some(metadata.len().to_string());
    }
    Some(digest(fs::read(path).ok()?))
}
