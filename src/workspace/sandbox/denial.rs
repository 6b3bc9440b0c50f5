//! Guesses whether a command failed because of the sandbox. No system tells us.

use std::path::PathBuf;

use super::layout::{Access, Layout};
use super::probe::Level;

/// How programs word a write or a read that was refused, in lower case.
const REFUSED: &[&str] = &[
    "read-only file system",
    "permission denied",
    "operation not permitted",
    "resource busy",
    "cross-device link",
    "erofs",
    "eacces",
    "eperm",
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
    "econnrefused",
    "enetunreach",
    "enotcached",
    "dial tcp",
    "offline mode",
    "--offline",
    "docker daemon",
];
/// The characters that stand around a path in a message.
const AROUND_PATHS: &[char] = &[
    '\'', '"', '`', '‘', '’', '(', ')', ':', ',', '=', ';', '<', '>',
];

pub fn is_likely(command: &str, output: &str, layout: &Layout, level: &Level) -> bool {
    let lower_case = output.to_lowercase();
    let says = |phrases: &[&str]| phrases.iter().any(|phrase| lower_case.contains(phrase));
    // Only bubblewrap makes a hidden file look missing.
    let hides_files = matches!(level, Level::Bubblewrap(_));
    says(REFUSED)
        || (!layout.network && says(NO_NETWORK))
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
