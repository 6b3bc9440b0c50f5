//! Connects to one MCP server, and learns its tools.

use std::collections::HashMap;
use std::path::PathBuf;
use std::sync::atomic::{AtomicBool, Ordering};
use std::sync::{Arc, Mutex};
use std::time::Duration;

use anyhow::{Context, Result, anyhow, ensure};
use do_something_launcher::api;
use reqwest::header::{HeaderName, HeaderValue};
use rmcp::model::{ClientConfig, Implementation, ProtocolVersion, SubscriptionFilter};
use rmcp::service::{ClientLifecycleMode, ClientServiceExt, NotificationContext, RunningService};
use rmcp::transport::StreamableHttpClientTransport;
use rmcp::transport::async_rw::AsyncRwTransport;
use rmcp::transport::streamable_http_client::StreamableHttpClientTransportConfig;
use rmcp::{ClientHandler, Peer, RoleClient};
use tokio_util::task::AbortOnDropHandle;
use wildmatch::WildMatch;

use super::process::Process;
use super::remote_tool::{self, RemoteTool};
use crate::config::{McpServer, headers};
use crate::host::Host;

/// The largest message that a server may send.
const MAX_MESSAGE: usize = 8 << 20;
/// How long a server gets to list its tools again.
const RELISTING_TIMEOUT: Duration = Duration::from_secs(10);

type Service = RunningService<RoleClient, Listener>;

/// All that is needed to reach a server.
#[derive(Clone)]
pub struct Address {
    pub name: String,
    pub config: McpServer,
    /// Where a command is started.
    pub folder: PathBuf,
    pub host: Arc<Host>,
}

impl Address {
    /// The same with its variables filled in. Only the user's own config may name one.
    fn filled_in(&self) -> Result<Self> {
        let mut config = self.config.clone();
        let settings = config.env.iter_mut().chain(&mut config.headers);
        let settings = settings.map(|(name, value)| (name.as_str(), value));
        for (name, value) in settings.chain(config.url.iter_mut().map(|url| ("url", url))) {
            if self.config.has_variables {
                *value = headers::with_variables(name, value, &self.host)?;
            }
            ensure!(
                !value.contains("${") || self.config.has_variables,
                "`{name}` names a variable, which only your own config may do. Copy the server there"
            );
        }
        Ok(Self {
            config,
            ..self.clone()
        })
    }
}

pub struct Connection {
    pub service: Service,
    name: String,
    wanted: Option<Vec<String>>,
    tools: Mutex<Vec<RemoteTool>>,
    process: Option<Process>,
    _subscription: Option<AbortOnDropHandle<()>>,
}

/// Hears that the server's tools have changed.
#[derive(Clone, Default)]
pub struct Listener {
    tools_are_stale: Arc<AtomicBool>,
}

impl ClientHandler for Listener {
    fn get_info(&self) -> ClientConfig {
        let us = Implementation::new("do-something", env!("CARGO_PKG_VERSION"));
        ClientConfig::new(Default::default(), us)
            .with_protocol_version(ProtocolVersion::LATEST_WITH_INITIALIZE)
    }

    async fn on_tool_list_changed(&self, _: NotificationContext<RoleClient>) {
        self.tools_are_stale.store(true, Ordering::Relaxed);
    }
}

impl Listener {
    /// From revision 2026-07-28 on, a server tells of changes only when it is asked to.
    async fn subscribe(self, server: Peer<RoleClient>) {
        let filter = SubscriptionFilter::builder().tools_list_changed().build();
        let Ok(mut subscription) = server.listen(filter).await else {
            return;
        };
        while let Ok(Some(_)) = subscription.next().await {
            self.tools_are_stale.store(true, Ordering::Relaxed);
        }
    }
}

impl Connection {
    /// The older handshake is tried first, because some older servers hang or crash on the newer.
    pub async fn open(address: &Address) -> Result<Self> {
        let address = &address.filled_in()?;
        let first_error = match Self::open_by(ClientLifecycleMode::Initialize, address).await {
            Ok(connection) => return Ok(connection),
            Err(error) => error,
        };
        let preferred_versions = vec![ProtocolVersion::V_2026_07_28];
        let newer = ClientLifecycleMode::Discover { preferred_versions };
        match (Self::open_by(newer, address).await, &address.config.url) {
            (Ok(connection), _) => Ok(connection),
            (Err(_), Some(url)) => Err(explain_failure(url, &address.config)
                .await
                .unwrap_or(first_error)),
            (Err(_), None) => Err(first_error),
        }
    }

    async fn open_by(handshake: ClientLifecycleMode, address: &Address) -> Result<Self> {
        let needs_subscription = handshake != ClientLifecycleMode::Initialize;
        let (service, process) = match &address.config.url {
            Some(url) => (
                connect_over_http(url, &address.config, handshake).await?,
                None,
            ),
            None => {
                let mut process = Process::start(&address.config, &address.folder, &address.host)?;
                (
                    connect_over_pipes(&mut process, handshake).await?,
                    Some(process),
                )
            }
        };
        let subscription = needs_subscription.then(|| {
            let subscribing = service.service().clone().subscribe(service.peer().clone());
            AbortOnDropHandle::new(tokio::spawn(subscribing))
        });
        let connection = Self {
            service,
            name: address.name.clone(),
            wanted: address.config.tools.clone(),
            tools: Mutex::default(),
            process,
            _subscription: subscription,
        };
        connection.list_tools().await?;
        Ok(connection)
    }

    async fn list_tools(&self) -> Result<()> {
        let mut listed = self.service.list_all_tools().await?;
        if let Some(wanted) = &self.wanted {
            listed.retain(|tool| {
                wanted
                    .iter()
                    .any(|it| WildMatch::new(it).matches(&tool.name))
            });
        }
        let instructions = self
            .service
            .peer_info()
            .and_then(|info| info.instructions.clone());
        let tools = remote_tool::offer(&self.name, &listed, &instructions.unwrap_or_default());
        *self.tools.lock().unwrap() = tools;
        Ok(())
    }

    /// Lists the tools again if the server has said that they changed, and says whether it did.
    pub async fn refresh(&self) -> bool {
        // The notification is handled in a task, which may not have run yet.
        tokio::task::yield_now().await;
        let is_stale = &self.service.service().tools_are_stale;
        if !is_stale.swap(false, Ordering::Relaxed) {
            return false;
        }
        let listing = tokio::time::timeout(RELISTING_TIMEOUT, self.list_tools());
        matches!(listing.await, Ok(Ok(())))
    }

    pub fn tools(&self) -> Vec<RemoteTool> {
        self.tools.lock().unwrap().clone()
    }

    /// Closes the server's input, so that it can clean up, and then asks it to end.
    pub async fn close(&self) {
        self.service.cancellation_token().cancel();
        if let Some(process) = &self.process {
            process.stop().await;
        }
    }

    pub fn is_dead(&self) -> bool {
        self.service.is_transport_closed()
    }

    /// The end of what a dead server has printed on stderr.
    pub async fn last_words(&self) -> Option<String> {
        self.process.as_ref()?.last_words().await
    }
}

async fn connect_over_http(
    url: &str,
    config: &McpServer,
    handshake: ClientLifecycleMode,
) -> Result<Service> {
    let headers = parse_headers(config).context("a header is not valid")?;
    let settings = StreamableHttpClientTransportConfig::with_uri(url)
        .custom_headers(headers)
        .max_sse_event_size(MAX_MESSAGE)
        .max_json_response_size(MAX_MESSAGE);
    let transport = StreamableHttpClientTransport::with_client(api::client(url)?, settings);
    Ok(Listener::default()
        .serve_with_lifecycle(transport, handshake)
        .await?)
}

/// Asks the server once more, since the library's errors hide the status among its own types.
async fn explain_failure(url: &str, config: &McpServer) -> Option<anyhow::Error> {
    let ping = serde_json::json!({"jsonrpc": "2.0", "id": 0, "method": "ping"});
    let request = api::client(url)
        .ok()?
        .post(url)
        .json(&ping)
        .timeout(api::QUICK);
    let headers = parse_headers(config).ok()?.into_iter().collect();
    let request = request
        .header("Accept", "application/json, text/event-stream")
        .headers(headers);
    Some(match request.send().await.map(|it| it.status().as_u16()) {
        Err(error) => anyhow!("it cannot be reached: {}", api::cause(&error.into())),
        Ok(401 | 403) => {
            anyhow!("it wants a login. OAuth is not supported, so put a token into its `headers`")
        }
        Ok(404 | 405) => anyhow!(
            "that address takes no Streamable HTTP. The older SSE transport is not supported, so try the address that ends in `/mcp`"
        ),
        Ok(status @ 500..) => anyhow!("it answers with status {status}"),
        Ok(_) => return None,
    })
}

fn parse_headers(config: &McpServer) -> Result<HashMap<HeaderName, HeaderValue>> {
    let mut headers = HashMap::new();
    for (name, value) in &config.headers {
        headers.insert(HeaderName::try_from(name)?, HeaderValue::try_from(value)?);
    }
    Ok(headers)
}

async fn connect_over_pipes(
    process: &mut Process,
    handshake: ClientLifecycleMode,
) -> Result<Service> {
    let (output, input) = process.take_pipes()?;
    let transport = AsyncRwTransport::new_client(output, input).with_max_line_length(MAX_MESSAGE);
    match Listener::default()
        .serve_with_lifecycle(transport, handshake)
        .await
    {
        Ok(service) => Ok(service),
        Err(error) => match process.last_words().await {
            Some(words) => Err(anyhow!("it printed: {words}")),
            None => Err(error.into()),
        },
    }
}
