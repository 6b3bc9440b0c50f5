//! The check of how well commands can be confined on this machine.

use std::sync::Arc;

use super::check::CheckId;
use super::report::Report;
use crate::host::Host;
use crate::workspace::sandbox::{LEVEL_VARIABLE, Level, Working};

const GET_BUBBLEWRAP: &str = "Install the package bubblewrap. If it is there and fails, allow it \
    user namespaces: on Ubuntu, install apparmor-profiles and load its bwrap-userns-restrict.";

pub async fn check(host: &Arc<Host>, report: &Report<'_>) {
    if host
        .env
        .get(LEVEL_VARIABLE)
        .is_some_and(|level| level == "off")
    {
        report.skip(CheckId::Sandbox, &format!("{LEVEL_VARIABLE} turns it off"));
        return;
    }
    match Working::find(host.clone(), None).await {
        Ok(working) if working.level == Level::Landlock => {
            let why = working.failures.join("; ");
            let detail = format!("`auto` mode uses Landlock, the weaker level: {why}");
            report.warn(CheckId::Sandbox, &detail, GET_BUBBLEWRAP);
        }
        Ok(working) => {
            let detail = format!(
                "`auto` mode confines commands with {}",
                working.level.name()
            );
            report.ok(CheckId::Sandbox, &detail);
        }
        Err(why) => {
            let detail = format!("There is none, so `auto` mode asks before commands: {why}");
            report.warn(CheckId::Sandbox, &detail, GET_BUBBLEWRAP);
        }
    }
}
