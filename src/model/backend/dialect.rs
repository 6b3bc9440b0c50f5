//! The kinds of server, and how each is recognised.

use do_something_launcher::api::Api;
use do_something_launcher::preflight::Findings;
use serde_json::Value;

/// The kind of server. Each takes slightly different requests.
#[derive(Clone, Copy, Debug, PartialEq)]
pub enum Dialect {
    Llama,
    OpenAi,
    Gemini,
    DeepSeek,
    Vllm,
    Ollama,
    LmStudio,
    Mlx,
    Tgi,
    Other,
}

impl Dialect {
    /// Asks the server itself only if its address and its list of models do not tell.
    pub async fn of(api: &Api, found: &Findings) -> Self {
        if found.llama {
            return Self::Llama;
        }
        if api.url.starts_with("https://api.openai.com/") {
            return Self::OpenAi;
        }
        if api
            .url
            .starts_with("https://generativelanguage.googleapis.com/")
        {
            return Self::Gemini;
        }
        match owner_of_models(found) {
            Some("vllm") => Self::Vllm,
            Some("deepseek") => Self::DeepSeek,
            Some("organization_owner") => Self::LmStudio,
            None if is_mlx(api, found).await => Self::Mlx,
            _ if is_ollama(api).await => Self::Ollama,
            _ if is_tgi(api).await => Self::Tgi,
            _ => Self::Other,
        }
    }

    /// What the user calls the server.
    pub fn name(self) -> &'static str {
        match self {
            Self::Llama => "llama-server",
            Self::OpenAi => "OpenAI",
            Self::Gemini => "Gemini",
            Self::DeepSeek => "DeepSeek",
            Self::Vllm => "vLLM",
            Self::Ollama => "Ollama",
            Self::LmStudio => "LM Studio",
            Self::Mlx => "mlx_lm.server",
            Self::Tgi => "TGI",
            Self::Other => "An OpenAI-compatible endpoint",
        }
    }

    /// Whether the server fills in an open model's chat template, and so takes reasoning as text.
    pub fn renders_templates(self) -> bool {
        matches!(
            self,
            Self::Llama | Self::Vllm | Self::Ollama | Self::LmStudio
        )
    }

    /// Whether the server loads a model at its first request, with a small window unless told.
    pub fn loads_on_demand(self) -> bool {
        matches!(self, Self::Ollama | Self::LmStudio)
    }

    /// How the user gives a model a larger window on this server.
    pub fn window_advice(self) -> &'static str {
        match self {
            Self::Llama => {
                "Serve at least 32768 tokens for each slot: `-c 32768 -np 1`, \
                 or `server.context = 32768`."
            }
            Self::Ollama => {
                "Restart Ollama with OLLAMA_CONTEXT_LENGTH=32768, \
                 or raise the context length in its settings."
            }
            Self::LmStudio => {
                "Raise the model's context length in LM Studio, \
                 or load it with `lms load --context-length 32768`."
            }
            Self::Vllm => "Restart vLLM with `--max-model-len 32768`.",
            Self::Tgi => "Restart TGI with `--max-total-tokens 32768`.",
            _ => "Give the model 32768 tokens or more on the server, and in `context_window`.",
        }
    }
}

/// The owner of the listed models, if they all have the same. A gateway lists those of many.
fn owner_of_models(found: &Findings) -> Option<&str> {
    let owner = &found.models.first()?["owned_by"];
    let owns_all = found.models.iter().all(|model| model["owned_by"] == *owner);
    owner.as_str().filter(|_| owns_all)
}

/// mlx_lm.server does not name itself. It is known by its bare list and its health check.
async fn is_mlx(api: &Api, found: &Findings) -> bool {
    let is_bare = |model: &Value| model["created"].is_u64() && model["owned_by"].is_null();
    if !found.models.iter().all(is_bare) {
        return false;
    }
    let (models, health) = tokio::join!(api.fetch("models"), api.fetch("/health"));
    models.is_some_and(|list| list["data"].is_array())
        && health.is_some_and(|health| health["status"] == "ok")
}

async fn is_ollama(api: &Api) -> bool {
    let running = api.fetch("/api/ps").await.unwrap_or_default();
    running["models"].is_array()
}

async fn is_tgi(api: &Api) -> bool {
    let info = api.fetch("/info").await.unwrap_or_default();
    info["max_total_tokens"].is_u64()
}
