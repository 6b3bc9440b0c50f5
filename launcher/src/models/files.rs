//! How a model's files are named. A large model is split into numbered parts.

use std::path::{Path, PathBuf};

use walkdir::{DirEntry, WalkDir};

/// The digits in each of the two numbers of a part's name.
const PART_DIGITS: usize = 5;
/// How many folders deep models are looked for.
const MAX_DEPTH: usize = 6;

/// What a name such as `NAME-00002-of-00003.gguf` says about the whole model.
struct SplitName<'a> {
    model: &'a str,
    count: u32,
}

impl<'a> SplitName<'a> {
    fn parse(file: &'a str) -> Option<Self> {
        let (rest, count) = file.strip_suffix(".gguf")?.rsplit_once("-of-")?;
        let (model, number) = rest.rsplit_once('-')?;
        part_number(number)?;
        Some(Self {
            model,
            count: part_number(count)?,
        })
    }

    fn part(&self, number: u32) -> String {
        let Self { model, count } = self;
        format!("{model}-{number:0PART_DIGITS$}-of-{count:0PART_DIGITS$}.gguf")
    }
}

fn part_number(digits: &str) -> Option<u32> {
    if digits.len() != PART_DIGITS {
        return None;
    }
    digits.parse().ok()
}

fn file_name(path: &Path) -> &str {
    path.file_name()
        .and_then(|name| name.to_str())
        .unwrap_or_default()
}

/// Every file of the model that `path` belongs to, first part first.
pub fn parts(path: &Path) -> Vec<PathBuf> {
    match SplitName::parse(file_name(path)) {
        Some(split) if split.count > 0 => (1..=split.count)
            .map(|number| path.with_file_name(split.part(number)))
            .collect(),
        _ => vec![path.to_owned()],
    }
}

/// The model's name: its file name without the ending or the part number.
pub fn name(path: &Path) -> &str {
    let file = file_name(path);
    match SplitName::parse(file) {
        Some(split) => split.model,
        None => file.strip_suffix(".gguf").unwrap_or(file),
    }
}

/// Whether a path is a GGUF file, and the first if there are several parts.
pub(super) fn is_first_gguf(path: &Path) -> bool {
    file_name(path).to_lowercase().ends_with(".gguf") && parts(path)[0] == path
}

/// Whether a path is the first or only file of a model, and not a side file.
pub(super) fn is_first_part(path: &Path) -> bool {
    is_first_gguf(path) && SideFile::of(path).is_none()
}

/// The first file of each model under a folder, in order of name.
pub(super) fn first_parts(folder: &Path) -> impl Iterator<Item = PathBuf> + use<> {
    ggufs_under(folder).filter(|path| is_first_part(path))
}

/// The same, with side files too.
pub(super) fn ggufs_under(folder: &Path) -> impl Iterator<Item = PathBuf> + use<> {
    WalkDir::new(folder)
        .max_depth(MAX_DEPTH)
        .follow_links(true)
        .sort_by_file_name()
        .into_iter()
        .flatten()
        .map(DirEntry::into_path)
        .filter(|path| is_first_gguf(path))
}

/// The words that begin a draft head's name. `--spec-type` names each as `draft-WORD`.
const DRAFT_WORDS: [&str; 4] = ["mtp", "eagle3", "dflash", "dspark"];

/// What a side file is for. That is told by its name, as llama.cpp does it, since a draft head's
/// header looks like its model's.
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
        let name = self::name(path);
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

/// The folder of the commit that a file in the cache belongs to.
pub(crate) fn commit_folder(path: &Path) -> Option<PathBuf> {
    let is_commit = |folder: &&Path| {
        let Some(snapshots) = folder.parent().filter(|it| it.ends_with("snapshots")) else {
            return false;
        };
        let repository = snapshots.parent().and_then(Path::file_name);
        repository.is_some_and(|name| name.to_string_lossy().starts_with("models--"))
    };
    path.ancestors().find(is_commit).map(Path::to_owned)
}

/// Whether a model's name ends with a quant, as a word of its own and in any case.
pub(super) fn has_quant(path: &Path, quant: &str) -> bool {
    let name = name(path).to_lowercase();
    match name.strip_suffix(&quant.to_lowercase()) {
        Some(rest) => rest.is_empty() || rest.ends_with(['-', '.', '_']),
        None => false,
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn any_part_leads_to_all_parts() {
        let expected = ["d/m-00001-of-00002.gguf", "d/m-00002-of-00002.gguf"].map(PathBuf::from);
        assert_eq!(parts(&expected[1]), expected);
    }

    #[test]
    fn a_name_leaves_out_the_part_number() {
        assert_eq!(name(Path::new("d/m-Q4-00002-of-00003.gguf")), "m-Q4");
    }

    #[test]
    fn short_numbers_belong_to_the_name() {
        assert_eq!(name(Path::new("best-1-of-3.gguf")), "best-1-of-3");
    }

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
}
