//! The GGUF files that go with a model and are none themselves.
//!
//! They are told by name, as llama.cpp does it. A draft head's header looks like its model's.

use std::path::{Path, PathBuf};

use super::{files, hub};

/// The words that begin a draft head's name. `--spec-type` names each as `draft-WORD`.
const DRAFT_WORDS: [&str; 4] = ["mtp", "eagle3", "dflash", "dspark"];

/// What a side file is for.
#[derive(Clone, Copy, Debug, PartialEq)]
pub enum SideFile {
    /// It lets the model see images.
    Projector,
    /// It guesses the model's next tokens. The word names its method, such as `mtp`.
    DraftHead(&'static str),
    /// It was used to quantise the model, and is of no use in running it.
    ImportanceMatrix,
}

impl SideFile {
    /// What the file at `path` is for, or `None` if its name is not a side file's.
    pub fn of(path: &Path) -> Option<Self> {
        let name = files::name(path);
        let lower = name.to_lowercase();
        if lower.contains("mmproj") {
            return Some(Self::Projector);
        }
        // In capitals and in the middle of a name, the word marks a model that has its head built in.
        let names_draft = |word: &&str| {
            let marker = format!("{word}-");
            lower.starts_with(&marker) || name.contains(&marker)
        };
        if let Some(word) = DRAFT_WORDS.into_iter().find(names_draft) {
            return Some(Self::DraftHead(word));
        }
        (lower.contains("imatrix") && !names_a_quant(&lower)).then_some(Self::ImportanceMatrix)
    }

    /// Whether it is a draft head of any method.
    pub fn is_draft_head(self) -> bool {
        matches!(self, Self::DraftHead(_))
    }
}

fn names_a_quant(lower_name: &str) -> bool {
    lower_name.split(['-', '.', '_']).any(|word| {
        let bits = word.trim_start_matches('i').strip_prefix('q');
        bits.is_some_and(|bits| bits.parse::<u8>().is_ok())
            || matches!(word, "f16" | "bf16" | "f32" | "mxfp4")
    })
}

/// The projector to use among some files. F16 runs on all hardware, and loses nothing that matters.
pub(super) fn best_projector(paths: &[PathBuf]) -> Option<&PathBuf> {
    let projectors = paths
        .iter()
        .filter(|path| is_gguf_for(path, |side| side == SideFile::Projector));
    projectors.min_by_key(|path| !hub::has_quant(path, "F16"))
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
    let files: Vec<PathBuf> = files::ggufs_under(&hub::commit_folder(model)?).collect();
    best_projector(&files).cloned()
}

/// The draft heads that were downloaded with a model, or that lie beside it.
pub fn draft_heads_of(model: &Path) -> Vec<PathBuf> {
    let files: Vec<PathBuf> = match hub::commit_folder(model) {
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
    fn side_files_are_told_by_name() {
        for (name, expected) in [
            ("mmproj-F16.gguf", SideFile::Projector),
            ("MTP/mtp-Model-27B-Q4_0.gguf", SideFile::DraftHead("mtp")),
            ("Model-eagle3-Q8_0.gguf", SideFile::DraftHead("eagle3")),
            ("imatrix_maker.gguf", SideFile::ImportanceMatrix),
        ] {
            assert_eq!(SideFile::of(Path::new(name)), Some(expected), "{name}");
        }
    }

    #[test]
    fn a_model_may_say_how_it_was_made() {
        for name in [
            "Model-MTP-Q4_K_M.gguf",
            "Model-imatrix-IQ4_XS.gguf",
            "Model-imatrix-BF16.gguf",
        ] {
            assert_eq!(SideFile::of(Path::new(name)), None, "{name}");
        }
    }

    #[test]
    fn the_f16_projector_is_preferred() {
        let paths = ["mmproj-BF16.gguf", "mmproj-F16.gguf"].map(PathBuf::from);
        assert_eq!(best_projector(&paths), Some(&paths[1]));
    }
}
