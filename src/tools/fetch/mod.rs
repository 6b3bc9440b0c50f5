//! `fetch`: gives a web page as Markdown. A long one is saved, and `read_file` gives the rest.

mod download;
mod markdown;

use std::fmt::Display;
use std::io::Cursor;

use async_trait::async_trait;
use serde::Deserialize;
use serde_json::json;
use url::Url;

use self::download::{Body, Download};
use super::arguments::Alias;
use super::context::Context;
use super::error::{Error, Result};
use super::output::saving;
use super::read::page;
use super::read::page::{End, PageRange};
use super::tool::{Tool, object_schema};
use crate::event::Kind;
use crate::host::system::Spelling;
use crate::model::ToolSpec;
use crate::permissions::Need;
use crate::text;

const MAX_REDIRECTS: usize = 5;
const FIRST_PAGE_BYTES: usize = 8000;
/// The user must be able to read all that a request sends away.
const MAX_URL_BYTES: usize = 2000;

pub struct Fetch;

#[derive(Deserialize)]
pub struct Arguments {
    url: String,
}

#[async_trait]
impl Tool for Fetch {
    type Arguments = Arguments;

    fn spec(&self) -> ToolSpec {
        ToolSpec {
            name: "fetch".into(),
            description: "Read a web page.".into(),
            parameters: object_schema(json!({"url": {"type": "string"}}), &["url"]),
        }
    }

    fn aliases(&self) -> &[Alias] {
        &[Alias {
            parameter: "url",
            names: &["uri", "link", "address"],
        }]
    }

    fn unsupported_parameters(&self) -> &[&str] {
        &["body", "data", "header"]
    }

    async fn run(&self, arguments: Arguments, context: &mut Context<'_>) -> Result {
        let url = Url::parse(arguments.url.trim()).map_err(|_| not_a_web_address())?;
        let body = follow(url, context).await?;
        let mut text = body.text;
        if body.is_html {
            let converting = context.off_thread(move || markdown::of_html(&text));
            text = converting.await?.map_err(failure)?;
        }
        if text.trim().is_empty() {
            return Ok("The page has no text. It may need JavaScript.".into());
        }
        if body.is_cut {
            text += "\n[The page is cut here, at 4 MiB.]";
        }
        first_page(
            with_short_lines(&text, FIRST_PAGE_BYTES.min(context.limit) / 2),
            context,
        )
        .await
    }
}

/// Follows redirects, and gets leave for each host on the way.
async fn follow(mut url: Url, context: &mut Context<'_>) -> Result<Body> {
    let mut allowed_hosts = Vec::new();
    for _ in 0..=MAX_REDIRECTS {
        let host = host_of(&url).ok_or_else(not_a_web_address)?;
        let title = format!("Fetch {}", text::code(url.as_str()));
        context.card.describe(Kind::Read, title, None);
        if !allowed_hosts.contains(&host) {
            context.permit(Need::Fetch(&url)).await?;
            allowed_hosts.push(host);
        }
        context.card.running();
        match context.unless_cancelled(download::get(&url)).await? {
            Ok(Download::Page(body)) => return Ok(body),
            Ok(Download::Redirect(target)) => url = target,
            Err(error) => return Err(failure(error)),
        }
    }
    Err(failure("it redirects too often"))
}

/// The host of a plain web address, with its port unless that is the usual one.
fn host_of(url: &Url) -> Option<String> {
    // A user name could pass for the host, as in `https://docs.rs@elsewhere`.
    let is_plain = matches!(url.scheme(), "http" | "https")
        && url.username().is_empty()
        && url.password().is_none()
        && url.as_str().len() <= MAX_URL_BYTES;
    is_plain.then(|| url.authority().to_owned())
}

/// Pages are read by lines, so a line that no page could hold is broken.
fn with_short_lines(text: &str, longest: usize) -> String {
    let mut broken = String::with_capacity(text.len());
    for mut line in text.split_inclusive('\n') {
        while line.len() > longest {
            let start = &line[..line.floor_char_boundary(longest)];
            let end = start.rfind([',', ' ']).map_or(start.len(), |at| at + 1);
            broken.extend([&line[..end], "\n"]);
            line = &line[end..];
        }
        broken += line;
    }
    broken
}

async fn first_page(text: String, context: &Context<'_>) -> Result {
    let request = PageRange {
        first_line: 1,
        max_lines: usize::MAX,
        max_bytes: FIRST_PAGE_BYTES.min(context.limit),
    };
    let page = page::read(text.as_bytes(), request, context.cancel).map_err(failure)?;
    if page.end == End::OfText {
        return Ok(page.text);
    }
    let line_count = text.lines().count();
    let path = saving::save(Cursor::new(text), context)
        .await
        .map_err(failure)?;
    Ok(format!(
        "{}\n[Lines 1-{} of {line_count}. Continue with read_file, line={}, path={}]",
        page.text.trim_end(),
        page.last_line,
        page.last_line + 1,
        path.with_slashes()
    ))
}

fn not_a_web_address() -> Error {
    Error::Failed(format!(
        "Error: only an http:// or https:// address can be fetched, with no user name \
         and at most {MAX_URL_BYTES} bytes. For a file, use read_file."
    ))
}

fn failure(why: impl Display) -> Error {
    Error::Failed(format!("Error: the page cannot be read: {why:#}."))
}
