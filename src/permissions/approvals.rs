//! What the user has allowed for good in one project. It is kept outside the project, which could otherwise grant it.

use std::path::{Path, PathBuf};

use anyhow::{Context, Result};
use do_something_launcher::{paths, units, unix};
use serde::{Deserialize, Serialize};

use super::rules::Rule;
use crate::workspace::write_atomically;

pub struct Approvals<'a> {
    project: &'a Path,
    path: PathBuf,
}

#[derive(Serialize, Deserialize)]
struct Stored {
    version: u32,
    project: PathBuf,
    rules: Vec<Rule>,
}

impl<'a> Approvals<'a> {
    pub fn of(project: &'a Path) -> Self {
        let name = units::digest(project.as_os_str().as_encoded_bytes());
        Self {
            project,
            path: paths::data().join(format!("approvals/{name}.json")),
        }
    }

    fn read(&self) -> Result<Vec<Rule>> {
        if !self.path.exists() {
            return Ok(Vec::new());
        }
        let stored = serde_json::from_slice::<Stored>(&std::fs::read(&self.path)?);
        Ok(stored
            .with_context(|| format!("{} is damaged; mend or delete it", self.path.display()))?
            .rules)
    }

    /// Read afresh each time, so that a revocation in one window holds in all. A damaged file allows nothing.
    pub fn list(&self) -> Vec<Rule> {
        self.read().unwrap_or_default()
    }

    pub fn change(&self, change: impl FnOnce(&mut Vec<Rule>)) -> Result<()> {
        let mut rules = self.read()?;
        change(&mut rules);
        unix::private_dir(&paths::data().join("approvals"))?;
        write_atomically(
            &self.path,
            &serde_json::to_string_pretty(&Stored {
                version: 1,
                project: self.project.into(),
                rules,
            })?,
        )
    }
}
