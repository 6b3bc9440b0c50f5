//! Connects to one MCP server, and learns its tools.

use std::collections::HashMap;
use std::path::{Path, PathBuf};
use std::process::Stdio;

use anyhow::{Context, Result};
use do_something_launcher::unix::Group;
use do_something_launcher::{api, engine, units};
use reqwest::header::{HeaderName, HeaderValue};
use rmcp::service::RunningService;
use rmcp::transport::StreamableHttpClientTransport;
use rmcp::transport::async_rw::AsyncRwTransport;
use rmcp::transport::streamable_http_client::StreamableHttpClientTransportConfig;
use rmcp::{RoleClient, ServiceExt};
use serde_json::Value;

use crate::config::McpServer;
use crate::host::Host;
use crate::model::ToolSpec;
use crate::text;
use crate::tools::schema;
use crate::workspace::child_command;

/// The largest message that a server may send.
const MAX_MESSAGE: usize = 8 << 20;
const MAX_DESCRIPTION: usize = 1000;
/// The longest function name that every backend takes.
const MAX_NAME: usize = 64;
/// A longer name is cut, and kept unique by this many characters of its digest.
const NAME_DIGEST: usize = 8;

type Service = RunningService<RoleClient, ()>;

pub struct Connection {
    pub service: Service,
    /// The tools, sorted by the names under which they are offered.
    pub tools: Vec<RemoteTool>,
    /// A server that we started is killed when this is dropped.
    _process: Option<Group>,
}

#[derive(Clone)]
pub struct RemoteTool {
    /// The tool as the model is told of it.
    pub spec: ToolSpec,
    pub name_on_server: String,
    /// The server says that the tool changes nothing.
    pub read_only: bool,
}

impl Connection {
    /// Connects to a server's URL, or starts its command in `folder`.
    pub async fn open(name: &str, config: &McpServer, folder: &Path, host: &Host) -> Result<Self> {
        let mut process = None;
        let service = match &config.url {
            Some(url) => connect_over_http(url, config).await?,
            None => {
                let started = process.insert(start(config, folder, host)?);
                connect_over_pipes(started).await?
            }
        };
        let listed = service.list_all_tools().await?;
        let mut tools: Vec<_> = listed
            .iter()
            .map(|tool| RemoteTool::new(name, tool))
            .collect();
        tools.sort_by(|a, b| a.spec.name.cmp(&b.spec.name));
        tools.dedup_by(|a, b| a.spec.name == b.spec.name);
        Ok(Self {
            service,
            tools,
            _process: process,
        })
    }

    pub fn tool(&self, offered_name: &str) -> Option<&RemoteTool> {
        self.tools
            .iter()
            .find(|tool| tool.spec.name == offered_name)
    }
}

async fn connect_over_http(url: &str, config: &McpServer) -> Result<Service> {
    let headers = parse_headers(config).context("a header is not valid")?;
    let settings = StreamableHttpClientTransportConfig::with_uri(url)
        .custom_headers(headers)
        .max_sse_event_size(MAX_MESSAGE)
        .max_json_response_size(MAX_MESSAGE);
    let transport = StreamableHttpClientTransport::with_client(api::client(url)?, settings);
    Ok(().serve(transport).await?)
}

fn parse_headers(config: &McpServer) -> Result<HashMap<HeaderName, HeaderValue>> {
    let mut headers = HashMap::new();
    for (name, value) in &config.headers {
        headers.insert(HeaderName::try_from(name)?, HeaderValue::try_from(value)?);
    }
    Ok(headers)
}

fn start(config: &McpServer, folder: &Path, host: &Host) -> Result<Group> {
    let program = config.command.as_deref().unwrap_or_default();
    let mut command = child_command(locate(program, host), host);
    command
        .args(&config.args)
        .envs(&config.env)
        .current_dir(folder)
        .stdin(Stdio::piped())
        .stdout(Stdio::piped())
        .stderr(Stdio::null());
    Group::spawn(command).with_context(|| format!("cannot start `{program}`"))
}

/// Finds a program. A bare name is also sought in the folders that an editor's PATH tends to lack.
fn locate(program: &str, host: &Host) -> PathBuf {
    let path = host.env.get("PATH").unwrap_or_default();
    let env = engine::Env::from([("PATH".to_owned(), path)]);
    if !program.contains('/')
        && let Some(found) = engine::find_program(&[program], &env)
    {
        return found;
    }
    host.paths.expand(program)
}

async fn connect_over_pipes(process: &mut Group) -> Result<Service> {
    let output = process.child.stdout.take().context("no pipes")?;
    let input = process.child.stdin.take().context("no pipes")?;
    let transport = AsyncRwTransport::new_client(output, input).with_max_line_length(MAX_MESSAGE);
    Ok(().serve(transport).await?)
}

impl RemoteTool {
    fn new(server: &str, tool: &rmcp::model::Tool) -> Self {
        let description = tool.description.as_deref().unwrap_or_default().trim();
        let full_schema = Value::Object((*tool.input_schema).clone());
        let hints = tool.annotations.as_ref();
        Self {
            spec: ToolSpec {
                name: offered_name(server, &tool.name),
                description: text::clip(description, MAX_DESCRIPTION).into_owned(),
                parameters: schema::reduce(&full_schema),
            },
            name_on_server: tool.name.to_string(),
            read_only: hints.is_some_and(|hints| hints.read_only_hint == Some(true)),
        }
    }
}

/// Joins the names of a server and its tool into one that every backend takes for a function.
fn offered_name(server: &str, tool: &str) -> String {
    let joined = format!("{server}__{tool}");
    let name = joined.replace(|c: char| !c.is_ascii_alphanumeric() && c != '-', "_");
    if name.len() <= MAX_NAME {
        return name;
    }
    let start = &name[..MAX_NAME - NAME_DIGEST - 1];
    format!("{start}_{}", &units::digest(joined)[..NAME_DIGEST])
}
