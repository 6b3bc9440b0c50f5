//! A session's MCP servers, and how far each has got with connecting.

use std::collections::BTreeMap;
use std::sync::Arc;

use tokio::sync::watch;
use tokio_util::task::AbortOnDropHandle;

use super::connection::{Address, Connection};
use super::remote_tool::RemoteTool;
use crate::config::McpServer;
use crate::model::ToolSpec;
use crate::text;
use crate::workspace::Workspace;

/// The most bytes kept of the reason why a server failed.
const MAX_REASON: usize = 500;

#[derive(Default)]
pub struct Mcp {
    servers: Vec<Server>,
}

pub(super) struct Server {
    address: Address,
    state: watch::Sender<ServerState>,
    _connecting: AbortOnDropHandle<()>,
}

enum ServerState {
    Connecting,
    Connected(Arc<Connection>),
    Failed(String),
}

impl ServerState {
    fn is_settled(&self) -> bool {
        !matches!(self, Self::Connecting)
    }
}

impl Mcp {
    /// Begins to connect to more servers, and returns at once.
    pub fn add(&mut self, servers: BTreeMap<String, McpServer>, workspace: &Workspace) {
        for (name, config) in servers {
            for (key, value) in config.env.iter().chain(&config.headers) {
                workspace.host.secrets.add_if_named_like_a_key(key, value);
            }
            self.servers.push(Server::start(Address {
                name,
                config,
                folder: workspace.root.clone(),
                host: workspace.host.clone(),
            }));
        }
    }

    pub fn has(&self, name: &str) -> bool {
        self.servers.iter().any(|server| server.name() == name)
    }

    pub async fn close(&self) {
        let connections: Vec<_> = self.servers.iter().filter_map(Server::connection).collect();
        futures::future::join_all(connections.iter().map(|it| it.close())).await;
    }

    /// Each server with its state and its tools, in Markdown.
    pub fn report(&self) -> String {
        let mut report = String::new();
        for server in &self.servers {
            let state = match &*server.state.borrow() {
                ServerState::Connecting => "is still connecting".into(),
                ServerState::Failed(reason) => format!("has failed: {reason}"),
                ServerState::Connected(connection) => {
                    let tools = connection.tools();
                    let names: Vec<String> = tools
                        .iter()
                        .map(|it| text::code(&it.name_on_server))
                        .collect();
                    format!("has {} tools: {}", names.len(), names.join(", "))
                }
            };
            report += &format!("- {} {state}\n", text::code(server.name()));
        }
        match report.is_empty() {
            true => "This thread has no MCP server. Add one under `[mcp_servers.NAME]`.".into(),
            false => report,
        }
    }

    /// The names of the servers that have neither connected nor failed.
    pub fn pending(&self) -> Vec<&str> {
        self.servers
            .iter()
            .filter(|server| !server.state.borrow().is_settled())
            .map(Server::name)
            .collect()
    }

    /// Waits until every server has connected or failed.
    pub async fn settled(&self) {
        for server in &self.servers {
            // This cannot fail while the server holds the sender.
            let _ = server
                .state
                .subscribe()
                .wait_for(ServerState::is_settled)
                .await;
        }
    }

    /// The name of each server that failed, with the reason.
    pub fn failures(&self) -> Vec<(&str, String)> {
        let mut failures = Vec::new();
        for server in &self.servers {
            if let ServerState::Failed(reason) = &*server.state.borrow() {
                failures.push((server.name(), reason.clone()));
            }
        }
        failures
    }

    /// The tools of the servers that have connected.
    pub fn specs(&self) -> Vec<ToolSpec> {
        let connections = self.servers.iter().filter_map(Server::connection);
        let tools = connections.flat_map(|connection| connection.tools());
        tools.map(|tool| tool.spec).collect()
    }

    /// Asks again for the tools of each server that has said they changed.
    /// It says whether any server had.
    pub async fn refresh(&self) -> bool {
        let mut has_changed = false;
        for connection in self.servers.iter().filter_map(Server::connection) {
            has_changed |= connection.refresh().await;
        }
        has_changed
    }

    /// The tool that is offered under a name, and its server.
    pub(super) fn find(&self, name: &str) -> Option<(&Server, RemoteTool)> {
        self.servers.iter().find_map(|server| {
            let tools = server.connection()?.tools();
            Some((
                server,
                tools.into_iter().find(|tool| tool.spec.name == name)?,
            ))
        })
    }
}

impl Server {
    fn start(address: Address) -> Self {
        let state = watch::Sender::new(ServerState::Connecting);
        let task = tokio::spawn({
            let (address, state) = (address.clone(), state.clone());
            async move {
                state.send_replace(match connect(&address).await {
                    Ok(connection) => ServerState::Connected(connection),
                    Err(reason) => ServerState::Failed(reason),
                });
            }
        });
        Self {
            address,
            state,
            _connecting: AbortOnDropHandle::new(task),
        }
    }

    pub(super) fn name(&self) -> &str {
        &self.address.name
    }

    fn connection(&self) -> Option<Arc<Connection>> {
        match &*self.state.borrow() {
            ServerState::Connected(connection) => Some(connection.clone()),
            _ => None,
        }
    }

    /// The connection, which is opened anew if the server has died. If that fails, its tools stay
    /// on offer, and the next call tries again.
    pub(super) async fn living_connection(&self) -> Result<Arc<Connection>, String> {
        if let Some(connection) = self.connection().filter(|connection| !connection.is_dead()) {
            return Ok(connection);
        }
        let connection = connect(&self.address).await?;
        self.state
            .send_replace(ServerState::Connected(connection.clone()));
        Ok(connection)
    }
}

async fn connect(address: &Address) -> Result<Arc<Connection>, String> {
    let server = &address.name;
    match Connection::open(address).await {
        Ok(connection) => {
            let tools = connection.tools().len();
            tracing::debug!(server, tools, "MCP server connected");
            Ok(Arc::new(connection))
        }
        Err(error) => {
            // Keys are hidden before the cut, since half of a key would not be recognised.
            let reason = format!("{error:#}");
            let reason = address.host.secrets.redact(&reason);
            let reason = text::clip_middle(&reason, MAX_REASON).into_owned();
            tracing::debug!(server, reason, "MCP server failed");
            Err(reason)
        }
    }
}
