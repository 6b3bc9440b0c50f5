//! `run_shell`: runs a command line in the project's folder.

use std::path::Path;
use std::sync::LazyLock;
use std::time::{Duration, Instant};

use async_trait::async_trait;
use regex::Regex;
use serde::Deserialize;
use serde_json::json;

use super::running::Run;
use super::{in_sandbox, jobs};
use crate::event::{Body, Kind};
use crate::host::HIDDEN_KEY;
use crate::host::system::{self, shell_name};
use crate::model::ToolSpec;
use crate::permissions::{Need, Permit};
use crate::text;
use crate::tools::arguments::{Alias, positive};
use crate::tools::context::Context;
use crate::tools::error::{Error, Result};
use crate::tools::tool::{Tool, object_schema};
use crate::workspace::{Ending, WaitFor};

pub const DEFAULT_TIMEOUT_SECONDS: usize = 300;
const MAX_TIMEOUT_SECONDS: usize = 3600;
/// A command that takes this long while a job runs may be waiting for that.
const SHORTEST_WAIT: Duration = Duration::from_secs(1);
const MILLISECONDS_PER_SECOND: usize = 1000;

/// The tool's name. The turn runs the project's check through it.
pub const RUN_SHELL: &str = "run_shell";

const NO_JOBS_IN_TERMINAL: &str = "Error: commands run in the editor's terminal here, and nothing \
    stays in the background. Start it, use it and stop it in one command.";

/// What is in quotes, and all from the start of a here-document.
static QUOTED: LazyLock<Regex> =
    LazyLock::new(|| Regex::new(r#"(?s)'[^']*'|"[^"]*"|<<.*"#).expect("the pattern is valid"));
static OUTPUT_TO_NUL: LazyLock<Regex> =
    LazyLock::new(|| Regex::new(r"(?i)> *nul($|[\s;&|)])").expect("the pattern is valid"));

pub struct RunShell;

#[derive(Deserialize)]
pub struct Arguments {
    command: String,
    #[serde(default, deserialize_with = "positive")]
    timeout: Option<usize>,
    #[serde(default)]
    background: bool,
    #[serde(default)]
    outside: bool,
}

#[async_trait]
impl Tool for RunShell {
    type Arguments = Arguments;

    fn spec(&self) -> ToolSpec {
        let shell = shell_name();
        let properties = json!({
            "command": {"type": "string"},
            "timeout": {"type": "integer"},
            "background": {"type": "boolean", "description": "Keep a server running"},
            "outside": {"type": "boolean", "description": "Ask to leave the sandbox"},
        });
        ToolSpec {
            name: RUN_SHELL.into(),
            description: format!(
                "Run a {shell} command in the project folder, with no input. \
                 timeout is in seconds (default {DEFAULT_TIMEOUT_SECONDS})."
            ),
            parameters: object_schema(properties, &["command"]),
        }
    }

    fn aliases(&self) -> &[Alias] {
        &[
            Alias {
                parameter: "command",
                names: &["cmd", "script"],
            },
            Alias {
                parameter: "background",
                names: &["runinbackground", "isbackground"],
            },
        ]
    }

    fn unsupported_parameters(&self) -> &[&str] {
        &["args", "cwd", "dir", "path", "folder", "dryrun"]
    }

    async fn run(&self, arguments: Arguments, context: &mut Context<'_>) -> Result {
        let command = arguments.command.as_str();
        context
            .card
            .describe(Kind::Execute, text::one_line(command), None);
        if command.trim().is_empty() || command.contains('\0') || command.contains(HIDDEN_KEY) {
            return Err(Error::Malformed(
                "Error: the command is empty, or holds a NUL or the mark of a hidden key.".into(),
            ));
        }
        let timeout = time_allowed(arguments.timeout.unwrap_or(DEFAULT_TIMEOUT_SECONDS))?;
        let (report, command) = match jobs::stop_if_named(command, context).await? {
            Some((report, rest)) => (Some(report).filter(|_| rest.is_empty()), rest),
            None => (
                jobs::wait_if_named(command, timeout, context).await?,
                command,
            ),
        };
        if let Some(report) = report {
            context.card.set_body(Body::code(&report));
            return Ok(report);
        }
        jobs::refuse_job_control(command, context)?;
        jobs::ensure_not_running(command, context)?;
        refuse_output_to_nul(command)?;
        if arguments.background && context.editor_search {
            return Err(Error::Failed(NO_JOBS_IN_TERMINAL.into()));
        }
        // A call that names a timeout is meant to be waited for.
        let waits_for = if arguments.background {
            WaitFor::Start
        } else if arguments.timeout.is_some() || context.editor_search {
            WaitFor::End
        } else {
            WaitFor::EndOrServer
        };
        let run = Run {
            command,
            timeout,
            waits_for,
        };
        let need = match arguments.outside {
            true => Need::Unconfined(command),
            false => Need::Command(command),
        };
        let permit = context.permit(need).await?;
        let began = Instant::now();
        let finished = match permit {
            Permit::Confined(access) => in_sandbox::run(run, access, context).await?,
            Permit::Automatic | Permit::Confirmed => run.unconfined(context).await?,
        };
        let has_jobs = || !jobs::describe_running_jobs(context.workspace).is_empty();
        context.facts.has_waited = began.elapsed() >= SHORTEST_WAIT && has_jobs();
        show_ending(&finished.report, &finished.ending, context);
        context.facts.ending = Some(finished.ending.clone());
        match finished.ending {
            Ending::Exited(0) | Ending::StillRunning => Ok(finished.report),
            _ => Err(Error::Failed(finished.report)),
        }
    }
}

/// Git Bash takes `nul` for a file's name, and makes a file that few programs on Windows can delete.
fn refuse_output_to_nul(command: &str) -> Result<()> {
    if system::flaw_in(Path::new("nul")).is_none() {
        return Ok(());
    }
    if OUTPUT_TO_NUL.is_match(&QUOTED.replace_all(command, "")) {
        return Err(Error::Failed(
            "Error: nothing was run. This is bash, so write /dev/null in place of nul.".into(),
        ));
    }
    Ok(())
}

/// Reads a timeout. Whole thousands above the limit are milliseconds, which other agents take.
fn time_allowed(timeout: usize) -> Result<Duration> {
    let seconds = if timeout <= MAX_TIMEOUT_SECONDS {
        timeout
    } else if timeout.is_multiple_of(MILLISECONDS_PER_SECOND) {
        MAX_TIMEOUT_SECONDS.min(timeout / MILLISECONDS_PER_SECOND)
    } else {
        return Err(Error::Malformed(format!(
            "Error: timeout is in seconds, at most {MAX_TIMEOUT_SECONDS}. Nothing was run."
        )));
    };
    Ok(Duration::from_secs(seconds as u64))
}

/// Puts the report on the card of a local command. An editor's terminal shows the ending by itself.
fn show_ending(report: &str, ending: &Ending, context: &mut Context<'_>) {
    if !matches!(context.card.as_card().body, Some(Body::Local { .. })) {
        return;
    }
    let secrets = &context.workspace.host.secrets;
    context.card.set_body(Body::Local {
        text: Some(secrets.redact(report).into_owned()),
        exit_code: match ending {
            Ending::Exited(code) => Some(*code),
            Ending::StillRunning => Some(0),
            _ => None,
        },
    });
}

#[cfg(test)]
mod tests {
    use super::time_allowed;

    #[test]
    fn a_timeout_above_the_limit_is_milliseconds_or_refused() {
        for (given, seconds) in [
            (3600, Some(3600)),
            (4000, Some(4)),
            (120_000, Some(120)),
            (9_000_000, Some(3600)),
            (7200, None),
        ] {
            let allowed = time_allowed(given).ok();
            assert_eq!(allowed.map(|time| time.as_secs()), seconds, "{given}");
        }
    }
}
