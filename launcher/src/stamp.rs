//! What tells one version of a file from another.

use std::path::{Path, PathBuf};
use std::time::SystemTime;

#[derive(Clone, PartialEq)]
pub(crate) struct FileStamp {
    pub path: PathBuf,
    pub bytes: u64,
    pub modified: Option<SystemTime>,
}

impl FileStamp {
    /// Gives `None` if there is no such file.
    pub fn of(path: &Path) -> Option<Self> {
        let metadata = path.metadata().ok().filter(|it| it.is_file())?;
        Some(Self {
            path: path.to_owned(),
            bytes: metadata.len(),
            modified: metadata.modified().ok(),
        })
    }

    /// Whether another version of the file is at its path now.
    pub(crate) fn is_replaced(&self) -> bool {
        Self::of(&self.path).is_some_and(|now| now != *self)
    }
}

/// A text that changes when any of these files does. The names of stored files depend on it.
pub fn describe(paths: &[Option<&Path>]) -> String {
    let stamps = paths.iter().map(|path| path.and_then(FileStamp::of));
    let files: Vec<_> = stamps
        .map(|stamp| stamp.map(|file| (file.path, file.bytes, file.modified)))
        .collect();
    format!("{files:?}")
}
