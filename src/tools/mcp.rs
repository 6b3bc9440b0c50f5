//! Tools from MCP servers. Each server connects in the background, and a slow or dead one costs only its own tools.

use std::collections::BTreeMap;
use std::io::Cursor;
use std::path::{Path, PathBuf};
use std::process::Stdio;
use std::sync::Arc;
use std::time::Duration;

use anyhow::Context as _;
use do_something_launcher::unix::Group;
use do_something_launcher::{api, engine, paths, units};
use reqwest::header::{HeaderName, HeaderValue};
use rmcp::model::CallToolRequestParams;
use rmcp::service::RunningService;
use rmcp::transport::StreamableHttpClientTransport;
use rmcp::transport::async_rw::AsyncRwTransport;
use rmcp::transport::streamable_http_client::StreamableHttpClientTransportConfig;
use rmcp::{RoleClient, ServiceExt};
use serde_json::{Value, json};
use tokio::process::Command;
use tokio::sync::watch;
use tokio_util::task::AbortOnDropHandle;

use super::{Context, Error, Need, Result, schema, shell};
use crate::config::McpServer;
use crate::event::{Body, Kind};
use crate::model::{Arguments, ToolSpec};
use crate::{secrets, text};

const MAX_MESSAGE: usize = 8 << 20;
const CALL_TIMEOUT: Duration = Duration::from_secs(300);

struct Connected {
    service: RunningService<RoleClient, ()>,
    /// As we offer each, and as the server has it.
    tools: Vec<(ToolSpec, rmcp::model::Tool)>,
    _process: Option<Group>,
}

type Outcome = Option<std::result::Result<Arc<Connected>, String>>;

struct Server {
    name: String,
    outcome: watch::Receiver<Outcome>,
    _task: AbortOnDropHandle<()>,
}

#[derive(Default)]
pub struct Mcp(Vec<Server>);

/// What every backend takes as a function's name.
fn offered_name(server: &str, tool: &str) -> String {
    let whole = format!("{server}__{tool}");
    let plain = whole.replace(
        |c: char| !c.is_ascii_alphanumeric() && c != '_' && c != '-',
        "_",
    );
    if plain.len() <= 64 {
        plain
    } else {
        format!("{}_{}", &plain[..55], &units::digest(whole)[..8])
    }
}

async fn connect(name: &str, config: McpServer, folder: PathBuf) -> anyhow::Result<Connected> {
    let (service, process) = match (&config.url, &config.command) {
        (Some(url), _) => {
            let header = |(name, value): (&String, &String)| {
                Ok((HeaderName::try_from(name)?, HeaderValue::try_from(value)?))
            };
            let headers = config
                .headers
                .iter()
                .map(header)
                .collect::<anyhow::Result<_>>()
                .context("a header is not valid")?;
            let settings =
                StreamableHttpClientTransportConfig::with_uri(url.as_str()).custom_headers(headers);
            let settings = settings
                .max_sse_event_size(MAX_MESSAGE)
                .max_json_response_size(MAX_MESSAGE);
            (
                ().serve(StreamableHttpClientTransport::with_client(
                    api::client(url)?,
                    settings,
                ))
                .await?,
                None,
            )
        }
        (None, program) => {
            let program = program.as_deref().unwrap_or_default();
            let found = if program.contains('/') {
                None
            } else {
                engine::find_program(&[program], &engine::current_env())
            };
            let mut command = Command::new(found.unwrap_or_else(|| paths::expand(program)));
            secrets::variables()
                .iter()
                .for_each(|name| _ = command.env_remove(name));
            command
                .args(&config.args)
                .envs(&config.env)
                .current_dir(folder);
            command
                .stdin(Stdio::piped())
                .stdout(Stdio::piped())
                .stderr(Stdio::null());
            let mut group =
                Group::spawn(command).with_context(|| format!("cannot start `{program}`"))?;
            let (output, input) = group
                .child
                .stdout
                .take()
                .zip(group.child.stdin.take())
                .context("no pipes")?;
            (
                ().serve(
                    AsyncRwTransport::new_client(output, input).with_max_line_length(MAX_MESSAGE),
                )
                .await?,
                Some(group),
            )
        }
    };
    let offer = |tool: rmcp::model::Tool| {
        let description =
            text::clip(tool.description.as_deref().unwrap_or_default().trim(), 1000).into_owned();
        let parameters = schema::reduce(&Value::Object((*tool.input_schema).clone()));
        (
            ToolSpec {
                name: offered_name(name, &tool.name),
                description,
                parameters,
            },
            tool,
        )
    };
    let mut tools: Vec<_> = service
        .list_all_tools()
        .await?
        .into_iter()
        .map(offer)
        .collect();
    tools.sort_by(|a, b| a.0.name.cmp(&b.0.name));
    tools.dedup_by(|a, b| a.0.name == b.0.name);
    Ok(Connected {
        service,
        tools,
        _process: process,
    })
}

impl Mcp {
    pub fn add(&mut self, servers: BTreeMap<String, McpServer>, folder: &Path) {
        let start = |(name, config): (String, McpServer)| {
            config
                .env
                .iter()
                .chain(&config.headers)
                .for_each(|(name, value)| secrets::register_named(name, value));
            let (sender, outcome) = watch::channel(None);
            let (own_name, folder) = (name.clone(), folder.to_owned());
            let task = tokio::spawn(async move {
                let connected = connect(&own_name, config, folder).await;
                sender.send_replace(Some(
                    connected
                        .map(Arc::new)
                        .map_err(|error| text::clip(&format!("{error:#}"), 300).into_owned()),
                ));
            });
            Server {
                name,
                outcome,
                _task: AbortOnDropHandle::new(task),
            }
        };
        self.0.extend(servers.into_iter().map(start));
    }

    /// The servers that have neither connected nor failed.
    pub fn pending(&self) -> Vec<&str> {
        self.0
            .iter()
            .filter(|server| server.outcome.borrow().is_none())
            .map(|server| server.name.as_str())
            .collect()
    }

    pub async fn settled(&self) {
        for server in &self.0 {
            let _ = server.outcome.clone().wait_for(Option::is_some).await;
        }
    }

    pub fn failures(&self) -> Vec<(&str, String)> {
        self.0
            .iter()
            .filter_map(|server| {
                Some((
                    server.name.as_str(),
                    server.outcome.borrow().clone()?.err()?,
                ))
            })
            .collect()
    }

    fn connected(&self) -> impl Iterator<Item = Arc<Connected>> {
        self.0
            .iter()
            .filter_map(|server| server.outcome.borrow().clone()?.ok())
    }

    pub fn tools(&self) -> Vec<ToolSpec> {
        self.connected()
            .flat_map(|server| {
                server
                    .tools
                    .iter()
                    .map(|(tool, _)| tool.clone())
                    .collect::<Vec<_>>()
            })
            .collect()
    }
}

fn as_text(result: &Value) -> String {
    let part = |part: &Value| match part["text"]
        .as_str()
        .or(part["resource"]["text"].as_str())
        .or(part["uri"].as_str())
    {
        Some(text) => text.to_owned(),
        None => format!(
            "[{} left out]",
            part["mimeType"].as_str().unwrap_or("binary content")
        ),
    };
    match result["content"]
        .as_array()
        .filter(|parts| !parts.is_empty())
    {
        Some(parts) => parts.iter().map(part).collect::<Vec<_>>().join("\n"),
        None => result
            .get("structuredContent")
            .map_or_else(|| "Done, with no output.".into(), Value::to_string),
    }
}

pub(super) async fn run(name: &str, arguments: Arguments, context: &mut Context<'_>) -> Result {
    let failed = |why: String| Error::Failed(format!("Error: {why}. Go on without this tool."));
    let find = |server: Arc<Connected>| {
        Some((
            server
                .tools
                .iter()
                .find(|(tool, _)| tool.name == name)?
                .1
                .clone(),
            server,
        ))
    };
    let (tool, server) = context
        .mcp
        .connected()
        .find_map(find)
        .ok_or_else(|| failed("its MCP server is not connected".into()))?;
    context.card.body = Some(Body::code(&format!("{:#}", json!(arguments))));
    context.describe(Kind::Other, text::code(name), None);
    let read_only = tool
        .annotations
        .is_some_and(|hints| hints.read_only_hint == Some(true));
    context.permit(Need::Mcp { name, read_only }).await?;
    context.start();
    let calling = server
        .service
        .call_tool(CallToolRequestParams::new(tool.name).with_arguments(arguments));
    let result = context
        .cancel
        .run_until_cancelled(tokio::time::timeout(CALL_TIMEOUT, calling))
        .await;
    let result = result.ok_or_else(|| {
        Error::Failed("Cancelled by the user while it ran; it may have taken effect.".into())
    })?;
    let result = result.map_err(|_| failed("the MCP server did not answer in 300 s".into()))?;
    let result = result.map_err(|error| {
        failed(format!(
            "the MCP server failed or its result was over 8 MiB: {}",
            text::clip(&error.to_string(), 300)
        ))
    })?;
    let text = shell::present(Cursor::new(as_text(&json!(result))), false, context)
        .await?
        .trim_end()
        .to_owned();
    context.card.body = Some(Body::code(&secrets::redact(&text::clip(&text, 4000))));
    if result.is_error == Some(true) {
        Err(Error::Failed(text))
    } else {
        Ok(text)
    }
}
