//! Chooses the tasks to run.

use std::path::PathBuf;

use anyhow::{Result, bail, ensure};
use serde::Serialize;

use super::task::{Set, Task};
use crate::host::Env;
use crate::text;

/// The flags that choose tasks. The doc comments here are the text of `--help`.
#[derive(clap::Args)]
pub struct Selection {
    /// Run your own tasks: a folder of them, or one task's folder
    #[arg(long, value_name = "DIR")]
    tasks: Option<PathBuf>,
    /// Run only the tasks of these names
    #[arg(long, value_name = "A,B", value_delimiter = ',')]
    only: Vec<String>,
    /// Run every built-in task, and not only the quick ones
    #[arg(long)]
    all: bool,
    /// Run every task of this set
    #[arg(long)]
    set: Option<Set>,
}

/// A task that cannot run on this machine.
#[derive(Serialize)]
pub struct Skipped {
    pub name: String,
    /// The programs that it needs and that are not on the `PATH`.
    pub missing: Vec<String>,
}

impl Selection {
    /// Reads the chosen tasks. There is at least one.
    pub fn load(&self) -> Result<Vec<Task>> {
        let mut tasks = match &self.tasks {
            Some(folder) => Task::from_disk(folder)?,
            None => Task::built_in()?,
        };
        for name in &self.only {
            check_name(name, &tasks)?;
        }
        tasks.retain(|task| self.includes(task));
        ensure!(
            !tasks.is_empty(),
            "None of these tasks is in that set. Leave out `--set`, or give `set` in task.toml."
        );
        Ok(tasks)
    }

    /// The name under which the score is stored. The user's own choice of tasks has none, since
    /// such scores could not be compared.
    pub fn standard_name(&self) -> Option<&'static str> {
        if self.tasks.is_some() || !self.only.is_empty() {
            return None;
        }
        Some(match self.set {
            Some(Set::Tuning) => "tuning",
            Some(Set::HeldOut) => "held-out",
            None if self.all => "all",
            None => "quick",
        })
    }

    fn includes(&self, task: &Task) -> bool {
        if self.is_default() {
            return task.options.quick;
        }
        let is_named = self.only.is_empty() || self.only.contains(&task.name);
        let is_in_set = self.set.is_none() || self.set == task.options.set;
        is_named && is_in_set
    }

    fn is_default(&self) -> bool {
        self.tasks.is_none() && self.only.is_empty() && !self.all && self.set.is_none()
    }
}

fn check_name(name: &str, tasks: &[Task]) -> Result<()> {
    let names: Vec<&str> = tasks.iter().map(|task| task.name.as_str()).collect();
    if names.contains(&name) {
        return Ok(());
    }
    let hint = match text::closest(name, names.iter().copied()) {
        Some(meant) => format!(" Did you mean `{meant}`?"),
        None => String::new(),
    };
    bail!(
        "There is no task `{name}`.{hint} The tasks are: {}.",
        names.join(", ")
    )
}

/// Parts the tasks that can run here from those that lack a program.
pub fn without_unrunnable(tasks: Vec<Task>, env: &Env) -> (Vec<Task>, Vec<Skipped>) {
    let mut runnable = Vec::new();
    let mut skipped = Vec::new();
    for task in tasks {
        let mut missing = task.options.needs.clone();
        missing.retain(|program| which::which_in(program, env.get_os("PATH"), "/").is_err());
        if missing.is_empty() {
            runnable.push(task);
        } else {
            let name = task.name;
            skipped.push(Skipped { name, missing });
        }
    }
    (runnable, skipped)
}
