//! Finds the file that a path means, when the two differ in ways that a model cannot help.
//!
//! A name may be stored with its accents as separate characters. And some models put a space
//! wherever Chinese or Japanese meets ASCII, even when they are told not to.

use std::ffi::{OsStr, OsString};
use std::path::{Path, PathBuf};

use unicode_normalization::UnicodeNormalization;

/// Gives the path with each missing part replaced by the one name in its folder that fits it.
pub fn as_stored(path: &Path) -> PathBuf {
    let mut stored = PathBuf::new();
    for part in path {
        let exists = stored.join(part).symlink_metadata().is_ok();
        let fitting = if exists {
            None
        } else {
            only_fit(&stored, part)
        };
        stored.push(fitting.as_deref().unwrap_or(part));
    }
    stored
}

fn only_fit(folder: &Path, name: &OsStr) -> Option<OsString> {
    let wanted = comparable(name)?;
    let entries = folder.read_dir().ok()?.flatten();
    let mut fitting = entries
        .map(|entry| entry.file_name())
        .filter(|other| comparable(other).as_ref() == Some(&wanted));
    let first = fitting.next()?;
    fitting.next().is_none().then_some(first)
}

/// The name with its accents composed, and without the spaces that touch a CJK character.
fn comparable(name: &OsStr) -> Option<String> {
    let composed: String = name.to_str()?.nfc().collect();
    let mut words = composed.split(' ');
    let mut joined = words.next()?.to_owned();
    for word in words {
        if !joined.ends_with(is_cjk) && !word.starts_with(is_cjk) {
            joined.push(' ');
        }
        joined += word;
    }
    Some(joined)
}

fn is_cjk(c: char) -> bool {
    matches!(c, '\u{3000}'..='\u{9fff}' | '\u{ac00}'..='\u{d7af}' | '\u{ff00}'..='\u{ffef}')
}

#[cfg(test)]
mod tests {
    use std::fs;

    use super::as_stored;

    /// Whether the path `given` is taken for the first of these files.
    fn finds_first(files: &[&str], given: &str) -> bool {
        let folder = tempfile::tempdir().unwrap();
        for (index, file) in files.iter().enumerate() {
            let path = folder.path().join(file);
            fs::create_dir_all(path.parent().unwrap()).unwrap();
            fs::write(path, index.to_string()).unwrap();
        }
        let found = fs::read_to_string(as_stored(&folder.path().join(given)));
        found.is_ok_and(|text| text == "0")
    }

    #[test]
    fn the_one_name_that_fits_is_found() {
        for (stored, given) in [
            ("第3章.md", "第 3 章.md"),
            ("第 3 章.md", "第3章.md"),
            ("資料v2/メモ1.txt", "資料 v2/メモ 1.txt"),
            ("re\u{301}sume\u{301}.md", "résumé.md"),
        ] {
            assert!(finds_first(&[stored], given), "{given}");
        }
    }

    #[test]
    fn a_name_that_exists_is_kept() {
        assert!(finds_first(&["第 3 章.md", "第3章.md"], "第 3 章.md"));
    }

    #[test]
    fn no_choice_is_made_between_two_names_that_fit() {
        assert!(!finds_first(&["第 3章.md", "第3章.md"], "第 3 章.md"));
        assert!(!finds_first(&["第3章.md", "第 3章.md"], "第 3 章.md"));
    }

    #[test]
    fn a_space_between_other_letters_counts() {
        assert!(!finds_first(&["éa.md"], "é a.md"));
    }
}
