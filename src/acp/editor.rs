//! The editor's files and terminals, as far as it offers them.

use std::path::Path;
use std::time::Duration;

use agent_client_protocol::v1::schema::*;
use agent_client_protocol::{Error, JsonRpcRequest};
use anyhow::{Result, anyhow};
use async_trait::async_trait;
use tokio::time::timeout;

use super::Connection;
use crate::workspace::{Editor, Ending, Job, Outcome, Sign};

const MAX_OUTPUT: u64 = 4 << 20;
/// How long a stopped command's last output is waited for.
const GRACE: Duration = Duration::from_millis(500);

#[derive(Clone)]
pub struct Bridge {
    pub connection: Connection,
    pub id: SessionId,
    pub client: ClientCapabilities,
}

fn in_words(error: Error) -> anyhow::Error {
    anyhow!(
        "{}{}",
        error.message,
        error
            .data
            .map(|data| format!(": {data}"))
            .unwrap_or_default()
    )
}

impl Bridge {
    async fn call<R: JsonRpcRequest>(&self, request: R) -> Result<R::Response> {
        self.connection
            .send_request(request)
            .block_task()
            .await
            .map_err(in_words)
    }

    fn kill(&self, terminal: &TerminalId) {
        self.connection
            .send_request(KillTerminalRequest::new(self.id.clone(), terminal.clone()))
            .detach();
    }

    fn release(&self, terminal: TerminalId) {
        self.connection
            .send_request(ReleaseTerminalRequest::new(self.id.clone(), terminal))
            .detach();
    }

    async fn run_in_terminal(&self, job: &Job<'_>, folder: &Path) -> Result<Outcome> {
        // Zed pastes `command` unquoted into an interactive shell, and quotes only `args`.
        let request = CreateTerminalRequest::new(self.id.clone(), "/bin/sh")
            .args(vec!["-c".into(), job.command.into()])
            .env(
                Job::environment()
                    .into_iter()
                    .map(|(name, value)| EnvVariable::new(name, value))
                    .collect(),
            )
            .cwd(folder.to_owned())
            .output_byte_limit(MAX_OUTPUT);
        let bridge = self.clone();
        let mut creating = Box::pin(async move { bridge.call(request).await });
        let Some(created) = job.cancel.run_until_cancelled(&mut creating).await else {
            let bridge = self.clone();
            tokio::spawn(async move {
                if let Ok(created) = creating.await {
                    bridge.kill(&created.terminal_id);
                    bridge.release(created.terminal_id);
                }
            });
            return Outcome::of_text(Ending::Cancelled, "", None);
        };
        let terminal = created?.terminal_id;
        (job.show)(Sign::Terminal(terminal.to_string()));
        let outcome = self.follow(job, &terminal).await;
        self.release(terminal);
        outcome
    }

    async fn follow(&self, job: &Job<'_>, terminal: &TerminalId) -> Result<Outcome> {
        let ending = tokio::select! {
            exit = self.call(WaitForTerminalExitRequest::new(self.id.clone(), terminal.clone())) => match exit?.exit_status {
                TerminalExitStatus { signal: Some(signal), .. } => Ending::Signalled(signal),
                TerminalExitStatus { exit_code: Some(code), .. } => Ending::Exited(code as i32),
                _ => Ending::Signalled("something that the editor did not name".into()),
            },
            () = tokio::time::sleep(job.timeout) => Ending::TimedOut,
            () = job.cancel.cancelled() => Ending::Cancelled,
        };
        if matches!(ending, Ending::TimedOut | Ending::Cancelled) {
            self.kill(terminal);
        }
        let patience = if ending == Ending::Cancelled {
            GRACE
        } else {
            60 * GRACE
        };
        match timeout(
            patience,
            self.call(TerminalOutputRequest::new(
                self.id.clone(),
                terminal.clone(),
            )),
        )
        .await
        {
            Ok(Ok(shown)) => {
                let remark = shown.truncated.then_some(
                    "The editor kept only part of the output. Redirect it to a file to see all.",
                );
                Outcome::of_text(ending, shown.output.trim_end(), remark)
            }
            _ => Outcome::of_text(
                ending,
                "",
                Some("The editor did not hand over the output. Redirect it to a file to see it."),
            ),
        }
    }
}

#[async_trait]
impl Editor for Bridge {
    async fn read(&self, path: &Path) -> Option<Result<String>> {
        self.client.fs.read_text_file.then_some(())?;
        Some(
            self.call(ReadTextFileRequest::new(self.id.clone(), path))
                .await
                .map(|file| file.content),
        )
    }

    async fn write(&self, path: &Path, text: &str) -> Option<Result<()>> {
        self.client.fs.write_text_file.then_some(())?;
        Some(
            self.call(WriteTextFileRequest::new(self.id.clone(), path, text))
                .await
                .map(drop),
        )
    }

    async fn run(&self, job: &Job<'_>, folder: &Path) -> Option<Result<Outcome>> {
        self.client.terminal.then_some(())?;
        Some(self.run_in_terminal(job, folder).await)
    }
}
