//! Installing llama.cpp: through a package manager that the machine has, else from the project's release archive.

use std::fs;
use std::path::PathBuf;
use std::process::Stdio;

use anyhow::{Context, Result, ensure};
use tokio::io::{AsyncBufReadExt, BufReader};
use tokio::process::Command;

use crate::api::{self, Api};
use crate::download::{Download, Meter};
use crate::engine::{Env, find_program};
use crate::machine::{Gpu, gpu_hardware};
use crate::paths;
use crate::unix::{self, Group};

const RELEASES: &str = "https://api.github.com/repos/ggml-org/llama.cpp/releases";

pub enum Method {
    /// A package manager and its arguments.
    Command(PathBuf, Vec<String>),
    /// The end of an archive's name in the latest release.
    Release(String),
}

impl Method {
    pub fn for_this_machine(env: &Env) -> Self {
        let gpu = gpu_hardware();
        let macos = cfg!(target_os = "macos");
        // Homebrew's Linux build does not use the GPU.
        if let Some(brew) = find_program(&["brew"], env).filter(|_| macos || gpu.is_none()) {
            return Self::Command(brew, vec!["install".into(), "llama.cpp".into()]);
        }
        let conda = find_program(&["micromamba", "mamba", "conda"], env);
        if let Some(conda) = conda.filter(|_| !matches!(gpu, Some(Gpu::Amd | Gpu::Intel))) {
            let package = match gpu {
                Some(Gpu::Nvidia) => "llama.cpp=*=cuda*",
                None if !macos => "llama.cpp=*=cpu*",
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
            return Self::Command(conda, args.map(str::to_owned).into());
        }
        let system = if macos {
            "macos"
        } else if gpu.is_some() {
            "ubuntu-vulkan"
        } else {
            "ubuntu"
        };
        Self::Release(format!(
            "-bin-{system}-{}.tar.gz",
            if cfg!(target_arch = "aarch64") {
                "arm64"
            } else {
                "x64"
            }
        ))
    }

    /// What will be done, for the user to agree to.
    pub fn describe(&self) -> String {
        match self {
            Self::Command(program, args) => {
                format!("Runs `{} {}`.", program.display(), args.join(" "))
            }
            Self::Release(ending) => {
                format!(
                    "Downloads `llama-*{ending}` from llama.cpp's latest release into `{}`.",
                    paths::engines().display()
                )
            }
        }
    }

    pub async fn install(&self, show: &(dyn Fn(String) + Sync)) -> Result<()> {
        unix::private_dir(&paths::engines())?;
        match self {
            Self::Command(program, args) => {
                let mut command = Command::new(program);
                command.args(args);
                run(command, show).await
            }
            Self::Release(ending) => release(ending, show).await,
        }
    }
}

async fn run(mut command: Command, show: &(dyn Fn(String) + Sync)) -> Result<()> {
    let name = command.as_std().get_program().display().to_string();
    command.stdin(Stdio::null()).current_dir(paths::engines());
    let (mut group, output) =
        Group::spawn_piped(command).with_context(|| format!("Cannot run `{name}`"))?;
    let (mut lines, mut said) = (BufReader::new(output).split(b'\n'), Vec::new());
    while let Some(line) = lines.next_segment().await? {
        let line = String::from_utf8_lossy(&line).trim().to_owned();
        if line.chars().any(char::is_alphabetic) {
            show(line.chars().take(70).collect());
            said.push(line);
        }
    }
    let tail = said[said.len().saturating_sub(6)..].join("\n");
    ensure!(
        group.child.wait().await?.success(),
        "`{name}` failed. Install llama.cpp by hand, then try again.\n{tail}"
    );
    Ok(())
}

async fn release(ending: &str, show: &(dyn Fn(String) + Sync)) -> Result<()> {
    let releases = Api {
        url: std::env::var("DO_SOMETHING_RELEASES_URL").unwrap_or_else(|_| RELEASES.into()),
        key: None,
    };
    let by_hand = || {
        format!(
            "Cannot get a `{ending}` release from {}. Install llama.cpp by hand",
            releases.url
        )
    };
    let latest = releases
        .get("latest", 6 * api::QUICK)
        .await
        .with_context(by_hand)?
        .ok()
        .with_context(by_hand)?;
    let mut assets = latest["assets"].as_array().into_iter().flatten();
    let wanted = |name: &str| name.starts_with("llama-") && name.ends_with(ending);
    let asset = assets
        .find(|asset| asset["name"].as_str().is_some_and(wanted))
        .with_context(by_hand)?;
    let download = Download {
        url: asset["browser_download_url"]
            .as_str()
            .with_context(by_hand)?
            .to_owned(),
        token: None,
        bytes: asset["size"].as_u64().with_context(by_hand)?,
        sha256: asset["digest"]
            .as_str()
            .and_then(|digest| digest.strip_prefix("sha256:"))
            .map(str::to_owned),
    };
    let archive = paths::engines().join(crate::units::digest(&download.url) + ".tar.gz");
    download
        .save(&archive, &mut Meter::new(download.bytes, show))
        .await?;

    let unpacked = tempfile::tempdir_in(paths::engines())?;
    let mut tar = Command::new("tar");
    tar.arg("-xzf").arg(&archive).arg("-C").arg(unpacked.path());
    run(tar, show).await?;
    let mut files = walkdir::WalkDir::new(unpacked.path()).into_iter().flatten();
    let server = files.find(|file| {
        file.file_type().is_file()
            && (file.file_name() == "llama-server" || file.file_name() == "llama")
    });
    let server =
        server.context("The release archive holds no llama-server. Install llama.cpp by hand.")?;
    let target = paths::engines().join("release");
    let _ = fs::remove_dir_all(&target);
    // The whole folder moves, because the binary finds its libraries beside it.
    fs::rename(server.path().parent().unwrap_or(unpacked.path()), target)?;
    Ok(fs::remove_file(archive)?)
}
