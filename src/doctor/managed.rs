//! Gets hold of a managed server to examine: the one that runs already, or a temporary one.

use std::process::Stdio;

use do_something_launcher::api::Api;
use do_something_launcher::failure::Failure;
use do_something_launcher::lease;
use do_something_launcher::plan::Plan;
use do_something_launcher::protocol::{Hello, Need};
use do_something_launcher::server::Server;
use tokio::time::timeout;

use super::check::CheckId;
use super::report::Report;
use super::server::{self, LOAD_TIMEOUT};
use crate::config::Profile;
use crate::host::Host;
use crate::setup;

pub async fn examine(host: &Host, plan: Plan, profile: &Profile, report: &Report<'_>) {
    match setup::running_supervisor().await {
        Ok(Some(supervisor)) => examine_running(host, supervisor, &plan, profile, report).await,
        Ok(None) => examine_temporary(host, plan, profile, report).await,
        Err(error) => {
            report.skip_until(CheckId::Server, "The supervisor does not answer");
            let fix = "End that process, then run `do-something doctor` again.";
            report.fail(CheckId::Server, &format!("{error:#}"), fix);
        }
    }
}

/// Takes a slot of the supervisor's server, provided that it runs the planned model.
async fn examine_running(
    host: &Host,
    supervisor: Hello,
    plan: &Plan,
    profile: &Profile,
    report: &Report<'_>,
) {
    report.ok(CheckId::Port, "The managed server holds its port");
    let spec = match supervisor.spec {
        Some(spec) if spec.model == plan.spec.model => spec,
        _ => {
            report_other_model(&supervisor.status.model.unwrap_or_default(), report);
            return;
        }
    };
    report.progress("Waiting for the managed server");
    let need = Need {
        spec,
        thread: "doctor".into(),
        ..Need::default()
    };
    let fix = "do-something logs";
    match timeout(LOAD_TIMEOUT, lease::acquire(&need, &|_| {})).await {
        Ok(Ok(Some(grant))) => {
            // Under `serve`, the address that matters is the one that other tools use.
            let mut api = grant.slot.api.clone();
            if let Some(url) = supervisor.status.url.filter(|_| supervisor.foreground) {
                api.url = url;
            }
            examine_api(host, &api, plan, profile, report).await;
        }
        Ok(Err(error)) => report.fail(CheckId::Server, &format!("{error:#}"), fix),
        Ok(Ok(None)) | Err(_) => {
            let detail = "The managed server stayed busy for ten minutes";
            report.fail(CheckId::Server, detail, fix);
        }
    }
}

fn report_other_model(model: &str, report: &Report<'_>) {
    let detail = format!("Another model is running ({model}), and two may not fit");
    let fix = "Run `do-something stop`, which also ends a `serve`, then this again.";
    report.warn(CheckId::Server, &detail, fix);
    report.skip_rest("Another model is running");
}

/// Starts a server for the checks alone. It is stopped again, and leaves no log, lock or snapshot.
async fn examine_temporary(host: &Host, mut plan: Plan, profile: &Profile, report: &Report<'_>) {
    if let Err(failure) = plan.claim_port() {
        report.fail_with(CheckId::Port, &failure);
        return;
    }
    report.ok(CheckId::Port, &format!("Port {} is free", plan.port));

    plan.snapshots = None;
    report.progress(format!("Starting llama-server with {}", plan.spec.name()));
    let mut server = match Server::spawn(&mut plan, Stdio::null(), |_| {}) {
        Ok(server) => server,
        Err(failure) => {
            report.fail_with(CheckId::Server, &failure);
            return;
        }
    };
    let loaded = timeout(LOAD_TIMEOUT, server.ready())
        .await
        .unwrap_or_else(|_| Err(Failure::hung("it did not load in ten minutes")));
    match loaded {
        Ok(()) => examine_api(host, &server.api, &plan, profile, report).await,
        Err(failure) => report.fail_with(CheckId::Server, &failure),
    }
    server.stop().await;
}

/// Examines the server, after seeing to it that a key generated for it stays out of the report.
async fn examine_api(host: &Host, api: &Api, plan: &Plan, profile: &Profile, report: &Report<'_>) {
    if let Some(key) = &api.key {
        host.secrets.add_key(key);
    }
    // A router's shape is that of its largest model, which need not be the one that answers.
    let weights = server::weights_in_ram(plan.machine(), &plan.shape).filter(|_| !plan.router);
    server::examine(api.clone(), profile, weights, report).await;
}
