//! Installs llama.cpp through a package manager that the machine has, or else from the project's
//! release archive.

use std::fs;
use std::path::{Path, PathBuf};
use std::process::Stdio;
use std::time::Duration;

use anyhow::{Context, Result, ensure};
use serde_json::Value;
use tokio::io::{AsyncBufReadExt, BufReader};
use tokio::process::Command;
use walkdir::{DirEntry, WalkDir};

use crate::api::Api;
use crate::download::{Download, Meter};
use crate::engine::{Env, find_program};
use crate::machine::{Gpu, gpu_hardware};
use crate::unix::{self, Group};
use crate::{paths, units};

const RELEASES_URL: &str = "https://api.github.com/repos/ggml-org/llama.cpp/releases";
const RELEASES_TIMEOUT: Duration = Duration::from_secs(30);
const IS_MACOS: bool = cfg!(target_os = "macos");
/// How much of a line of an installer's output is shown as progress.
const PROGRESS_CHARS: usize = 70;
/// How many of an installer's last lines are shown when it fails.
const FAILURE_LINES: usize = 6;

/// A way to install llama.cpp.
pub enum Method {
    /// A package manager and its arguments.
    Command(PathBuf, Vec<String>),
    /// The end of an archive's name in the latest release.
    Release(String),
}

impl Method {
    /// The best way for this machine's system, GPU and package managers.
    pub fn for_this_machine(env: &Env) -> Self {
        let gpu = gpu_hardware();
        // Homebrew's Linux build does not use the GPU.
        let brew_suits = IS_MACOS || gpu.is_none();
        if brew_suits && let Some(brew) = find_program(&["brew"], env) {
            return Self::Command(brew, vec!["install".into(), "llama.cpp".into()]);
        }
        let conda_suits = !matches!(gpu, Some(Gpu::Amd | Gpu::Intel));
        if conda_suits && let Some(conda) = find_program(&["micromamba", "mamba", "conda"], env) {
            return Self::Command(conda, conda_args(gpu));
        }
        Self::Release(archive_ending(gpu))
    }

    /// What will be done, for the user to agree to.
    pub fn describe(&self) -> String {
        match self {
            Self::Command(program, args) => {
                format!("Runs `{} {}`.", program.display(), args.join(" "))
            }
            Self::Release(ending) => format!(
                "Downloads `llama-*{ending}` from llama.cpp's latest release into `{}`.",
                paths::engines().display()
            ),
        }
    }

    /// Installs llama.cpp. `show` gets each line of progress.
    pub async fn install(&self, show: &(dyn Fn(String) + Sync)) -> Result<()> {
        unix::private_dir(&paths::engines())?;
        match self {
            Self::Command(program, args) => {
                let mut command = Command::new(program);
                command.args(args);
                run(command, show).await
            }
            Self::Release(ending) => install_release(ending, show).await,
        }
    }
}

fn conda_args(gpu: Option<Gpu>) -> Vec<String> {
    let package = match gpu {
        Some(Gpu::Nvidia) => "llama.cpp=*=cuda*",
        None if !IS_MACOS => "llama.cpp=*=cpu*",
        _ => "llama.cpp",
    };
    let prefix = paths::engines().join("conda").display().to_string();
    let args = [
        "create",
        "-y",
        "-p",
        &prefix,
        "--override-channels",
        "-c",
        "conda-forge",
        package,
    ];
    args.map(str::to_owned).into()
}

/// How the name of the release archive for this machine ends.
fn archive_ending(gpu: Option<Gpu>) -> String {
    let system = if IS_MACOS {
        "macos"
    } else if gpu.is_some() {
        "ubuntu-vulkan"
    } else {
        "ubuntu"
    };
    let processor = if cfg!(target_arch = "aarch64") {
        "arm64"
    } else {
        "x64"
    };
    format!("-bin-{system}-{processor}.tar.gz")
}

/// Runs an installer, and shows its output as progress.
async fn run(mut command: Command, show: &(dyn Fn(String) + Sync)) -> Result<()> {
    let name = command.as_std().get_program().display().to_string();
    command.stdin(Stdio::null()).current_dir(paths::engines());
    let (mut group, pipe) =
        Group::spawn_piped(command).with_context(|| format!("Cannot run `{name}`"))?;
    let mut segments = BufReader::new(pipe).split(b'\n');
    let mut lines = Vec::new();
    while let Some(segment) = segments.next_segment().await? {
        let line = String::from_utf8_lossy(&segment).trim().to_owned();
        if line.chars().any(char::is_alphabetic) {
            show(line.chars().take(PROGRESS_CHARS).collect());
            lines.push(line);
        }
    }
    let status = group.child.wait().await?;
    let tail = lines[lines.len().saturating_sub(FAILURE_LINES)..].join("\n");
    ensure!(
        status.success(),
        "`{name}` failed. Install llama.cpp by hand, then try again.\n{tail}"
    );
    Ok(())
}

async fn install_release(ending: &str, show: &(dyn Fn(String) + Sync)) -> Result<()> {
    let download = find_archive(ending).await?;
    let name = format!("{}.tar.gz", units::digest(&download.url));
    let archive = paths::engines().join(name);
    let mut meter = Meter::new(download.bytes, show);
    download.save(&archive, &mut meter).await?;
    unpack(&archive, show).await?;
    fs::remove_file(archive)?;
    Ok(())
}

/// Asks which archive of the latest release has this ending.
async fn find_archive(ending: &str) -> Result<Download> {
    let url = std::env::var("DO_SOMETHING_RELEASES_URL").unwrap_or_else(|_| RELEASES_URL.into());
    let advice = format!("Cannot get a `{ending}` release from {url}. Install llama.cpp by hand");
    let releases = Api { url, key: None };
    let answer = releases
        .get("latest", RELEASES_TIMEOUT)
        .await
        .context(advice.clone())?;
    let download = answer.ok().and_then(|release| archive_in(&release, ending));
    download.context(advice)
}

fn archive_in(release: &Value, ending: &str) -> Option<Download> {
    let asset = release["assets"].as_array()?.iter().find(|asset| {
        let name = asset["name"].as_str().unwrap_or_default();
        name.starts_with("llama-") && name.ends_with(ending)
    })?;
    let digest = asset["digest"].as_str().unwrap_or_default();
    Some(Download {
        url: asset["browser_download_url"].as_str()?.to_owned(),
        token: None,
        bytes: asset["size"].as_u64()?,
        sha256: digest.strip_prefix("sha256:").map(str::to_owned),
    })
}

/// Unpacks an archive in place of any release that was installed before.
async fn unpack(archive: &Path, show: &(dyn Fn(String) + Sync)) -> Result<()> {
    let unpacked = tempfile::tempdir_in(paths::engines())?;
    let mut tar = Command::new("tar");
    tar.arg("-xzf").arg(archive).arg("-C").arg(unpacked.path());
    run(tar, show).await?;

    let server = WalkDir::new(unpacked.path())
        .into_iter()
        .flatten()
        .find(is_server)
        .context("The release archive holds no llama-server. Install llama.cpp by hand.")?;
    // The whole folder moves, because the binary finds its libraries beside it.
    let folder = server.path().parent().unwrap_or(unpacked.path());
    let target = paths::engines().join("release");
    let _ = fs::remove_dir_all(&target);
    fs::rename(folder, target)?;
    Ok(())
}

fn is_server(entry: &DirEntry) -> bool {
    let name = entry.file_name();
    entry.file_type().is_file() && (name == "llama-server" || name == "llama")
}
