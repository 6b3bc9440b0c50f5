//! How a model's files are named. A large model is split into numbered parts.

use std::path::{Path, PathBuf};

use walkdir::{DirEntry, WalkDir};

use super::side::SideFile;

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
}
