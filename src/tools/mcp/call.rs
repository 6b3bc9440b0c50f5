//! An MCP server's tool as a [`Tool`].

use std::io::Cursor;
use std::time::Duration;

use async_trait::async_trait;
use rmcp::model::{CallToolRequestParams, CallToolResult};
use serde_json::{Value, json};

use super::connection::{Connection, RemoteTool};
use super::servers::Mcp;
use crate::event::{Body, Kind};
use crate::model::{Arguments, ToolSpec};
use crate::permissions::Need;
use crate::text;
use crate::tools::arguments::Alias;
use crate::tools::context::Context;
use crate::tools::error::{Error, Result};
use crate::tools::long_output::{self, Content};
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
        for connection in self.servers.connections() {
            if let Some(tool) = connection.tool(&self.spec.name) {
                return run_remote(&connection, tool, arguments, context).await;
            }
        }
        Err(unavailable("its MCP server is not connected"))
    }
}

async fn run_remote(
    connection: &Connection,
    tool: &RemoteTool,
    arguments: Arguments,
    context: &mut Context<'_>,
) -> Result {
    let name = tool.spec.name.as_str();
    context
        .card
        .set_body(Body::code(&format!("{:#}", json!(arguments))));
    context.card.describe(Kind::Other, text::code(name), None);
    let read_only = tool.read_only;
    context.permit(Need::Mcp { name, read_only }).await?;
    context.card.running();

    let calling = call_server(connection, tool, arguments);
    let Some(result) = context.cancel.run_until_cancelled(calling).await else {
        let text = "Cancelled by the user while it ran; it may have taken effect.";
        return Err(Error::Failed(text.into()));
    };
    let result = result?;
    let whole = Cursor::new(result_as_text(&json!(result)));
    let presented = long_output::present(whole, Content::Data, context).await?;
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
    connection: &Connection,
    tool: &RemoteTool,
    arguments: Arguments,
) -> Result<CallToolResult> {
    let request = CallToolRequestParams::new(tool.name_on_server.clone()).with_arguments(arguments);
    match tokio::time::timeout(CALL_TIMEOUT, connection.service.call_tool(request)).await {
        Ok(Ok(result)) => Ok(result),
        Ok(Err(error)) => Err(unavailable(&format!(
            "the MCP server failed or its result was over 8 MiB: {}",
            text::clip(&error.to_string(), MAX_ERROR)
        ))),
        Err(_) => Err(unavailable(&format!(
            "the MCP server did not answer in {} s",
            CALL_TIMEOUT.as_secs()
        ))),
    }
}

fn unavailable(why: &str) -> Error {
    Error::Failed(format!("Error: {why}. Go on without this tool."))
}

/// The text of a result's parts, or else its structured content as JSON.
fn result_as_text(result: &Value) -> String {
    if let Some(parts) = result["content"].as_array()
        && !parts.is_empty()
    {
        let texts: Vec<String> = parts.iter().map(part_as_text).collect();
        return texts.join("\n");
    }
    match result.get("structuredContent") {
        Some(structured) => structured.to_string(),
        None => "Done, with no output.".into(),
    }
}

fn part_as_text(part: &Value) -> String {
    let candidates = [&part["text"], &part["resource"]["text"], &part["uri"]];
    if let Some(text) = candidates.into_iter().find_map(Value::as_str) {
        return text.to_owned();
    }
    let kind = part["mimeType"].as_str().unwrap_or("binary content");
    format!("[{kind} left out]")
}
