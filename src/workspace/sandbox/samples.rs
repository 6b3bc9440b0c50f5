//! Finds the files that are named like secrets, but that a project shares with everyone.
//! Hiding one would break `git diff`, and the tests that read it.

use std::path::{Path, PathBuf};

use crate::host::Host;
use crate::workspace::git::tracked;

const SHARED_SETTINGS: &[&str] = &[".npmrc", ".envrc"];
/// A path that holds one of these words is taken for test data.
const SAMPLE_WORDS: &[&str] = &["test", "spec", "fixture", "example", "sample"];

/// Those of the secrets that look like samples or shared settings, and that git tracks.
pub fn among(secrets: &[PathBuf], top: &Path, host: &Host) -> Vec<PathBuf> {
    let relative = secrets
        .iter()
        .filter_map(|path| path.strip_prefix(top).ok());
    let candidates: Vec<&Path> = relative.filter(|path| looks_shared(path)).collect();
    tracked::among(&candidates, top, host)
}

fn looks_shared(path: &Path) -> bool {
    let text = path.to_string_lossy().to_lowercase();
    SHARED_SETTINGS.iter().any(|name| path.ends_with(name))
        || SAMPLE_WORDS.iter().any(|word| text.contains(word))
}
