//! Finds the files that are named like secrets, but that a project shares with everyone.
//! Hiding one would break `git diff`, and the tests that read it.

use std::path::{Path, PathBuf};
use std::process::Command;

use super::toolchains;
use crate::host::{Host, unix};

const SHARED_SETTINGS: &[&str] = &[".npmrc", ".envrc"];
/// A path that holds one of these words is taken for test data.
const SAMPLE_WORDS: &[&str] = &["test", "spec", "fixture", "example", "sample"];

/// Those of the secrets that look like samples or shared settings, and that git tracks.
pub fn among(secrets: &[PathBuf], top: &Path, host: &Host) -> Vec<PathBuf> {
    let relative = secrets
        .iter()
        .filter_map(|path| path.strip_prefix(top).ok());
    let candidates: Vec<&Path> = relative.filter(|path| looks_shared(path)).collect();
    if candidates.is_empty() {
        return Vec::new();
    }
    let Some(git) = toolchains::program_outside("git", Some(top), host) else {
        return Vec::new();
    };
    let listing = Command::new(git)
        .args([
            "-c",
            "core.fsmonitor=false",
            "--literal-pathspecs",
            "ls-files",
            "-z",
            "--",
        ])
        .args(candidates)
        .current_dir(top)
        .output();
    let names = listing.map(|output| output.stdout).unwrap_or_default();
    let tracked = names.split(|&byte| byte == 0).map(unix::name_from_bytes);
    tracked.map(|name| top.join(name)).collect()
}

fn looks_shared(path: &Path) -> bool {
    let text = path.to_string_lossy().to_lowercase();
    SHARED_SETTINGS.iter().any(|name| path.ends_with(name))
        || SAMPLE_WORDS.iter().any(|word| text.contains(word))
}
