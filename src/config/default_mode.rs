//! The permission mode that the user chose in `setup`. A profile that names none uses it.

use crate::host::{DataFile, Paths};

pub fn file(paths: &Paths) -> DataFile {
    DataFile::new(paths, "default-mode.json")
}
