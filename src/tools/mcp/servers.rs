//! A session's MCP servers, and how far each has got with connecting.

use std::collections::BTreeMap;
use std::path::Path;
use std::sync::Arc;

use tokio::sync::watch;
use tokio_util::task::AbortOnDropHandle;

use super::connection::Connection;
use crate::config::McpServer;
use crate::host::Host;
use crate::model::ToolSpec;
use crate::text;
use crate::workspace::Workspace;

/// The most bytes kept of the reason why a server failed.
const MAX_REASON: usize = 300;

#[derive(Default)]
pub struct Mcp {
    servers: Vec<Server>,
}

struct Server {
    name: String,
    state: watch::Receiver<ServerState>,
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
            self.servers.push(Server::start(name, config, workspace));
        }
    }

    /// The names of the servers that have neither connected nor failed.
    pub fn pending(&self) -> Vec<&str> {
        self.servers
            .iter()
            .filter(|server| !server.state.borrow().is_settled())
            .map(|server| server.name.as_str())
            .collect()
    }

    /// Waits until every server has connected or failed.
    pub async fn settled(&self) {
        for server in &self.servers {
            // An error means that the connecting task is gone, so there is nothing to wait for.
            let _ = server.state.clone().wait_for(ServerState::is_settled).await;
        }
    }

    /// The name of each server that failed, with the reason.
    pub fn failures(&self) -> Vec<(&str, String)> {
        let mut failures = Vec::new();
        for server in &self.servers {
            if let ServerState::Failed(reason) = &*server.state.borrow() {
                failures.push((server.name.as_str(), reason.clone()));
            }
        }
        failures
    }

    /// The tools of the servers that have connected.
    pub fn specs(&self) -> Vec<ToolSpec> {
        let mut specs = Vec::new();
        for connection in self.connections() {
            specs.extend(connection.tools.iter().map(|tool| tool.spec.clone()));
        }
        specs
    }

    pub(super) fn connections(&self) -> Vec<Arc<Connection>> {
        self.servers.iter().filter_map(Server::connection).collect()
    }
}

impl Server {
    fn start(name: String, config: McpServer, workspace: &Workspace) -> Self {
        let (sender, state) = watch::channel(ServerState::Connecting);
        let task = tokio::spawn({
            let name = name.clone();
            let folder = workspace.root.clone();
            let host = workspace.host.clone();
            async move {
                sender.send_replace(connect(&name, &config, &folder, &host).await);
            }
        });
        Self {
            name,
            state,
            _connecting: AbortOnDropHandle::new(task),
        }
    }

    fn connection(&self) -> Option<Arc<Connection>> {
        match &*self.state.borrow() {
            ServerState::Connected(connection) => Some(connection.clone()),
            _ => None,
        }
    }
}

async fn connect(name: &str, config: &McpServer, folder: &Path, host: &Host) -> ServerState {
    match Connection::open(name, config, folder, host).await {
        Ok(connection) => {
            let tools = connection.tools.len();
            tracing::debug!(server = name, tools, "MCP server connected");
            ServerState::Connected(Arc::new(connection))
        }
        Err(error) => {
            // Keys are hidden before the cut, since half of a key would not be recognised.
            let reason = format!("{error:#}");
            let reason = text::clip(&host.secrets.redact(&reason), MAX_REASON).into_owned();
            tracing::debug!(server = name, reason, "MCP server failed");
            ServerState::Failed(reason)
        }
    }
}
