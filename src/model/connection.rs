//! The way to a session's server: which one it is, what it can do, and a slot for the next request.

use std::time::Duration;

use anyhow::{Context, Result, ensure};
use do_something_launcher::api::Api;
use do_something_launcher::lease::{self, Grant, Update};
use do_something_launcher::plan::Spec;
use do_something_launcher::protocol::Need;
use do_something_launcher::router;

use super::backend::{Backend, Dialect};
use crate::config::{Profile, Thinking};
use crate::event::Wait;
use crate::host::Host;
use crate::setup::{self, Target};

/// How often to try again when the managed server dies before we have inspected it.
const RECONNECTS: u32 = 4;
/// How long the supervisor may take to report such a death.
const NEWS_OF_DEATH: Duration = Duration::from_secs(1);
const POLL_WHILE_LOADING: Duration = Duration::from_millis(200);

/// What the user has picked, as it was when the turn began.
#[derive(Clone)]
pub struct Selection {
    pub profile: Profile,
    /// A model from the picker, which wins over the profile's.
    pub model: Option<String>,
    pub thinking: Thinking,
}

impl Selection {
    fn model_id(&self) -> Option<&str> {
        self.model.as_deref().or(self.profile.model.as_deref())
    }
}

#[derive(Default)]
pub struct Connection {
    /// The profile and the picked model that the rest belongs to.
    profile_name: String,
    picked_model: Option<String>,
    pub target: Option<Target>,
    pub backend: Option<Backend>,
    /// The right to send one request to the managed server.
    pub grant: Option<Grant>,
    /// The managed server's process when it was last inspected.
    pub server_pid: Option<u32>,
    /// The target has been looked up in this turn.
    is_located: bool,
    /// The backend has been inspected in this turn.
    is_inspected: bool,
}

impl Connection {
    /// Anything may have changed between two turns, so the next connect checks again.
    pub fn begin_turn(&mut self) {
        self.is_located = false;
        self.is_inspected = false;
        if let Some(backend) = &mut self.backend {
            backend.doubt_that_model_is_loaded();
        }
    }

    /// The server has shown that it may not be what it was.
    pub fn inspect_again(&mut self) {
        self.is_inspected = false;
    }

    pub fn is_managed(&self) -> bool {
        matches!(self.target, Some(Target::Managed(_)))
    }

    /// Leaves the connection with a backend and, on the managed server, a grant.
    pub async fn connect(
        &mut self,
        host: &Host,
        selection: &Selection,
        thread: &str,
        wait: &Wait<'_>,
    ) -> Result<()> {
        let mut reconnects = 0;
        loop {
            let Err(error) = self.try_connect(host, selection, thread, wait).await else {
                return Ok(());
            };
            let Some(mut grant) = self.grant.take() else {
                return Err(error);
            };
            // The server may have died between the grant and our first look at it.
            if reconnects == RECONNECTS || !has_news(&mut grant).await {
                return Err(error);
            }
            tracing::debug!("Connecting again, since the server changed: {error:#}");
            reconnects += 1;
        }
    }

    async fn try_connect(
        &mut self,
        host: &Host,
        selection: &Selection,
        thread: &str,
        wait: &Wait<'_>,
    ) -> Result<()> {
        self.forget_other_selection(selection);
        if !self.is_located {
            let last = self.target.as_ref();
            self.target = Some(setup::locate(host, &selection.profile, last, wait).await?);
            self.is_located = true;
        }
        let api = match self.target.as_ref().expect("the server was located") {
            Target::Endpoint(api) => api.clone(),
            Target::Managed(spec) => {
                if self.grant.is_none() {
                    let in_use = self.backend.as_ref().map(|backend| backend.model.as_str());
                    let model = in_use.or(selection.model_id());
                    self.grant = Some(acquire(host, spec, thread, model, wait).await?);
                }
                self.grant
                    .as_ref()
                    .expect("it was granted")
                    .slot
                    .api
                    .clone()
            }
        };
        self.inspect(api, selection, wait).await?;
        self.is_inspected = true;

        let backend = self.backend.as_mut().expect("the server was inspected");
        if !backend.is_loaded() && backend.lists_model() && wait.frontend.is_attended() {
            router::load(&backend.api, &backend.model, &|text| wait.show(text)).await?;
            backend.learn(&selection.profile).await;
        }
        if backend.needs_waking() && wait.frontend.is_attended() {
            wake(backend, &selection.profile, wait).await;
        }
        ensure!(
            !backend.found.key_refused || backend.dialect != Dialect::Llama,
            "{} wants a key, or another one. \
             Set DO_SOMETHING_API_KEY, or the variable that `api_key_env` names.",
            backend.api.url
        );
        Ok(())
    }

    /// Drops what was learned for another profile or model. A new model keeps its profile's server.
    fn forget_other_selection(&mut self, selection: &Selection) {
        let is_same_profile = self.profile_name == selection.profile.name;
        if is_same_profile && self.picked_model == selection.model {
            return;
        }
        *self = Self {
            profile_name: selection.profile.name.clone(),
            picked_model: selection.model.clone(),
            target: if is_same_profile {
                self.target.take()
            } else {
                None
            },
            ..Self::default()
        };
    }

    /// Finds out what the server is, unless that is known.
    async fn inspect(&mut self, api: Api, selection: &Selection, wait: &Wait<'_>) -> Result<()> {
        let pid = self.grant.as_ref().map(|grant| grant.slot.pid);
        let known = self
            .backend
            .as_ref()
            .filter(|known| pid == self.server_pid && known.api.root() == api.root());
        if known.is_some_and(|known| self.is_inspected || !self.may_have_changed(known)) {
            return Ok(());
        }
        let mut backend = discover_once_loaded(api, selection, wait).await?;
        if let Some(known) = known
            && (known.found.context == backend.found.context || backend.found.router)
        {
            backend.inherit(known);
        }
        if !self.is_managed() && backend.found.slots == Some(1) && self.backend.is_none() {
            tracing::warn!("This llama-server has a single slot, so threads will queue");
        }
        tracing::debug!(
            url = backend.api.url,
            dialect = ?backend.dialect,
            model = backend.model,
            window = backend.window,
            managed_pid = pid,
            "Inspected the server"
        );
        self.backend = Some(backend);
        self.server_pid = pid;
        Ok(())
    }

    /// Whether a server is worth inspecting at each turn. Someone else's llama-server may have
    /// been restarted with other flags. A paid endpoint is asked only once.
    fn may_have_changed(&self, known: &Backend) -> bool {
        let is_settled = self.is_managed() && !known.found.router && known.window.is_some();
        known.provisional || (known.dialect == Dialect::Llama && !is_settled)
    }
}

/// Waits for a slot on the managed server, which the supervisor starts if need be.
async fn acquire(
    host: &Host,
    spec: &Spec,
    thread: &str,
    model: Option<&str>,
    wait: &Wait<'_>,
) -> Result<Grant> {
    let need = Need {
        spec: spec.clone(),
        thread: thread.to_owned(),
        background: !wait.frontend.is_attended(),
        model: model.map(str::to_owned),
    };
    let show = |update| match update {
        Update::Progress(text) => wait.show(text),
        Update::Note(text) => wait.frontend.notice(&text),
    };
    let grant = lease::acquire(&need, &show)
        .await?
        .context("the server is not free for a warm-up")?;
    if let Some(key) = &grant.slot.api.key {
        host.secrets.add_key(key);
    }
    Ok(grant)
}

/// Has the server load its model, and shows the wait if there is one.
async fn wake(backend: &mut Backend, profile: &Profile, wait: &Wait<'_>) {
    let title = format!("Loading {}", backend.model);
    let mut waking = std::pin::pin!(backend.wake(profile));
    if tokio::time::timeout(POLL_WHILE_LOADING, &mut waking)
        .await
        .is_err()
    {
        wait.show(title);
        waking.await;
    }
}

async fn has_news(grant: &mut Grant) -> bool {
    tokio::time::timeout(NEWS_OF_DEATH, grant.news())
        .await
        .is_ok()
}

async fn discover_once_loaded(
    mut api: Api,
    selection: &Selection,
    wait: &Wait<'_>,
) -> Result<Backend> {
    loop {
        let backend = Backend::discover(api, &selection.profile, selection.model_id()).await?;
        if !backend.found.loading {
            return Ok(backend);
        }
        wait.show("llama-server is loading its model".into());
        tokio::time::sleep(POLL_WHILE_LOADING).await;
        api = backend.api;
    }
}
