//! `doctor`, in the terminal.

use anyhow::Result;
use serde_json::json;

use super::terminal::{Terminal, out, paint};
use crate::config::{BaseUrl, Config, Overrides};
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

pub async fn run(Arguments { url, json }: Arguments, overrides: &Overrides) -> Result<bool> {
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
    let config = Config::load(&std::env::current_dir()?, overrides);
    // A profile's key and model are for its own server, and go to no other.
    let elsewhere = url.map(|url| {
        let own = config
            .as_ref()
            .ok()
            .map(Config::active)
            .filter(|own| own.base_url.as_ref().is_some_and(|own| own.0 == url.0));
        let mut profile = own
            .cloned()
            .unwrap_or_else(|| Config::fallback().active().clone());
        profile.key = profile
            .key
            .or_else(|| crate::secrets::from_variable(crate::secrets::KEY_VARIABLE));
        (profile.model, profile.base_url, profile.source) =
            (overrides.model.clone().or(profile.model), Some(url), None);
        profile
    });
    let checks = doctor::examine(config, elsewhere, &Wait::new(&terminal), &show).await;
    out(&if json {
        format!("{}\n", json!({"checks": checks}))
    } else {
        format!("\n{}\n", doctor::verdict(&checks))
    });
    Ok(checks.iter().all(|check| check.status != Grade::Fail))
}
