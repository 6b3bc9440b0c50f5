//! Reads a Markdown file that instructs the model.

use std::fs::File;
use std::io::Read;
use std::path::Path;

use crate::text;
use crate::workspace::Workspace;
use crate::workspace::files::walk;

const MAX_BYTES: u64 = 32 << 10;

#[derive(Clone, Copy, PartialEq)]
pub enum Owner {
    User,
    Project,
}

pub fn read_for(owner: Owner, workspace: &Workspace, path: &Path) -> Option<String> {
    match owner {
        Owner::User => read(path),
        Owner::Project => read_in_repository(workspace, path),
    }
}

/// A file's text, cut at the limit. A file that is missing or empty gives `None`.
fn read(path: &Path) -> Option<String> {
    // Opening a FIFO would wait for ever.
    if !path.is_file() {
        return None;
    }
    let mut bytes = Vec::new();
    File::open(path)
        .ok()?
        .take(MAX_BYTES)
        .read_to_end(&mut bytes)
        .ok()?;
    let (decoded, is_lossy) = text::decode(&bytes, None);
    let mut text = text::plain(&decoded).trim().replace('\r', "\n");
    if bytes.len() as u64 == MAX_BYTES {
        text += "\n[The file is cut here, at 32 KiB.]";
    } else if is_lossy {
        text += "\n[This file is not UTF-8, so it may be garbled. Tell the user.]";
    }
    (!text.is_empty()).then_some(text)
}

/// Like [`read`], for a file that came with the project.
/// A link to a secret, to git's own files or out of the repository is not followed.
fn read_in_repository(workspace: &Workspace, path: &Path) -> Option<String> {
    let place = workspace.place(path);
    let inner = place.real.strip_prefix(top_of(workspace)).ok()?;
    if place.is_secret() || inner.iter().any(|name| name == ".git") {
        return None;
    }
    read(&place.real)
}

/// The top of the project's repository, or else the project's folder.
/// A home folder that is a repository of settings does not count.
pub fn top_of(workspace: &Workspace) -> &Path {
    let home = workspace.place("~").real;
    walk::repository_top(&workspace.real_root)
        .filter(|top| !home.starts_with(top))
        .unwrap_or(&workspace.real_root)
}

/// The folders from the top of the repository down to the project's.
pub fn folders_down_to_project(workspace: &Workspace) -> Vec<&Path> {
    let top = top_of(workspace);
    let upwards = workspace.real_root.ancestors();
    let mut folders: Vec<&Path> = upwards
        .take_while(|folder| folder.starts_with(top))
        .collect();
    folders.reverse();
    folders
}
