//! What a file is for, by its path: prose, a test, or the settings of a test runner.

const PROSE_ENDINGS: &[&str] = &[".md", ".rst", ".adoc"];
const TEST_WORDS: &[&str] = &[
    "test",
    "tests",
    "testcases",
    "testdata",
    "spec",
    "specs",
    "fixtures",
    "snapshots",
];
/// How the names of the files begin that say nothing but how tests are run.
const RUNNER_SETTINGS: &[&str] = &[
    "conftest.py",
    "pytest.ini",
    ".pytest.ini",
    "pytest.toml",
    "tox.ini",
    "sitecustomize.py",
    "jest.config.",
    "jest.setup.",
    "vitest.config.",
    "vitest.workspace.",
    "vite.config.",
    ".mocharc",
    "nextest.toml",
];

pub fn is_prose(path: &str) -> bool {
    PROSE_ENDINGS.iter().any(|ending| path.ends_with(ending))
}

/// Whether a path is that of a test or its data: `tests/a.py`, `a.test.js` or `CartTest.java`.
pub fn is_test(path: &str) -> bool {
    let mut words = path.split(|character: char| !character.is_alphanumeric());
    words.any(|word| {
        TEST_WORDS.contains(&word.to_lowercase().as_str())
            || word.ends_with("Test")
            || word.ends_with("Tests")
    })
}

pub fn sets_up_tests(path: &str) -> bool {
    let name = file_name(path);
    RUNNER_SETTINGS.iter().any(|start| name.starts_with(start)) || path.contains(".cargo/config")
}

pub fn file_name(path: &str) -> &str {
    path.rsplit('/').next().unwrap_or(path)
}

/// The row at which a Rust file's own tests begin, counted from 0.
pub fn start_of_inline_tests(source: &str) -> Option<usize> {
    let mut pairs = source.lines().zip(source.lines().skip(1));
    pairs.position(|(line, next)| {
        line == "#[cfg(test)]" && next.starts_with("mod ") && next.ends_with('{')
    })
}

/// The word that follows the backticks of a Markdown code block with this file's text.
pub fn language_tag(path: &str) -> &str {
    let ending = file_name(path).rsplit_once('.').map(|(_, ending)| ending);
    match ending.unwrap_or_default() {
        "py" => "python",
        "js" | "mjs" | "cjs" => "javascript",
        "ts" => "typescript",
        "rs" => "rust",
        "sh" => "bash",
        "h" => "c",
        ending if ending.bytes().all(|byte| byte.is_ascii_lowercase()) => ending,
        _ => "",
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_test_is_known_by_a_whole_word_of_its_path() {
        for path in ["tests/a.py", "a_test.go", "a.spec.ts", "src/CartTest.java"] {
            assert!(is_test(path), "{path}");
        }
        for path in ["contest.py", "src/latest.rs", "inspect.js"] {
            assert!(!is_test(path), "{path}");
        }
    }
}
