//! Where programs are looked for, and which of them is the engine.

use std::collections::BTreeMap;
use std::io::{self, Read, Seek};
use std::path::{Path, PathBuf};
use std::process::{Command, Stdio};
use std::sync::Mutex;
use std::time::{Duration, Instant};

use super::Env;
use crate::paths;

/// How long a program called `llama` may take to show what it is.
const HELP_TIMEOUT: Duration = Duration::from_secs(10);
const EXIT_POLL: Duration = Duration::from_millis(5);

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

/// The engine to use if the user names none.
pub(super) fn find_engine(env: &Env) -> Option<PathBuf> {
    if let Ok(target) = paths::preferred_engine().read_link()
        && let Ok(program) = which::which(target)
    {
        return Some(program);
    }
    find_program(&["llama-server"], env).or_else(|| {
        let folders = search_folders(env).into_iter();
        let mut programs = folders.filter_map(|folder| which::which(folder.join("llama")).ok());
        programs.find(|program| is_llama_cpp(program, env))
    })
}

/// Other projects also install a program called `llama`. Each is asked once in a process.
fn is_llama_cpp(program: &Path, env: &Env) -> bool {
    static KNOWN: Mutex<BTreeMap<PathBuf, bool>> = Mutex::new(BTreeMap::new());
    let mut known = KNOWN.lock().unwrap();
    let ask = || help_of(program, env).is_ok_and(|help| help.contains("--ctx-size"));
    *known.entry(program.to_owned()).or_insert_with(ask)
}

fn help_of(program: &Path, env: &Env) -> io::Result<String> {
    let mut output = tempfile::tempfile()?;
    let mut child = Command::new(program)
        .args(["serve", "--help"])
        .env_clear()
        .envs(env)
        .stdin(Stdio::null())
        .stdout(output.try_clone()?)
        .stderr(output.try_clone()?)
        .spawn()?;
    let started = Instant::now();
    while child.try_wait()?.is_none() {
        if started.elapsed() > HELP_TIMEOUT {
            child.kill()?;
        }
        std::thread::sleep(EXIT_POLL);
    }
    let mut help = String::new();
    output.rewind()?;
    output.read_to_string(&mut help)?;
    Ok(help)
}

/// The folders in which programs are looked for, in order.
fn search_folders(env: &Env) -> Vec<PathBuf> {
    let path = env.get("PATH").map_or("", String::as_str);
    let mut folders: Vec<PathBuf> = std::env::split_paths(path).collect();
    folders.push(paths::engines().join("release"));
    folders.push(paths::engines().join("conda/bin"));
    match std::env::var_os("DO_SOMETHING_SEARCH_PATH") {
        Some(list) => folders.extend(std::env::split_paths(&list).map(paths::expand)),
        None => folders.extend(USUAL_FOLDERS.iter().map(paths::expand)),
    }
    // A relative entry would run a file of the project that happens to be open.
    folders.retain(|folder| folder.is_absolute());
    folders
}
