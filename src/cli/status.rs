//! `status`, `stop` and `logs`: the managed server from outside.

use std::io::{Read, Seek, SeekFrom};
use std::time::Duration;

use anyhow::Result;
use do_something_launcher::{lease, paths};

use super::terminal::{err, out};
use crate::text;

pub async fn status(json: bool) -> Result<()> {
    let status = lease::status().await?;
    out(&format!(
        "{}\n",
        if json {
            serde_json::to_string(&status)?
        } else {
            status.to_string()
        }
    ));
    Ok(())
}

pub async fn stop(dry_run: bool) -> Result<()> {
    let serves = lease::connect()
        .await?
        .is_some_and(|(hello, _)| hello.foreground);
    let status = if dry_run {
        lease::status().await?
    } else {
        lease::stop(false).await?
    };
    out(&match (status.is_running(), dry_run) {
        (_, false) if serves => "Stopped the server, and ended `do-something serve`.\n".into(),
        (false, _) => "No managed server is running.\n".into(),
        (true, true) => format!("Would stop the server that is {status}\n"),
        (true, false) => format!("Stopped {}.\n", status.model.unwrap_or_default()),
    });
    Ok(())
}

pub async fn logs(follow: bool) -> Result<()> {
    if !follow && !paths::log().exists() {
        err("There is no log yet: no managed server has run.\n");
    }
    let mut shown = 0;
    loop {
        if let Ok(mut file) = std::fs::File::open(paths::log()) {
            // A shorter file is a new one, begun when the last reached its bound.
            let start = if file.metadata()?.len() < shown {
                0
            } else {
                shown
            };
            let mut bytes = Vec::new();
            shown = file.seek(SeekFrom::Start(start))? + file.read_to_end(&mut bytes)? as u64;
            out(&text::visible(&String::from_utf8_lossy(&bytes)));
        }
        if !follow {
            return Ok(());
        }
        tokio::time::sleep(Duration::from_millis(200)).await;
    }
}
