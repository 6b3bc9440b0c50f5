//! The GGUF files that go with a model and are none themselves.

use std::path::{Path, PathBuf};

use super::files;
pub use super::files::SideFile;

/// The projector to use among some files. F16 runs on all hardware, and loses nothing that matters.
pub(super) fn best_projector(paths: &[PathBuf]) -> Option<&PathBuf> {
    let projectors = paths
        .iter()
        .filter(|path| is_gguf_for(path, |side| side == SideFile::Projector));
    projectors.min_by_key(|path| !files::has_quant(path, "F16"))
}

/// The draft heads among some files.
pub(super) fn draft_heads(paths: &[PathBuf]) -> impl Iterator<Item = &PathBuf> {
    paths
        .iter()
        .filter(|path| is_gguf_for(path, SideFile::is_draft_head))
}

fn is_gguf_for(path: &Path, wanted: impl Fn(SideFile) -> bool) -> bool {
    files::is_first_gguf(path) && SideFile::of(path).is_some_and(wanted)
}

/// The projector that was downloaded with a model from the hub.
pub fn projector_of(model: &Path) -> Option<PathBuf> {
    let files: Vec<PathBuf> = files::ggufs_under(&files::commit_folder(model)?).collect();
    best_projector(&files).cloned()
}

/// The draft heads that were downloaded with a model, or that lie beside it.
pub fn draft_heads_of(model: &Path) -> Vec<PathBuf> {
    let files: Vec<PathBuf> = match files::commit_folder(model) {
        Some(folder) => files::ggufs_under(&folder).collect(),
        None => {
            let entries = model.parent().and_then(|folder| folder.read_dir().ok());
            let entries = entries.into_iter().flatten().flatten();
            entries.map(|entry| entry.path()).collect()
        }
    };
    draft_heads(&files).cloned().collect()
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn the_f16_projector_is_preferred() {
        let paths = ["mmproj-BF16.gguf", "mmproj-F16.gguf"].map(PathBuf::from);
        assert_eq!(best_projector(&paths), Some(&paths[1]));
    }
}
