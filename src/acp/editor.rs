//! The editor's files and terminals, as far as it offers them.

use std::path::Path;
use std::time::Duration;

use agent_client_protocol::JsonRpcRequest;
use agent_client_protocol::v1::schema::*;
use anyhow::Result;
use async_trait::async_trait;
use tokio::time::{sleep, timeout};

use super::client::Connection;
use super::errors;
use crate::host::unix::shell;
use crate::workspace::{CommandEvent, CommandResult, Editor, Ending, ShellCommand};

/// How much of a command's output the editor is asked to keep.
const TERMINAL_OUTPUT_BYTES: u64 = 4 << 20;
/// How long the editor gets to hand over a command's output.
const OUTPUT_TIMEOUT: Duration = Duration::from_secs(30);
/// The same for a cancelled command, where the user is waiting for the turn to end.
const OUTPUT_TIMEOUT_AFTER_CANCEL: Duration = Duration::from_millis(500);

const OUTPUT_TRUNCATED: &str =
    "The editor kept only part of the output. Redirect it to a file to see all.";
const OUTPUT_MISSING: &str =
    "The editor did not hand over the output. Redirect it to a file to see it.";

/// The editor at the other end of the connection, as one session uses it.
#[derive(Clone)]
pub struct AcpEditor {
    connection: Connection,
    session_id: SessionId,
    client: ClientCapabilities,
}

#[async_trait]
impl Editor for AcpEditor {
    async fn read(&self, path: &Path) -> Option<Result<String>> {
        if !self.client.fs.read_text_file {
            return None;
        }
        let request = ReadTextFileRequest::new(self.session_id.clone(), path);
        let response = self.call(request).await;
        unless_unknown(response.map(|file| file.content))
    }

    async fn write(&self, path: &Path, text: &str) -> Option<Result<()>> {
        if !self.client.fs.write_text_file {
            return None;
        }
        let request = WriteTextFileRequest::new(self.session_id.clone(), path, text);
        let response = self.call(request).await;
        unless_unknown(response.map(|_| ()))
    }

    async fn run(&self, job: &ShellCommand<'_>, folder: &Path) -> Option<Result<CommandResult>> {
        if !self.client.terminal {
            return None;
        }
        // Once the terminal exists the command may have run, so no later error is passed over.
        Some(
            match unless_unknown(self.create_terminal(job, folder).await)? {
                Ok(Some(terminal)) => self.follow_terminal(job, terminal).await,
                Ok(None) => CommandResult::of_text(Ending::Cancelled, "", None),
                Err(error) => Err(error),
            },
        )
    }
}

impl AcpEditor {
    pub fn new(connection: Connection, session_id: SessionId, client: ClientCapabilities) -> Self {
        Self {
            connection,
            session_id,
            client,
        }
    }

    async fn follow_terminal(
        &self,
        job: &ShellCommand<'_>,
        terminal: TerminalId,
    ) -> Result<CommandResult> {
        (job.show)(CommandEvent::StartedInTerminal(terminal.to_string()));
        let outcome = match self.wait_for_ending(job, &terminal).await {
            Ok(ending) => self.collect_output(&terminal, ending).await,
            Err(error) => Err(error),
        };
        self.release(terminal);
        outcome
    }

    /// Starts the command. Gives `None` if the job is cancelled before the editor answers.
    async fn create_terminal(
        &self,
        job: &ShellCommand<'_>,
        folder: &Path,
    ) -> Result<Option<TerminalId>> {
        let env = job
            .env
            .iter()
            .map(|(name, value)| EnvVariable::new(name, value));
        // The command goes in `args`, because Zed quotes only those. It pastes `command`
        // unquoted into an interactive shell.
        let request = CreateTerminalRequest::new(self.session_id.clone(), shell())
            .args(vec!["-c".into(), job.command.into()])
            .env(env.collect())
            .cwd(folder.to_owned())
            .output_byte_limit(TERMINAL_OUTPUT_BYTES);
        let editor = self.clone();
        let mut creating = Box::pin(async move { editor.call(request).await });
        if let Some(created) = job.cancel.run_until_cancelled(&mut creating).await {
            return Ok(Some(created?.terminal_id));
        }
        // The editor may yet start the command, which must then be stopped.
        let editor = self.clone();
        tokio::spawn(async move {
            if let Ok(created) = creating.await {
                editor.kill(&created.terminal_id);
                editor.release(created.terminal_id);
            }
        });
        Ok(None)
    }

    /// Waits until the command exits, or kills it when it is cancelled or out of time.
    async fn wait_for_ending(
        &self,
        job: &ShellCommand<'_>,
        terminal: &TerminalId,
    ) -> Result<Ending> {
        let request = WaitForTerminalExitRequest::new(self.session_id.clone(), terminal.clone());
        let interruption = tokio::select! {
            exit = self.call(request) => return Ok(ending_of(exit?.exit_status)),
            () = sleep(job.timeout) => Ending::TimedOut,
            () = job.cancel.cancelled() => Ending::Cancelled,
        };
        self.kill(terminal);
        Ok(interruption)
    }

    async fn collect_output(&self, terminal: &TerminalId, ending: Ending) -> Result<CommandResult> {
        let limit = if ending == Ending::Cancelled {
            OUTPUT_TIMEOUT_AFTER_CANCEL
        } else {
            OUTPUT_TIMEOUT
        };
        let request = TerminalOutputRequest::new(self.session_id.clone(), terminal.clone());
        let Ok(Ok(response)) = timeout(limit, self.call(request)).await else {
            return CommandResult::of_text(ending, "", Some(OUTPUT_MISSING));
        };
        let remark = response.truncated.then_some(OUTPUT_TRUNCATED);
        CommandResult::of_text(ending, response.output.trim_end(), remark)
    }

    fn kill(&self, terminal: &TerminalId) {
        let request = KillTerminalRequest::new(self.session_id.clone(), terminal.clone());
        self.connection.send_request(request).detach();
    }

    fn release(&self, terminal: TerminalId) {
        let request = ReleaseTerminalRequest::new(self.session_id.clone(), terminal);
        self.connection.send_request(request).detach();
    }

    async fn call<R: JsonRpcRequest>(&self, request: R) -> Result<R::Response> {
        let response = self.connection.send_request(request).block_task().await;
        response.map_err(errors::from_editor)
    }
}

/// Some clients declare a service and then lack it. With `None`, we do the work ourselves.
fn unless_unknown<T>(response: Result<T>) -> Option<Result<T>> {
    match response {
        Err(error) if error.is::<errors::UnknownRequest>() => None,
        response => Some(response),
    }
}

fn ending_of(status: TerminalExitStatus) -> Ending {
    match (status.signal, status.exit_code) {
        (Some(signal), _) => Ending::Signalled(signal),
        (None, Some(code)) => Ending::Exited(code as i32),
        (None, None) => Ending::Signalled("something that the editor did not name".into()),
    }
}
