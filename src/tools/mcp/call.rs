//! An MCP server's tool as a [`Tool`].

use std::io::Cursor;
use std::time::Duration;

use async_trait::async_trait;
use rmcp::ServiceError;
use rmcp::model::{CallToolRequestParams, CallToolResult};
use serde_json::{Value, json};

use super::connection::Connection;
use super::remote_tool::RemoteTool;
use super::servers::{Mcp, Server};
use crate::event::{Body, Kind};
use crate::model::{Arguments, Image, ToolSpec};
use crate::permissions::Need;
use crate::text;
use crate::tools::arguments::Alias;
use crate::tools::context::Context;
use crate::tools::error::{Error, Result};
use crate::tools::output::saving;
use crate::tools::output::saving::Content;
use crate::tools::read::image;
use crate::tools::tool::Tool;

const CALL_TIMEOUT: Duration = Duration::from_secs(300);
/// The most bytes of a result that its card shows.
const MAX_ON_CARD: usize = 4000;
/// The most bytes of a server's error that the model gets.
const MAX_ERROR: usize = 300;

/// A tool that the model was offered. In a reopened session its server may be gone.
pub struct McpTool<'a> {
    pub servers: &'a Mcp,
    pub spec: &'a ToolSpec,
    pub aliases: Vec<Alias>,
}

#[async_trait]
impl Tool for McpTool<'_> {
    type Arguments = Arguments;

    fn spec(&self) -> ToolSpec {
        self.spec.clone()
    }

    fn aliases(&self) -> &[Alias] {
        &self.aliases
    }

    async fn run(&self, arguments: Arguments, context: &mut Context<'_>) -> Result {
        match self.servers.find(&self.spec.name) {
            Some((server, tool)) => run_remote(server, &tool, arguments, context).await,
            None => Err(unavailable("its MCP server is not connected")),
        }
    }
}

async fn run_remote(
    server: &Server,
    tool: &RemoteTool,
    mut arguments: Arguments,
    context: &mut Context<'_>,
) -> Result {
    for (name, default) in &tool.defaults {
        arguments.entry(name).or_insert(default.clone());
    }
    let name = tool.spec.name.as_str();
    context
        .card
        .set_body(Body::code(&format!("{:#}", json!(arguments))));
    context.card.describe(Kind::Other, text::code(name), None);
    let read_only = tool.read_only;
    context.permit(Need::Mcp { name, read_only }).await?;
    context.card.running();

    let calling = tokio::time::timeout(CALL_TIMEOUT, call_server(server, tool, arguments, context));
    let Some(result) = context.cancel.run_until_cancelled(calling).await else {
        let text = "Cancelled by the user while it ran; it may have taken effect.";
        return Err(Error::Failed(text.into()));
    };
    let seconds = CALL_TIMEOUT.as_secs();
    let result = result
        .map_err(|_| unavailable(&format!("the MCP server did not answer in {seconds} s")))??;
    let parts = json!(result);
    for image in images_in(&parts).filter(|_| context.sees_images) {
        context.ledger.record_image(image).map_err(Error::Fatal)?;
    }
    let whole = Cursor::new(result_as_text(&parts, context.sees_images));
    let presented = saving::present(whole, Content::Data, context).await?;
    let text = presented.trim_end().to_owned();

    let secrets = &context.workspace.host.secrets;
    let body = Body::code(&secrets.redact(&text::clip(&text, MAX_ON_CARD)));
    context.card.set_body(body);
    if result.is_error == Some(true) {
        return Err(Error::Failed(text));
    }
    Ok(text)
}

async fn call_server(
    server: &Server,
    tool: &RemoteTool,
    arguments: Arguments,
    context: &Context<'_>,
) -> Result<CallToolResult> {
    let name = text::code(server.name());
    let connection = server.living_connection().await.map_err(|why| {
        let failure = format!("MCP server {name} has died, and did not start again: {why}");
        context.card.warn_once(&format!("The {failure}."));
        unavailable(&format!("the {failure}"))
    })?;
    let request = CallToolRequestParams::new(tool.name_on_server.clone()).with_arguments(arguments);
    match connection.service.call_tool(request).await {
        Ok(result) => Ok(result),
        Err(ServiceError::TransportClosed) => Err(report_death(&name, &connection, context).await),
        Err(error) => Err(unavailable(&format!(
            "the MCP server failed or its result was over 8 MiB: {}",
            text::clip(&error.to_string(), MAX_ERROR)
        ))),
    }
}

/// The call is not sent again, since it may have taken effect.
async fn report_death(name: &str, connection: &Connection, context: &Context<'_>) -> Error {
    let mut news = format!(
        "The MCP server {name} died in a call, or sent over 8 MiB. The next call starts it again."
    );
    if let Some(words) = connection.last_words().await {
        let words = context.workspace.host.secrets.redact(&words);
        news += &format!(
            " It printed: {}",
            text::code(&text::clip_middle(&words, MAX_ERROR))
        );
    }
    context.card.warn_once(&news);
    Error::Failed(format!(
        "Error: this call may or may not have taken effect. {news}"
    ))
}

fn unavailable(why: &str) -> Error {
    Error::Failed(format!("Error: {why}. Go on without this tool."))
}

/// The text of a result's parts, and its structured content unless that text holds it already.
fn result_as_text(result: &Value, sees_images: bool) -> String {
    let parts = result["content"].as_array().into_iter().flatten();
    let mut texts: Vec<String> = parts.map(|it| part_as_text(it, sees_images)).collect();
    if let Some(structured) = result.get("structuredContent").filter(|it| !it.is_null()) {
        // Servers wrap a plain result in an object of one field.
        let fields = structured.as_object().filter(|it| it.len() == 1);
        let only = fields.and_then(|it| it.values().next());
        let holds_it = |text: &String| {
            let parsed = serde_json::from_str(text).unwrap_or_else(|_| json!(text));
            parsed == *structured || Some(&parsed) == only
        };
        if !texts.iter().any(holds_it) {
            texts.push(structured.to_string());
        }
    }
    match texts.is_empty() {
        true => "Done, with no output.".into(),
        false => texts.join("\n"),
    }
}

fn part_as_text(part: &Value, sees_images: bool) -> String {
    let candidates = [&part["text"], &part["resource"]["text"], &part["uri"]];
    if let Some(text) = candidates.into_iter().find_map(Value::as_str) {
        return text.to_owned();
    }
    if sees_images && image_in(part).is_some() {
        return "[An image. It comes in the next message.]".into();
    }
    let kind = part["mimeType"].as_str().unwrap_or("binary content");
    format!("[{kind} left out]")
}

fn images_in(result: &Value) -> impl Iterator<Item = Image> {
    result["content"]
        .as_array()
        .into_iter()
        .flatten()
        .filter_map(image_in)
}

fn image_in(part: &Value) -> Option<Image> {
    let mime = part["mimeType"]
        .as_str()
        .filter(|it| image::KINDS.contains(it))?;
    Some(Image {
        mime: mime.to_owned(),
        data: part["data"].as_str()?.to_owned(),
    })
}
