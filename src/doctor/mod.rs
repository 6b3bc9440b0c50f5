//! `doctor`: checks any llama.cpp setup, changes nothing, and gives one fix for each finding.

mod live;
mod machine;

use std::process::Stdio;
use std::sync::Mutex;
use std::time::Duration;

use anyhow::Result;
use do_something_launcher::api::Api;
use do_something_launcher::failure::Failure;
use do_something_launcher::lease;
use do_something_launcher::plan::Plan;
use do_something_launcher::protocol::Need;
use do_something_launcher::server::Server;
use serde::Serialize;

use crate::config::{Config, Profile};
use crate::event::Wait;
use crate::setup::{self, Target};
use crate::{secrets, text};

/// Every report has these checks, in this order.
const IDS: [&str; 19] = [
    "config",
    "editor",
    "proxy",
    "engine",
    "gpu",
    "model",
    "fit",
    "disk",
    "port",
    "server",
    "key",
    "network",
    "jinja",
    "template",
    "context",
    "generation",
    "tool_call",
    "cache",
    "speed",
];
const LOADING: Duration = Duration::from_secs(600);

#[derive(Clone, Copy, PartialEq, Serialize)]
#[serde(rename_all = "snake_case")]
pub enum Grade {
    Ok,
    Warn,
    Fail,
    Skipped,
}

#[derive(Clone, Serialize)]
pub struct Check {
    pub id: &'static str,
    pub status: Grade,
    pub detail: String,
    pub fix: Option<String>,
}

struct Report<'a> {
    checks: Mutex<Vec<Check>>,
    show: &'a (dyn Fn(&Check) + Sync),
    wait: &'a Wait<'a>,
}

impl Report<'_> {
    fn add(&self, id: &'static str, status: Grade, detail: &str, fix: Option<&str>) {
        let safe = |text: &str| text::visible(&secrets::redact(text)).into_owned();
        let check = Check {
            id,
            status,
            detail: safe(detail),
            fix: fix.map(safe),
        };
        (self.show)(&check);
        self.checks.lock().unwrap().push(check);
    }

    fn ok(&self, id: &'static str, detail: &str) {
        self.add(id, Grade::Ok, detail, None);
    }

    fn warn(&self, id: &'static str, detail: &str, fix: &str) {
        self.add(id, Grade::Warn, detail, Some(fix));
    }

    fn fail(&self, id: &'static str, detail: &str, fix: &str) {
        self.add(id, Grade::Fail, detail, Some(fix));
    }

    fn failure(&self, id: &'static str, failure: &Failure) {
        let evidence = failure
            .log
            .first()
            .map(|line| format!(": {line}"))
            .unwrap_or_default();
        self.fail(id, &format!("{}{evidence}", failure.cause), &failure.fix);
    }

    /// Marks every check from here up to `until` as not run.
    fn skip(&self, until: &str, why: &str) {
        let done = self.checks.lock().unwrap().len();
        IDS[done..]
            .iter()
            .take_while(|id| **id != until)
            .for_each(|id| self.add(id, Grade::Skipped, why, None));
    }
}

/// `profile` overrides the config's own choice. `show` gets each check as it is done.
pub async fn examine(
    _host: &crate::host::Host,
    config: Result<Config>,
    profile: Option<Profile>,
    wait: &Wait<'_>,
    show: &(dyn Fn(&Check) + Sync),
) -> Vec<Check> {
    let report = Report {
        checks: Mutex::default(),
        show,
        wait,
    };
    match &config {
        Err(error) => report.fail(
            "config",
            &format!("{error:#}"),
            "Correct the file or variable that is named.",
        ),
        Ok(Config {
            warning: Some(warning),
            ..
        }) => report.warn(
            "config",
            warning,
            "export DO_SOMETHING_CONFIG=$PWD/do-something/config.toml",
        ),
        Ok(Config {
            path: Some(path),
            active,
            ..
        }) => report.ok("config", &format!("{}, profile {active}", path.display())),
        Ok(_) => report.ok("config", "No config file; the built-in profiles serve"),
    }
    machine::editor(&report);
    machine::proxy(&report);
    if let Some(profile) = profile
        .as_ref()
        .or(config.as_ref().ok().map(Config::active))
    {
        examine_server(profile, &report).await;
    }
    report.skip("", "An earlier check failed");
    report.checks.into_inner().unwrap()
}

async fn examine_server(profile: &Profile, report: &Report<'_>) -> Option<()> {
    let model = match setup::existing(profile, None).await {
        Ok(Some(Target::Endpoint(api))) => {
            report.skip("server", "This server is not started by do-something");
            return live::examine(api, profile, report).await;
        }
        Ok(Some(Target::Managed(spec))) => Some(spec),
        Ok(None) | Err(_) => None,
    };
    let mut plan = machine::examine(profile, model, report).await?;
    let running = match lease::connect().await {
        Ok(running) => running
            .map(|(hello, _)| hello)
            .filter(|hello| hello.status.is_running()),
        Err(error) => {
            report.skip("server", "The supervisor does not answer");
            report.fail(
                "server",
                &format!("{error:#}"),
                "End that process, then run `do-something doctor` again.",
            );
            return None;
        }
    };
    let Some(running) = running else {
        plan.claim_port()
            .inspect_err(|failure| report.failure("port", failure))
            .ok()?;
        report.ok("port", &format!("Port {} is free", plan.port));
        return examine_own(plan, profile, report).await;
    };
    report.ok("port", "The managed server holds its port");
    let Some(spec) = running.spec.filter(|spec| spec.model == plan.spec.model) else {
        let detail = format!(
            "Another model is running ({}), and two may not fit",
            running.status.model.unwrap_or_default()
        );
        report.warn(
            "server",
            &detail,
            "Run `do-something stop`, which also ends a `serve`, then this again.",
        );
        report.skip("", "Another model is running");
        return None;
    };
    report.wait.show("Waiting for the managed server".into());
    let need = Need {
        spec,
        thread: "doctor".into(),
        ..Need::default()
    };
    let failure = match tokio::time::timeout(LOADING, lease::acquire(&need, &|_| {})).await {
        Ok(Ok(Some(grant))) => return examine_api(grant.slot.api.clone(), profile, report).await,
        Ok(Err(error)) => format!("{error:#}"),
        _ => "The managed server stayed busy for ten minutes".into(),
    };
    report.fail("server", &failure, "do-something logs");
    None
}

/// Starts a server for the probes alone. It is stopped again, and leaves no log, lock or snapshot.
async fn examine_own(mut plan: Plan, profile: &Profile, report: &Report<'_>) -> Option<()> {
    plan.snapshots = None;
    report
        .wait
        .show(format!("Starting llama-server with {}", plan.spec.name()));
    let mut server = Server::spawn(&mut plan, Stdio::null(), |_| {})
        .inspect_err(|failure| report.failure("server", failure))
        .ok()?;
    match tokio::time::timeout(LOADING, server.ready())
        .await
        .unwrap_or_else(|_| Err(Failure::hung("it did not load in ten minutes")))
    {
        Ok(()) => drop(examine_api(server.api.clone(), profile, report).await),
        Err(failure) => report.failure("server", &failure),
    }
    server.stop().await;
    Some(())
}

async fn examine_api(api: Api, profile: &Profile, report: &Report<'_>) -> Option<()> {
    api.key.iter().for_each(|key| secrets::register(key));
    live::examine(api, profile, report).await
}

impl Grade {
    pub fn word(self) -> &'static str {
        match self {
            Self::Ok => "ok",
            Self::Warn => "warn",
            Self::Fail => "FAIL",
            Self::Skipped => "skip",
        }
    }
}

impl Check {
    /// One or two lines, with `grade` as the first word.
    pub fn lines(&self, grade: &str) -> String {
        let fix = self
            .fix
            .as_ref()
            .map(|fix| format!("\n{:17}fix: {fix}", ""))
            .unwrap_or_default();
        format!("{grade}  {:11}{}{fix}", self.id, self.detail)
    }
}

pub fn verdict(checks: &[Check]) -> String {
    let count = |grade| checks.iter().filter(|check| check.status == grade).count();
    format!(
        "{} failed, {} warned, {} passed",
        count(Grade::Fail),
        count(Grade::Warn),
        count(Grade::Ok)
    )
}

pub fn markdown(checks: &[Check]) -> String {
    let item = |check: &Check| {
        let fix = check.fix.as_ref().map(|fix| {
            format!(
                "\n  - Fix: {}",
                if fix.ends_with('.') {
                    fix.clone()
                } else {
                    text::code(fix)
                }
            )
        });
        let emphasis = if check.fix.is_some() { "**" } else { "" };
        format!(
            "- {emphasis}{}{emphasis} `{}`: {}{}\n",
            check.status.word(),
            check.id,
            check.detail,
            fix.unwrap_or_default()
        )
    };
    format!(
        "{}\n{}.",
        checks.iter().map(item).collect::<String>(),
        verdict(checks)
    )
}
