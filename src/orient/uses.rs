//! Finds the lines that still use a function which an edit has renamed or removed.

use std::path::Path;

use tokio_util::sync::CancellationToken;

use super::query::Query;
use super::scan::Scan;
use super::{definitions, words};
use crate::text;

const MAX_NAMES: usize = 8;
const MAX_LINES: usize = 8;
const MAX_LINE_BYTES: usize = 160;
const PROSE_ENDINGS: &[&str] = &[".md", ".rst", ".txt"];

/// The functions at the top level of `old` that `new` neither defines, imports nor assigns.
/// Methods are left out, since the same name on any other type would look like a use.
pub fn lost_functions(old: &str, new: &str) -> Vec<String> {
    let top_level = old.lines().filter(|line| !line.starts_with([' ', '\t']));
    let mut lost: Vec<&str> = top_level.flat_map(definitions::function_names).collect();
    let kept = definitions::function_names(new);
    lost.retain(|name| !kept.contains(name) && !new.lines().any(|line| binds(line, name)));
    lost.into_iter().map(str::to_owned).collect()
}

fn binds(line: &str, name: &str) -> bool {
    let is_import = ["import ", "from ", "use ", "pub use "]
        .iter()
        .any(|word| line.starts_with(word));
    let assigned = line.split_once('=').map_or("", |(left, _)| left);
    words::holds(if is_import { line } else { assigned }, name)
}

/// One `path: line` for each use of a name that no file defines any more. It blocks.
pub fn dangling_uses(
    root: &Path,
    mut names: Vec<String>,
    cancel: &CancellationToken,
) -> Vec<String> {
    names.truncate(MAX_NAMES);
    let query = Query {
        phrases: names.clone(),
        ..Query::default()
    };
    let scan = Scan {
        root,
        query: &query,
        cancel,
    };
    let mut sources = scan.run().sources;
    sources.retain(|source| {
        !PROSE_ENDINGS
            .iter()
            .any(|ending| source.name.ends_with(ending))
    });
    for source in &sources {
        let defined = definitions::function_names(&source.text);
        names.retain(|name| !defined.contains(&name.as_str()));
    }
    // A name that is never called may be an ordinary word.
    names.retain(|name| {
        sources
            .iter()
            .any(|source| source.text.contains(&format!("{name}(")))
    });

    let mut uses = Vec::new();
    for source in &sources {
        for line in source.text.lines() {
            if names.iter().any(|name| words::holds(line, name)) {
                let line = text::clip(line.trim(), MAX_LINE_BYTES);
                uses.push(format!("{}: {line}", text::one_line(&source.name)));
            }
        }
    }
    uses.truncate(MAX_LINES);
    uses
}
