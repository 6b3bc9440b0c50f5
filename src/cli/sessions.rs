//! `sessions`: lists the stored threads.

use std::path::PathBuf;

use anyhow::{Context, Result, ensure};
use serde_json::{Value, json};
use unicode_normalization::UnicodeNormalization;

use super::output;
use super::terminal::questions;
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

/// Lets the user pick one of a folder's latest threads, and gives its id.
pub async fn pick(app: &App, folder: PathBuf) -> Result<String> {
    const MOST_SHOWN: usize = 20;
    let keyboard =
        questions::keyboard().context("There is no terminal to pick a thread on. Give its id.")?;
    let mut sessions = list(app, Some(folder)).await;
    sessions.truncate(MOST_SHOWN);
    ensure!(
        !sessions.is_empty(),
        "This folder has no thread to go on with."
    );
    for (number, session) in (1..).zip(&sessions) {
        let title = session.title.as_deref().unwrap_or("Untitled");
        output::stderr_line(&text::one_line(&format!(
            "{number:>2}  {}  {title}",
            updated(session)
        )));
    }
    output::stderr("Which thread? Type its number: ");
    let typed: String = questions::read_line(keyboard).await.nfkc().collect();
    let picked = typed
        .trim()
        .parse::<usize>()
        .ok()
        .and_then(|it| sessions.get(it.checked_sub(1)?));
    Ok(picked.context("No thread was picked.")?.id.clone())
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
