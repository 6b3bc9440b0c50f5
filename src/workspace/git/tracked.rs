//! Asks git which files it tracks. Without git, or outside a repository, there are none.

use std::ffi::OsStr;
use std::path::{Path, PathBuf};
use std::process::{Command, Stdio};

use crate::host::{Host, unix};
use crate::workspace::process::child::program_outside;

/// Those of these paths, which start at `folder`, that git tracks.
pub fn among(paths: &[&Path], folder: &Path, host: &Host) -> Vec<PathBuf> {
    if paths.is_empty() {
        return Vec::new();
    }
    let words = [Path::new("--")].into_iter().chain(paths.iter().copied());
    list(words, folder, host)
}

/// The files in `folder` that git tracks although an ignore file names them.
pub fn despite_ignore_files(folder: &Path, host: &Host) -> Vec<PathBuf> {
    list(
        ["--cached", "--ignored", "--exclude-standard"],
        folder,
        host,
    )
}

fn list(
    arguments: impl IntoIterator<Item = impl AsRef<OsStr>>,
    folder: &Path,
    host: &Host,
) -> Vec<PathBuf> {
    let Some(git) = program_outside("git", Some(folder), host) else {
        return Vec::new();
    };
    let listing = Command::new(git)
        .args(["-c", "core.fsmonitor=false", "--literal-pathspecs"])
        .args(["ls-files", "-z"])
        .args(arguments)
        .current_dir(folder)
        .stdin(Stdio::null())
        .output();
    let names = listing.map(|output| output.stdout).unwrap_or_default();
    let names = names.split(|&byte| byte == 0).filter(|it| !it.is_empty());
    names
        .map(|name| folder.join(unix::name_from_bytes(name)))
        .collect()
}
