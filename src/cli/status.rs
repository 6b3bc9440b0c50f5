//! `status`, `stop` and `logs`: the managed server from outside.

use std::fs::File;
use std::io::{self, Read, Seek, SeekFrom};
use std::path::Path;
use std::time::Duration;

use anyhow::Result;
use do_something_launcher::{lease, paths};

use super::output;
use crate::text;

const NOT_RUNNING: &str = "No managed server is running.";
const FOLLOW_INTERVAL: Duration = Duration::from_millis(200);

#[derive(clap::Args)]
pub struct StatusArgs {
    /// Print JSON
    #[arg(long)]
    json: bool,
}

pub async fn status(args: StatusArgs) -> Result<()> {
    let status = lease::status().await?;
    if args.json {
        output::stdout_line(&serde_json::to_string(&status)?);
    } else {
        output::stdout_line(&status.to_string());
    }
    Ok(())
}

#[derive(clap::Args)]
pub struct StopArgs {
    /// Only say what would be stopped
    #[arg(long)]
    dry_run: bool,
}

pub async fn stop(args: StopArgs) -> Result<()> {
    let message = if args.dry_run {
        describe_stop().await?
    } else {
        stop_server().await?
    };
    output::stdout_line(&message);
    Ok(())
}

async fn describe_stop() -> Result<String> {
    let status = lease::status().await?;
    if status.is_running() {
        Ok(format!("Would stop the server that is {status}"))
    } else {
        Ok(NOT_RUNNING.into())
    }
}

/// Stops the server, and gives the words for what happened.
async fn stop_server() -> Result<String> {
    let was_serve = lease::connect()
        .await?
        .is_some_and(|(hello, _)| hello.foreground);
    let unload_only = false;
    let before = lease::stop(unload_only).await?;
    if was_serve {
        Ok("Stopped the server, and ended `do-something serve`.".into())
    } else if before.is_running() {
        Ok(format!("Stopped {}.", before.model.unwrap_or_default()))
    } else {
        Ok(NOT_RUNNING.into())
    }
}

#[derive(clap::Args)]
pub struct LogsArgs {
    /// Go on showing new lines
    #[arg(long, short)]
    follow: bool,
}

pub async fn logs(args: LogsArgs) -> Result<()> {
    let log = paths::log();
    if !args.follow && !log.exists() {
        output::stderr_line("There is no log yet: no managed server has run.");
    }
    let mut offset = print_from(&log, 0)?;
    if !args.follow {
        return Ok(());
    }
    loop {
        tokio::time::sleep(FOLLOW_INTERVAL).await;
        offset = print_from(&log, offset)?;
    }
}

/// Prints the log from `offset` on, if there is a log. Gives the offset at which to go on.
fn print_from(log: &Path, offset: u64) -> io::Result<u64> {
    let Ok(mut file) = File::open(log) else {
        return Ok(offset);
    };
    // A shorter file is a new one, begun when the last reached its bound.
    let is_new_file = file.metadata()?.len() < offset;
    let start = if is_new_file { 0 } else { offset };
    file.seek(SeekFrom::Start(start))?;
    let mut bytes = Vec::new();
    let length = file.read_to_end(&mut bytes)? as u64;
    output::stdout(&text::visible(&String::from_utf8_lossy(&bytes)));
    Ok(start + length)
}
