//! A shell command that the user types. It runs unasked and unconfined, and `/undo` leaves it alone.

use std::io::BufReader;
use std::sync::Arc;
use std::time::Duration;

use anyhow::Result;
use tokio_util::sync::CancellationToken;

use super::Session;
use crate::event::{Event, Frontend};
use crate::history::store;
use crate::text;
use crate::tools::{describe_job, output};
use crate::workspace::process::jobs::{Adoption, Origin};
use crate::workspace::{
    CommandEvent, CommandResult, Ending, ShellCommand, TimeLimit, WaitFor, blocking, kept_in_group,
};

/// The user is watching, and can cancel.
const TIMEOUT: Duration = Duration::from_secs(24 * 60 * 60);
/// How many bytes of the output the model gets.
const TOLD_OF_OUTPUT: usize = 3000;

impl Session {
    /// Runs the command once any turn has ended. The model is told of it with the next prompt.
    pub fn run_command(self: &Arc<Self>, line: String) -> impl Future<Output = ()> + use<> {
        let session = self.clone();
        let cancel = self.cancel.lock().unwrap().clone();
        let place_in_queue = self.steering.offer(None);
        async move {
            let interrupted = session.warm_up.interrupt_preparation();
            if let Some(mut state) = cancel.run_until_cancelled(session.state.lock()).await {
                drop(place_in_queue);
                let noted = match session.run_for_user(&line, &cancel).await {
                    Ok(note) => state.conversation.record_note(&note),
                    Err(error) => Err(error),
                };
                if let Err(error) = noted {
                    session.screen.notice(&format!("{error:#}."));
                }
            }
            if let Some(occasion) = interrupted {
                session.start_warm_up(occasion);
            }
        }
    }

    /// Gives the words for the model.
    async fn run_for_user(&self, line: &str, cancel: &CancellationToken) -> Result<String> {
        let CommandResult {
            ending,
            output,
            leftover,
            ..
        } = self.show_command(line, cancel).await?;

        let mut remarks = Vec::new();
        match ending {
            Ending::Exited(0) | Ending::StillRunning => {}
            Ending::Exited(code) => remarks.push(format!("Exit {code}.")),
            Ending::Signalled(signal) => remarks.push(format!("Killed by {signal}.")),
            Ending::TimedOut | Ending::Cancelled | Ending::Flooded => {
                remarks.push("Stopped.".into())
            }
        }
        if let Some(leftover) = leftover {
            let job = self.workspace.jobs.adopt(Adoption {
                leftover,
                command: line,
                origin: Origin::User,
                outputs: &store::outputs(&self.app.host.paths, &self.id),
                secrets: &self.app.host.secrets,
            })?;
            remarks.push(describe_job(&job));
        }
        let remarks = remarks.join(" ");
        if !remarks.is_empty() {
            self.screen.notice(&remarks);
        }
        let digesting = move || output::digest(BufReader::new(output), false, TOLD_OF_OUTPUT);
        let printed = text::fence(&blocking::run(digesting).await?.text);
        Ok(format!(
            "Before this, the user ran {}:\n{printed}\n{remarks}",
            text::code(line)
        ))
    }

    async fn show_command(&self, line: &str, cancel: &CancellationToken) -> Result<CommandResult> {
        let show = |event: CommandEvent| {
            if let CommandEvent::Output(text) = event {
                let id = String::new();
                self.screen.emit(Event::Output { id, text });
            }
        };
        let job = ShellCommand {
            command: &kept_in_group(line),
            env: self.workspace.command_env(),
            time_limit: &TimeLimit::from_now(TIMEOUT),
            waits_for: WaitFor::End,
            cancel,
            show: &show,
        };
        self.workspace.run_locally(&job).await
    }
}
