//! `list_files`: names the files under a folder, as deep as fits.

use std::path::Path;

use async_trait::async_trait;
use serde::Deserialize;
use serde_json::json;

use super::arguments::{Alias, PATH_ALIAS};
use super::context::Context;
use super::error::Result;
use super::tool::{Tool, object_schema};
use super::{bounded, in_terminal, unreadable, walk};
use crate::event::Kind;
use crate::model::ToolSpec;
use crate::permissions::Need;
use crate::text;
use crate::workspace::Place;

const MAX_ENTRIES: usize = 300;
const MAX_DEPTH: usize = 63;
const ADVICE: &str = "List a subfolder, or use search.";

pub struct ListFiles;

#[derive(Deserialize)]
pub struct Arguments {
    #[serde(default)]
    path: String,
}

#[async_trait]
impl Tool for ListFiles {
    type Arguments = Arguments;

    fn spec(&self) -> ToolSpec {
        ToolSpec {
            name: "list_files".into(),
            description: "List the files under a folder.".into(),
            parameters: object_schema(json!({"path": {"type": "string"}}), &[]),
        }
    }

    fn aliases(&self) -> &[Alias] {
        &[PATH_ALIAS]
    }

    async fn run(&self, arguments: Arguments, context: &mut Context<'_>) -> Result {
        let place = context.workspace.place_meant(&arguments.path).await;
        let title = format!("List {}", text::code(&place.name));
        context
            .card
            .describe(Kind::Search, title, Some(&place.path));
        context.permit(Need::Read(&place)).await?;
        unreadable::ensure_file_or_folder(&place, context.workspace).await?;
        listing(place, context).await
    }
}

/// Lists a place that the model has leave to read.
pub async fn listing(place: Place, context: &mut Context<'_>) -> Result {
    let max_bytes = context.limit;
    let listing = if context.editor_search {
        let names = in_terminal::list(&place, context).await?;
        bounded::join(&names, MAX_ENTRIES, max_bytes, ADVICE)
    } else {
        let root = context.workspace.real_root.clone();
        context
            .off_thread(move || list(&place.real, &root, max_bytes))
            .await?
    };
    if listing.is_empty() {
        return Ok("(No files.)".into());
    }
    Ok(listing)
}

/// Lists one level deeper at a time while that still fits, so a huge tree costs only its top.
fn list(folder: &Path, root: &Path, max_bytes: usize) -> String {
    let mut names = names_down_to(1, folder, root, usize::MAX);
    let mut has_unopened_folders = names.iter().any(|name| is_folder(name));
    for depth in 2..=MAX_DEPTH {
        if !has_unopened_folders {
            break;
        }
        let deeper = names_down_to(depth, folder, root, MAX_ENTRIES + 1);
        let bytes: usize = deeper.iter().map(|name| name.len() + 1).sum();
        if deeper.len() > MAX_ENTRIES || bytes > max_bytes {
            break;
        }
        has_unopened_folders = deeper.iter().any(|name| is_folder(name));
        // Only the empty folders stay, since nothing in the deeper list stands for them.
        names.retain(|name| is_folder(name) && !deeper.iter().any(|inner| inner.starts_with(name)));
        names.extend(deeper);
        names.sort();
    }
    let mut listing = bounded::join(&names, MAX_ENTRIES, max_bytes, ADVICE);
    if has_unopened_folders {
        listing += "\n[Too many files to show all; list a folder that ends in / to see inside.]";
    }
    listing
}

/// The sorted names of the files down to `depth`, and of the folders at that depth.
fn names_down_to(depth: usize, folder: &Path, root: &Path, max_names: usize) -> Vec<String> {
    let mut names = Vec::new();
    let entries = walk::builder(folder, root).max_depth(Some(depth)).build();
    for entry in entries.flatten() {
        let Some(file_type) = entry.file_type() else {
            continue;
        };
        if !file_type.is_dir() {
            names.push(walk::display_path(entry.path(), root));
        } else if entry.depth() == depth {
            names.push(walk::display_path(entry.path(), root) + "/");
        }
        if names.len() == max_names {
            break;
        }
    }
    names.sort();
    names
}

fn is_folder(name: &str) -> bool {
    name.ends_with('/')
}
