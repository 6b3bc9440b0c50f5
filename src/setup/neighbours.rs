//! Finds an Ollama or an LM Studio that the user already runs.

use do_something_launcher::api::{self, Api, QUICK};
use serde::Deserialize;
use serde_json::{Value, json};
use url::Url;

use super::locate::ports_to_try;
use crate::config::BaseUrl;
use crate::host::Host;
use crate::json::one_or_many;

pub const OLLAMA_PORT: u16 = 11434;
pub const LM_STUDIO_PORT: u16 = 1234;

/// A running server that has a model to chat with.
pub struct Neighbour {
    pub name: &'static str,
    pub url: String,
    /// The model that is loaded, or else the first one that the server runs by itself.
    pub model: String,
}

impl Neighbour {
    /// The question with which it is offered. Ollama's variable may name another machine.
    pub fn question(&self) -> String {
        let name = self.name;
        if Url::parse(&self.url).is_ok_and(|url| api::is_local(&url)) {
            format!("Use {name}, which runs here?")
        } else {
            format!("Use {name} on another machine, and send your code there?")
        }
    }
}

pub async fn find(host: &Host) -> Option<Neighbour> {
    let mut urls = Vec::from_iter(
        host.env
            .get("OLLAMA_HOST")
            .and_then(|host| ollama_url(&host)),
    );
    for port in ports_to_try(host, &[OLLAMA_PORT, LM_STUDIO_PORT]) {
        urls.push(format!("http://127.0.0.1:{port}/v1"));
    }
    for url in urls {
        let api = Api {
            url,
            ..Api::default()
        };
        let (name, model) = match tokio::join!(model_of_ollama(&api), model_of_lm_studio(&api)) {
            (Some(model), _) => ("Ollama", model),
            (None, Some(model)) => ("LM Studio", model),
            (None, None) => continue,
        };
        let url = api.url;
        return Some(Neighbour { name, url, model });
    }
    None
}

/// Ollama's variable may leave out the scheme, the host or the port.
fn ollama_url(variable: &str) -> Option<String> {
    let variable = variable.trim();
    let has_port = variable
        .rsplit_once(':')
        .is_some_and(|(_, port)| port.parse::<u16>().is_ok());
    let address = if variable.starts_with(':') {
        format!("127.0.0.1{variable}")
    } else if has_port || variable.contains("://") {
        variable.to_owned()
    } else {
        format!("{variable}:{OLLAMA_PORT}")
    };
    Some(BaseUrl::try_from(address).ok()?.to_string())
}

async fn model_of_ollama(api: &Api) -> Option<String> {
    let loaded = api.fetch("/api/ps").await?;
    let listed = api.fetch("models").await?;
    let loaded_names = one_or_many(&loaded["models"])
        .iter()
        .map(|model| &model["name"]);
    let listed_names = one_or_many(&listed["data"])
        .iter()
        .map(|model| &model["id"]);
    for name in loaded_names.chain(listed_names).filter_map(Value::as_str) {
        // A model that Ollama does not describe may be one of its cloud's.
        if let Some(model) = OllamaModel::show(api, name).await
            && model.remote_host.is_none()
            && !model.can("embedding")
        {
            return Some(name.to_owned());
        }
    }
    None
}

/// What Ollama says about one of its models.
#[derive(Default, Deserialize)]
#[serde(default)]
pub struct OllamaModel {
    capabilities: Vec<String>,
    /// Ollama lists its cloud's models among the local ones, and passes their requests on to here.
    remote_host: Option<String>,
    #[serde(default)]
    pub details: OllamaDetails,
}

#[derive(Default, Deserialize)]
pub struct OllamaDetails {
    pub parameter_size: Option<String>,
}

impl OllamaModel {
    /// This loads nothing.
    pub async fn show(api: &Api, name: &str) -> Option<Self> {
        let shown = api.post("/api/show", &json!({"model": name}), QUICK).await;
        serde_json::from_value(shown.ok()?.ok()?).ok()
    }

    /// A capability is a word such as `tools` or `vision`.
    pub fn can(&self, capability: &str) -> bool {
        self.capabilities.iter().any(|known| known == capability)
    }
}

async fn model_of_lm_studio(api: &Api) -> Option<String> {
    let listed = api.fetch("/api/v0/models").await?;
    let models = listed["data"].as_array()?.iter();
    let for_chat = models.filter(|model| model["type"] != "embeddings");
    let model = for_chat.min_by_key(|model| model["state"] != "loaded")?;
    Some(model["id"].as_str()?.to_owned())
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn the_question_says_when_code_would_leave_the_machine() {
        for (url, words) in [
            ("http://127.0.0.1:11434/v1", "runs here"),
            ("http://0.0.0.0:11434/v1", "runs here"),
            ("http://box:11434/v1", "another machine"),
        ] {
            let neighbour = Neighbour {
                name: "Ollama",
                url: url.into(),
                model: "small".into(),
            };
            assert!(neighbour.question().contains(words), "{url}");
        }
    }

    #[test]
    fn every_form_of_ollamas_variable_is_read() {
        for (variable, url) in [
            ("0.0.0.0", "http://0.0.0.0:11434/v1"),
            (":9000", "http://127.0.0.1:9000/v1"),
            ("box:9000", "http://box:9000/v1"),
            ("[::1]", "http://[::1]:11434/v1"),
            ("https://box/", "https://box/v1"),
        ] {
            assert_eq!(ollama_url(variable).unwrap(), url);
        }
    }
}
