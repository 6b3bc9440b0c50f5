//! `sessions`: lists the stored threads.

use std::path::PathBuf;

use anyhow::Result;
use serde_json::{Value, json};

use super::output;
use crate::app::App;
use crate::history::store::{self, Listed};
use crate::text;
use crate::workspace::blocking;

#[derive(clap::Args)]
pub struct SessionsArgs {
    /// List those of every folder
    #[arg(long)]
    all: bool,
    /// Print JSON
    #[arg(long)]
    json: bool,
}

pub async fn run(args: SessionsArgs, app: &App) -> Result<()> {
    let here = std::env::current_dir()?;
    let sessions = list(app, (!args.all).then_some(here)).await;
    if args.json {
        let sessions: Vec<Value> = sessions.iter().map(as_json).collect();
        output::stdout_line(&json!({"sessions": sessions}).to_string());
        return Ok(());
    }
    if sessions.is_empty() {
        output::stderr_line("There are no sessions here. `do-something chat` begins one.");
    }
    for session in &sessions {
        let title = session.title.as_deref().unwrap_or("Untitled");
        let mut line = format!("{}  {}  {title}", session.id, updated(session));
        if args.all {
            line += &format!("  ({})", session.cwd.display());
        }
        output::stdout_line(&text::one_line(&line));
    }
    Ok(())
}

/// The sessions of one folder or of all, newest first.
pub async fn list(app: &App, folder: Option<PathBuf>) -> Vec<Listed> {
    let host = app.host.clone();
    // Listing reads the start of every log, which takes too long for the runtime's thread.
    blocking::run(move || store::list(&host.paths, folder.as_deref())).await
}

fn as_json(session: &Listed) -> Value {
    json!({
        "id": session.id,
        "title": session.title,
        "cwd": session.cwd.to_string_lossy(),
        "updated": updated(session),
    })
}

fn updated(session: &Listed) -> String {
    humantime::format_rfc3339_seconds(session.updated).to_string()
}
