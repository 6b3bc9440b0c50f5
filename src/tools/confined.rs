//! Runs a command in the sandbox, and asks the user about it if the sandbox stops it.

use super::checkpointed;
use super::context::Context;
use super::error::{Error, Result};
use super::shell::{Finished, Run};
use crate::event::Body;
use crate::permissions::Need;
use crate::text;
use crate::workspace::Ending;
use crate::workspace::sandbox::{Access, Confined};

/// How many bytes of its output the question about a stopped command shows.
const SHOWN_OF_FAILURE: usize = 800;

const STOPPED_IN_PLAN_MODE: &str = "The sandbox may have caused this: in plan mode a command can \
    change nothing and has no network. Submit your plan with update_plan.";
const STOPPED: &str = "The sandbox may have caused this: a command cannot use the network, read \
    secrets, or write to .git or outside the project. The user did not allow it to run outside. \
    Go on without it if you can, and say so in your answer.";
const MAY_HAVE_BEEN_STOPPED: &str = "This ran in a sandbox, with no network, no secrets, and no \
    writes to .git or outside the project.";

pub async fn run(run: Run<'_>, access: Access, context: &mut Context<'_>) -> Result<Finished> {
    let can_write = access == Access::Write;
    if can_write {
        checkpointed::begin(context).await?;
    }
    let confining =
        (context.workspace.sandbox).confine(run.command, access, context.sandbox.clone());
    let confined = context
        .unless_cancelled(confining)
        .await?
        .map_err(|error| {
            Error::Failed(format!(
                "Error: the sandbox could not be prepared, so nothing was run: {error:#}."
            ))
        })?;
    let mut finished = run.as_line(&confined.line, context).await;
    if can_write {
        if let (Some(remark), Ok(finished)) =
            (hold_new_files(&confined, context).await, &mut finished)
        {
            finished.report += &format!("\n{remark}");
        }
        checkpointed::end(context).await?;
    }
    let mut finished = finished?;

    let remark = match finished.ending {
        // A pipeline succeeds if its last command does, whatever became of the others.
        Ending::Exited(0)
            if run.command.contains(['|', ';']) && confined.seems_denied("", &finished.report) =>
        {
            MAY_HAVE_BEEN_STOPPED
        }
        Ending::Exited(0) | Ending::Cancelled => return Ok(finished),
        _ if !confined.seems_denied(run.command, &finished.report) => return Ok(finished),
        _ if !can_write => STOPPED_IN_PLAN_MODE,
        _ if may_run_outside(run.command, &finished.report, context).await => {
            return run.unconfined(context).await;
        }
        _ => STOPPED,
    };
    finished.report += &format!("\n{remark}");
    Ok(finished)
}

async fn may_run_outside(command: &str, report: &str, context: &mut Context<'_>) -> bool {
    // The question takes the place of an editor's terminal, so it must show what went wrong.
    if matches!(context.card.as_card().body, Some(Body::Terminal { .. })) {
        let report = context.workspace.host.secrets.redact(report);
        let shown = text::clip_middle(&report, SHOWN_OF_FAILURE);
        context.card.set_body(Body::code(&shown));
    }
    context.permit(Need::Unconfined(command)).await.is_ok()
}

/// Disarms new files that would run by themselves. The user is told, and so is the model.
async fn hold_new_files(confined: &Confined, context: &Context<'_>) -> Option<String> {
    let remark = match confined.hold_new_files().await {
        Ok(held) if held.is_empty() => return None,
        Ok(held) => {
            let names = held
                .iter()
                .map(|path| text::code(&context.workspace.name_of(path)));
            format!(
                "The command created something that could run by itself, so it was renamed to {}. \
                 The user can rename it back.",
                names.collect::<Vec<_>>().join(", ")
            )
        }
        Err(error) => format!("The command created something that could run by itself: {error:#}."),
    };
    context.card.warn_once(&remark);
    Some(remark)
}
