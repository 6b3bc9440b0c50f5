//! Where our own files live. Every folder is private to the user.

use std::path::{Path, PathBuf};

use directories::{BaseDirs, ProjectDirs};

use crate::{units, unix};

/// The home folder; with `HOME` unset, the one in the user database.
pub fn home() -> PathBuf {
    BaseDirs::new().map_or_else(unix::private_temp, |dirs| dirs.home_dir().to_owned())
}

/// A path from a variable that is set and not empty.
pub fn from_env(name: &str) -> Option<PathBuf> {
    std::env::var_os(name)
        .filter(|value| !value.is_empty())
        .map(expand)
}

/// Replaces a leading `~`, which editors pass on as it is.
pub fn expand(path: impl AsRef<Path>) -> PathBuf {
    let path = path.as_ref();
    path.strip_prefix("~")
        .map_or_else(|_| path.to_owned(), |rest| home().join(rest))
}

pub fn config_home() -> PathBuf {
    from_env("XDG_CONFIG_HOME").unwrap_or_else(|| home().join(".config"))
}

pub fn cache_home() -> PathBuf {
    from_env("XDG_CACHE_HOME").unwrap_or_else(|| home().join(".cache"))
}

fn project(pick: fn(&ProjectDirs) -> &Path) -> PathBuf {
    ProjectDirs::from("", "", "do-something")
        .map_or_else(unix::private_temp, |dirs| pick(&dirs).to_owned())
}

pub fn data() -> PathBuf {
    project(ProjectDirs::data_local_dir)
}

pub fn snapshots() -> PathBuf {
    project(ProjectDirs::cache_dir).join("slots")
}

pub fn engines() -> PathBuf {
    data().join("engine")
}

/// Locks and logs. Not `XDG_RUNTIME_DIR`: some editors do not pass it on, and the user would get two supervisors.
pub fn run() -> PathBuf {
    data().join("run")
}

pub fn log() -> PathBuf {
    run().join("server.log")
}

/// Exists from `stop` until the next prompt, so that opening a thread does not load the model again.
pub fn stop_marker() -> PathBuf {
    run().join("stopped")
}

pub fn socket() -> PathBuf {
    const LONGEST_SOCKET_PATH: usize = 100;
    let path = run().join("supervisor.sock");
    if path.as_os_str().len() <= LONGEST_SOCKET_PATH {
        return path;
    }
    unix::private_temp().join(units::digest(path.as_os_str().as_encoded_bytes()) + ".sock")
}
