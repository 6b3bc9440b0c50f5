//! Tells the model why a path cannot be read, and which file it may have meant.

use std::ffi::OsStr;
use std::path::Path;

use crate::tools::error::{Error, Result};
use crate::workspace::files::walk;
use crate::workspace::{Place, Unreadable, Workspace};

/// How many of the project's files are compared with a wrong name.
const MAX_COMPARED: usize = 50_000;
/// How many typing mistakes may lie between a wrong name and the one that was meant.
const MAX_TYPOS: usize = 2;
const MAX_SUGGESTIONS: usize = 3;

pub async fn explain(why: Unreadable, place: &Place, workspace: &Workspace) -> Error {
    match why {
        Unreadable::Missing => {
            missing(place, workspace, "Use list_files or search to find it.").await
        }
        _ => Error::Failed(format!("Error: `{}` {why}.", place.name)),
    }
}

/// Fails with an explanation unless a listing or a search can start at this place.
pub async fn ensure_file_or_folder(place: &Place, workspace: &Workspace) -> Result<()> {
    let why = match place.real.metadata() {
        Ok(found) if found.is_dir() || found.is_file() => return Ok(()),
        Ok(_) => Unreadable::Special,
        Err(_) => Unreadable::Missing,
    };
    Err(explain(why, place, workspace).await)
}

/// The error for a missing file. It names the likely ones, or else gives the `fallback` advice.
pub async fn missing(place: &Place, workspace: &Workspace, fallback: &str) -> Error {
    let root = workspace.real_root.clone();
    let wanted = place
        .real
        .file_name()
        .unwrap_or_default()
        .to_ascii_lowercase();
    let looking = tokio::task::spawn_blocking(move || nearest_paths(&wanted, &root));
    let paths = looking.await.unwrap_or_default();
    let advice = if paths.is_empty() {
        fallback.to_owned()
    } else {
        format!("Did you mean {}?", paths.join(" or "))
    };
    let why = Unreadable::Missing;
    Error::Failed(format!("Error: `{}` {why}. {advice}", place.name))
}

/// The project's files whose names come nearest to the wanted one, each as a code span.
fn nearest_paths(wanted: &OsStr, root: &Path) -> Vec<String> {
    let mut candidates = Vec::new();
    let entries = walk::builder(root, root).build().flatten();
    for entry in entries.take(MAX_COMPARED) {
        if let Some(distance) = distance_if_alike(entry.file_name(), wanted) {
            let path = walk::display_path(entry.path(), root);
            candidates.push((distance, format!("`{path}`")));
        }
    }
    candidates.sort();
    let Some(&(least, _)) = candidates.first() else {
        return Vec::new();
    };
    candidates.retain(|(distance, _)| *distance == least);
    candidates.truncate(MAX_SUGGESTIONS);
    candidates.into_iter().map(|(_, path)| path).collect()
}

/// The edit distance of two names that differ by a few typos, or only in their extension.
fn distance_if_alike(name: &OsStr, wanted: &OsStr) -> Option<usize> {
    let name = name.to_ascii_lowercase();
    let same_stem = Path::new(&name).file_stem() == Path::new(wanted).file_stem();
    let distance = strsim::osa_distance(name.to_str()?, wanted.to_str()?);
    (distance <= MAX_TYPOS || same_stem).then_some(distance)
}
