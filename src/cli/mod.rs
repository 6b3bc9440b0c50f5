//! The command line: one file for each command, and the terminal as a frontend.

mod doctor;
mod logging;
mod models;
mod run;
mod serve;
mod setup;
mod status;
mod terminal;

use std::io::IsTerminal;
use std::process::ExitCode;

use anyhow::Result;
use clap::{CommandFactory, Parser, Subcommand};
use do_something_launcher::{lease, supervisor};

use crate::app::App;
use crate::config::{Config, Overrides};
use crate::{acp, secrets, text};

/// A local coding agent for Zed and other ACP editors, with a launcher for llama.cpp
#[derive(Parser)]
#[command(version)]
struct Arguments {
    #[command(subcommand)]
    command: Option<Command>,
    #[command(flatten)]
    overrides: Overrides,
    /// Agree to downloads, installs and edits of settings; never to tools
    #[arg(long, short, global = true)]
    yes: bool,
}

#[derive(Subcommand)]
enum Command {
    /// Be an ACP agent on stdin and stdout (the default)
    Acp,
    /// Run one turn in the terminal
    Run(run::Arguments),
    /// Start llama-server and keep it alive, in the foreground
    Serve(serve::Arguments),
    /// Show the managed server
    Status {
        /// Print JSON
        #[arg(long)]
        json: bool,
    },
    /// Stop the managed server until the next prompt
    Stop {
        /// Only say what would be stopped
        #[arg(long)]
        dry_run: bool,
    },
    /// Show the managed server's log
    Logs {
        /// Go on showing new lines
        #[arg(long, short)]
        follow: bool,
    },
    /// Check a llama.cpp setup, and say how to mend it
    Doctor(doctor::Arguments),
    /// Install an engine and a model, and register with an editor
    Setup(setup::Arguments),
    /// List the models that are here and those that can be downloaded
    Models(models::Arguments),
    /// Print a completion script for a shell
    Completions { shell: clap_complete::Shell },
    #[command(name = lease::SUPERVISE, hide = true)]
    Supervise,
}

const GREETING: &str = "do-something is a coding agent that an editor starts and talks to over ACP.

  do-something setup           get a model and register with your editor
  do-something run \"PROMPT\"    try it here in the terminal
  do-something --help          all commands";

pub fn main() -> ExitCode {
    let arguments = Arguments::parse();
    logging::start();
    let outcome = tokio::runtime::Builder::new_current_thread()
        .enable_all()
        .build()
        .map_err(Into::into)
        .and_then(|runtime| {
            let outcome = runtime.block_on(dispatch(arguments));
            // A thread may still be waiting for a line from the terminal.
            runtime.shutdown_background();
            outcome
        });
    match outcome {
        Ok(true) => ExitCode::SUCCESS,
        Ok(false) => ExitCode::FAILURE,
        Err(error) => {
            terminal::err(&text::visible(&secrets::redact(&format!(
                "error: {error:#}\n"
            ))));
            ExitCode::FAILURE
        }
    }
}

/// Says whether the command succeeded.
async fn dispatch(
    Arguments {
        command,
        overrides,
        yes,
    }: Arguments,
) -> Result<bool> {
    let app = std::sync::Arc::new(App::new(crate::host::Host::of_process(), overrides));
    match command {
        None if std::io::stdin().is_terminal() => terminal::out(&format!("{GREETING}\n")),
        None | Some(Command::Acp) => {
            acp::serve(
                app,
                std::env::current_exe().unwrap_or_else(|_| "do-something".into()),
            )
            .await?
        }
        Some(Command::Run(arguments)) => return run::run(arguments, app, yes).await,
        Some(Command::Doctor(arguments)) => return doctor::run(arguments, &app).await,
        Some(Command::Serve(arguments)) => serve::run(arguments, &app, yes).await?,
        Some(Command::Setup(arguments)) => return setup::run(arguments, &app, yes).await,
        Some(Command::Models(arguments)) => models::run(arguments, &app).await?,
        Some(Command::Status { json }) => status::status(json).await?,
        Some(Command::Stop { dry_run }) => status::stop(dry_run).await?,
        Some(Command::Logs { follow }) => status::logs(follow).await?,
        Some(Command::Supervise) => supervisor::run_detached().await?,
        Some(Command::Completions { shell }) => {
            let mut script = Vec::new();
            clap_complete::generate(
                shell,
                &mut Arguments::command(),
                "do-something",
                &mut script,
            );
            terminal::out(&String::from_utf8_lossy(&script));
        }
    }
    Ok(true)
}

fn load_config(app: &App) -> Result<Config> {
    let config = app.config(&std::env::current_dir()?)?;
    config
        .warning
        .iter()
        .for_each(|warning| terminal::err(&format!("{warning}\n")));
    Ok(config)
}
