//! From a profile to a server that can be used, with an engine and a model fetched if the user agrees.

pub mod editor;
pub mod provision;

use anyhow::Result;
use do_something_launcher::api::Api;
use do_something_launcher::plan::Spec;
use do_something_launcher::{lease, preflight};

use crate::config::{Profile, Source};
use crate::event::Wait;
use crate::secrets::variable;

#[derive(Clone)]
pub enum Target {
    /// Someone else's server, which we never start or signal.
    Endpoint(Api),
    Managed(Spec),
}

/// `last` is the answer from before, which a profile that names no server stays with while nothing else runs.
pub async fn locate(profile: &Profile, last: Option<&Target>, wait: &Wait<'_>) -> Result<Target> {
    match existing(profile, last).await? {
        Some(target) => Ok(target),
        None => Ok(Target::Managed(provision::spec(profile, wait).await?)),
    }
}

/// The server to use without choosing or fetching anything, if there is one.
pub async fn existing(profile: &Profile, last: Option<&Target>) -> Result<Option<Target>> {
    let api = |url: String| Api {
        url,
        key: profile.key.clone(),
    };
    let is_llama = async |api: &Api| preflight::inspect(api).await.is_ok_and(|found| found.llama);
    match (profile.server.source(), profile.server.base_url()) {
        (None, Some(url)) => Ok(Some(Target::Endpoint(api(url.to_string())))),
        (Some(_), None) => Ok(None),
        (Some(source), Some(url)) => {
            let hello = lease::connect()
                .await?
                .map(|(hello, _)| hello)
                .unwrap_or_default();
            let port = |url: &str| url::Url::parse(url).ok()?.port_or_known_default();
            let wanted = match source {
                Source::Path(path) => Some(path.clone()),
                Source::Hub(reference) => reference.cached(),
            };
            // A `serve` of another model is there for other tools too, and is used as it is.
            let same = wanted.map(|path| profile.spec_for(path).model)
                == hello.spec.map(|spec| spec.model);
            let there = hello.status.is_running()
                && hello.status.url.as_deref().and_then(port) == port(&url.to_string());
            let ours = there && (same || !hello.foreground);
            let api = api(url.to_string());
            Ok((!ours && is_llama(&api).await).then_some(Target::Endpoint(api)))
        }
        (None, None) => {
            let running = lease::connect()
                .await?
                .map(|(hello, _)| hello)
                .filter(|hello| hello.status.is_running());
            if let Some((spec, foreground)) =
                running.and_then(|hello| Some((hello.spec?, hello.foreground)))
            {
                let own = profile.spec_for(spec.model.clone());
                // The address of a `serve` is not ours to take once it is gone.
                let spec = if foreground {
                    Spec {
                        host: None,
                        port: None,
                        key: None,
                        open: false,
                        ..spec
                    }
                } else {
                    spec
                };
                return Ok(Some(Target::Managed(Spec {
                    env: own.env,
                    idle_timeout: own.idle_timeout,
                    ..spec
                })));
            }
            if let Some(Target::Managed(_)) = last {
                return Ok(last.cloned());
            }
            let ports = variable("DO_SOMETHING_LOCAL_PORTS").unwrap_or_else(|| "8080,9931".into());
            for port in ports
                .split(',')
                .filter_map(|port| port.trim().parse::<u16>().ok())
            {
                let api = api(format!("http://127.0.0.1:{port}/v1"));
                if is_llama(&api).await {
                    return Ok(Some(Target::Endpoint(api)));
                }
            }
            Ok(None)
        }
    }
}
