//! The permission mode that the user chose in `setup`. A profile that names none uses it.

use super::options::Mode;
use crate::host::Paths;

/// The file's name in our data folder.
pub const FILE: &str = "default-mode.json";

pub fn read(paths: &Paths) -> Option<Mode> {
    let bytes = std::fs::read(paths.data.join(FILE)).ok()?;
    serde_json::from_slice(&bytes).ok()
}
