//! The text that changed files had before, and have now.

use anyhow::Result;

use super::restore;
use super::standing::{self, Reach};
use crate::history::{Log, store};
use crate::workspace::Workspace;
use crate::workspace::checkpoint::Pack;

pub struct Revision {
    /// The path from the project's folder.
    pub name: String,
    /// Each is `None` where there was no file.
    pub old: Option<String>,
    pub new: Option<String>,
}

/// The files that were changed from this line on, but for those that someone else has changed too.
pub async fn revisions(log: &Log, workspace: &Workspace, line: usize) -> Result<Vec<Revision>> {
    let mut files = standing::changes(log.entries(), Reach::Line(line), |_| true).files;
    files.retain(|_, file| file.is_work());
    let mut revisions = Vec::new();
    if files.is_empty() {
        return Ok(revisions);
    }
    let pack = Pack::of_session(&store::outputs(&workspace.host.paths, &log.id))?;
    for (path, file) in files {
        if let Ok([old, new]) = restore::old_and_new(workspace, &path, &file.steps, &pack).await {
            let name = workspace.name_of(&path);
            revisions.push(Revision { name, old, new });
        }
    }
    Ok(revisions)
}
