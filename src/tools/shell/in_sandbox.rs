//! Runs a command in the sandbox, and asks the user about it if the sandbox stops it.

use std::path::PathBuf;

use super::file_changes::Recording;
use super::running::{Finished, Run};
use crate::event::Body;
use crate::permissions::{Denial, Need, Permit};
use crate::text;
use crate::tools::context::Context;
use crate::tools::error::{Error, Result};
use crate::workspace::process::jobs;
use crate::workspace::sandbox::{Access, Confined};
use crate::workspace::{Ending, Workspace, kept_in_group};

/// How many bytes of its output the question about a stopped command shows.
const SHOWN_OF_FAILURE: usize = 800;

const STOPPED_IN_PLAN_MODE: &str = "The sandbox may have caused this: in plan mode a command can \
    change nothing and has no network. Submit your plan with update_plan.";
const STOPPED: &str = "The sandbox may have caused this: a command cannot use the network, read \
    secrets, or write to .git, to large data files or outside the project. The user did not allow it to run outside. \
    Go on without it if you can, and say so in your answer.";
const MAY_HAVE_BEEN_STOPPED: &str = "This ran in a sandbox, with no network, no secrets, and no \
    writes to .git or outside the project.";

pub async fn run(run: Run<'_>, access: Access, context: &mut Context<'_>) -> Result<Finished> {
    let (confined, mut finished) = run_in_sandbox(run, access, context).await?;
    if has_missed_own_server(run.command, &finished.report, &confined, context.workspace) {
        return Ok(finished);
    }
    // The report may name a saved file of ours, which is hidden and was never asked for.
    let output = finished
        .report
        .replace(&*context.outputs.to_string_lossy(), "");
    if matches!(finished.ending, Ending::Exited(0) | Ending::StillRunning) {
        // A line succeeds if its last command does, whatever became of the others.
        let has_several_commands = run.command.contains(['|', ';', '&']);
        if has_several_commands && confined.seems_denied("", &output) {
            finished.report += &format!("\n{MAY_HAVE_BEEN_STOPPED}");
        }
        return Ok(finished);
    }
    let is_cancelled = finished.ending == Ending::Cancelled;
    if is_cancelled || !confined.seems_denied(run.command, &output) {
        return Ok(finished);
    }
    if access != Access::Write {
        finished.report += &format!("\n{STOPPED_IN_PLAN_MODE}");
        return Ok(finished);
    }
    let Err(denial) = ask_to_run_outside(run.command, &finished.report, context).await else {
        return run.unconfined(context).await;
    };
    finished.report += &format!("\n{STOPPED}");
    if let Denial::RejectedBecause(reason) = denial {
        finished.report += &format!(" The user said: {reason}");
    }
    Ok(finished)
}

/// Runs the command once. If it can write, what it changes is logged.
async fn run_in_sandbox(
    run: Run<'_>,
    access: Access,
    context: &mut Context<'_>,
) -> Result<(Confined, Finished)> {
    let recording = match access {
        Access::Write => Some(Recording::begin(context).await?),
        _ => None,
    };
    let uncopied = recording.as_ref().map(|it| it.uncopied.clone());
    let line = kept_in_group(run.command);
    let confined = confine(&line, access, uncopied.unwrap_or_default(), context).await?;
    let mut finished = run.confined(&confined, context).await;
    if let Some(recording) = recording {
        if let Some(remark) = describe_held(confined.hold_new_files().await, context.workspace) {
            context.card.warn_once(&remark);
            if let Ok(finished) = &mut finished {
                finished.report += &format!("\n{remark}");
            }
        }
        recording.end(context).await?;
    }
    Ok((confined, finished?))
}

async fn confine(
    command: &str,
    access: Access,
    read_only: Vec<PathBuf>,
    context: &Context<'_>,
) -> Result<Confined> {
    let sandbox = &context.workspace.sandbox;
    let mut settings = context.sandbox.clone();
    settings.readable.push(jobs::logs_folder(context.outputs));
    let confining = sandbox.confine(command, access, settings, read_only);
    let confined = context.unless_cancelled(confining).await?;
    confined.map_err(|error| {
        Error::Failed(format!(
            "Error: the sandbox could not be prepared, so nothing was run: {error:#}."
        ))
    })
}

async fn ask_to_run_outside(
    command: &str,
    report: &str,
    context: &mut Context<'_>,
) -> std::result::Result<Permit, Denial> {
    // The question takes the place of an editor's terminal, so it must show what went wrong.
    if matches!(context.card.as_card().body, Some(Body::Terminal { .. })) {
        let report = context.workspace.host.secrets.redact(report);
        let shown = text::clip_middle(&report, SHOWN_OF_FAILURE);
        context.card.set_body(Body::code(&shown));
    }
    let card = context.card.as_card();
    context.gate.permit(Need::Unconfined(command), card).await
}

/// The words about new files that would have run by themselves, if there were any.
pub fn describe_held(held: anyhow::Result<Vec<PathBuf>>, workspace: &Workspace) -> Option<String> {
    match held {
        Ok(held) if held.is_empty() => None,
        Ok(held) => {
            let names = held.iter().map(|path| text::code(&workspace.name_of(path)));
            Some(format!(
                "A command created a file that other programs execute automatically, so it was renamed to {}. \
                 The user can rename it back.",
                names.collect::<Vec<_>>().join(", ")
            ))
        }
        Err(error) => Some(format!(
            "A command created a file that other programs execute automatically: {error:#}."
        )),
    }
}

/// Whether a command has failed to connect to a server of this thread's. That is not ready or has a
/// fault, and would answer no better outside the sandbox.
fn has_missed_own_server(
    command: &str,
    output: &str,
    confined: &Confined,
    workspace: &Workspace,
) -> bool {
    const THIS_MACHINE: &[&str] = &["localhost", "127.0.0.1", "0.0.0.0", "[::1]"];
    const NO_ANSWER: &[&str] = &["refused", "failed to connect"];
    let output = output.to_lowercase();
    THIS_MACHINE.iter().any(|name| command.contains(name))
        && NO_ANSWER.iter().any(|words| output.contains(words))
        && confined.reaches_jobs()
        && workspace.jobs.has_any_in_sandbox()
}
