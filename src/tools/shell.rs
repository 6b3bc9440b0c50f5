//! `run_shell`: runs a command line in the project's folder.

use std::sync::Mutex;
use std::time::Duration;

use async_trait::async_trait;
use serde::Deserialize;
use serde_json::json;

use super::arguments::{Alias, positive};
use super::card::CallCard;
use super::context::Context;
use super::error::{Error, Result};
use super::long_output::{self, Content};
use super::tool::{Tool, object_schema};
use super::{checkpointed, confined, jobs, output, test_output};
use crate::event::{Body, Kind};
use crate::host::HIDDEN_KEY;
use crate::host::unix::shell;
use crate::model::ToolSpec;
use crate::permissions::{Need, Permit};
use crate::text;
use crate::workspace::background::Origin;
use crate::workspace::sandbox::Confined;
use crate::workspace::{CommandResult, Ending, Job, JobEvent, MAX_OUTPUT, WaitFor, kept_in_group};

pub const DEFAULT_TIMEOUT_SECONDS: usize = 300;
const MAX_TIMEOUT_SECONDS: usize = 3600;
const MILLISECONDS_PER_SECOND: usize = 1000;

/// The tool's name. The turn runs the project's check through it.
pub const RUN_SHELL: &str = "run_shell";

const NO_JOBS_IN_TERMINAL: &str = "Error: commands run in the editor's terminal here, and nothing \
    stays in the background. Start it, use it and stop it in one command.";

pub struct RunShell;

#[derive(Deserialize)]
pub struct Arguments {
    command: String,
    #[serde(default, deserialize_with = "positive")]
    timeout: Option<usize>,
    #[serde(default)]
    background: bool,
}

#[async_trait]
impl Tool for RunShell {
    type Arguments = Arguments;

    fn spec(&self) -> ToolSpec {
        let shell = shell().rsplit('/').next().unwrap_or_default();
        let properties = json!({
            "command": {"type": "string"},
            "timeout": {"type": "integer"},
            "background": {"type": "boolean", "description": "Keep a server running"},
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
        if let Some(report) = jobs::stop_if_named(command, context).await? {
            context.card.set_body(Body::code(&report));
            return Ok(report);
        }
        jobs::ensure_not_running(command, context)?;
        if arguments.background && context.editor_search {
            return Err(Error::Failed(NO_JOBS_IN_TERMINAL.into()));
        }
        // A call that names a timeout, or runs tests, is meant to be waited for.
        let waits_for = if arguments.background {
            WaitFor::FirstOutput
        } else if arguments.timeout.is_some() || command.contains("test") {
            WaitFor::End
        } else {
            WaitFor::EndOrServer
        };
        let run = Run {
            command,
            timeout,
            waits_for,
        };
        let finished = match context.permit(Need::Command(command)).await? {
            Permit::Confined(access) => confined::run(run, access, context).await?,
            Permit::Automatic | Permit::Confirmed => run.unconfined(context).await?,
        };
        show_ending(&finished.report, &finished.ending, context);
        context.facts.ending = Some(finished.ending.clone());
        match finished.ending {
            Ending::Exited(0) | Ending::StillRunning => Ok(finished.report),
            _ => Err(Error::Failed(finished.report)),
        }
    }
}

/// A command that has been allowed.
#[derive(Clone, Copy)]
pub struct Run<'a> {
    pub command: &'a str,
    timeout: Duration,
    waits_for: WaitFor,
}

pub struct Finished {
    /// What the model is told.
    pub report: String,
    pub ending: Ending,
}

impl Run<'_> {
    pub async fn unconfined(self, context: &mut Context<'_>) -> Result<Finished> {
        checkpointed::begin(context).await?;
        let finished = self
            .start(&kept_in_group(self.command), Origin::Model, context)
            .await;
        checkpointed::end(context).await?;
        finished
    }

    pub async fn confined(
        self,
        confined: &Confined,
        context: &mut Context<'_>,
    ) -> Result<Finished> {
        let has_network = context.sandbox.network;
        self.start(
            &confined.line,
            Origin::ModelInSandbox { has_network },
            context,
        )
        .await
    }

    /// Runs `line`, which is a wrapper around the command.
    async fn start(
        self,
        line: &str,
        origin: Origin,
        context: &mut Context<'_>,
    ) -> Result<Finished> {
        let result = self.execute(line, context).await?;
        let remark = match result.leftover {
            Some(leftover) => jobs::adopt(leftover, self.command, origin, context),
            None => result.remark.unwrap_or_default().to_owned(),
        };
        let content = if !output::shows_data(self.command) {
            Content::Log
        } else if output::shows_whole_files(self.command) {
            Content::File
        } else {
            Content::Data
        };
        let (output, tests) = test_output::recognise(result.output, context).await;
        let shortened = match &tests {
            Some(tests) if content == Content::Log => tests.shortened(context).await,
            _ => None,
        };
        context.facts.tests = tests.map(|tests| tests.report);
        let output = match shortened {
            Some(shortened) => shortened,
            None => long_output::present(output, content, context).await?,
        };
        Ok(Finished {
            report: report(&output, &remark, &result.ending, self.timeout),
            ending: result.ending,
        })
    }

    /// Runs the line, and shows on the card how it goes.
    async fn execute(self, line: &str, context: &mut Context<'_>) -> Result<CommandResult> {
        let may_linger =
            self.waits_for == WaitFor::FirstOutput || jobs::is_meant_to_linger(self.command);
        let mut env = context.workspace.command_env();
        if may_linger {
            // Python holds its output back when it prints to a pipe.
            env.push(("PYTHONUNBUFFERED".into(), "1".into()));
        }
        let card = Mutex::new(&mut context.card);
        let job = Job {
            command: line,
            env,
            timeout: self.timeout,
            waits_for: self.waits_for,
            cancel: context.cancel,
            show: &|event| show_event(event, &mut card.lock().unwrap()),
        };
        let result = if may_linger && !context.editor_search {
            context.workspace.run_locally(&job).await
        } else {
            context.workspace.run(&job).await
        };
        result.map_err(|error| {
            Error::Failed(format!("Error: the command could not be run: {error:#}."))
        })
    }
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

fn show_event(event: JobEvent, card: &mut CallCard<'_>) {
    match event {
        JobEvent::StartedInTerminal(id) => {
            card.set_body(Body::Terminal { id });
            card.running();
        }
        JobEvent::StartedLocally => {
            card.set_body(Body::Local {
                text: None,
                exit_code: None,
            });
            card.running();
        }
        JobEvent::Output(text) => card.output(text),
    }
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

/// The output, any remark, and how the command ended unless it plainly succeeded.
fn report(output: &str, remark: &str, ending: &Ending, timeout: Duration) -> String {
    let last_line = match ending {
        Ending::Exited(0) if output.is_empty() && remark.is_empty() => {
            "Exit 0, no output.".to_owned()
        }
        Ending::Exited(0) | Ending::StillRunning => String::new(),
        Ending::Exited(code) => format!("Exit {code}."),
        Ending::Signalled(signal) => format!("Killed by {signal}."),
        Ending::TimedOut => format!(
            "Timed out after {} s and was stopped. If it needs longer, raise timeout. \
             If it never ends, set background.",
            timeout.as_secs()
        ),
        Ending::Cancelled => "Cancelled by the user while it ran.".to_owned(),
        Ending::Flooded => format!("Stopped after {} MiB of output.", MAX_OUTPUT >> 20),
    };
    let mut parts = vec![output.trim_end_matches('\n'), remark, &last_line];
    parts.retain(|part| !part.is_empty());
    parts.join("\n")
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
