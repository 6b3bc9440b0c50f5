//! Names the folders that a search or a listing has passed over, because an ignore file says so.

use std::collections::BTreeSet;
use std::fs;
use std::path::{Path, PathBuf};

use crate::text;
use crate::tools::context::Context;
use crate::tools::error::Result;
use crate::workspace::Place;
use crate::workspace::files::walk;

/// Folders are sought down to this depth, which reaches `packages/NAME/node_modules`.
const MAX_DEPTH: usize = 3;
const MAX_NAMED: usize = 6;
/// These hold nothing that anyone searches for.
const TOOLS_STATE: &[&str] = &[".git", "__pycache__"];

/// A line for a result that found nothing. It is empty if no folder was passed over.
pub async fn remark(place: &Place, context: &Context<'_>) -> Result {
    let (start, root) = (place.real.clone(), context.workspace.real_root.clone());
    let names = context.off_thread(move || folders(&start, &root)).await?;
    if names.is_empty() {
        return Ok(String::new());
    }
    let names = text::some_of(names, MAX_NAMED);
    Ok(format!(
        "\n[Ignored folders were skipped: {names}. To look in one, give it as path.]"
    ))
}

/// The ignored folders, with the shallow ones first.
fn folders(start: &Path, root: &Path) -> Vec<String> {
    let entries = walk::builder(start, root)
        .max_depth(Some(MAX_DEPTH))
        .build();
    let walked: BTreeSet<(usize, PathBuf)> = entries
        .flatten()
        .filter(|entry| entry.file_type().is_some_and(|kind| kind.is_dir()))
        .map(|entry| (entry.depth(), entry.into_path()))
        .collect();
    let mut names = Vec::new();
    for (depth, folder) in walked.iter().filter(|(depth, _)| *depth < MAX_DEPTH) {
        for inner in subfolders(folder) {
            let name = walk::display_path(&inner, root);
            let is_state = TOOLS_STATE.iter().any(|state| inner.ends_with(state));
            if !is_state && !walked.contains(&(depth + 1, inner)) {
                names.push(text::code(&format!("{name}/")));
            }
        }
    }
    names
}

fn subfolders(folder: &Path) -> BTreeSet<PathBuf> {
    let entries = fs::read_dir(folder).into_iter().flatten().flatten();
    entries
        .filter(|entry| entry.file_type().is_ok_and(|kind| kind.is_dir()))
        .map(|entry| entry.path())
        .collect()
}
