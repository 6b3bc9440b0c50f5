//! The llama.cpp binary: where it is, and what it says it can do.

use std::collections::BTreeMap;
use std::path::{Path, PathBuf};
use std::process::Stdio;
use std::time::Duration;

use tokio::io::AsyncReadExt;
use tokio::process::Command;

use crate::failure::{Failure, Kind};
use crate::machine::Device;
use crate::paths;
use crate::unix::Group;

pub type Env = BTreeMap<String, String>;

/// llama-server takes a variable whose name starts with this as a flag.
pub(crate) const FLAG_VARIABLE_PREFIX: &str = "LLAMA_ARG_";

/// This process's environment, for a server that another process will start.
pub fn current_env() -> Env {
    std::env::vars_os()
        .filter_map(|(name, value)| Some((name.into_string().ok()?, value.into_string().ok()?)))
        .collect()
}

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

/// The first of some programs that is on the PATH of `env`, among our own installs or in a usual folder.
pub fn find_program(names: &[&str], env: &Env) -> Option<PathBuf> {
    let listed = std::env::split_paths(env.get("PATH").map_or("", String::as_str));
    let ours = ["conda/bin", "release"].map(|folder| paths::engines().join(folder));
    let usual: Vec<PathBuf> = match std::env::var_os("DO_SOMETHING_SEARCH_PATH") {
        Some(folders) => std::env::split_paths(&folders).collect(),
        None => USUAL_FOLDERS.iter().map(PathBuf::from).collect(),
    };
    // A relative entry would run a file of the project that happens to be open.
    let folders = listed
        .chain(ours)
        .chain(usual.iter().map(paths::expand))
        .filter(|folder| folder.is_absolute());
    folders
        .flat_map(|folder| names.iter().map(move |name| folder.join(name)))
        .find_map(|path| which::which(path).ok())
}

#[derive(Clone, Debug)]
pub struct Engine {
    pub program: PathBuf,
    env: Env,
}

impl Engine {
    pub fn find(binary: Option<&Path>, env: &Env) -> Result<Self, Failure> {
        let program = match binary {
            None => find_program(&["llama-server", "llama"], env),
            Some(name) if name.components().count() == 1 => {
                find_program(&[&name.to_string_lossy()], env)
            }
            Some(path) => which::which(path).ok(),
        };
        let program = program.ok_or_else(|| match binary {
            Some(path) => Failure::new(
                Kind::Engine,
                format!("The engine `{}` does not exist or is not executable", path.display()),
                "Set `server.binary` or DO_SOMETHING_LLAMA_SERVER to the absolute path of llama-server.",
            ),
            None => Failure::new(
                Kind::Engine,
                "llama-server was not found on the PATH or in the usual folders",
                "Run `do-something setup`, or set DO_SOMETHING_LLAMA_SERVER to its absolute path.",
            ),
        })?;
        // LLAMA_ARG_* variables act as flags that nobody sees, and one of them turns tools off.
        let hidden = |name: &str| name.starts_with("LLAMA_ARG_") || name == "LLAMA_API_KEY";
        Ok(Self {
            program,
            env: env
                .clone()
                .into_iter()
                .filter(|(name, _)| !hidden(name))
                .collect(),
        })
    }

    /// The arguments that come before any flag: `serve` for the all-in-one `llama` binary.
    pub fn subcommand(&self) -> Option<&'static str> {
        self.program
            .file_name()
            .is_some_and(|name| name == "llama")
            .then_some("serve")
    }

    pub fn command(&self) -> Command {
        let mut command = Command::new(&self.program);
        command
            .args(self.subcommand())
            .env_clear()
            .envs(&self.env)
            .stdin(Stdio::null());
        command
    }

    async fn ask(&self, flag: &str) -> Result<String, Failure> {
        let run = async {
            let mut command = self.command();
            command.arg(flag);
            let (mut group, output) = Group::spawn_piped(command)?;
            let mut bytes = Vec::new();
            output.take(1 << 20).read_to_end(&mut bytes).await?;
            Ok((
                group.child.wait().await?,
                String::from_utf8_lossy(&bytes).into_owned(),
            ))
        };
        let timed = tokio::time::timeout(Duration::from_secs(60), run).await;
        match timed.unwrap_or_else(|_| Err(std::io::ErrorKind::TimedOut.into())) {
            Ok((status, text)) if status.success() => Ok(text),
            Ok((status, text)) => Err(Failure::of_exit(
                Some(status),
                &text.lines().collect::<Vec<_>>(),
            )),
            Err(error) => Err(self.cannot_run(&error)),
        }
    }

    pub fn cannot_run(&self, error: &std::io::Error) -> Failure {
        let cause = format!("`{}` does not run: {error}", self.program.display());
        Failure::new(
            Kind::Engine,
            cause,
            "Install llama.cpp for this machine again, or set `server.binary`.",
        )
    }

    pub async fn flags(&self) -> Result<Flags, Failure> {
        Ok(Flags::parse(&self.ask("--help").await?))
    }

    /// The GPUs that this build can use.
    pub async fn devices(&self) -> Vec<Device> {
        self.ask("--list-devices")
            .await
            .map(|text| Device::parse_list(&text))
            .unwrap_or_default()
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
    pub fn parse(help: &str) -> Self {
        let spellings = |line: &str| -> Vec<String> {
            let words = line.split([' ', ',', '\t']).filter(|word| !word.is_empty());
            words
                .take_while(|word| word.starts_with('-'))
                .map(str::to_owned)
                .collect()
        };
        let lines = help
            .lines()
            .filter(|line| line.len() - line.trim_start().len() < 8);
        Self {
            options: lines
                .map(spellings)
                .filter(|names| !names.is_empty())
                .collect(),
            help: help.to_owned(),
        }
    }

    pub fn has(&self, flag: &str) -> bool {
        self.options.iter().flatten().any(|name| name == flag)
    }

    pub fn mentions(&self, word: &str) -> bool {
        self.help.contains(word)
    }

    /// Whether `args` sets the option that `flag` spells, under any of its names.
    pub fn set_in(&self, flag: &str, args: &[String]) -> bool {
        let names = self
            .options
            .iter()
            .find(|names| names.iter().any(|name| name == flag));
        args.iter()
            .any(|arg| arg == flag || names.is_some_and(|names| names.contains(arg)))
    }
}
