//! The folder in which `--keep` leaves each run, for reading afterwards.

use std::fs;
use std::path::{Path, PathBuf};

use anyhow::{Context, Result, ensure};

use super::task::Task;
use super::tree::Tree;

pub struct Keep {
    folder: PathBuf,
}

impl Keep {
    /// Makes the folder. It fails if any of the runs would replace something there.
    pub fn prepare(folder: &Path, tasks: &[Task], repeat: u32) -> Result<Self> {
        let keep = Self {
            folder: folder.to_owned(),
        };
        for task in tasks {
            for run in 1..=repeat {
                let path = keep.run(task, run).0;
                ensure!(
                    path.symlink_metadata().is_err(),
                    "`{}` exists already. Remove it, or give `--keep` another folder.",
                    path.display()
                );
            }
        }
        fs::create_dir_all(folder)
            .with_context(|| format!("Cannot make `{}` for `--keep`", folder.display()))?;
        Ok(keep)
    }

    /// The first run of a task is kept as `NAME`, and the later ones as `NAME.2` and so on.
    pub(super) fn run(&self, task: &Task, run: u32) -> KeptRun {
        match run {
            1 => KeptRun(self.folder.join(&task.name)),
            _ => KeptRun(self.folder.join(format!("{}.{run}", task.name))),
        }
    }
}

/// The folder of one run.
pub struct KeptRun(PathBuf);

impl KeptRun {
    /// Keeps what the turn left, before the check can change it.
    pub fn save_turn(&self, project: &Path, log: &Path, answer: &str) -> Result<()> {
        fs::create_dir_all(&self.0)?;
        self.write("answer.md", answer)?;
        if log.is_file() {
            fs::copy(log, self.0.join("session.jsonl")).context("Cannot keep the log")?;
        }
        Tree::Disk(project.to_owned()).copy_to(&self.0.join("project"))
    }

    pub fn save_check(&self, output: &str) -> Result<()> {
        self.write("check.txt", output)
    }

    fn write(&self, name: &str, text: &str) -> Result<()> {
        let path = self.0.join(name);
        fs::write(&path, text).with_context(|| format!("Cannot write `{}`", path.display()))
    }
}
