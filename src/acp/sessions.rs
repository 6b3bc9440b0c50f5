//! The sessions that the editor has open.

use std::collections::HashMap;
use std::mem;
use std::path::PathBuf;
use std::sync::{Arc, Mutex};
use std::time::Duration;

use agent_client_protocol::Error;
use agent_client_protocol::v1::schema::{McpServer, SessionId};
use futures::future::join_all;

use super::cards::Cards;
use super::client::{ClientFacts, Connection};
use super::editor::AcpEditor;
use super::render::Renderer;
use super::{errors, input};
use crate::app::App;
use crate::history::Log;
use crate::history::store::NoSuchSession;
use crate::session::{Opening, Session};

/// How long after opening a session its commands are listed a second time.
const COMMANDS_RESEND_DELAY: Duration = Duration::from_millis(1500);
/// How long a write that is under way gets to finish once the editor is gone.
const SHUTDOWN_GRACE: Duration = Duration::from_secs(1);

/// A session, with the renderer that shows it in the editor.
#[derive(Clone)]
pub struct OpenSession {
    pub session: Arc<Session>,
    pub renderer: Arc<Renderer>,
}

impl OpenSession {
    /// Starts what must follow the response that opened the session.
    pub fn start(&self) {
        self.session.warm_up();
        self.renderer.show_commands();
        // The list is sent again, because Zed drops one that comes while it is still setting the
        // thread up.
        let renderer = Arc::downgrade(&self.renderer);
        tokio::spawn(async move {
            tokio::time::sleep(COMMANDS_RESEND_DELAY).await;
            if let Some(renderer) = renderer.upgrade() {
                renderer.show_commands();
            }
        });
    }
}

/// What every request that opens a session brings with it.
pub struct SessionParams {
    pub cwd: PathBuf,
    pub other_folders: Vec<PathBuf>,
    pub mcp_servers: Vec<McpServer>,
    pub connection: Connection,
}

pub struct Sessions {
    app: Arc<App>,
    client: Mutex<ClientFacts>,
    by_id: Mutex<HashMap<String, OpenSession>>,
}

impl Sessions {
    pub fn new(app: Arc<App>) -> Self {
        Self {
            app,
            client: Mutex::default(),
            by_id: Mutex::default(),
        }
    }

    /// Notes what the editor can do, for the sessions that are opened from now on.
    pub fn set_client(&self, client: ClientFacts) {
        *self.client.lock().unwrap() = client;
    }

    pub fn client(&self) -> ClientFacts {
        self.client.lock().unwrap().clone()
    }

    pub fn get(&self, id: &SessionId) -> Result<OpenSession, Error> {
        match self.by_id.lock().unwrap().get(&*id.0) {
            Some(open) => Ok(open.clone()),
            None => Err(errors::invalid_params(NoSuchSession(id.to_string()))),
        }
    }

    pub fn create(&self, params: SessionParams) -> Result<OpenSession, Error> {
        let log = Log::new(&self.app.host, &params.cwd);
        self.open(log, params)
    }

    /// Opens a saved session. If it is open already, it is closed first.
    pub async fn reopen(
        &self,
        id: &SessionId,
        params: SessionParams,
    ) -> Result<OpenSession, Error> {
        self.close(id).await;
        let log = Log::open(&self.app.host, &id.0)
            .await
            .map_err(errors::internal)?;
        self.open(log, params)
    }

    fn open(&self, log: Log, params: SessionParams) -> Result<OpenSession, Error> {
        let id = SessionId::new(log.id.clone());
        let client = self.client();
        let cards = Cards::new(&client.capabilities, params.cwd.clone());
        let renderer = Arc::new(Renderer::new(
            params.connection.clone(),
            id.clone(),
            cards,
            client.clone(),
        ));
        let opening = Opening {
            log,
            cwd: params.cwd,
            other_folders: params.other_folders,
            frontend: renderer.clone(),
            editor: Arc::new(AcpEditor::new(
                params.connection,
                id.clone(),
                client.capabilities,
            )),
            app: self.app.clone(),
            mcp_servers: input::mcp_servers(params.mcp_servers),
            remembers: true,
        };
        let session = Session::open(opening).map_err(errors::invalid_params)?;
        renderer.attach(&session);
        let open = OpenSession { session, renderer };
        let mut by_id = self.by_id.lock().unwrap();
        by_id.insert(id.to_string(), open.clone());
        Ok(open)
    }

    /// Closes a session if it is open.
    pub async fn close(&self, id: &SessionId) {
        let removed = self.by_id.lock().unwrap().remove(&*id.0);
        if let Some(open) = removed {
            open.session.close().await;
        }
    }

    /// Closes every session, but waits only a moment for them.
    pub async fn close_all(&self) {
        let all = mem::take(&mut *self.by_id.lock().unwrap());
        let closing = join_all(all.values().map(|open| open.session.close()));
        let _ = tokio::time::timeout(SHUTDOWN_GRACE, closing).await;
    }
}
