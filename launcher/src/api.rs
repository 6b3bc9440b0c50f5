//! HTTP to a model server: the client, and small JSON calls that are bounded in time and size.

use std::net::IpAddr;
use std::sync::OnceLock;
use std::time::Duration;

use anyhow::{Context, Result, ensure};
use reqwest::{Client, Method, RequestBuilder, Response, Url};
use serde::{Deserialize, Serialize};
use serde_json::{Value, json};

/// The longest answer that is read whole.
const MAX_BODY: usize = 16 << 20;
/// For routes that run no inference.
pub const QUICK: Duration = Duration::from_secs(5);

/// The `logit_bias` for a reply that does not matter. It keeps a token from being half a character, which is an error.
pub fn filler_bias() -> Value {
    json!([[".", 100]])
}

/// Whether a host name or address means this machine.
pub fn is_loopback(host: &str) -> bool {
    let address = host.trim_matches(['[', ']']).parse::<IpAddr>();
    host.eq_ignore_ascii_case("localhost") || address.is_ok_and(|ip| ip.is_loopback())
}

pub fn is_local(url: &Url) -> bool {
    url.host_str()
        .is_some_and(|host| is_loopback(host) || host == "0.0.0.0" || host == "[::]")
}

/// The client for a URL. Loopback never goes through a proxy, and plain loopback loads no certificates.
pub fn client(url: &str) -> Result<Client> {
    static CLIENTS: [OnceLock<Client>; 3] = [const { OnceLock::new() }; 3];
    let url = Url::parse(url).with_context(|| format!("`{url}` is not a URL"))?;
    let (local, plain) = (is_local(&url), is_local(&url) && url.scheme() == "http");
    let cell = &CLIENTS[usize::from(local) + usize::from(plain)];
    if let Some(client) = cell.get() {
        return Ok(client.clone());
    }
    #[allow(
        deprecated,
        reason = "the other provider adds a large C build to every `cargo install`"
    )]
    let _ = rustls::crypto::ring::default_provider().install_default();
    let mut builder = Client::builder()
        .user_agent(concat!("do-something/", env!("CARGO_PKG_VERSION")))
        .connect_timeout(Duration::from_secs(15))
        .tcp_keepalive(Duration::from_secs(30))
        // llama-server closes a connection after five idle seconds.
        .pool_idle_timeout(Duration::from_secs(3));
    if local {
        builder = builder.no_proxy().pool_max_idle_per_host(0);
    }
    if plain {
        builder = builder.tls_certs_only([]);
    }
    let client = builder.build()?;
    Ok(cell.get_or_init(|| client).clone())
}

/// A whole body, or an error beyond the limit.
pub async fn body(mut response: Response) -> Result<Vec<u8>> {
    let mut bytes = Vec::new();
    while let Some(chunk) = response.chunk().await? {
        bytes.extend_from_slice(&chunk);
        ensure!(
            bytes.len() <= MAX_BODY,
            "the server's answer is longer than 16 MiB"
        );
    }
    Ok(bytes)
}

/// An OpenAI-compatible endpoint.
#[derive(Clone, Default, PartialEq, Serialize, Deserialize)]
pub struct Api {
    /// The `/v1` root, with no slash at its end.
    pub url: String,
    pub key: Option<String>,
}

pub struct Answer {
    pub status: u16,
    /// Null if the body is not JSON.
    pub json: Value,
}

impl Answer {
    pub fn ok(self) -> Option<Value> {
        (self.status == 200).then_some(self.json)
    }

    pub fn error(&self) -> &str {
        self.json["error"]["message"].as_str().unwrap_or_default()
    }
}

impl Api {
    /// A route with a leading slash is relative to the server's root, any other to `/v1`.
    pub fn request(&self, method: Method, route: &str) -> Result<RequestBuilder> {
        let url = match route.starts_with('/') {
            true => format!("{}{route}", self.root()),
            false => format!("{}/{route}", self.url),
        };
        let request = client(&url)?.request(method, url);
        Ok(match &self.key {
            Some(key) => request.bearer_auth(key),
            None => request,
        })
    }

    pub fn root(&self) -> &str {
        self.url.strip_suffix("/v1").unwrap_or(&self.url)
    }

    pub async fn get(&self, route: &str, patience: Duration) -> Result<Answer> {
        answer(self.request(Method::GET, route)?.timeout(patience)).await
    }

    pub async fn post(&self, route: &str, body: &Value, patience: Duration) -> Result<Answer> {
        answer(
            self.request(Method::POST, route)?
                .json(body)
                .timeout(patience),
        )
        .await
    }

    /// The JSON of a route, if the server has it and answers promptly.
    pub async fn fetch(&self, route: &str) -> Option<Value> {
        self.get(route, QUICK).await.ok()?.ok()
    }

    /// The prompt that llama-server's template makes of a chat request.
    pub async fn render(&self, request: &Value) -> Option<String> {
        let answer = self
            .post("/apply-template", request, QUICK)
            .await
            .ok()?
            .ok()?;
        answer["prompt"].as_str().map(str::to_owned)
    }

    /// The tokens that llama-server makes of a rendered prompt.
    pub async fn tokenize(&self, model: &Value, prompt: &str) -> Option<Vec<u32>> {
        let body = json!({"model": model, "content": prompt, "add_special": true});
        Vec::deserialize(&self.post("/tokenize", &body, QUICK).await.ok()?.ok()?["tokens"]).ok()
    }

    /// The exact size of a chat request, in tokens.
    pub async fn count(&self, request: &Value) -> Option<u64> {
        Some(
            self.tokenize(&request["model"], &self.render(request).await?)
                .await?
                .len() as u64,
        )
    }
}

async fn answer(request: RequestBuilder) -> Result<Answer> {
    let response = request.send().await.map_err(reqwest::Error::without_url)?;
    let status = response.status().as_u16();
    Ok(Answer {
        status,
        json: serde_json::from_slice(&body(response).await?).unwrap_or_default(),
    })
}

/// The cause of a failed call, without the layers of the HTTP client around it.
pub fn cause(error: &anyhow::Error) -> String {
    error.root_cause().to_string()
}

pub fn timed_out(error: &anyhow::Error) -> bool {
    error
        .downcast_ref::<reqwest::Error>()
        .is_some_and(reqwest::Error::is_timeout)
}
