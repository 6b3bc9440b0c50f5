//! One start of a server with some settings. It leaves no log, lock or snapshot behind.

use std::process::Stdio;

use anyhow::{Result, anyhow};
use do_something_launcher::api::Api;
use do_something_launcher::plan::{Plan, Tuning};
use do_something_launcher::server::Server;

/// Starts the server, and does `work` with it. If this is dropped, the server is killed.
pub async fn with_server<T>(
    plan: &mut Plan,
    tuning: &Tuning,
    work: impl AsyncFnOnce(&Api) -> Result<T>,
) -> Result<T> {
    plan.set_tuning(tuning.clone());
    let mut server = Server::spawn(plan, Stdio::null(), |_| {})?;
    server.ready().await?;
    let api = server.api.clone();
    let outcome = tokio::select! {
        failure = server.exited() => Err(anyhow!(failure)),
        outcome = work(&api) => outcome,
    };
    server.stop().await;
    outcome
}
