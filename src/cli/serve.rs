//! `serve`: the supervisor in the foreground.

use anyhow::{Result, ensure};
use do_something_launcher::plan::Plan;
use do_something_launcher::{api, supervisor};

use super::terminal::{self, Terminal};
use crate::event::{Frontend, Unattended, Wait};
use crate::secrets;
use crate::setup::provision;

#[derive(clap::Args)]
pub struct Arguments {
    /// The address to listen on; any but loopback needs a key [default: 127.0.0.1]
    #[arg(long)]
    host: Option<String>,
    /// The port to listen on [default: 8080]
    #[arg(long)]
    port: Option<u16>,
    /// Print the llama-server command and exit
    #[arg(long)]
    dry_run: bool,
    /// Flags for llama-server, which win over ours
    #[arg(last = true)]
    flags: Vec<String>,
}

pub async fn run(arguments: Arguments, app: &crate::app::App, yes: bool) -> Result<()> {
    let config = super::load_config(app)?;
    let profile = config.active();
    let remote = profile.server.source().is_none()
        && profile
            .server
            .base_url()
            .is_some_and(|url| !api::is_local(&url.url()));
    ensure!(
        !remote,
        "The profile `{}` is for a server elsewhere. Choose one with `--profile`, or give `--model`.",
        profile.name
    );
    let terminal = Terminal::new(false, yes);
    let frontend: &dyn Frontend = if arguments.dry_run {
        &Unattended
    } else {
        &terminal
    };
    let mut spec = provision::spec(profile, &Wait::new(frontend)).await?;
    (spec.host, spec.port) = (
        arguments.host.or(spec.host),
        arguments.port.or(spec.port).or(Some(8080)),
    );
    (spec.open, spec.idle_timeout) = (true, 0);
    spec.args.extend(arguments.flags);
    spec.lift_address()?;
    spec.key.iter().for_each(|key| secrets::register(key));
    if let Some(host) = spec.host.as_deref().filter(|host| !api::is_loopback(host)) {
        ensure!(
            spec.key.is_some(),
            "Serving on {host} without a key would open the model to the network. Set DO_SOMETHING_API_KEY."
        );
    }
    if arguments.dry_run {
        terminal::out(&format!("{}\n", Plan::new(spec).await?.command_line()));
        return Ok(());
    }
    supervisor::run_foreground(spec).await
}
