//! Finds the best level of confinement that works on this machine, by trying each.

use std::fs;
use std::path::{Path, PathBuf};
use std::process::Stdio;
use std::sync::Arc;
use std::time::Duration;

use anyhow::{Context, Result, ensure};
use do_something_launcher::units;
use do_something_launcher::unix::{is_ours, is_root, private_dir};
use tempfile::TempDir;

use super::enter::{CONFINE, Orders};
use super::layout::{Access, Layout, Level};
use super::loopback::Loopback;
use crate::host::unix::shell;
use crate::host::{Host, unix};
use crate::workspace::child_command;
use crate::workspace::process::child::program_outside;

/// `off` turns the sandbox off, and the name of a level allows only that one.
pub const LEVEL_VARIABLE: &str = "DO_SOMETHING_SANDBOX";
const PROBE_TIMEOUT: Duration = Duration::from_secs(10);
/// It passes if the temporary folder can be written, and the project can only be read.
const PROBE: &str = r#"echo >"$TMPDIR/probe" && rm "$TMPDIR/probe" && ! (echo >probe) 2>/dev/null"#;

/// A level that has passed the probe, with the folder that a thread uses it from.
pub struct Working {
    pub level: Level,
    /// Why each better level was passed over.
    pub failures: Vec<String>,
    program: PathBuf,
    folder: TempDir,
    loopback: Option<Loopback>,
}

impl Working {
    /// Tries the levels, best first.
    pub async fn find(host: Arc<Host>, project: Option<PathBuf>) -> Result<Self, String> {
        let mut working = Self::untried(&host).map_err(|error| format!("{error:#}"))?;
        let wanted = host.env.get(LEVEL_VARIABLE);
        for level in candidates(&host, project.as_deref(), &mut working.failures) {
            if let Some(wanted) = &wanted
                && !wanted.eq_ignore_ascii_case(level.name())
            {
                working.failures = vec![format!("{LEVEL_VARIABLE} is `{wanted}`")];
                continue;
            }
            working.level = level;
            let name = working.level.name();
            match working.try_level(&host).await {
                Ok(()) => {
                    tracing::debug!(level = name, failures = ?working.failures, "Found a sandbox");
                    return Ok(working);
                }
                Err(error) => working.failures.push(format!("{name} fails ({error:#})")),
            }
        }
        Err(working.failures.join("; "))
    }

    fn untried(host: &Host) -> Result<Self> {
        let folder = tempfile::Builder::new()
            .prefix("do-something-sandbox-")
            .permissions(unix::permissions(0o700))
            .tempdir()?;
        Ok(Self {
            level: Level::Landlock,
            failures: Vec::new(),
            program: host
                .paths
                .program
                .clone()
                .context("this program cannot find itself")?,
            folder,
            loopback: None,
        })
    }

    /// A system may allow a sandbox and forbid joining a network. Each command then has its own.
    async fn try_level(&mut self, host: &Host) -> Result<()> {
        if let Level::Bubblewrap(program) = &self.level {
            let creating = tokio::time::timeout(PROBE_TIMEOUT, Loopback::create(program, host));
            self.loopback = creating.await?.ok();
            if self.loopback.is_some() && self.probe(host).await.is_ok() {
                return Ok(());
            }
            self.loopback = None;
        }
        self.probe(host).await
    }

    /// Whether one confined command can reach another's server without the real network.
    pub fn shares_loopback(&self) -> bool {
        self.loopback.is_some()
    }

    pub(super) fn folder(&self) -> &Path {
        self.folder.path()
    }

    /// Stores a layout where no confined command can reach it, and gives the line that uses it.
    pub(super) fn line(&self, layout: &Layout, command: &str) -> Result<String> {
        let loopback = self.loopback.as_ref().filter(|_| !layout.network);
        let orders = serde_json::to_vec(&Orders {
            level: self.level.clone(),
            layout: layout.clone(),
            loopback: loopback.map(Loopback::paths),
        })?;
        // The file is named by its content, since a job may not have read the last one yet.
        let file = self.folder().join(units::digest(&orders));
        if !file.exists() {
            fs::write(&file, orders)?;
        }
        let (program, file) = (self.program.to_string_lossy(), file.to_string_lossy());
        Ok(shlex::try_join([
            "exec", &program, CONFINE, &file, "--", command,
        ])?)
    }

    async fn probe(&self, host: &Host) -> Result<()> {
        let own_folder = self.folder().canonicalize()?;
        let mut layout = Layout {
            project: own_folder.join("probe"),
            temporary: own_folder.join("tmp"),
            ..Layout::default()
        };
        private_dir(&layout.project)?;
        private_dir(&layout.temporary)?;
        layout.rules.insert(own_folder, Access::Hidden);
        layout.widen(layout.project.clone(), Access::Read);
        layout.widen(layout.temporary.clone(), Access::Write);

        let mut command = child_command(shell(), host);
        command
            .args(["-c", &self.line(&layout, PROBE)?])
            .stdin(Stdio::null())
            .kill_on_drop(true);
        let output = tokio::time::timeout(PROBE_TIMEOUT, command.output()).await??;
        let complaint = String::from_utf8_lossy(&output.stderr);
        let reason = complaint
            .lines()
            .next()
            .unwrap_or("it did not stop a write");
        ensure!(output.status.success(), "{reason}");
        Ok(())
    }
}

fn candidates(host: &Host, project: Option<&Path>, failures: &mut Vec<String>) -> Vec<Level> {
    if cfg!(target_os = "macos") {
        return vec![Level::Seatbelt];
    }
    // Root in a user namespace has no rights over another user's files.
    if is_root() && project.is_some_and(|project| !is_ours(project).unwrap_or(true)) {
        failures.push("the project belongs to another user".into());
        return vec![Level::Landlock];
    }
    match program_outside("bwrap", project, host) {
        Some(path) => vec![Level::Bubblewrap(path), Level::Landlock],
        None => {
            failures.push("bubblewrap is not installed".into());
            vec![Level::Landlock]
        }
    }
}
