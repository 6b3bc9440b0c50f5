//! Runs a command that has been allowed, shows it on its card, and words its result.

use std::sync::Mutex;
use std::time::Duration;

use super::file_changes::Recording;
use super::{jobs, test_output};
use crate::event::Body;
use crate::tools::context::{CallCard, Context};
use crate::tools::error::{Error, Result};
use crate::tools::output;
use crate::tools::output::saving;
use crate::tools::output::saving::Content;
use crate::workspace::sandbox::Confined;
use crate::workspace::{
    CommandEvent, CommandResult, Ending, MAX_OUTPUT, ShellCommand, TimeLimit, WaitFor, blocking,
    kept_in_group,
};

/// A command that has been allowed.
#[derive(Clone, Copy)]
pub struct Run<'a> {
    pub command: &'a str,
    pub timeout: Duration,
    pub waits_for: WaitFor,
}

pub struct Finished {
    /// What the model is told.
    pub report: String,
    pub ending: Ending,
}

impl Run<'_> {
    pub async fn unconfined(self, context: &mut Context<'_>) -> Result<Finished> {
        let mut recording = Recording::begin(context).await?;
        let (line, time_limit) = (
            kept_in_group(self.command),
            TimeLimit::from_now(self.timeout),
        );
        let finished = match self
            .execute(&line, recording.trace_git(), &time_limit, context)
            .await
        {
            Ok(result) => self.conclude(result, None, context).await,
            Err(error) => Err(error),
        };
        recording.end(None, context).await?;
        finished
    }

    pub async fn confined(
        self,
        confined: &Confined,
        time_limit: &TimeLimit,
        context: &mut Context<'_>,
    ) -> Result<Finished> {
        let mut result = self
            .execute(&confined.line, None, time_limit, context)
            .await?;
        if !confined.secrets.is_empty() {
            let secrets = confined.secrets.clone();
            let hiding = blocking::run(move || saving::without_keys(result.output, &secrets));
            let lost = |error| Error::Failed(format!("Error: the output was lost: {error}."));
            result.output = hiding.await.map_err(lost)?;
        }
        self.conclude(result, Some(confined), context).await
    }

    async fn conclude(
        self,
        result: CommandResult,
        confined: Option<&Confined>,
        context: &mut Context<'_>,
    ) -> Result<Finished> {
        let remark = match result.leftover {
            Some(leftover) => jobs::adopt(leftover, self.command, confined, context).await?,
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
            None => saving::present(output, content, context).await?,
        };
        Ok(Finished {
            report: report(&output, &remark, &result.ending, self.timeout),
            ending: result.ending,
        })
    }

    /// Runs `line`, which is a wrapper around the command, and shows on the card how it goes.
    async fn execute(
        self,
        line: &str,
        variable: Option<(String, String)>,
        time_limit: &TimeLimit,
        context: &mut Context<'_>,
    ) -> Result<CommandResult> {
        // The end of a terminal's shell would be the end of all that it has started.
        let may_linger = self.waits_for == WaitFor::Start || jobs::is_meant_to_linger(self.command);
        let mut env = context.workspace.command_env();
        env.extend(variable);
        if self.waits_for != WaitFor::End {
            // Python holds its output back when it prints to a pipe, and this may be a server.
            env.push(("PYTHONUNBUFFERED".into(), "1".into()));
        }
        let card = Mutex::new(&mut context.card);
        let job = ShellCommand {
            command: line,
            env,
            time_limit,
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

fn show_event(event: CommandEvent, card: &mut CallCard<'_>) {
    match event {
        CommandEvent::StartedInTerminal(id) => {
            card.set_body(Body::Terminal { id });
            card.running();
        }
        CommandEvent::StartedLocally => {
            card.set_body(Body::Local {
                text: None,
                exit_code: None,
            });
            card.running();
        }
        CommandEvent::Output(text) => card.output(text),
    }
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
