//! Guesses whether a command failed because of the sandbox. No system tells us.

use std::path::PathBuf;

use super::layout::{Access, Layout, Level};

/// How programs word a write or a read that was refused, in lower case.
const REFUSED: &[&str] = &[
    "read-only file system",
    "permission denied",
    "operation not permitted",
    "resource busy",
    "cross-device link",
    "unsupported file type",
];
/// How they word a network that is not there.
const NO_NETWORK: &[&str] = &[
    "network is unreachable",
    "could not resolve",
    "name resolution",
    "name or service not known",
    "getaddrinfo",
    "failed to lookup address",
    "connection refused",
    "failed to connect",
    "couldn't connect",
    "no matching distribution",
    "dial tcp",
    "offline mode",
    "--offline",
    "docker daemon",
];
/// Node prints these names in place of the words.
const REFUSED_CODES: &[&str] = &["EROFS", "EACCES", "EPERM"];
const NO_NETWORK_CODES: &[&str] = &["ECONNREFUSED", "ENETUNREACH", "ENOTCACHED"];
/// The characters that stand around a path in a message.
const AROUND_PATHS: &[char] = &[
    '\'', '"', '`', '‘', '’', '(', ')', ':', ',', '=', ';', '<', '>',
];

pub fn is_likely(command: &str, output: &str, layout: &Layout, level: &Level) -> bool {
    let lower_case = output.to_lowercase();
    let says = |phrases: &[&str]| phrases.iter().any(|phrase| lower_case.contains(phrase));
    let names = |codes: &[&str]| {
        let mut words = output.split(|c: char| !c.is_alphanumeric());
        words.any(|word| codes.contains(&word))
    };
    // Only bubblewrap makes a hidden file look missing.
    let hides_files = matches!(level, Level::Bubblewrap(_));
    says(REFUSED)
        || names(REFUSED_CODES)
        || (!layout.network && (says(NO_NETWORK) || names(NO_NETWORK_CODES)))
        || (hides_files
            && [command, output]
                .iter()
                .any(|text| names_hidden_path(text, layout)))
}

fn names_hidden_path(text: &str, layout: &Layout) -> bool {
    text.split(|c: char| c.is_whitespace() || AROUND_PATHS.contains(&c))
        .filter(|word| word.contains(['/', '.']))
        .filter_map(|word| real_path(word, layout))
        .any(|path| {
            // The folders on the way to the project are there, though they look empty.
            let is_on_the_way = layout.project.starts_with(&path) || path.ends_with("tmp");
            layout.access_to(&path) == Access::Hidden && !is_on_the_way
        })
}

fn real_path(word: &str, layout: &Layout) -> Option<PathBuf> {
    let path = match word.strip_prefix("~/") {
        Some(rest) => layout.home.join(rest),
        None => layout.project.join(word),
    };
    path.canonicalize().ok()
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn an_ordinary_failure_is_not_blamed_on_the_sandbox() {
        for (output, expected) in [
            ("touch: cannot touch 'a': Read-only file system", true),
            ("Error: EACCES, open 'a'", true),
            ("curl: (6) Could not resolve host", true),
            ("FAIL numberOfSteps, filePermissions", false),
            ("assert 1 == 2", false),
        ] {
            let is_denied = is_likely("", output, &Layout::default(), &Level::Landlock);
            assert_eq!(is_denied, expected, "{output}");
        }
    }
}
