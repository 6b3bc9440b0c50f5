//! `run`: one turn in the terminal.

use std::io::{self, IsTerminal, Read};
use std::sync::Arc;
use std::time::Duration;

use anyhow::{Context, Result, ensure};
use clap::CommandFactory;
use do_something_launcher::unix;
use serde_json::json;

use super::terminal::{self, Terminal};
use crate::agent::{Opening, Part, Session, Stop};
use crate::app::App;
use crate::history::{Log, store};
use crate::text;
use crate::workspace::NoEditor;

const MAX_PROMPT: u64 = 16 << 20;

#[derive(clap::Args)]
pub struct Arguments {
    /// What to do; read from stdin if left out, and a last `-` appends stdin
    prompt: Vec<String>,
    /// Go on with this folder's latest session
    #[arg(long = "continue", short = 'c')]
    resume: bool,
    /// Print events as JSON lines
    #[arg(long)]
    json: bool,
}

fn prompt(words: &[String]) -> Result<String> {
    let typed = words.strip_suffix(&["-".to_owned()]).unwrap_or(words);
    let mut bytes = typed.join(" ").into_bytes();
    if typed.len() < words.len() || (words.is_empty() && !io::stdin().is_terminal()) {
        bytes.extend(b"\n\n");
        let piped = io::stdin().take(MAX_PROMPT).read_to_end(&mut bytes)? as u64;
        ensure!(
            piped < MAX_PROMPT,
            "The prompt is larger than 16 MiB. Name the file in the prompt instead."
        );
    } else if unix::is_stdin_piped() {
        // Reading it unasked would hang a script whose stdin stays open.
        terminal::err("Stdin is ignored. To add it to the prompt, end the command with `-`.\n");
    }
    let prompt = text::plain(String::from_utf8_lossy(&bytes).trim_start())
        .trim()
        .to_owned();
    if prompt.is_empty() {
        let missing = clap::error::ErrorKind::MissingRequiredArgument;
        super::Arguments::command()
            .error(missing, "`run` needs a prompt, as an argument or on stdin")
            .exit();
    }
    Ok(prompt)
}

pub async fn run(arguments: Arguments, app: Arc<App>, yes: bool) -> Result<bool> {
    let prompt = prompt(&arguments.prompt)?;
    let cwd = std::env::current_dir()?;
    let log = match arguments.resume {
        true => {
            let latest = store::list(&app.host.paths, Some(&cwd)).into_iter().next();
            Log::open(
                &app.host,
                &latest
                    .context("This folder has no session to continue. Leave out `--continue`.")?
                    .id,
            )
            .await?
        }
        false => Log::new(&app.host, &cwd),
    };
    let terminal = Arc::new(Terminal::new(arguments.json, yes));
    let (frontend, editor) = (terminal.clone(), Arc::new(NoEditor));
    let session = Session::open(Opening {
        log,
        cwd,
        frontend,
        editor,
        app,
        mcp_servers: Default::default(),
        remembers: false,
    })?;
    let (interrupted, cancelled) = (unix::interrupted()?, session.clone());
    tokio::spawn(async move {
        interrupted.await;
        cancelled.cancel();
    });
    let outcome = session.prompt(vec![Part::Text(prompt)]).await;
    terminal.settle();
    if arguments.json {
        let (stop, error) = (outcome.as_ref().ok(), outcome.as_ref().err());
        terminal::out(&format!(
            "{}\n",
            json!({"type": "end", "session": session.id, "stop_reason": stop, "error": error})
        ));
    }
    let _ = tokio::time::timeout(Duration::from_secs(2), session.finish_warm_up()).await;
    Ok(outcome == Ok(Stop::EndTurn))
}
