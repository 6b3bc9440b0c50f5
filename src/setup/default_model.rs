//! The model that `setup --model` named. A profile that names none uses it.

use std::path::{Path, PathBuf};

use anyhow::Result;
use do_something_launcher::models::{gguf, scan};
use serde::{Deserialize, Serialize};

use crate::host::DataFile;
use crate::host::Paths;

#[derive(Serialize, Deserialize)]
struct Stored {
    model: PathBuf,
}

fn file(paths: &Paths) -> DataFile {
    DataFile::new(paths, "setup.json")
}

pub async fn remember(paths: &Paths, model: &Path) -> Result<()> {
    let model = model.to_owned();
    file(paths).write(&Stored { model }).await
}

/// The model's file or folder, unless that is gone.
pub fn path(paths: &Paths) -> Option<PathBuf> {
    let Stored { model } = file(paths).read()?;
    model.exists().then_some(model)
}

/// The same, for a list of models.
pub fn listed(paths: &Paths) -> Option<scan::Model> {
    let path = path(paths)?;
    let shape = gguf::read(&path).ok()?.shape;
    Some(scan::Model { path, shape })
}
