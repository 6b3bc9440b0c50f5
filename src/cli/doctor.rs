//! `doctor`, in the terminal.

use std::io;
use std::process::ExitCode;

use anyhow::Result;
use serde_json::json;

use super::output::{self, Colour, Painter};
use super::terminal::{Consent, Terminal};
use crate::app::App;
use crate::config::{BaseUrl, Config, Profile, ServerChoice};
use crate::doctor::{self, Check, Grade};
use crate::event::Wait;
use crate::host::KEY_VARIABLE;

#[derive(clap::Args)]
pub struct DoctorArgs {
    /// Check the server at this address instead of the profile's
    #[arg(long, value_parser = |text: &str| BaseUrl::try_from(text.to_owned()))]
    url: Option<BaseUrl>,
    /// Print JSON
    #[arg(long)]
    json: bool,
}

pub async fn run(args: DoctorArgs, app: &App) -> Result<ExitCode> {
    let config = app.config(&std::env::current_dir()?);
    let active = config.as_ref().ok().map(Config::active);
    let profile = args.url.map(|url| profile_for_url(app, active, url));

    let terminal = Terminal::new(&app.host.env, Consent::Ask);
    let painter = Painter::for_stream(&io::stdout(), &app.host.env);
    let checks = doctor::examine(
        &app.host,
        config,
        profile,
        &Wait::new(&terminal),
        &|check| {
            terminal.end_line();
            if !args.json {
                print_check(check, painter);
            }
        },
    )
    .await;

    if args.json {
        output::stdout_line(&json!({"checks": checks}).to_string());
    } else {
        output::stdout_line(&format!("\n{}", doctor::verdict(&checks)));
    }
    if checks.iter().any(|check| check.grade == Grade::Fail) {
        return Ok(ExitCode::FAILURE);
    }
    Ok(ExitCode::SUCCESS)
}

/// The profile with which to check the server that `--url` names.
fn profile_for_url(app: &App, active: Option<&Profile>, url: BaseUrl) -> Profile {
    // A profile's key and model are for its own server, and go to no other.
    let mut profile = match active {
        Some(active) if active.server.base_url() == Some(&url) => active.clone(),
        _ => Config::fallback(&app.host).active().clone(),
    };
    if profile.key.is_none() {
        profile.key = app.host.key_from(KEY_VARIABLE);
    }
    if let Some(model) = &app.overrides.model {
        profile.model = Some(model.clone());
    }
    profile.server = ServerChoice::Endpoint(url);
    profile
}

fn print_check(check: &Check, painter: Painter) {
    let colour = match check.grade {
        Grade::Ok => Colour::Green,
        Grade::Warn => Colour::Yellow,
        Grade::Fail => Colour::Red,
        Grade::Skipped => Colour::Dim,
    };
    let grade = painter.paint(&format!("{:4}", check.grade.word()), colour);
    output::stdout_line(&check.terminal_lines(&grade));
}
