//! The llama.cpp binary: where it is, and what it says it can do.

use std::collections::BTreeMap;
use std::io;
use std::path::{Path, PathBuf};
use std::process::{ExitStatus, Stdio};
use std::time::Duration;

use tokio::io::AsyncReadExt;
use tokio::process::Command;

use crate::failure::{Failure, Kind};
use crate::machine::Device;
use crate::paths;
use crate::units::MIB;
use crate::unix::Group;

/// The variables of an environment, by name.
pub type Env = BTreeMap<String, String>;

/// llama-server takes a variable whose name starts with this as a flag.
pub(crate) const FLAG_VARIABLE_PREFIX: &str = "LLAMA_ARG_";
/// The variable from which llama-server takes its API key.
pub(crate) const KEY_VARIABLE: &str = "LLAMA_API_KEY";

/// How long the engine may take to answer `--help` or `--list-devices`.
const QUERY_TIMEOUT: Duration = Duration::from_secs(60);
const MAX_QUERY_OUTPUT: u64 = MIB;
/// A line of `--help` that is indented this far continues a description and starts no option.
const DESCRIPTION_INDENT: usize = 8;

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

/// This process's environment, for a server that another process will start.
pub fn current_env() -> Env {
    let mut env = Env::new();
    for (name, value) in std::env::vars_os() {
        if let Ok(name) = name.into_string()
            && let Ok(value) = value.into_string()
        {
            env.insert(name, value);
        }
    }
    env
}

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

/// A llama.cpp program, with the environment that it runs in.
#[derive(Clone, Debug)]
pub struct Engine {
    /// The path of `llama-server`, or of the all-in-one `llama`.
    pub program: PathBuf,
    env: Env,
}

/// How a short run of the engine ended, and what it printed.
struct QueryOutput {
    status: ExitStatus,
    text: String,
}

impl Engine {
    /// Finds the engine that `binary` names, or any engine if it names none.
    pub fn find(binary: Option<&Path>, env: &Env) -> Result<Self, Failure> {
        let program = match binary {
            None => find_program(&["llama-server", "llama"], env),
            Some(name) if name.components().count() == 1 => {
                find_program(&[&name.to_string_lossy()], env)
            }
            Some(path) => which::which(path).ok(),
        };
        let program = program.ok_or_else(|| not_found(binary))?;
        // The engine's own variables are dropped. They act as flags that nobody sees, and one of
        // them turns tools off.
        let mut env = env.clone();
        env.retain(|name, _| !name.starts_with(FLAG_VARIABLE_PREFIX) && name != KEY_VARIABLE);
        Ok(Self { program, env })
    }

    /// The argument that comes before any flag: `serve` for the all-in-one `llama` binary.
    pub fn subcommand(&self) -> Option<&'static str> {
        let name = self.program.file_name()?;
        (name == "llama").then_some("serve")
    }

    /// A command that runs the server, with no flags yet.
    pub fn command(&self) -> Command {
        let mut command = Command::new(&self.program);
        command
            .args(self.subcommand())
            .env_clear()
            .envs(&self.env)
            .stdin(Stdio::null());
        command
    }

    /// Runs the engine with one flag, and returns what it prints.
    async fn query(&self, flag: &str) -> Result<String, Failure> {
        let outcome = match tokio::time::timeout(QUERY_TIMEOUT, self.run_with(flag)).await {
            Ok(outcome) => outcome,
            Err(_) => Err(io::ErrorKind::TimedOut.into()),
        };
        let output = outcome.map_err(|error| self.cannot_run(&error))?;
        if !output.status.success() {
            let lines: Vec<&str> = output.text.lines().collect();
            return Err(Failure::of_exit(Some(output.status), &lines));
        }
        Ok(output.text)
    }

    async fn run_with(&self, flag: &str) -> io::Result<QueryOutput> {
        let mut command = self.command();
        command.arg(flag);
        let (mut group, pipe) = Group::spawn_piped(command)?;
        let mut bytes = Vec::new();
        pipe.take(MAX_QUERY_OUTPUT).read_to_end(&mut bytes).await?;
        Ok(QueryOutput {
            status: group.child.wait().await?,
            text: String::from_utf8_lossy(&bytes).into_owned(),
        })
    }

    /// The failure for an engine that the system cannot run.
    pub fn cannot_run(&self, error: &io::Error) -> Failure {
        Failure::new(
            Kind::Engine,
            format!("`{}` does not run: {error}", self.program.display()),
            "Install llama.cpp for this machine again, or set `server.binary`.",
        )
    }

    /// The options that this build has.
    pub async fn flags(&self) -> Result<Flags, Failure> {
        Ok(Flags::parse(&self.query("--help").await?))
    }

    /// The GPUs that this build can use.
    pub async fn devices(&self) -> Vec<Device> {
        match self.query("--list-devices").await {
            Ok(text) => Device::parse_list(&text),
            Err(_) => Vec::new(),
        }
    }
}

fn not_found(binary: Option<&Path>) -> Failure {
    match binary {
        Some(path) => Failure::new(
            Kind::Engine,
            format!(
                "The engine `{}` does not exist or is not executable",
                path.display()
            ),
            "Set `server.binary` or DO_SOMETHING_LLAMA_SERVER \
             to the absolute path of llama-server.",
        ),
        None => Failure::new(
            Kind::Engine,
            "llama-server was not found on the PATH or in the usual folders",
            "Run `do-something setup`, or set DO_SOMETHING_LLAMA_SERVER to its absolute path.",
        ),
    }
}

/// The options in `--help`.
#[derive(Clone, Debug, Default)]
pub struct Flags {
    /// The spellings of each option, its negation included.
    options: Vec<Vec<String>>,
    help: String,
}

impl Flags {
    /// Reads the output of `--help`.
    pub fn parse(help: &str) -> Self {
        Self {
            options: help.lines().filter_map(option_spellings).collect(),
            help: help.to_owned(),
        }
    }

    /// Whether the engine has an option with this spelling.
    pub fn has(&self, flag: &str) -> bool {
        self.spellings_of(flag).is_some()
    }

    /// Whether a word is anywhere in the help, such as among an option's values.
    pub fn mentions(&self, word: &str) -> bool {
        self.help.contains(word)
    }

    /// Whether `args` sets the option that `flag` spells, under any of its names.
    pub fn set_in(&self, flag: &str, args: &[String]) -> bool {
        let spellings = self.spellings_of(flag).unwrap_or_default();
        args.iter()
            .any(|arg| arg == flag || spellings.contains(arg))
    }

    fn spellings_of(&self, flag: &str) -> Option<&[String]> {
        let mut options = self.options.iter().map(Vec::as_slice);
        options.find(|spellings| spellings.iter().any(|name| name == flag))
    }
}

/// The flags at the start of a line of `--help`, if that line introduces an option.
fn option_spellings(line: &str) -> Option<Vec<String>> {
    let indent = line.len() - line.trim_start().len();
    if indent >= DESCRIPTION_INDENT {
        return None;
    }
    let spellings: Vec<String> = line
        .split([' ', ',', '\t'])
        .filter(|word| !word.is_empty())
        .take_while(|word| word.starts_with('-'))
        .map(str::to_owned)
        .collect();
    (!spellings.is_empty()).then_some(spellings)
}

#[cfg(test)]
mod tests {
    use super::*;

    const HELP: &str = "-c,    --ctx-size N    the context, unless\n            --fit changes it";

    #[test]
    fn an_option_is_set_under_any_spelling() {
        assert!(Flags::parse(HELP).set_in("-c", &["--ctx-size".into()]));
    }

    #[test]
    fn a_flag_in_a_description_is_no_option() {
        assert!(!Flags::parse(HELP).has("--fit"));
    }
}
