//! Where programs are looked for, and which of them is the engine.

use std::path::PathBuf;

use super::Env;
use crate::paths;

/// Folders that an editor's short PATH tends to lack.
const USUAL_FOLDERS: &[&str] = &[
    "~/.local/bin",
    "/opt/homebrew/bin",
    "/usr/local/bin",
    "/home/linuxbrew/.linuxbrew/bin",
    "/usr/bin",
    "~/bin",
    "~/.nix-profile/bin",
    "/run/current-system/sw/bin",
    "~/.pixi/bin",
    "~/micromamba/bin",
    "~/miniforge3/bin",
    "~/miniconda3/bin",
    "~/llama.cpp/build/bin",
    "/opt/llama.cpp/build/bin",
];

/// The first of some programs that is on the PATH of `env`, among our own installs or in a usual
/// folder.
pub fn find_program(names: &[&str], env: &Env) -> Option<PathBuf> {
    for folder in search_folders(env) {
        for name in names {
            if let Ok(program) = which::which(folder.join(name)) {
                return Some(program);
            }
        }
    }
    None
}

/// The folders in which programs are looked for, in order.
fn search_folders(env: &Env) -> Vec<PathBuf> {
    let path = env.get("PATH").map_or("", String::as_str);
    let mut folders: Vec<PathBuf> = std::env::split_paths(path).collect();
    folders.push(paths::engines().join("conda/bin"));
    folders.push(paths::engines().join("release"));
    match std::env::var_os("DO_SOMETHING_SEARCH_PATH") {
        Some(list) => folders.extend(std::env::split_paths(&list).map(paths::expand)),
        None => folders.extend(USUAL_FOLDERS.iter().map(paths::expand)),
    }
    // A relative entry would run a file of the project that happens to be open.
    folders.retain(|folder| folder.is_absolute());
    folders
}
