//! One request for a page, bounded in size and time.

use std::time::Duration;

use anyhow::{Context, Result, ensure};
use do_something_launcher::api;
use reqwest::header::{ACCEPT, CONTENT_TYPE, HeaderName, LOCATION};
use reqwest::{Response, Url};

use crate::text;

const MAX_BYTES: usize = 4 << 20;
const TIMEOUT: Duration = Duration::from_secs(30);
const ACCEPTED: &str = "text/markdown, text/html;q=0.9, */*;q=0.8";

pub enum Download {
    Page(Body),
    Redirect(Url),
}

pub struct Body {
    pub text: String,
    pub is_html: bool,
    /// The page is longer than we read.
    pub is_cut: bool,
}

pub async fn get(url: &Url) -> Result<Download> {
    let client = api::client_without_redirects(url)?;
    let request = client
        .get(url.clone())
        .header(ACCEPT, ACCEPTED)
        .timeout(TIMEOUT);
    let mut response = request.send().await.map_err(reqwest::Error::without_url)?;
    let status = response.status();
    if status.is_redirection() {
        let target = header(&response, LOCATION).context("it redirects to nowhere")?;
        return Ok(Download::Redirect(url.join(&target)?));
    }
    ensure!(status.is_success(), "the server answered {status}");
    let kind = header(&response, CONTENT_TYPE)
        .unwrap_or_default()
        .to_lowercase();

    let mut bytes = Vec::new();
    while bytes.len() <= MAX_BYTES
        && let Some(chunk) = response.chunk().await?
    {
        bytes.extend_from_slice(&chunk);
    }
    let is_cut = bytes.len() > MAX_BYTES;
    bytes.truncate(MAX_BYTES);
    let charset = kind
        .split([';', ' '])
        .find_map(|it| it.strip_prefix("charset="));
    let (text, _) = text::decode(&bytes, charset.map(|name| name.trim_matches('"')));
    ensure!(
        !text.contains('\0') && !kind.contains("pdf"),
        "it is not text"
    );
    Ok(Download::Page(Body {
        text: text.into_owned(),
        is_html: kind.contains("html"),
        is_cut,
    }))
}

fn header(response: &Response, name: HeaderName) -> Option<String> {
    let value = response.headers().get(name)?;
    Some(String::from_utf8_lossy(value.as_bytes()).into_owned())
}
