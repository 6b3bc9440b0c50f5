//! The standing rules in AGENTS.md files.

use std::path::Path;

use super::imports;
use super::text_file::{self, Owner};
use crate::workspace::Workspace;

/// In each folder, the first of these that exists counts.
const NAMES: &[&str] = &["AGENTS.md", "CLAUDE.md", ".claude/CLAUDE.md"];

pub struct Rules {
    /// The file's path from the project's folder.
    pub name: String,
    pub text: String,
}

pub fn of_user(workspace: &Workspace) -> Option<String> {
    let file = workspace.host.paths.user_config().join("AGENTS.md");
    read(workspace, &file, Owner::User)
}

fn read(workspace: &Workspace, file: &Path, owner: Owner) -> Option<String> {
    let text = text_file::read_for(owner, workspace, file)?;
    Some(imports::append(
        workspace,
        text,
        file,
        file.parent()?,
        owner,
    ))
}

/// The rules that hold for the whole project, from the top of its repository downwards.
pub fn of_project(workspace: &Workspace) -> Vec<Rules> {
    let folders = text_file::folders_down_to_project(workspace);
    let with_distance = folders.iter().rev().enumerate().rev();
    with_distance
        .filter_map(|(steps, folder)| in_folder(workspace, folder, &"../".repeat(steps)))
        .collect()
}

/// The rules of the subfolders that lead from the project's folder to a file, outermost first.
pub fn above_file(workspace: &Workspace, file: &Path) -> Vec<Rules> {
    let Ok(inner) = file.strip_prefix(&workspace.real_root) else {
        return Vec::new();
    };
    let mut found = Vec::new();
    for folder in inner.ancestors().skip(1) {
        if folder.file_name().is_some() {
            let way = format!("{}/", folder.display());
            found.extend(in_folder(
                workspace,
                &workspace.real_root.join(folder),
                &way,
            ));
        }
    }
    found.reverse();
    found
}

/// `way` leads from the project's folder to this one.
fn in_folder(workspace: &Workspace, folder: &Path, way: &str) -> Option<Rules> {
    NAMES.iter().find_map(|name| {
        let text = read(workspace, &folder.join(name), Owner::Project)?;
        let name = format!("{way}{name}");
        Some(Rules { name, text })
    })
}
