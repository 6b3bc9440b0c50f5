//! The user's last picks, stored for the next thread. The permission mode is never among them.

use serde::{Deserialize, Serialize};
use tokio::sync::Mutex;

use crate::config::Thinking;
use crate::host::DataFile;
use crate::host::Paths;

/// The content of `choices.json`, which is a released format.
#[derive(Default, Serialize, Deserialize)]
#[serde(default)]
pub struct Remembered {
    /// The config's own choice at the time. If the user has changed it since, that wish is newer.
    pub default_profile: String,
    pub profile: String,
    pub model: Option<String>,
    pub thinking: Thinking,
}

pub struct RememberedFile {
    file: DataFile,
    /// Keeps an older write from landing after a newer one.
    writing: Mutex<()>,
}

impl RememberedFile {
    pub fn new(paths: &Paths) -> Self {
        Self {
            file: DataFile::new(paths, "choices.json"),
            writing: Mutex::default(),
        }
    }

    /// A file that is missing or damaged remembers nothing.
    pub fn read(&self) -> Option<Remembered> {
        self.file.read()
    }

    /// A pick holds in its own thread even if it cannot be stored, so a failure is only logged.
    pub async fn write(&self, picks: &Remembered) {
        let _turn = self.writing.lock().await;
        if let Err(error) = self.file.write(picks).await {
            tracing::warn!("Cannot remember the choice: {error:#}");
        }
    }
}
