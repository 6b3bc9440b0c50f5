//! The user's files and commands: through the editor where it offers them, else directly.

mod command;
mod files;
mod place;

use std::collections::HashMap;
use std::path::{Path, PathBuf};
use std::sync::{Arc, Mutex};
use std::time::SystemTime;

use anyhow::{Context, Result, ensure};
use async_trait::async_trait;

pub use self::command::{Ending, Job, MAX_OUTPUT, Outcome, Sign};
pub use self::files::{Document, MAX_FILE, Unreadable, fingerprint, write_atomically};
pub use self::place::{Place, is_secret};

/// What an editor does for us. A method gives `None` if the editor does not offer it.
#[async_trait]
pub trait Editor: Send + Sync {
    async fn read(&self, _path: &Path) -> Option<Result<String>> {
        None
    }

    async fn write(&self, _path: &Path, _text: &str) -> Option<Result<()>> {
        None
    }

    async fn run(&self, _job: &Job<'_>, _folder: &Path) -> Option<Result<Outcome>> {
        None
    }
}

pub struct NoEditor;

impl Editor for NoEditor {}

pub struct Workspace {
    /// The session's folder as the editor spells it.
    pub root: PathBuf,
    pub real_root: PathBuf,
    pub host: Arc<crate::host::Host>,
    editor: Arc<dyn Editor>,
    buffers: Mutex<HashMap<PathBuf, files::Buffer>>,
    /// When the last command started.
    commanded: Mutex<Option<SystemTime>>,
}

impl Workspace {
    pub fn new(
        root: PathBuf,
        editor: Arc<dyn Editor>,
        host: Arc<crate::host::Host>,
    ) -> Result<Self> {
        let missing = || {
            format!(
                "The project folder `{}` is not an absolute path to a folder",
                root.display()
            )
        };
        let real_root = root.canonicalize().with_context(missing)?;
        ensure!(root.is_absolute() && real_root.is_dir(), missing());
        Ok(Self {
            root,
            real_root,
            host,
            editor,
            buffers: Mutex::default(),
            commanded: Mutex::default(),
        })
    }
}
