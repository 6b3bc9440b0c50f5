//! `run`: one turn in the terminal.

use std::collections::BTreeMap;
use std::io::{self, IsTerminal, Read};
use std::path::Path;
use std::process::ExitCode;
use std::sync::Arc;
use std::time::Duration;

use anyhow::{Context, Result, ensure};
use do_something_launcher::unix;
use serde_json::json;

use super::output;
use super::terminal::{Consent, Terminal};
use crate::app::App;
use crate::history::{Log, store};
use crate::host::Host;
use crate::session::{Opening, Part, Session, Stop};
use crate::text;
use crate::workspace::NoEditor;

const MAX_STDIN_BYTES: u64 = 16 << 20;
/// How long the process stays after the turn, so that the warm-up for the next one can finish.
const WARM_UP_GRACE: Duration = Duration::from_secs(2);

#[derive(clap::Args)]
pub struct RunArgs {
    /// What to do; read from stdin if left out, and a last `-` appends stdin
    prompt: Vec<String>,
    /// Go on with this folder's latest session
    #[arg(long = "continue", short = 'c')]
    resume: bool,
    /// Print events as JSON lines
    #[arg(long)]
    json: bool,
}

/// A mistake in usage, which is reported like those that clap finds.
#[derive(Debug, thiserror::Error)]
#[error("`run` needs a prompt, as an argument or on stdin")]
pub struct MissingPrompt;

pub async fn run(args: RunArgs, app: &Arc<App>, consent: Consent) -> Result<ExitCode> {
    let prompt = read_prompt(&args.prompt)?;
    let cwd = std::env::current_dir()?;
    let log = if args.resume {
        open_latest_log(&app.host, &cwd).await?
    } else {
        Log::new(&app.host, &cwd)
    };
    let terminal = Arc::new(if args.json {
        Terminal::with_json_events(&app.host.env, consent)
    } else {
        Terminal::new(&app.host.env, consent)
    });
    let session = Session::open(Opening {
        log,
        cwd,
        frontend: terminal.clone(),
        editor: Arc::new(NoEditor),
        app: app.clone(),
        mcp_servers: BTreeMap::new(),
        remembers: false,
    })?;
    cancel_on_interrupt(session.clone())?;

    let ended = session.prompt(vec![Part::Text(prompt)]).await;
    session.stop_jobs().await;
    terminal.end_line();
    if args.json {
        let error = ended.as_ref().err().map(ToString::to_string);
        let end = json!({
            "type": "end",
            "session": session.id,
            "stop_reason": ended.as_ref().ok(),
            "error": error.as_deref().map(|text| app.host.secrets.redact(text)),
        });
        output::stdout_line(&end.to_string());
    }
    let _ = tokio::time::timeout(WARM_UP_GRACE, session.finish_warm_up()).await;
    match ended {
        Ok(Stop::EndTurn) => Ok(ExitCode::SUCCESS),
        _ => Ok(ExitCode::FAILURE),
    }
}

/// Puts the prompt together from the words on the command line and, if they ask for it, stdin.
fn read_prompt(words: &[String]) -> Result<String> {
    let (typed, wants_stdin) = match words {
        [] => (words, !io::stdin().is_terminal()),
        [typed @ .., last] if last == "-" => (typed, true),
        _ => (words, false),
    };
    let mut prompt = typed.join(" ");
    if wants_stdin {
        prompt += "\n\n";
        prompt += &read_stdin()?;
    } else if unix::is_stdin_piped() {
        // Reading it unasked would hang a script whose stdin stays open.
        output::stderr_line("Stdin is ignored. To add it to the prompt, end the command with `-`.");
    }
    let prompt = text::plain(prompt.trim_start()).trim().to_owned();
    ensure!(!prompt.is_empty(), MissingPrompt);
    Ok(prompt)
}

fn read_stdin() -> Result<String> {
    let mut bytes = Vec::new();
    let length = io::stdin().take(MAX_STDIN_BYTES).read_to_end(&mut bytes)? as u64;
    ensure!(
        length < MAX_STDIN_BYTES,
        "The prompt is larger than 16 MiB. Name the file in the prompt instead."
    );
    Ok(String::from_utf8_lossy(&bytes).into_owned())
}

async fn open_latest_log(host: &Arc<Host>, cwd: &Path) -> Result<Log> {
    // Listing reads the start of every log, which takes too long for the runtime's thread.
    let listing = tokio::task::spawn_blocking({
        let host = host.clone();
        let cwd = cwd.to_owned();
        move || store::list(&host.paths, Some(&cwd))
    });
    let sessions = listing.await?;
    let latest = sessions
        .first()
        .context("This folder has no session to continue. Leave out `--continue`.")?;
    Log::open(host, &latest.id).await
}

fn cancel_on_interrupt(session: Arc<Session>) -> io::Result<()> {
    let interrupted = unix::interrupted()?;
    tokio::spawn(async move {
        interrupted.await;
        session.cancel();
    });
    Ok(())
}
