//! The models behind a llama-server in router mode. A router restarts no dead child by itself.

use std::time::{Duration, Instant};

use anyhow::{Context, Result, bail};
use serde_json::{Value, json};

use crate::api::{Api, QUICK};

const POLL: Duration = Duration::from_millis(100);

async fn status(api: &Api, model: &str) -> Result<Value> {
    let list = api.get("/models", QUICK).await?.json;
    let entry = list["data"]
        .as_array()
        .into_iter()
        .flatten()
        .find(|entry| entry["id"] == model);
    Ok(entry.with_context(|| format!("The router no longer lists `{model}`"))?["status"].clone())
}

/// Loads a model if need be. Unlike a chat request, this never hangs on one that cannot load.
pub async fn load(api: &Api, model: &str, show: &(dyn Fn(String) + Sync)) -> Result<()> {
    let (started, mut asked) = (Instant::now(), false);
    loop {
        let status = status(api, model).await?;
        match status["value"].as_str() {
            Some("unloaded") if asked => {
                bail!(
                    "The router cannot load `{model}` (exit status {}). See its log, or choose another model.",
                    status["exit_code"]
                )
            }
            Some("unloaded") => {
                api.post("/models/load", &json!({"model": model}), 12 * QUICK)
                    .await?;
                asked = true;
            }
            Some("loading") => tokio::time::sleep(POLL).await,
            _ => return Ok(()),
        }
        show(format!(
            "Loading {model} ({})",
            crate::units::time(started.elapsed())
        ));
    }
}

/// Makes the router let go of a child that died, which it still lists as loaded.
pub async fn unload(api: &Api, model: &str) -> Result<()> {
    api.post("/models/unload", &json!({"model": model}), QUICK)
        .await?;
    let started = Instant::now();
    while status(api, model).await?["value"] == "loaded" && started.elapsed() < 3 * QUICK {
        tokio::time::sleep(POLL).await;
    }
    Ok(())
}
