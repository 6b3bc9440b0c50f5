//! Background jobs as the model meets them: starting one, reading its output and stopping it.

use std::io::Cursor;
use std::sync::LazyLock;
use std::time::{Duration, Instant};

use regex::Regex;
use tokio::time::sleep;

use crate::host::system::Spelling;
use crate::permissions::rules;
use crate::text;
use crate::tools::context::Context;
use crate::tools::error::{Error, Result};
use crate::tools::output::saving;
use crate::tools::output::saving::Content;
use crate::workspace::process::jobs::{Adoption, BackgroundJob, JobState, Origin};
use crate::workspace::sandbox::Confined;
use crate::workspace::{Leftover, Place, Workspace};

/// How the words about a new job begin.
const STILL_RUNNING: &str = "Still running in the background";

/// An `&` that ends a command, and is no part of `&&`, `2>&1`, `|&` or an address.
static AMPERSAND: LazyLock<Regex> =
    LazyLock::new(|| Regex::new(r"[^&|>]&(?:[\s)]|$)").expect("the pattern is valid"));
/// `kill` with any signal that ends a process, and then the ids.
static KILL: LazyLock<Regex> = LazyLock::new(|| {
    let pattern = r"(?x)
        \bkill
        (?:\ +-(?: 2 | 9 | 15 | (?:SIG)?(?:INT|KILL|TERM) ))?  # The signal is optional.
        (?<pids>(?:\ +\d+\b)+)";
    Regex::new(pattern).expect("the pattern is valid")
});

/// What may follow a `kill` at the start of a line.
static AFTER_KILL: LazyLock<Regex> = LazyLock::new(|| {
    let pattern = r"(?s)^(?: *2> ?/dev/null)?(?: *\|\| *true)? *(?:$|(?:;|&&|\n)\s*(?<rest>.*))";
    Regex::new(pattern).expect("the pattern is valid")
});
/// A line that begins by asking the shell about its jobs.
static JOB_CONTROL: LazyLock<Regex> = LazyLock::new(|| {
    let pattern = r"^\s*(?:jobs(?:$|[\s;])|(?:kill|wait|fg)(?: +-\w+)? +%)";
    Regex::new(pattern).expect("the pattern is valid")
});
const WAIT_INTERVAL: Duration = Duration::from_millis(100);
const LAST_WORDS_TIME: Duration = Duration::from_secs(2);

/// Whether a command line seems meant to leave something running.
pub fn is_meant_to_linger(command: &str) -> bool {
    let waits_for_all = command.trim_end().ends_with("wait");
    (AMPERSAND.is_match(command) && !waits_for_all) || command.contains("setsid ")
}

/// Keeps what a command has left running, and gives the words that tell the model so.
pub async fn adopt(
    leftover: Leftover,
    command: &str,
    confined: Option<&Confined>,
    context: &mut Context<'_>,
) -> Result<String> {
    let adoption = Adoption {
        leftover,
        command,
        origin: confined.map_or(Origin::Model, |_| Origin::ModelInSandbox),
        outputs: context.outputs,
        secrets: confined.map_or(&context.workspace.host.secrets, |it| &it.secrets),
    };
    let BackgroundJob {
        pid,
        log,
        processes,
        ..
    } = match context.workspace.jobs.adopt(adoption) {
        Ok(job) => job,
        Err(why) => {
            return Ok(format!(
                "What it left running was stopped, because {why:#}."
            ));
        }
    };
    // An undo must stop at this turn, even if no change of it is known.
    let gap = format!("`/undo` cannot take back what job {pid} has done in the background.");
    context.ledger.record_uncovered(gap).map_err(Error::Fatal)?;
    let mut ports = String::new();
    if let Some(confined) = confined {
        for (inside, outside) in confined.keep_as_job(processes).await {
            ports += &format!(" It listens on port {inside}.");
            if inside != outside {
                let news = format!(" The user's browser reaches that at localhost:{outside}.");
                context.card.warn_once(&format!(
                    "Port {inside} is taken, so job {pid} is at http://localhost:{outside}."
                ));
                ports += &news;
            }
        }
    }
    Ok(format!(
        "{STILL_RUNNING}, with pid {pid}.{ports} Stop it with `kill {pid}`. \
         `wait {pid}` waits for its end, and `wait {pid} 'TEXT'` until it prints that. \
         For its new output, read {}",
        log.path.with_slashes()
    ))
}

/// A second copy of a server would only fail on its port, and a small model then tries for ever.
pub fn ensure_not_running(command: &str, context: &Context<'_>) -> Result<()> {
    let mut jobs = context.workspace.jobs.list().into_iter();
    let is_twin = |job: &BackgroundJob| job.state == JobState::Running && job.command == command;
    let is_server = |job: &BackgroundJob| !job.processes.activity().ports.is_empty();
    let twin = jobs.find(is_twin);
    match twin.filter(|job| is_meant_to_linger(command) || is_server(job)) {
        None => Ok(()),
        Some(job) => Err(Error::Failed(format!(
            "This is running already, so go on with the next step. To restart it, first run `kill {}`.",
            job.pid
        ))),
    }
}

/// Each command has a new shell, whose own `jobs` and `%1` know of none.
pub fn refuse_job_control(command: &str, context: &Context<'_>) -> Result<()> {
    let jobs = describe_running_jobs(context.workspace);
    if jobs.is_empty() || !JOB_CONTROL.is_match(command) {
        return Ok(());
    }
    Err(Error::Failed(format!(
        "Error: nothing was run. Name a job by its pid, as in `kill PID`. These are running:\n{jobs}"
    )))
}

/// Obeys a `kill` that names only the model's own jobs. Gives its report, and the rest of the line.
/// A real one would end only part of a job, and in the sandbox it would not see the job at all.
pub async fn stop_if_named<'c>(
    command: &'c str,
    context: &Context<'_>,
) -> Result<Option<(String, &'c str)>> {
    let Some(found) = KILL.captures(command) else {
        return Ok(None);
    };
    let jobs = &context.workspace.jobs;
    let pids: Vec<&str> = found["pids"].split_whitespace().collect();
    let is_named = |pid: u32| pids.contains(&pid.to_string().as_str());
    let named = || {
        jobs.list()
            .into_iter()
            .filter(|job| is_named(job.pid) && job.origin != Origin::User)
    };
    if named().count() < pids.len() || rules::is_denied(command, &context.gate.rules.deny) {
        return Ok(None);
    }
    let kill = &found[0];
    let after = command
        .trim()
        .strip_prefix(kill)
        .and_then(|it| AFTER_KILL.captures(it));
    let Some(rest) = after.map(|it| it.name("rest").map_or("", |rest| rest.as_str())) else {
        if named().all(|job| job.state != JobState::Running) {
            return Ok(None);
        }
        return Err(Error::Failed(format!(
            "Error: nothing was run. To stop a job, begin a command with `{kill};`."
        )));
    };
    jobs.stop(is_named).await;
    let lines: Vec<String> = named().map(|job| describe_job(&job)).collect();
    Ok(Some((lines.join("\n"), rest)))
}

/// Obeys `wait PID` or `wait PID TEXT` for a job, and gives `None` for any other command.
pub async fn wait_if_named(
    command: &str,
    timeout: Duration,
    context: &mut Context<'_>,
) -> Result<Option<String>> {
    let words = shlex::split(command).unwrap_or_default();
    let (pid, awaited) = match &words[..] {
        [wait, pid] if wait == "wait" => (pid, None),
        [wait, pid, text] if wait == "wait" => (pid, Some(text.as_str())),
        _ => return Ok(None),
    };
    let workspace = context.workspace;
    let find = || {
        workspace
            .jobs
            .list()
            .into_iter()
            .find(|job| job.pid.to_string() == *pid)
    };
    let Some(mut job) = find() else {
        return Ok(None);
    };
    context.card.running();
    context.facts.has_waited = job.state == JobState::Running;
    let deadline = Instant::now() + timeout;
    let has_printed = |job: &BackgroundJob| awaited.is_some_and(|text| job.log.has_printed(text));
    while job.state == JobState::Running && !has_printed(&job) && Instant::now() < deadline {
        context.unless_cancelled(sleep(WAIT_INTERVAL)).await?;
        job = find().unwrap_or(job);
    }
    if job.state != JobState::Running {
        workspace.jobs.note_told(job.pid);
        // Its last words may still be on their way.
        let _ = tokio::time::timeout(LAST_WORDS_TIME, job.log.ended.cancelled()).await;
    }
    new_output(&workspace.place(&job.log.path), context).await
}

/// A line for each job that runs, with its log.
pub fn describe_running_jobs(workspace: &Workspace) -> String {
    let jobs = workspace
        .jobs
        .list()
        .into_iter()
        .filter(|job| job.state == JobState::Running);
    jobs.map(|job| {
        format!(
            "- {} Log: {}\n",
            describe_job(&job),
            job.log.path.with_slashes()
        )
    })
    .collect()
}

/// What a job has printed since its log was last read. Any other place gives `None`.
pub async fn new_output(place: &Place, context: &Context<'_>) -> Result<Option<String>> {
    let jobs = context.workspace.jobs.list();
    let Some(job) = jobs.iter().find(|job| job.log.path == place.real) else {
        return Ok(None);
    };
    let new = job.log.take_new();
    let new = new.map_err(|error| Error::Failed(format!("Error: the log is lost: {error}.")))?;
    let output = if new.is_empty() {
        "No new output.\n".to_owned()
    } else {
        saving::present(Cursor::new(new), Content::Log, context).await?
    };
    Ok(Some(format!("{output}[{}]", describe_job(job))))
}

/// One sentence that names a job and its state.
pub fn describe_job(job: &BackgroundJob) -> String {
    const SHOWN_OF_COMMAND: usize = 80;

    let command = text::code(&text::clip(&job.command, SHOWN_OF_COMMAND));
    format!("Job {}, {command}, {}.", job.pid, job.state.describe())
}

#[cfg(test)]
mod tests {
    use super::is_meant_to_linger;

    #[test]
    fn a_line_lingers_by_its_ampersand() {
        for (command, expected) in [
            ("npm start &", true),
            ("nohup a >log 2>&1 & sleep 1", true),
            ("(a&)", true),
            ("a & b & wait", false),
            ("a && b 2>&1 |& c &>log", false),
            ("curl 'http://a/?b=1&c=2'", false),
        ] {
            assert_eq!(is_meant_to_linger(command), expected, "{command}");
        }
    }
}
