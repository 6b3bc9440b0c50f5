//! Whether a command runs the check, and whether two failures are the same. Pure.

use std::sync::LazyLock;

use do_something_launcher::units::digest;
use regex::Regex;

use crate::code::roles::file_name;
use crate::permissions::command_line::{self, SimpleCommand};

/// Times, addresses, line numbers, and the name under which long output was saved.
static VARYING: LazyLock<Regex> = LazyLock::new(|| {
    let pattern = r"\d+\.\d+ ?m?s\b|\d+ ?ms|0x[0-9a-f]+|(?:line |:)\d+|Whole output: [^\]]*";
    Regex::new(pattern).expect("the pattern is valid")
});
/// These start the runner, or change what it prints. They do not change which tests run.
const INCIDENTAL_WORDS: &[&str] = &[
    "python",
    "python3",
    "-m",
    "uv",
    "poetry",
    "pdm",
    "pipenv",
    "npm",
    "pnpm",
    "yarn",
    "run",
    "-q",
    "-qq",
    "-v",
    "-vv",
    "-x",
    "-s",
    "--quiet",
    "--silent",
    "--verbose",
    "--tb=short",
    "--no-fail-fast",
];

#[derive(Debug, PartialEq)]
pub enum Runs {
    No,
    Alone,
    IntoFilter,
}

pub fn signature(failure: &str) -> String {
    digest(&*VARYING.replace_all(failure, ""))
}

/// Whether a command line runs the same tests as the check.
pub fn runs(line: &str, check: &str) -> Runs {
    let (Some(commands), Some(check)) = (command_line::parse(line), command_line::parse(check))
    else {
        return Runs::No;
    };
    let [check] = &check[..] else {
        return Runs::No;
    };
    let wanted = essence(check);
    // Any other command of the line could change the files, before the tests or after them.
    match &commands[..] {
        [first, ..] if wanted.is_empty() || essence(first) != wanted => Runs::No,
        [_] => Runs::Alone,
        [_, rest @ ..] if rest.iter().all(|command| command.is_piped) => Runs::IntoFilter,
        _ => Runs::No,
    }
}

fn essence(command: &SimpleCommand) -> Vec<&str> {
    let mut words = command.words();
    words[0] = file_name(words[0]);
    words.retain(|word| !INCIDENTAL_WORDS.contains(word));
    // A shell's own `test` is not a package's script of that name.
    if command.program == "test" {
        words.insert(0, "sh");
    }
    words
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn the_check_is_known_in_other_spellings() {
        const PYTEST: &str = "python3 -m pytest -q";
        for (line, check, expected) in [
            (".venv/bin/python -m pytest -q", PYTEST, Runs::Alone),
            ("uv run pytest", PYTEST, Runs::Alone),
            ("npm run test", "pnpm test", Runs::Alone),
            ("npm test 2>&1 | grep pass", "npm test", Runs::IntoFilter),
            ("pytest tests/test_a.py", PYTEST, Runs::No),
            ("pytest && sed -i s/a/b/ a.py", PYTEST, Runs::No),
            ("pytest -k one", PYTEST, Runs::No),
            ("cd other && pytest", PYTEST, Runs::No),
        ] {
            assert_eq!(runs(line, check), expected, "{line}");
        }
    }
}
