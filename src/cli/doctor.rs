//! `doctor`, in the terminal.

use anyhow::Result;
use serde_json::json;

use super::terminal::{Terminal, out, paint};
use crate::config::{BaseUrl, Config};
use crate::doctor::{self, Check, Grade};
use crate::event::Wait;

#[derive(clap::Args)]
pub struct Arguments {
    /// Check the server at this address instead of the profile's
    #[arg(long, value_parser = |text: &str| BaseUrl::try_from(text.to_owned()))]
    url: Option<BaseUrl>,
    /// Print JSON
    #[arg(long)]
    json: bool,
}

pub async fn run(Arguments { url, json }: Arguments, app: &crate::app::App) -> Result<bool> {
    let terminal = Terminal::default();
    let show = |check: &Check| {
        terminal.settle();
        let colour = match check.status {
            Grade::Ok => 32,
            Grade::Warn => 33,
            Grade::Fail => 31,
            Grade::Skipped => 2,
        };
        if !json {
            out(&(check.lines(&paint(
                &format!("{:4}", check.status.word()),
                colour,
                &std::io::stdout(),
            )) + "\n"));
        }
    };
    let config = app.config(&std::env::current_dir()?);
    // A profile's key and model are for its own server, and go to no other.
    let elsewhere = url.map(|url| {
        let own = config
            .as_ref()
            .ok()
            .map(Config::active)
            .filter(|own| own.server.base_url().is_some_and(|own| *own == url));
        let mut profile = own
            .cloned()
            .unwrap_or_else(|| Config::fallback(&app.host).active().clone());
        profile.key = profile
            .key
            .or_else(|| app.host.key_from(crate::secrets::KEY_VARIABLE));
        profile.model = app.overrides.model.clone().or(profile.model);
        profile.server = crate::config::ServerChoice::Endpoint(url);
        profile
    });
    let checks = doctor::examine(&app.host, config, elsewhere, &Wait::new(&terminal), &show).await;
    out(&if json {
        format!("{}\n", json!({"checks": checks}))
    } else {
        format!("\n{}\n", doctor::verdict(&checks))
    });
    Ok(checks.iter().all(|check| check.status != Grade::Fail))
}
