//! What stands at a path: how it is read, and how it is put back.

use std::fs::{self, Metadata};
use std::io::{self, ErrorKind};
use std::path::{Path, PathBuf};

use anyhow::{Context, Result, ensure};
use do_something_launcher::units::digest;
use do_something_launcher::unix::symlink;
use serde::{Deserialize, Serialize};

use super::pack::Span;
use crate::host::unix::{self, OWNER_WRITES, set_mode};
use crate::workspace::write_atomically;

/// No copy is kept of a larger file.
pub const MAX_FILE: u64 = 32 << 20;

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
#[serde(tag = "kind", rename_all = "snake_case")]
pub enum Version {
    Absent,
    File { digest: String, mode: u32 },
    Link { target: PathBuf },
    Folder { mode: u32 },
}

/// What a command or an undo did to one path.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct FileChange {
    pub path: PathBuf,
    pub before: Version,
    pub after: Version,
    /// Where the session's pack holds the content from before, if that was a file.
    pub kept: Option<Span>,
    /// It was written as an edit is, so the editor's buffer counts for more than the disk.
    #[serde(default, skip_serializing_if = "std::ops::Not::not")]
    pub is_edit: bool,
    /// Git ignores it. It can be put back, but is no part of the work on the project.
    #[serde(default, skip_serializing_if = "std::ops::Not::not")]
    pub is_ignored: bool,
}

impl FileChange {
    /// Whether the user may have saved this file of the project while the command ran.
    pub fn may_be_a_save(&self) -> bool {
        self.after != Version::Absent && !self.is_ignored
    }
}

/// What is at a path itself. Whatever lies behind a symlink is at another path.
pub fn metadata_of(path: &Path) -> io::Result<Option<Metadata>> {
    let found = path.symlink_metadata().and_then(|metadata| {
        let folder = path.parent().unwrap_or(path);
        Ok((folder.canonicalize()? == folder).then_some(metadata))
    });
    match found {
        Err(error) if matches!(error.kind(), ErrorKind::NotFound | ErrorKind::NotADirectory) => {
            Ok(None)
        }
        other => other,
    }
}

impl Version {
    /// What stands at a path now, and its content if it is a file.
    pub fn at(path: &Path) -> io::Result<(Self, Vec<u8>)> {
        match metadata_of(path)? {
            Some(_) => Self::of_existing(path),
            None => Ok((Self::Absent, Vec::new())),
        }
    }

    pub(super) fn of_existing(path: &Path) -> io::Result<(Self, Vec<u8>)> {
        let metadata = path.symlink_metadata()?;
        let mode = unix::mode(&metadata);
        if metadata.is_dir() {
            return Ok((Self::Folder { mode }, Vec::new()));
        }
        if metadata.is_symlink() {
            let target = path.read_link()?;
            // The log holds only UTF-8.
            target.to_str().ok_or(ErrorKind::InvalidFilename)?;
            return Ok((Self::Link { target }, Vec::new()));
        }
        if !metadata.is_file() || metadata.len() > MAX_FILE {
            return Err(ErrorKind::FileTooLarge.into());
        }
        let content = fs::read(path)?;
        let digest = digest(&content);
        Ok((Self::File { digest, mode }, content))
    }

    pub fn digest(&self) -> Option<&String> {
        match self {
            Self::File { digest, .. } => Some(digest),
            _ => None,
        }
    }

    /// Puts this version in the place of `now`. A folder is removed only if it is empty.
    pub fn put(&self, path: &Path, now: &Self, content: &[u8]) -> Result<()> {
        let folder = path.parent().context("it has no folder")?;
        let existing = folder
            .ancestors()
            .find(|above| above.symlink_metadata().is_ok());
        let is_direct =
            existing.is_some_and(|above| above.canonicalize().is_ok_and(|real| real == above));
        ensure!(is_direct, "a folder above it is now a link");

        match (now, self) {
            (Self::Absent, _) | (Self::Folder { .. }, Self::Folder { .. }) => {}
            (Self::File { mode, .. }, Self::File { .. }) if mode & OWNER_WRITES == 0 => {
                set_mode(path, mode | OWNER_WRITES)?;
            }
            (Self::File { .. }, Self::File { .. }) => {}
            (Self::Folder { .. }, _) => fs::remove_dir(path)?,
            (Self::File { .. } | Self::Link { .. }, _) => fs::remove_file(path)?,
        }
        match self {
            Self::Absent => {}
            Self::File { mode, .. } => {
                if now.digest() != self.digest() {
                    write_atomically(path, content)?;
                }
                set_mode(path, *mode)?;
            }
            Self::Link { target } => {
                fs::create_dir_all(folder)?;
                symlink(target, path)?;
            }
            Self::Folder { mode } => {
                fs::create_dir_all(path)?;
                set_mode(path, *mode)?;
            }
        }
        Ok(())
    }
}
