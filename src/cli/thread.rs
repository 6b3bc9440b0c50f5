//! What `run` and `chat` share: the flags that choose a thread, and opening it.

use std::collections::BTreeMap;
use std::path::{Path, PathBuf};
use std::sync::Arc;

use anyhow::{Context, Result};

use super::{mentions, sessions};
use crate::app::App;
use crate::config::Thinking;
use crate::event::Frontend;
use crate::history::store::{NoSuchSession, is_same_folder};
use crate::history::{Log, query};
use crate::session::{Opening, Part, Session};
use crate::text;
use crate::workspace::NoEditor;

#[derive(Default, clap::Args)]
pub struct ThreadArgs {
    /// Go on with this folder's latest session
    #[arg(long = "continue", short = 'c', conflicts_with = "resume")]
    continues: bool,
    /// Go on with a session that `sessions` lists, or pick one
    #[arg(long, value_name = "ID", num_args = 0..=1, default_missing_value = "")]
    resume: Option<String>,
    /// How much the model reasons before it answers
    #[arg(long, value_name = "LEVEL")]
    thinking: Option<Thinking>,
    /// Attach an image to the prompt; can be repeated
    #[arg(long = "image", value_name = "FILE")]
    images: Vec<PathBuf>,
}

impl ThreadArgs {
    pub fn resuming(resume: Option<String>) -> Self {
        Self {
            resume,
            ..Self::default()
        }
    }

    pub fn images(&self) -> Result<Vec<Part>> {
        self.images
            .iter()
            .map(|path| mentions::image_part(path))
            .collect()
    }

    /// With `remembers`, a new thread starts from the user's last picks.
    pub async fn open(
        &self,
        app: &Arc<App>,
        frontend: Arc<dyn Frontend>,
        remembers: bool,
    ) -> Result<Arc<Session>> {
        let here = std::env::current_dir()?;
        let (log, cwd) = if let Some(id) = &self.resume {
            let id = match id.as_str() {
                "" => sessions::pick(app, here.clone()).await?,
                id => id.to_owned(),
            };
            let log = open_log(app, &id).await?;
            let cwd = folder_for(&log, here, &*frontend);
            (log, cwd)
        } else if self.continues {
            let sessions = sessions::list(app, Some(here.clone())).await;
            let latest = sessions
                .first()
                .context("This folder has no thread to continue. Leave out `--continue`.")?;
            (open_log(app, &latest.id).await?, here)
        } else {
            (Log::new(&app.host, &here), here)
        };
        let session = Session::open(Opening {
            log,
            cwd,
            frontend,
            editor: Arc::new(NoEditor),
            other_folders: Vec::new(),
            app: app.clone(),
            mcp_servers: BTreeMap::new(),
            remembers,
        })?;
        if let Some(level) = self.thinking {
            session.pick_thinking(level)?;
        }
        Ok(session)
    }
}

async fn open_log(app: &App, id: &str) -> Result<Log> {
    Log::open(&app.host, id).await.map_err(|error| {
        if error.is::<NoSuchSession>() {
            anyhow::anyhow!("There is no thread `{id}`. `do-something sessions --all` lists them.")
        } else {
            error
        }
    })
}

/// A thread goes on in its own project, since all that the model knows is about that one.
/// If that folder is gone, the project is taken to have moved here.
fn folder_for(log: &Log, here: PathBuf, frontend: &dyn Frontend) -> PathBuf {
    let is_here = |folder: &Path| is_same_folder(folder, &here);
    match query::folders(log.entries()).last() {
        Some(own) if own.is_dir() && !query::folders(log.entries()).any(is_here) => {
            let name = text::code(&own.to_string_lossy());
            frontend.notice(&format!("This thread works in {name}."));
            own.to_owned()
        }
        _ => here,
    }
}
