//! Finds the names that a change leaves set twice, or not set at all. It goes by lines. Pure.

use std::collections::BTreeSet;

const SETTINGS_ENDINGS: &[&str] = &[
    ".cfg",
    ".conf",
    ".env",
    ".ini",
    ".properties",
    ".toml",
    ".yaml",
    ".yml",
];
const IMPORT_OPENINGS: &[&str] = &["import ", "from ", "use ", "pub use "];
/// These may stand on a line that binds a name, and are not names.
const KEYWORDS: &[&str] = &[
    "as", "const", "crate", "export", "from", "import", "let", "pub", "self", "static", "super",
    "type", "use", "var",
];

/// The lines of a file of settings whose key the new text sets once more.
pub fn settings_set_again<'a>(name: &str, old: &'a str, new: &str) -> Vec<&'a str> {
    let holds_settings = SETTINGS_ENDINGS.iter().any(|ending| name.ends_with(ending));
    // A new section may well have the keys of another.
    if !holds_settings || count_sections(new) > count_sections(old) {
        return Vec::new();
    }
    let is_set_again = |key: &str| count_key(new, key) > count_key(old, key);
    let lines = old.lines();
    lines
        .filter(|line| key_of(line).is_some_and(is_set_again))
        .collect()
}

fn count_sections(text: &str) -> usize {
    text.lines().filter(|line| line.starts_with('[')).count()
}

fn count_key(text: &str, key: &str) -> usize {
    let keys = text.lines().filter_map(key_of);
    keys.filter(|found| *found == key).count()
}

/// The key that a line sets. An indented key belongs to another, and is left out.
fn key_of(line: &str) -> Option<&str> {
    let (key, _) = line.split_once(['=', ':'])?;
    key.starts_with(char::is_alphabetic).then(|| key.trim_end())
}

/// The imports and top-level assignments of `old` that `new` drops while it still uses their names.
pub fn bindings_still_needed<'a>(old: &'a str, new: &str) -> Vec<&'a str> {
    let bound: BTreeSet<&str> = new.lines().flat_map(|line| bound_by(line.trim())).collect();
    let used: BTreeSet<&str> = identifiers(new).collect();
    let is_left_unbound = |name: &&str| used.contains(name) && !bound.contains(name);
    let lines = old.lines().filter(|line| !line.starts_with([' ', '\t']));
    lines
        .filter(|line| bound_by(line).iter().any(is_left_unbound))
        .collect()
}

/// The names that a line imports or assigns.
fn bound_by(line: &str) -> Vec<&str> {
    let is_import = IMPORT_OPENINGS.iter().any(|word| line.starts_with(word));
    let names = if is_import {
        imported_part(line)
    } else {
        assigned_part(line)
    };
    identifiers(names)
        .filter(|word| !KEYWORDS.contains(word))
        .collect()
}

/// An import without the module that its names come from.
fn imported_part(line: &str) -> &str {
    let line = line.split_once(" import ").map_or(line, |(_, names)| names);
    let line = line.split_once(" from ").map_or(line, |(names, _)| names);
    line.rsplit("::").next().unwrap_or(line)
}

/// What stands before the `=` and the type of an assignment. A call or a comment has none.
fn assigned_part(line: &str) -> &str {
    let Some((left, _)) = line.split_once('=') else {
        return "";
    };
    if left.contains(['(', '.', '[']) || !left.starts_with(char::is_alphabetic) {
        return "";
    }
    left.split(':').next().unwrap_or(left)
}

fn identifiers(text: &str) -> impl Iterator<Item = &str> {
    let words = text.split(|character: char| !character.is_alphanumeric() && character != '_');
    words.filter(|word| !word.is_empty())
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_key_that_is_set_again_is_found() {
        let old = "[a]\r\nsize = 1\r\n[b]\r\nname = x\r\n";
        let new = format!("{old}size=2\r\n");
        assert_eq!(settings_set_again("a.ini", old, &new), ["size = 1"]);
    }

    #[test]
    fn other_changes_to_settings_pass() {
        let old = "[a]\nsize = 1\n";
        for (name, new) in [
            ("a.ini", "[a]\nsize = 2\n"),
            ("a.ini", "[a]\nsize = 1\nname = x\n"),
            ("a.ini", "[a]\nsize = 1\n[b]\nsize = 2\n"),
            ("a.py", "[a]\nsize = 1\nsize = 2\n"),
        ] {
            assert!(settings_set_again(name, old, new).is_empty(), "{new}");
        }
    }

    #[test]
    fn a_dropped_binding_that_is_still_used_is_found() {
        for line in [
            "import seed",
            "from farm import seed",
            "import { seed } from './farm.js';",
            "const seed = require('farm');",
            "use crate::farm::seed;",
            "seed: int = 3",
        ] {
            let old = format!("{line}\nsow(seed)\n");
            assert_eq!(bindings_still_needed(&old, "sow(seed, 2)\n"), [line]);
        }
    }

    #[test]
    fn a_binding_may_go_with_its_uses_or_move() {
        let old = "from farm import seed\nsow(seed)\n";
        for new in [
            "sow(farm)\n",
            "from shop import seed\nsow(seed)\n",
            "def go():\n    seed = 3\n    sow(seed)\n",
        ] {
            assert!(bindings_still_needed(old, new).is_empty(), "{new}");
        }
    }
}
