//! What kind of server an endpoint is, and what it can do.

use anyhow::{Result, anyhow};
use do_something_launcher::api::{self, Api};
use do_something_launcher::preflight::{self, Findings, Tools};
use serde_json::Value;

use crate::config::Profile;

#[derive(Clone, Copy, Debug, PartialEq)]
pub enum Dialect {
    Llama,
    OpenAi,
    Gemini,
    Vllm,
    Ollama,
    Tgi,
    Other,
}

#[derive(Clone)]
pub struct Backend {
    pub api: Api,
    pub dialect: Dialect,
    pub found: Findings,
    /// The id that requests carry.
    pub model: String,
    pub window: Option<u64>,
    /// The server has told its window.
    told: bool,
    /// The server was too busy to say what it is.
    pub provisional: bool,
    /// Tools are described in the prompt, because the server or the template takes none.
    pub prompted_tools: bool,
    /// Request fields that the server has refused.
    pub refused: Vec<String>,
    /// The server refused the tools' schemas, so they go without their inner structure.
    pub bare_schemas: bool,
}

impl Backend {
    /// Fails only if nothing answers. `model` is the id that the user asked for, if any.
    pub async fn discover(mut api: Api, profile: &Profile, model: Option<&str>) -> Result<Self> {
        let unreachable = |api: &Api, error: anyhow::Error| {
            anyhow!(
                "Cannot reach {}: {}. Start the server, or correct `base_url`.",
                api.url,
                api::cause(&error)
            )
        };
        let inspected = preflight::inspect(&api).await;
        let provisional = inspected.is_err();
        let mut found = match inspected {
            Ok(found) => found,
            // Some servers answer nothing while they work, and preflight is no reason to give up on them.
            Err(error) if api::timed_out(&error) => Findings::default(),
            Err(error) => return Err(unreachable(&api, error)),
        };
        if found.models.is_empty() && !api.url.ends_with("/v1") {
            let deeper = Api {
                url: format!("{}/v1", api.url),
                ..api.clone()
            };
            if let Some(better) = preflight::inspect(&deeper)
                .await
                .ok()
                .filter(|found| !found.models.is_empty())
            {
                (api, found) = (deeper, better);
            }
        }
        let owner = found
            .models
            .first()
            .and_then(|model| model["owned_by"].as_str());
        let dialect = match owner {
            _ if found.llama => Dialect::Llama,
            _ if api.url.starts_with("https://api.openai.com/") => Dialect::OpenAi,
            _ if api
                .url
                .starts_with("https://generativelanguage.googleapis.com/") =>
            {
                Dialect::Gemini
            }
            Some("vllm") => Dialect::Vllm,
            _ if api
                .fetch("/api/ps")
                .await
                .is_some_and(|list| list["models"].is_array()) =>
            {
                Dialect::Ollama
            }
            _ if api
                .fetch("/info")
                .await
                .is_some_and(|info| info["max_total_tokens"].is_u64()) =>
            {
                Dialect::Tgi
            }
            _ => Dialect::Other,
        };
        let model = model.map_or_else(
            || preferred(&found).unwrap_or_else(|| "default".into()),
            str::to_owned,
        );
        let mut backend = Self {
            api,
            dialect,
            found,
            model,
            window: None,
            told: false,
            provisional,
            prompted_tools: false,
            refused: Vec::new(),
            bare_schemas: false,
        };
        backend.learn(profile).await;
        Ok(backend)
    }

    /// Reads the served window and the tool support, which some servers know only once the model is loaded.
    pub async fn learn(&mut self, profile: &Profile) {
        if self.found.router {
            self.found.inspect_child(&self.api, &self.model).await;
        }
        self.prompted_tools |= matches!(self.found.tools, Tools::JinjaOff | Tools::NotInTemplate);
        let served = self.served_window().await.filter(|&tokens| tokens > 0);
        self.told = served.is_some();
        self.window = served
            .into_iter()
            .chain(profile.context_window)
            .min()
            .or(self.window);
    }

    /// Keeps what earlier requests to the same server have taught.
    pub fn inherit(&mut self, earlier: &Self) {
        (self.refused, self.bare_schemas) = (earlier.refused.clone(), earlier.bare_schemas);
        if self.found.context == earlier.found.context && self.model == earlier.model {
            self.window = earlier.window.or(self.window);
        }
        if self.found.router && !self.lists_model() && earlier.lists_model() {
            self.model = earlier.model.clone();
        }
    }

    async fn served_window(&self) -> Option<u64> {
        let ours = |entry: &&Value| {
            ["id", "name"]
                .iter()
                .any(|key| entry[*key].as_str().is_some_and(|id| self.is_model(id)))
        };
        let field = |list: &Value, key: &str| list.as_array()?.iter().find(ours)?[key].as_u64();
        let listed = self
            .found
            .models
            .iter()
            .find(ours)
            .and_then(|entry| entry["max_model_len"].as_u64());
        match self.dialect {
            Dialect::Llama => self.found.context,
            Dialect::Ollama => field(
                &self.api.fetch("/api/ps").await?["models"],
                "context_length",
            ),
            Dialect::Tgi => self.api.fetch("/info").await?["max_total_tokens"].as_u64(),
            Dialect::Other if listed.is_none() => field(
                &self.api.fetch("/api/v0/models").await?["data"],
                "loaded_context_length",
            ),
            _ => listed,
        }
    }

    fn is_model(&self, id: &str) -> bool {
        id == self.model || id.strip_suffix(":latest") == Some(&self.model)
    }

    pub fn lists_model(&self) -> bool {
        self.found.model_ids().iter().any(|id| self.is_model(id))
    }

    /// Ollama and LM Studio load a model at its first request, and know its window only then.
    pub fn learns_late(&self) -> bool {
        let is_lm_studio = self
            .found
            .models
            .iter()
            .any(|model| model["owned_by"] == "organization_owner");
        !self.told && (self.dialect == Dialect::Ollama || is_lm_studio)
    }

    pub fn is_loaded(&self) -> bool {
        !self.found.router || self.found.context.is_some()
    }

    /// Why tools are in the prompt, and the remedy.
    pub fn tool_warning(&self) -> Option<String> {
        match self.found.tools {
            Tools::JinjaOff => Some(format!(
                "{}. Restart it with `--jinja`.",
                preflight::JINJA_OFF
            )),
            Tools::NotInTemplate => Some(format!(
                "{}. A model made for tool use would do better.",
                preflight::NO_TOOL_TEMPLATE
            )),
            Tools::Supported | Tools::Unknown => None,
        }
    }
}

/// The model to use when none is named: one that is loaded already, else the first that can chat.
pub fn preferred(found: &Findings) -> Option<String> {
    let loaded = found
        .models
        .iter()
        .find(|model| model["status"]["value"] == "loaded");
    let loaded = loaded
        .and_then(|model| model["id"].as_str())
        .map(str::to_owned);
    loaded.or_else(|| {
        found
            .model_ids()
            .into_iter()
            .find(|id| !id.contains("embed"))
    })
}
