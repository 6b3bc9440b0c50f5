//! Confines a command. `docs/permissions.md` says what each level stops.
//!
//! A [`Layout`] says what the command may read and write. It goes into a file, and the command line
//! becomes `do-something confine FILE COMMAND`. So the same line serves our own shell and an
//! editor's terminal, and a command can never run if its confinement fails.

mod bubblewrap;
mod denial;
mod enter;
#[cfg(target_os = "linux")]
mod landlock;
mod layout;
mod loopback;
mod plan;
mod probe;
mod samples;
mod seatbelt;
#[cfg(target_os = "linux")]
mod seccomp;
mod survey;
mod toolchains;

use std::path::PathBuf;
use std::sync::{Arc, Mutex};

use anyhow::{Result, anyhow};
use tokio::sync::OnceCell;

pub use self::enter::{CONFINE, IN_OUR_GROUP, enter};
use self::layout::Layout;
pub use self::layout::{Access, Level};
use self::plan::Site;
pub use self::probe::{LEVEL_VARIABLE, Working};
use self::survey::Survey;
pub use self::survey::hold;
use super::blocking;
use crate::config::SandboxSettings;
use crate::host::Host;

/// One thread's sandbox. Nothing is probed or created until it is first needed.
pub struct Sandbox {
    project: PathBuf,
    host: Arc<Host>,
    working: OnceCell<Result<Arc<Working>, String>>,
    /// The project as it was last seen while a confined job ran.
    watched: Mutex<Option<Survey>>,
}

/// A command that is ready to run in the sandbox.
pub struct Confined {
    /// The line to run in place of the command.
    pub line: String,
    layout: Layout,
    survey: Survey,
    working: Arc<Working>,
}

impl Sandbox {
    pub fn new(project: PathBuf, host: Arc<Host>) -> Self {
        Self {
            project,
            host,
            working: OnceCell::new(),
            watched: Mutex::default(),
        }
    }

    /// The best level that works for this project, or why none does.
    pub async fn level(&self) -> Result<Level, String> {
        Ok(self.working().await?.level.clone())
    }

    async fn working(&self) -> Result<Arc<Working>, String> {
        let probing = async || {
            plan::check_project(&self.project, &self.host.paths.home)?;
            let working = Working::find(self.host.clone(), Some(self.project.clone())).await;
            working.map(Arc::new)
        };
        self.working.get_or_init(probing).await.clone()
    }

    /// What runs by itself and has appeared since the last call, if that one went on watching.
    pub async fn newcomers(&self, goes_on_watching: bool) -> Vec<PathBuf> {
        let before = self.watched.lock().unwrap().clone();
        if before.is_none() && !goes_on_watching {
            return Vec::new();
        }
        let project = self.project.clone();
        let now = blocking::run(move || Survey::of(&project, &project)).await;
        let new = before.map(|before| now.new_since(&before));
        *self.watched.lock().unwrap() = goes_on_watching.then_some(now);
        new.unwrap_or_default()
    }

    /// Prepares a command that gets this access to the project. It may only read the paths in
    /// `read_only`, unless the user's settings name them as writable.
    pub async fn confine(
        &self,
        command: &str,
        access: Access,
        settings: SandboxSettings,
        read_only: Vec<PathBuf>,
    ) -> Result<Confined> {
        let working = self.working().await.map_err(|why| anyhow!(why))?;
        let (project, host) = (self.project.clone(), self.host.clone());
        let command = command.to_owned();
        blocking::run(move || {
            let site = Site::prepare(&host, &project, working.folder())?;
            let survey = Survey::of(site.top, &project);
            let mut layout = site.layout(access, &settings, &survey);
            site.keep_from_writes(read_only, &settings, &mut layout);
            Ok(Confined {
                line: working.line(&layout, &command)?,
                layout,
                survey,
                working,
            })
        })
        .await
    }
}

impl Confined {
    /// Whether a command that failed with this output was likely stopped by the sandbox.
    pub fn seems_denied(&self, command: &str, output: &str) -> bool {
        denial::is_likely(command, output, &self.layout, &self.working.level)
    }

    /// Whether the command can reach a server that another confined command has started.
    pub fn reaches_jobs(&self) -> bool {
        self.layout.network || self.working.shares_loopback()
    }

    /// Renames whatever the command has created that would run by itself, and gives the new paths.
    pub async fn hold_new_files(&self) -> Result<Vec<PathBuf>> {
        let before = self.survey.clone();
        blocking::run(move || before.hold_what_is_new()).await
    }
}
