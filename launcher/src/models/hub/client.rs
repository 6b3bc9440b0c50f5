//! Questions to the hub's API.

use std::fs;
use std::time::Duration;

use anyhow::{Result, anyhow, bail, ensure};
use reqwest::header::LINK;
use reqwest::{Response, StatusCode, Url};
use serde_json::Value;

use super::hugging_face_home;
use crate::api;

const TIMEOUT: Duration = Duration::from_secs(30);
/// A listing with more pages is taken for one that never ends.
const MAX_PAGES: usize = 100;

/// The hub, as far as one repository is concerned.
#[derive(Clone)]
pub struct Client {
    pub url: String,
    /// The user's token, for as long as the hub takes it.
    pub token: Option<String>,
    repo: String,
}

impl Client {
    pub fn new(repo: &str) -> Self {
        let url =
            non_empty_variable("HF_ENDPOINT").unwrap_or_else(|| "https://huggingface.co".into());
        let token = non_empty_variable("HF_TOKEN")
            .or_else(|| fs::read_to_string(hugging_face_home().join("token")).ok());
        Self {
            url: url.trim_end_matches('/').to_owned(),
            token: token.map(|token| token.trim().to_owned()),
            repo: repo.to_owned(),
        }
    }

    /// Gets one of the repository's routes.
    pub async fn get(&mut self, route: &str) -> Result<Value> {
        json_of(self.fetch(&self.url_of(route)).await?).await
    }

    /// Gets a route that gives a list, from all of its pages.
    pub(crate) async fn get_list(&mut self, route: &str) -> Result<Vec<Value>> {
        let mut items = Vec::new();
        let mut url = self.url_of(route);
        for _ in 0..MAX_PAGES {
            let response = self.fetch(&url).await?;
            let next = next_page(&response);
            items.extend(serde_json::from_value::<Vec<Value>>(
                json_of(response).await?,
            )?);
            match next {
                Some(next) => url = next.into(),
                None => return Ok(items),
            }
        }
        bail!("The hub's list of `{}` does not end.", self.repo)
    }

    fn url_of(&self, route: &str) -> String {
        format!("{}/api/models/{}/{route}", self.url, self.repo)
    }

    async fn fetch(&mut self, url: &str) -> Result<Response> {
        let repo = self.repo.clone();
        let mut response = self.send(url).await?;
        // The hub refuses a token that has expired even where it needs none.
        if response.status() == StatusCode::UNAUTHORIZED && self.token.take().is_some() {
            response = self.send(url).await?;
            ensure!(
                response.status() == StatusCode::OK,
                "The hub refuses your token, and does not show `{repo}` without one. \
                 Put a new token in HF_TOKEN, and check the name."
            );
        }
        match response.status().as_u16() {
            200 => Ok(response),
            status @ (401 | 403 | 404) => bail!(
                "The hub refuses `{repo}` (HTTP {status}). \
                 Check the name; a gated model needs HF_TOKEN."
            ),
            status => bail!("The hub answered HTTP {status} for `{repo}`. Try again later."),
        }
    }

    async fn send(&self, url: &str) -> Result<Response> {
        let sending = async {
            let mut request = api::client(url)?.get(url).timeout(TIMEOUT);
            // A link to the next page could lead anywhere.
            if let Some(token) = &self.token
                && Url::parse(url)?.origin() == Url::parse(&self.url)?.origin()
            {
                request = request.bearer_auth(token);
            }
            anyhow::Ok(request.send().await?)
        };
        sending.await.map_err(|error| {
            let cause = api::cause(&error);
            anyhow!(
                "Cannot reach {}: {cause}. Check the network or HF_ENDPOINT.",
                self.url
            )
        })
    }
}

fn non_empty_variable(name: &str) -> Option<String> {
    std::env::var(name).ok().filter(|value| !value.is_empty())
}

async fn json_of(response: Response) -> Result<Value> {
    serde_json::from_slice(&api::body(response).await?).map_err(|_| {
        anyhow!("The hub's answer is not JSON. Log in to the network, or check HF_ENDPOINT.")
    })
}

/// Reads a header such as `Link: <URL>; rel="next"`.
fn next_page(response: &Response) -> Option<Url> {
    let links = response.headers().get(LINK)?.to_str().ok()?;
    let next = links
        .split('<')
        .find(|link| link.contains("rel=\"next\""))?;
    let (target, _) = next.split_once('>')?;
    response.url().join(target).ok()
}
