//! What a running endpoint says about itself.
//!
//! Nothing here runs inference, and a missing route is never an error.

use anyhow::Result;
use reqwest::StatusCode;
use serde_json::{Value, json};

use crate::api::{Answer, Api, QUICK};

/// The name of the tool that is rendered to see whether the template takes tools.
const PROBE_TOOL: &str = "preflight_probe_tool";

/// Whether a server can give its model tools.
#[derive(Clone, Copy, Debug, Default, PartialEq)]
pub enum Tools {
    /// The server does not say.
    #[default]
    Unknown,
    /// Tools reach the prompt.
    Supported,
    /// The server runs without `--jinja`, and refuses tools.
    JinjaOff,
    /// The server accepts tools and its template silently leaves them out.
    NotInTemplate,
}

/// What is known of an endpoint.
#[derive(Clone, Debug, Default)]
pub struct Findings {
    /// Whether it is a llama-server.
    pub llama: bool,
    /// Whether it is a llama-server in router mode.
    pub router: bool,
    /// Whether it is still loading its model.
    pub loading: bool,
    /// Whether it refused our API key, or the lack of one.
    pub key_refused: bool,
    /// The entries of `/v1/models`.
    pub models: Vec<Value>,
    /// Tokens for each slot.
    pub context: Option<u64>,
    /// How many requests it runs at once.
    pub slots: Option<u64>,
    /// Whether the model takes images.
    pub vision: bool,
    /// The source of the chat template, or nothing if the server does not say.
    pub template: String,
    /// Whether the model can be given tools.
    pub tools: Tools,
}

/// [`Tools::JinjaOff`] in words for the user.
pub const JINJA_OFF: &str = "llama-server runs without `--jinja`, so it cannot take tools";
/// [`Tools::NotInTemplate`] in words for the user.
pub const NO_TOOL_TEMPLATE: &str = "The model's chat template has no tool support";

/// Asks an endpoint about itself. This fails only if nothing answers.
pub async fn inspect(api: &Api) -> Result<Findings> {
    let (models, health, props) = tokio::join!(
        api.get("models", QUICK),
        api.get("/health", QUICK),
        api.get("/props", QUICK)
    );
    let models = match models {
        Err(error) if health.is_err() && props.is_err() => return Err(error),
        models => models,
    };
    let models_refused = models.as_ref().is_ok_and(is_unauthorised);
    let props_refused = props.as_ref().is_ok_and(is_unauthorised);
    let loading = health.as_ref().is_ok_and(is_loading);
    let refuses_like_llama = props.as_ref().is_ok_and(is_llamas_refusal);
    let models = models.map(model_entries).unwrap_or_default();
    let props = props.ok().and_then(Answer::ok).unwrap_or_default();

    let router = props["role"] == "router";
    let llama = loading
        || router
        || refuses_like_llama
        || models.iter().any(|model| model["owned_by"] == "llamacpp")
        || props["default_generation_settings"].is_object();
    let key_refused = models_refused || (llama && props_refused);
    let mut findings = Findings {
        llama,
        router,
        loading,
        key_refused,
        models,
        ..Findings::default()
    };
    if llama && !router && !loading && !key_refused {
        findings.describe_model(api, &props, None).await;
    }
    Ok(findings)
}

fn is_unauthorised(answer: &Answer) -> bool {
    answer.status == StatusCode::UNAUTHORIZED
}

/// Newer builds tell nothing without the key, so their way of refusing is all there is to go by.
fn is_llamas_refusal(answer: &Answer) -> bool {
    is_unauthorised(answer)
        && answer.error() == "Invalid API Key"
        && answer.json["error"]["type"] == "authentication_error"
}

fn is_loading(health: &Answer) -> bool {
    health.status == StatusCode::SERVICE_UNAVAILABLE && health.error().contains("Loading")
}

fn model_entries(answer: Answer) -> Vec<Value> {
    answer.json["data"].as_array().cloned().unwrap_or_default()
}

impl Findings {
    /// The ids of the models that the endpoint lists.
    pub fn model_ids(&self) -> Vec<String> {
        self.models
            .iter()
            .filter_map(|model| model["id"].as_str())
            .map(str::to_owned)
            .collect()
    }

    /// Fills in what a router knows only of a loaded model.
    pub async fn inspect_child(&mut self, api: &Api, model: &str) {
        let query = url::form_urlencoded::Serializer::new(String::new())
            .append_pair("model", model)
            .finish();
        let route = format!("/props?{query}&autoload=false");
        let props = api.fetch(&route).await.unwrap_or_default();
        self.describe_model(api, &props, Some(model)).await;
    }

    async fn describe_model(&mut self, api: &Api, props: &Value, model: Option<&str>) {
        let context = props["default_generation_settings"]["n_ctx"].as_u64();
        self.context = context.filter(|tokens| *tokens > 0);
        self.slots = props["total_slots"].as_u64();
        self.vision = props["modalities"]["vision"] == true;
        self.template = props["chat_template"]
            .as_str()
            .unwrap_or_default()
            .to_owned();
        self.tools = probe_tools(api, model).await;
        let denies_tools = props["chat_template_caps"]["supports_tools"] == false;
        if self.tools == Tools::Unknown && denies_tools {
            self.tools = Tools::NotInTemplate;
        }
    }
}

/// Renders a request with a tool, and looks for the tool's name in the prompt.
///
/// `/props` cannot tell, because it reads the same with jinja off.
async fn probe_tools(api: &Api, model: Option<&str>) -> Tools {
    let request = json!({
        "model": model,
        "messages": [{"role": "user", "content": "Hi"}],
        "tools": [{
            "type": "function",
            "function": {
                "name": PROBE_TOOL,
                "description": "A probe",
                "parameters": {"type": "object", "properties": {"x": {"type": "string"}}},
            },
        }],
    });
    let Ok(answer) = api.post("/apply-template", &request, QUICK).await else {
        return Tools::Unknown;
    };
    if answer.error().contains("--jinja") {
        return Tools::JinjaOff;
    }
    match answer.json["prompt"].as_str() {
        Some(prompt) if prompt.contains(PROBE_TOOL) => Tools::Supported,
        Some(_) => Tools::NotInTemplate,
        None => Tools::Unknown,
    }
}
