//! A session may have been loaded in a copy of its project. An undo then stays in that copy.

use std::path::{Path, PathBuf};

use crate::history::{Entry, query};
use crate::workspace::Workspace;

pub struct Folders {
    now: PathBuf,
    /// The other folders in which the session has worked.
    others: Vec<PathBuf>,
}

impl Folders {
    pub fn of(entries: &[Entry], workspace: &Workspace) -> Self {
        let now = workspace.real_root.clone();
        let all = query::folders(entries).map(|folder| workspace.place(folder).real);
        let others = all.filter(|folder| *folder != now).collect();
        Self { now, others }
    }

    /// The file that stands for a logged one, if any does.
    pub fn path_now(&self, logged: &Path) -> Option<PathBuf> {
        if self.others.is_empty() || logged.starts_with(&self.now) {
            return Some(logged.to_owned());
        }
        let mut others = self.others.iter();
        let relative = others.find_map(|folder| logged.strip_prefix(folder).ok())?;
        Some(self.now.join(relative))
    }
}
