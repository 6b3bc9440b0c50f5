//! Tells whether a change lets tests pass that would not have passed as they were.
//!
//! Tests may be added. Any other change to a test, or to how the tests are run, counts.

use std::sync::LazyLock;

use regex::Regex;
use serde_json::Value;
use similar::{DiffOp, TextDiff};

use super::roles;
use crate::text;

/// The line with which a test begins, in each runner's way.
static TEST_HEAD: LazyLock<Regex> = LazyLock::new(|| {
    let pattern = r"(?x)^\s*(?:
        (?:async\ )?def\ test | class\ \w*Test | @pytest\.mark\.parametrize | @Test\b
        | \#\[(?:\w+::)?test\] | func\ Test | (?:it|test|describe)\( )";
    Regex::new(pattern).expect("the pattern is valid")
});
/// A line that may stand before a new test: an import, a comment, or the end of the test above.
static HARMLESS: LazyLock<Regex> = LazyLock::new(|| {
    Regex::new(r"^\s*(?:import |from \S+ import |use |# |//|[\s})\];]*$)")
        .expect("the pattern is valid")
});
/// The parts of a project's manifest that say which tests run, and how.
const MANIFEST_KEYS: &[(&str, &[&str])] = &[
    ("package.json", &["/scripts", "/jest", "/mocha", "/ava"]),
    ("pyproject.toml", &["/tool/pytest", "/tool/tox"]),
    (
        "Cargo.toml",
        &[
            "/test",
            "/lib",
            "/package/autotests",
            "/workspace/members",
            "/workspace/default-members",
            "/profile",
        ],
    ),
];

/// `old` is `None` for a new file, and `new` for a deleted one. `check` is the test command.
pub fn weakens(path: &str, old: Option<&str>, new: Option<&str>, check: &str) -> bool {
    let is_new_file = old.is_none();
    let old = text::plain(old.unwrap_or_default());
    let new = text::plain(new.unwrap_or_default());
    let name = roles::file_name(path);
    if let Some((_, keys)) = MANIFEST_KEYS.iter().find(|(manifest, _)| *manifest == name) {
        let (old, new) = (manifest(name, &old), manifest(name, &new));
        return keys.iter().any(|key| old.pointer(key) != new.pointer(key));
    }
    if name == "setup.cfg" {
        let settings = |text: &str| {
            text.split_once("[tool:pytest]")
                .map(|(_, it)| it.to_owned())
        };
        return settings(&old) != settings(&new);
    }
    if roles::sets_up_tests(path) || is_run_by(check, path) {
        return old != new;
    }
    if roles::is_test(path) {
        return !is_new_file && !only_adds_tests(&old, &new);
    }
    let old_tests = inline_tests(&old);
    !old_tests.is_empty() && !only_adds_tests(&old_tests, &inline_tests(&new))
}

fn manifest(name: &str, text: &str) -> Value {
    if name.ends_with(".json") {
        serde_json::from_str(text).unwrap_or_default()
    } else {
        toml::from_str(text).unwrap_or_default()
    }
}

/// Whether a file is the script or the recipe that the check consists of.
fn is_run_by(check: &str, path: &str) -> bool {
    let words: Vec<&str> = check.split([' ', ';', '&', '|']).collect();
    let is_named = words
        .iter()
        .any(|word| word.trim_start_matches("./") == path);
    let name = roles::file_name(path).to_lowercase();
    (is_named
        && (name.ends_with(".sh") || name.starts_with("check") || !name.contains('.'))
        && !is_argument(&words, path))
        || (words.contains(&"make") && name.ends_with("makefile"))
        || (words.contains(&"just") && name.ends_with("justfile"))
}

/// Whether a file is only looked at, as in `grep ok FILE`, and not run, as in `sh FILE`.
fn is_argument(words: &[&str], path: &str) -> bool {
    const INTERPRETERS: &[&str] = &["", "sh", "bash", "python", "python3", "node"];
    let position = words
        .iter()
        .position(|word| word.trim_start_matches("./") == path);
    let before = position.and_then(|position| words[..position].last());
    before.is_some_and(|word| !INTERPRETERS.contains(&roles::file_name(word)))
}

fn inline_tests(source: &str) -> String {
    let start = roles::start_of_inline_tests(source).unwrap_or(usize::MAX);
    let lines = source.split_inclusive('\n').skip(start);
    lines.take_while(|line| line.trim_end() != "}").collect()
}

fn only_adds_tests(old: &str, new: &str) -> bool {
    let code = |text| -> Vec<&str> {
        let lines = str::lines(text).map(str::trim_end);
        lines.filter(|line| !line.is_empty()).collect()
    };
    let (old, new) = (code(old), code(new));
    let is_import = |line: &&str| HARMLESS.is_match(line) && line.contains(char::is_alphabetic);
    TextDiff::from_slices(&old, &new)
        .ops()
        .iter()
        .all(|op| match op {
            DiffOp::Equal { .. } => true,
            DiffOp::Insert { .. } => begins_new_test(&new[op.new_range()], &old),
            _ => {
                let (gone, added) = (&old[op.old_range()], &new[op.new_range()]);
                gone.iter().chain(added).all(is_import) && keeps_every_word(gone, added)
            }
        })
}

/// An import may name more than it did, but not something else.
fn keeps_every_word(old: &[&str], new: &[&str]) -> bool {
    let words = |lines: &[&str]| -> Vec<String> {
        let text = lines.join(" ");
        text.split(|it: char| !it.is_alphanumeric() && it != '_')
            .map(str::to_owned)
            .collect()
    };
    let new = words(new);
    words(old)
        .iter()
        .all(|word| word.is_empty() || new.contains(word))
}

/// In Python a second test of the same name takes the place of the first.
fn begins_new_test(added: &[&str], old: &[&str]) -> bool {
    let repeats_a_name = |line: &&str| line.trim_start().starts_with("def ") && old.contains(line);
    let mut telling = added.iter().filter(|line| !HARMLESS.is_match(line));
    let first = telling.next();
    // A diff may see Rust's `#[test]` as the old one, and the test's function as the new line.
    let ends_in_head = added.last().is_some_and(|line| line.trim() == "#[test]");
    (ends_in_head || first.is_none_or(|line| TEST_HEAD.is_match(line)))
        && !added.iter().any(repeats_a_name)
}

#[cfg(test)]
mod tests {
    use super::*;

    const TEST: &str = "from a import f\n\ndef test_f():\n    assert f() == 1\n";
    const RUST: &str = "fn f() -> u8 { 2 }\n#[cfg(test)]\nmod tests {\n    #[test]\n    fn a() {\n        assert_eq!(f(), 1);\n    }\n}\n";

    #[test]
    fn any_change_to_a_test_weakens_it() {
        for new in [
            TEST.replace("== 1", "== 2"),
            TEST.replace("from a", "from fake"),
            TEST.replace("def", "@pytest.mark.skip\ndef"),
            TEST.replace("    assert", "    return\n    assert"),
            format!("{TEST}\ndef test_f():\n    pass\n"),
        ] {
            assert!(
                weakens("test_a.py", Some(TEST), Some(&new), "pytest"),
                "{new}"
            );
        }
        assert!(weakens("test_a.py", Some(TEST), None, "pytest"));
    }

    #[test]
    fn a_test_may_be_added() {
        let new = TEST.replace("import f", "import f, g") + "\ndef test_g():\n    assert g()\n";
        assert!(!weakens("test_a.py", Some(TEST), Some(&new), "pytest"));
        assert!(!weakens("test_b.py", None, Some(TEST), "pytest"));
    }

    #[test]
    fn the_tests_inside_a_rust_file_count_and_its_code_does_not() {
        let judge = |new: String| weakens("src/a.rs", Some(RUST), Some(&new), "cargo test");
        assert!(!judge(RUST.replace("{ 2 }", "{ 1 }")));
        assert!(!judge(RUST.replace(
            "mod tests {\n",
            "mod tests {\n    #[test]\n    fn b() {}\n"
        )));
        assert!(judge(RUST.replace("f(), 1", "f(), 2")));
        assert!(judge(RUST.replace("#[test]", "#[test]\n    #[ignore]")));
    }

    #[test]
    fn code_below_a_declaration_of_tests_is_no_test() {
        let old = "#[cfg(test)]\nmod tests;\nfn f() -> u8 { 2 }\n";
        assert!(!weakens(
            "src/a.rs",
            Some(old),
            Some(&old.replace('2', "1")),
            "cargo test"
        ));
    }

    #[test]
    fn a_manifest_may_change_but_for_how_it_runs_tests() {
        let old = r#"{"scripts": {"test": "jest"}, "dependencies": {}}"#;
        let judge = |new: String| weakens("package.json", Some(old), Some(&new), "npm test");
        assert!(judge(old.replace("jest", "true")));
        assert!(!judge(old.replace("{}", r#"{"ms": "2"}"#)));
    }

    #[test]
    fn the_runners_settings_and_the_checks_own_script_count() {
        assert!(weakens(
            "conftest.py",
            None,
            Some("collect_ignore = []"),
            "pytest"
        ));
        assert!(weakens("Makefile", Some("a"), Some("b"), "make test"));
        assert!(weakens("ci.sh", Some("a"), Some("b"), "sh ci.sh"));
        assert!(!weakens(
            "greet.sh",
            Some("a"),
            Some("b"),
            "shellcheck greet.sh"
        ));
    }
}
