//! What the user has chosen in `setup`.

use crate::host::{DataFile, Paths};

/// The permission mode of a profile that names none.
pub fn default_mode(paths: &Paths) -> DataFile {
    DataFile::new(paths, "default-mode.json")
}

/// The rules that add to `[sandbox] hosts`.
pub fn hosts(paths: &Paths) -> DataFile {
    DataFile::new(paths, "allowed-hosts.json")
}
