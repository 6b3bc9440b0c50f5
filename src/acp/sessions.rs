//! The requests that open, drive and close sessions.

use std::collections::HashMap;
use std::path::PathBuf;
use std::sync::{Arc, Mutex};
use std::time::Duration;

use agent_client_protocol::Error;
use agent_client_protocol::v1::Responder;
use agent_client_protocol::v1::schema::*;
use serde_json::json;

use super::Connection;
use super::editor::Bridge;
use super::render::{self, Renderer};
use crate::agent::{Opening, Part, Session, Stop};
use crate::app::App;
use crate::config;
use crate::event::{Event, Frontend};
use crate::history::{Log, store};
use crate::model::Image;

const SETUP: &str = "setup";

#[derive(Clone)]
pub struct Thread {
    pub session: Arc<Session>,
    renderer: Arc<Renderer>,
}

pub struct Sessions {
    pub app: Arc<App>,
    client: Mutex<ClientCapabilities>,
    open: Mutex<HashMap<String, Thread>>,
}

fn error(error: impl Into<anyhow::Error>, code: i32) -> Error {
    let error = error.into();
    Error::new(
        if error.is::<store::NoSuchSession>() {
            -32002
        } else {
            code
        },
        format!("{error:#}"),
    )
}

const INVALID: i32 = -32602;
const INTERNAL: i32 = -32603;

pub fn authenticate(request: &AuthenticateRequest) -> Result<AuthenticateResponse, Error> {
    let known = *request.method_id.0 == *SETUP;
    known
        .then(AuthenticateResponse::new)
        .ok_or_else(|| Error::new(INVALID, "The only method is `setup`, and it is optional."))
}

pub fn list(app: &App, request: &ListSessionsRequest) -> ListSessionsResponse {
    let info = |listed: store::Listed| {
        SessionInfo::new(listed.id, listed.cwd)
            .title(listed.title)
            .updated_at(humantime::format_rfc3339_seconds(listed.updated).to_string())
    };
    ListSessionsResponse::new(
        store::list(&app.host.paths, request.cwd.as_deref())
            .into_iter()
            .map(info)
            .collect(),
    )
}

fn mcp_server(server: McpServer) -> Option<(String, config::McpServer)> {
    let none = config::McpServer::default();
    match server {
        McpServer::Stdio(McpServerStdio {
            name,
            command,
            args,
            env,
            ..
        }) => {
            let env = env
                .into_iter()
                .map(|variable| (variable.name, variable.value))
                .collect();
            Some((
                name,
                config::McpServer {
                    command: Some(command.to_string_lossy().into()),
                    args,
                    env,
                    ..none
                },
            ))
        }
        McpServer::Http(McpServerHttp {
            name, url, headers, ..
        }) => {
            let headers = headers
                .into_iter()
                .map(|header| (header.name, header.value))
                .collect();
            Some((
                name,
                config::McpServer {
                    url: Some(url),
                    headers,
                    ..none
                },
            ))
        }
        _ => None,
    }
}

fn part(block: ContentBlock) -> Part {
    match block {
        ContentBlock::Text(content) => Part::Text(content.text),
        ContentBlock::Image(image) => Part::Image(Image {
            mime: image.mime_type,
            data: image.data,
        }),
        ContentBlock::ResourceLink(link) => Part::Resource {
            uri: link.uri,
            text: None,
        },
        ContentBlock::Resource(EmbeddedResource {
            resource: EmbeddedResourceResource::TextResourceContents(file),
            ..
        }) => Part::Resource {
            uri: file.uri,
            text: Some(file.text),
        },
        ContentBlock::Resource(EmbeddedResource {
            resource: EmbeddedResourceResource::BlobResourceContents(file),
            ..
        }) => match file.mime_type.filter(|mime| mime.starts_with("image/")) {
            Some(mime) => Part::Image(Image {
                mime,
                data: file.blob,
            }),
            None => Part::Text(format!(" [binary attachment left out: {}]", file.uri)),
        },
        _ => Part::Text(" [an attachment of a kind that is not supported]".into()),
    }
}

impl Thread {
    /// What must follow the answer that opened the session.
    fn start(self) {
        self.session.warm_up();
        self.renderer.list_commands();
        // Zed drops a list that comes while it is still setting the thread up.
        tokio::spawn(async move {
            let renderer = Arc::downgrade(&self.renderer);
            drop(self);
            tokio::time::sleep(Duration::from_millis(1500)).await;
            renderer
                .upgrade()
                .iter()
                .for_each(|renderer| renderer.list_commands());
        });
    }
}

impl Sessions {
    pub fn new(app: Arc<App>) -> Self {
        Self {
            app,
            client: Mutex::default(),
            open: Mutex::default(),
        }
    }

    pub fn initialize(&self, request: InitializeRequest) -> InitializeResponse {
        let client = request.client_capabilities;
        let (name, about) = (
            "Set up do-something",
            "Optional. Installs llama.cpp and a model; the first prompt offers the same.",
        );
        let method = if client.auth.terminal {
            AuthMethod::Terminal(
                AuthMethodTerminal::new(SETUP, name)
                    .description(about)
                    .args(vec![SETUP.into()]),
            )
        } else {
            let command = std::env::current_exe().unwrap_or_else(|_| "do-something".into());
            let in_terminal = json!({"terminal-auth": {"command": command.to_string_lossy(), "args": [SETUP], "label": name}});
            let meta = in_terminal
                .as_object()
                .cloned()
                .filter(|_| render::offers(&client, "terminal-auth"));
            AuthMethod::Agent(
                AuthMethodAgent::new(SETUP, name)
                    .description(about)
                    .meta(meta),
            )
        };
        *self.client.lock().unwrap() = client;
        let sessions = SessionCapabilities::new()
            .list(SessionListCapabilities::new())
            .resume(SessionResumeCapabilities::new())
            .close(SessionCloseCapabilities::new())
            .delete(SessionDeleteCapabilities::new());
        let capabilities = AgentCapabilities::new()
            .load_session(true)
            .prompt_capabilities(PromptCapabilities::new().image(true).embedded_context(true))
            .mcp_capabilities(McpCapabilities::new().http(true))
            .session_capabilities(sessions);
        InitializeResponse::new(agent_client_protocol::schema::ProtocolVersion::V1)
            .agent_capabilities(capabilities)
            .auth_methods(vec![method])
            .agent_info(Implementation::new(
                "do-something",
                env!("CARGO_PKG_VERSION"),
            ))
    }

    pub fn get(&self, id: &SessionId) -> Result<Thread, Error> {
        self.open
            .lock()
            .unwrap()
            .get(&*id.0)
            .cloned()
            .ok_or_else(|| error(store::NoSuchSession(id.to_string()), INVALID))
    }

    fn open(
        &self,
        log: Log,
        cwd: PathBuf,
        servers: Vec<McpServer>,
        connection: Connection,
    ) -> Result<Thread, Error> {
        let (id, client) = (
            SessionId::new(log.id.clone()),
            self.client.lock().unwrap().clone(),
        );
        let renderer = Arc::new(Renderer::new(
            connection.clone(),
            id.clone(),
            &client,
            cwd.clone(),
        ));
        let (frontend, editor) = (
            renderer.clone(),
            Arc::new(Bridge {
                connection,
                id,
                client,
            }),
        );
        let (app, mcp_servers) = (
            self.app.clone(),
            servers.into_iter().filter_map(mcp_server).collect(),
        );
        let session = Session::open(Opening {
            log,
            cwd,
            frontend,
            editor,
            app,
            mcp_servers,
            remembers: true,
        });
        let session = session.map_err(|why| error(why, INVALID))?;
        renderer.attach(&session);
        let thread = Thread { session, renderer };
        self.open
            .lock()
            .unwrap()
            .insert(thread.session.id.clone(), thread.clone());
        Ok(thread)
    }

    async fn reopen(
        &self,
        id: &SessionId,
        cwd: PathBuf,
        servers: Vec<McpServer>,
        connection: Connection,
    ) -> Result<Thread, Error> {
        self.shut(id).await;
        self.open(
            Log::open(&self.app.host, &id.0)
                .await
                .map_err(|why| error(why, INTERNAL))?,
            cwd,
            servers,
            connection,
        )
    }

    pub fn create(
        &self,
        request: NewSessionRequest,
        responder: Responder<NewSessionResponse>,
        connection: Connection,
    ) -> Result<(), Error> {
        let opened = self.open(
            Log::new(&self.app.host, &request.cwd),
            request.cwd,
            request.mcp_servers,
            connection,
        );
        answer(responder, opened, |session, modes, options| {
            NewSessionResponse::new(session.id.clone())
                .modes(modes)
                .config_options(options)
        })
    }

    pub fn load(
        self: Arc<Self>,
        request: LoadSessionRequest,
        responder: Responder<LoadSessionResponse>,
        connection: Connection,
    ) -> Result<(), Error> {
        tokio::spawn(async move {
            let opened = self
                .reopen(
                    &request.session_id,
                    request.cwd,
                    request.mcp_servers,
                    connection,
                )
                .await;
            if let Ok(thread) = &opened {
                thread.session.replay().await;
            }
            answer(responder, opened, |_, modes, options| {
                LoadSessionResponse::new()
                    .modes(modes)
                    .config_options(options)
            })
        });
        Ok(())
    }

    pub fn resume(
        self: Arc<Self>,
        request: ResumeSessionRequest,
        responder: Responder<ResumeSessionResponse>,
        connection: Connection,
    ) -> Result<(), Error> {
        tokio::spawn(async move {
            let opened = self
                .reopen(
                    &request.session_id,
                    request.cwd,
                    request.mcp_servers,
                    connection,
                )
                .await;
            answer(responder, opened, |_, modes, options| {
                ResumeSessionResponse::new()
                    .modes(modes)
                    .config_options(options)
            })
        });
        Ok(())
    }

    async fn shut(&self, id: &SessionId) {
        let thread = self.open.lock().unwrap().remove(&*id.0);
        if let Some(thread) = thread {
            thread.session.close().await;
        }
    }

    pub async fn close(&self, request: CloseSessionRequest) -> Result<CloseSessionResponse, Error> {
        self.get(&request.session_id)?;
        self.shut(&request.session_id).await;
        Ok(CloseSessionResponse::new())
    }

    pub async fn delete(
        &self,
        request: DeleteSessionRequest,
    ) -> Result<DeleteSessionResponse, Error> {
        self.shut(&request.session_id).await;
        store::delete(&self.app.host.paths, &request.session_id.0)
            .await
            .map_err(|why| error(why, INTERNAL))?;
        Ok(DeleteSessionResponse::new())
    }

    /// The editor is gone. A write under way gets a moment to finish.
    pub async fn close_all(&self) {
        let threads = std::mem::take(&mut *self.open.lock().unwrap());
        let closing =
            futures::future::join_all(threads.values().map(|thread| thread.session.close()));
        let _ = tokio::time::timeout(Duration::from_secs(1), closing).await;
    }

    pub fn set_mode(
        &self,
        request: &SetSessionModeRequest,
    ) -> Result<SetSessionModeResponse, Error> {
        let thread = self.get(&request.session_id)?;
        thread
            .session
            .set("profile", &request.mode_id.0)
            .map_err(|why| error(why, INVALID))?;
        thread.renderer.show_settings(true);
        Ok(SetSessionModeResponse::new())
    }

    pub fn set_option(
        &self,
        request: &SetSessionConfigOptionRequest,
    ) -> Result<SetSessionConfigOptionResponse, Error> {
        let thread = self.get(&request.session_id)?;
        let SessionConfigOptionValue::ValueId { value } = &request.value else {
            return Err(Error::new(
                INVALID,
                "Every option takes one of its listed values.",
            ));
        };
        thread
            .session
            .set(&request.config_id.0, &value.0)
            .map_err(|why| error(why, INVALID))?;
        thread.renderer.emit(Event::Settings);
        Ok(SetSessionConfigOptionResponse::new(
            render::options(&thread.session).1,
        ))
    }

    pub fn prompt(
        &self,
        request: PromptRequest,
        responder: Responder<PromptResponse>,
    ) -> Result<(), Error> {
        let Thread { session, renderer } = match self.get(&request.session_id) {
            Ok(thread) => thread,
            Err(unknown) => return responder.respond_with_error(unknown),
        };
        renderer.begin_turn();
        let (turn, withdrawn) = (
            session.prompt(request.prompt.into_iter().map(part).collect()),
            responder.cancellation(),
        );
        super::later(responder, async move {
            let mut turn = std::pin::pin!(turn);
            let outcome = tokio::select! {
                outcome = &mut turn => outcome,
                () = withdrawn.cancelled() => {
                    session.cancel();
                    turn.await
                }
            };
            Ok(PromptResponse::new(
                match outcome.map_err(|why| Error::new(INTERNAL, why))? {
                    Stop::EndTurn => StopReason::EndTurn,
                    Stop::MaxTokens => StopReason::MaxTokens,
                    Stop::MaxTurnRequests => StopReason::MaxTurnRequests,
                    Stop::Cancelled => StopReason::Cancelled,
                },
            ))
        })
    }
}

/// Answers a request that opens a session, and only then lets the session speak.
fn answer<T: agent_client_protocol::JsonRpcResponse>(
    responder: Responder<T>,
    opened: Result<Thread, Error>,
    response: impl FnOnce(&Session, SessionModeState, Vec<SessionConfigOption>) -> T,
) -> Result<(), Error> {
    match opened {
        Ok(thread) => {
            let (modes, options) = render::options(&thread.session);
            responder
                .respond(response(&thread.session, modes, options))
                .map(|()| thread.start())
        }
        Err(error) => responder.respond_with_error(error),
    }
}
