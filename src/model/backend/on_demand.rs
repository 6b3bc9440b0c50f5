//! Servers that tell nothing of a model until they have loaded it.
//!
//! Ollama tells its window only then, and would cut a longer first prompt without a word.
//! llama-swap starts a server for each model. If that is a llama-server, its own routes are
//! reached through `/upstream/MODEL`, and any request there starts it.

use std::time::Duration;

use do_something_launcher::api::Api;
use do_something_launcher::preflight::{self, Findings};
use serde_json::json;
use url::Url;

use super::{Backend, Dialect};
use crate::config::Profile;
use crate::json::one_or_many;
use crate::setup::neighbours::OllamaModel;

/// A slower load is left to the first request, which waits for as long as the server answers.
const LOAD_TIMEOUT: Duration = Duration::from_secs(600);

impl Backend {
    pub fn needs_waking(&self) -> bool {
        !self.is_awake && (self.dialect == Dialect::Ollama || self.is_llama_swap())
    }

    /// The server may have unloaded the model since, or been restarted with another window.
    pub fn doubt_that_model_is_loaded(&mut self) {
        self.is_awake = false;
    }

    /// Has the server load the model. If that fails, the first request says why.
    pub async fn wake(&mut self, profile: &Profile) {
        if self.is_llama_swap() {
            let _ = self.upstream().get("/health", LOAD_TIMEOUT).await;
        } else {
            let body = json!({"model": self.model});
            let _ = self.api.post("/api/generate", &body, LOAD_TIMEOUT).await;
            if let Some(model) = OllamaModel::show(&self.api, &self.model).await {
                self.found.vision = model.can("vision");
                self.told_size = model.details.parameter_size;
            }
        }
        self.is_awake = true;
        self.learn(profile).await;
    }

    /// Where llama-server's own routes are. Requests for a reply always go to [`Self::api`].
    pub fn engine_api(&self) -> Api {
        if self.is_llama_swap() {
            self.upstream()
        } else {
            self.api.clone()
        }
    }

    fn is_llama_swap(&self) -> bool {
        let first = self.found.models.first();
        first.is_some_and(|model| model["owned_by"] == "llama-swap")
    }

    async fn is_swapped_in(&self) -> bool {
        let list = self.api.fetch("/running").await.unwrap_or_default();
        let mut running = one_or_many(&list["running"]).iter();
        running.any(|entry| entry["model"] == self.model && entry["state"] == "ready")
    }

    /// Looks at the server behind a llama-swap, unless that would swap the model in.
    pub(super) async fn inspect_upstream(&mut self) {
        if !self.is_llama_swap() {
            return;
        }
        self.is_awake = self.is_awake || self.is_swapped_in().await;
        if !self.is_awake {
            return;
        }
        let Ok(upstream) = preflight::inspect(&self.upstream()).await else {
            return;
        };
        if upstream.llama && !upstream.router {
            self.dialect = Dialect::Llama;
            let models = std::mem::take(&mut self.found.models);
            self.found = Findings { models, ..upstream };
        }
    }

    fn upstream(&self) -> Api {
        let mut url = Url::parse(self.api.root()).expect("a server has answered at this address");
        if let Ok(mut path) = url.path_segments_mut() {
            path.pop_if_empty().push("upstream");
            path.extend(self.model.split('/')).push("v1");
        }
        Api {
            url: url.into(),
            ..self.api.clone()
        }
    }
}
