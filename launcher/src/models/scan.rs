//! Chat models that are already on disk.

use std::collections::HashSet;
use std::path::{Path, PathBuf};

use walkdir::WalkDir;

use super::{gguf, hub};
use crate::fit::Shape;
use crate::paths;

#[derive(Clone, Debug)]
pub struct Model {
    pub path: PathBuf,
    pub shape: Shape,
}

/// Looks in the Hugging Face cache, llama.cpp's old cache and LM Studio's folders.
pub fn everywhere() -> Vec<Model> {
    let home = paths::home();
    let others = [
        "Library/Caches/llama.cpp",
        ".lmstudio/models",
        ".cache/lm-studio/models",
    ]
    .map(|path| home.join(path));
    let mut seen = HashSet::new();
    let folders = [hub::cache(), paths::cache_home().join("llama.cpp")]
        .into_iter()
        .chain(others);
    folders
        .flat_map(|folder| under(&folder))
        .filter(|model| seen.insert(model.path.canonicalize().ok()))
        .collect()
}

/// The whole chat models in a folder, each split model once.
pub fn under(folder: &Path) -> Vec<Model> {
    let model = |path: PathBuf| {
        let header = gguf::read(&path).ok().filter(|header| header.chat)?;
        Some(Model {
            path,
            shape: header.shape,
        })
    };
    first_parts(folder).filter_map(model).collect()
}

pub(super) fn first_parts(folder: &Path) -> impl Iterator<Item = PathBuf> + use<> {
    let entries = WalkDir::new(folder)
        .max_depth(6)
        .follow_links(true)
        .sort_by_file_name()
        .into_iter()
        .flatten();
    entries
        .map(walkdir::DirEntry::into_path)
        .filter(|path| is_first_part(path))
}

pub(super) fn is_first_part(path: &Path) -> bool {
    let name = super::file_name(path).to_lowercase();
    name.ends_with(".gguf") && !name.contains("mmproj") && super::parts(path)[0] == path
}
