//! The models behind a llama-server in router mode. A router restarts no dead child by itself.

use std::time::{Duration, Instant};

use anyhow::{Result, bail};
use serde_json::{Value, json};
use tokio::time::sleep;

use crate::api::{Api, QUICK};
use crate::units;

const POLL: Duration = Duration::from_millis(100);
/// How long the router may take to accept a request to load.
const LOAD_REQUEST_TIMEOUT: Duration = Duration::from_secs(60);
/// How long to wait for the router to stop listing a model as loaded.
const UNLOAD_TIMEOUT: Duration = Duration::from_secs(15);

/// The `status` object that the router lists for a model.
async fn model_status(api: &Api, model: &str) -> Result<Value> {
    let list = api.get("/models", QUICK).await?.json;
    let mut entries = list["data"].as_array().into_iter().flatten();
    match entries.find(|entry| entry["id"] == model) {
        Some(entry) => Ok(entry["status"].clone()),
        None => bail!("The router no longer lists `{model}`"),
    }
}

/// Loads a model if need be. Unlike a chat request, this never hangs on one that cannot load.
pub async fn load(api: &Api, model: &str, show: &(dyn Fn(String) + Sync)) -> Result<()> {
    let started = Instant::now();
    let mut requested = false;
    loop {
        let status = model_status(api, model).await?;
        match status["value"].as_str() {
            Some("unloaded") if requested => bail!(
                "The router cannot load `{model}` (exit status {}). \
                 See its log, or choose another model.",
                status["exit_code"]
            ),
            Some("unloaded") => {
                let body = json!({"model": model});
                api.post("/models/load", &body, LOAD_REQUEST_TIMEOUT)
                    .await?;
                requested = true;
            }
            Some("loading") => sleep(POLL).await,
            _ => return Ok(()),
        }
        let elapsed = units::time(started.elapsed());
        show(format!("Loading {model} ({elapsed})"));
    }
}

/// Makes the router let go of a child that died, which it still lists as loaded.
pub async fn unload(api: &Api, model: &str) -> Result<()> {
    let body = json!({"model": model});
    api.post("/models/unload", &body, QUICK).await?;
    let started = Instant::now();
    loop {
        let status = model_status(api, model).await?;
        if status["value"] != "loaded" || started.elapsed() >= UNLOAD_TIMEOUT {
            return Ok(());
        }
        sleep(POLL).await;
    }
}
