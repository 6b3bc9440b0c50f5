//! What a running endpoint says about itself. Runs no inference, and a missing route is never an error.

use anyhow::Result;
use serde_json::{Value, json};

use crate::api::{Api, QUICK};

#[derive(Clone, Copy, Debug, Default, PartialEq)]
pub enum Tools {
    #[default]
    Unknown,
    Supported,
    JinjaOff,
    /// The server accepts tools and its template silently leaves them out.
    NotInTemplate,
}

#[derive(Clone, Debug, Default)]
pub struct Findings {
    pub llama: bool,
    pub router: bool,
    pub loading: bool,
    pub key_refused: bool,
    /// The entries of `/v1/models`.
    pub models: Vec<Value>,
    /// Tokens for each slot.
    pub context: Option<u64>,
    pub slots: Option<u64>,
    pub vision: bool,
    pub template: String,
    pub tools: Tools,
}

pub const JINJA_OFF: &str = "llama-server runs without `--jinja`, so it cannot take tools";
pub const NO_TOOL_TEMPLATE: &str = "The model's chat template has no tool support";

/// Fails only if nothing answers.
pub async fn inspect(api: &Api) -> Result<Findings> {
    let (models, health, props) = tokio::join!(
        api.get("models", QUICK),
        api.get("/health", QUICK),
        api.get("/props", QUICK)
    );
    let (health, props) = (health.ok(), props.ok());
    let models = match models {
        Err(error) if health.is_none() && props.is_none() => return Err(error),
        models => models.ok(),
    };
    let loading =
        health.is_some_and(|health| health.status == 503 && health.error().contains("Loading"));
    let refused = |answer: &Option<crate::api::Answer>| {
        answer.as_ref().is_some_and(|answer| answer.status == 401)
    };
    let (models_refused, props_refused) = (refused(&models), refused(&props));
    let models = models
        .and_then(|models| models.json["data"].as_array().cloned())
        .unwrap_or_default();
    let props = props.and_then(|props| props.ok()).unwrap_or_default();
    let router = props["role"] == "router";
    let owned = models.iter().any(|model| model["owned_by"] == "llamacpp");
    let llama = loading || router || owned || props["default_generation_settings"].is_object();
    let key_refused = models_refused || (llama && props_refused);
    let mut findings = Findings {
        llama,
        router,
        loading,
        key_refused,
        models,
        ..Findings::default()
    };
    if llama && !(router || loading || key_refused) {
        findings.describe(api, &props, None).await;
    }
    Ok(findings)
}

impl Findings {
    pub fn model_ids(&self) -> Vec<String> {
        self.models
            .iter()
            .filter_map(|model| model["id"].as_str().map(str::to_owned))
            .collect()
    }

    /// Fills in what a router knows only of a loaded model.
    pub async fn inspect_child(&mut self, api: &Api, model: &str) {
        let query = url::form_urlencoded::Serializer::new(String::new())
            .append_pair("model", model)
            .finish();
        let props = api
            .fetch(&format!("/props?{query}&autoload=false"))
            .await
            .unwrap_or_default();
        self.describe(api, &props, Some(model)).await;
    }

    async fn describe(&mut self, api: &Api, props: &Value, model: Option<&str>) {
        self.context = props["default_generation_settings"]["n_ctx"]
            .as_u64()
            .filter(|tokens| *tokens > 0);
        self.slots = props["total_slots"].as_u64();
        self.vision = props["modalities"]["vision"] == true;
        self.template = props["chat_template"]
            .as_str()
            .unwrap_or_default()
            .to_owned();
        self.tools = match probe_tools(api, model).await {
            Tools::Unknown if props["chat_template_caps"]["supports_tools"] == false => {
                Tools::NotInTemplate
            }
            tools => tools,
        };
    }
}

/// `/props` reads the same with jinja off, so render a tool and look for its name.
async fn probe_tools(api: &Api, model: Option<&str>) -> Tools {
    const NAME: &str = "preflight_probe_tool";
    let parameters = json!({"type": "object", "properties": {"x": {"type": "string"}}});
    let tool = json!({"type": "function", "function": {"name": NAME, "description": "A probe", "parameters": parameters}});
    let request =
        json!({"model": model, "messages": [{"role": "user", "content": "Hi"}], "tools": [tool]});
    match api.post("/apply-template", &request, QUICK).await {
        Ok(answer) if answer.error().contains("--jinja") => Tools::JinjaOff,
        Ok(answer) => match answer.json["prompt"].as_str() {
            Some(prompt) if prompt.contains(NAME) => Tools::Supported,
            Some(_) => Tools::NotInTemplate,
            None => Tools::Unknown,
        },
        Err(_) => Tools::Unknown,
    }
}
