//! `/jobs`: lists the background jobs, or stops them.

use super::invocation::{Invocation, Response};
use crate::agent::{TurnResult, jobs};
use crate::text;
use crate::tools::describe_job;
use crate::workspace::process::jobs::BackgroundJob;

const USAGE: &str = "Use `/jobs`, `/jobs stop PID` or `/jobs stop all`.";

pub async fn run(invocation: Invocation<'_>) -> TurnResult<Response> {
    let words: Vec<&str> = invocation.argument.split_whitespace().collect();
    match words[..] {
        [] => Ok(list(&invocation.conversation.workspace.jobs.list())),
        ["stop", which] => stop(which, invocation).await,
        _ => Ok(Response::answer(USAGE)),
    }
}

fn list(jobs: &[BackgroundJob]) -> Response {
    if jobs.is_empty() {
        return Response::answer("This thread has no background jobs.");
    }
    let mut answer = String::new();
    for job in jobs {
        let log = text::code(&job.log.path.to_string_lossy());
        answer += &format!("- {} Log: {log}\n", describe_job(job));
    }
    Response::Answer(answer)
}

async fn stop(which: &str, invocation: Invocation<'_>) -> TurnResult<Response> {
    let workspace = invocation.conversation.workspace.clone();
    let is_picked = |pid: u32| which == "all" || which.parse() == Ok(pid);
    let stopped = workspace.jobs.stop(is_picked).await;
    if stopped.is_empty() {
        return Ok(Response::answer(format!("No such job is running. {USAGE}")));
    }
    jobs::review_new_files(&workspace, None, invocation.controls).await;
    let lines: Vec<String> = stopped.iter().map(describe_job).collect();
    invocation.conversation.record_note(&lines.join(" "))?;
    Ok(Response::Answer(lines.join("\n\n")))
}
