//! Model files: their headers, where they lie on disk, and how they are downloaded.

pub mod gguf;
pub mod hub;
pub mod scan;

use std::path::{Path, PathBuf};

/// For `NAME-00002-of-00003.gguf`: the name, 2 and 3.
fn split_name(file: &str) -> Option<(&str, u32, u32)> {
    let (rest, count) = file.strip_suffix(".gguf")?.rsplit_once("-of-")?;
    let (name, number) = rest.rsplit_once('-')?;
    (number.len() == 5 && count.len() == 5).then_some((
        name,
        number.parse().ok()?,
        count.parse().ok()?,
    ))
}

fn file_name(path: &Path) -> &str {
    path.file_name()
        .and_then(|name| name.to_str())
        .unwrap_or_default()
}

/// Every file of the model that `path` belongs to, first part first.
pub fn parts(path: &Path) -> Vec<PathBuf> {
    match split_name(file_name(path)) {
        Some((name, _, count @ 1..)) => (1..=count)
            .map(|part| path.with_file_name(format!("{name}-{part:05}-of-{count:05}.gguf")))
            .collect(),
        _ => vec![path.to_owned()],
    }
}

/// The model's name: its file name without the ending or the part number.
pub fn name(path: &Path) -> &str {
    let file = file_name(path);
    split_name(file).map_or_else(
        || file.strip_suffix(".gguf").unwrap_or(file),
        |(name, ..)| name,
    )
}
