//! The session's way to its server: which one it is, what it can do, and a slot on it for the next request.

use std::time::Duration;

use anyhow::{Result, anyhow, ensure};
use do_something_launcher::api::Api;
use do_something_launcher::lease::{self, Grant, Update};
use do_something_launcher::protocol::Need;
use do_something_launcher::router;

use super::turn::Turn;
use super::{Halt, Step};
use crate::config::Profile;
use crate::event::{Event, Wait};
use crate::history::context;
use crate::model::backend::{Backend, Dialect};
use crate::secrets;
use crate::setup::{self, Target};

#[derive(Default)]
pub struct Link {
    /// The profile and the picked model that the rest belongs to.
    purpose: (String, Option<String>),
    pub target: Option<Target>,
    pub backend: Option<Backend>,
    pub grant: Option<Grant>,
    /// The managed server's process when it was last inspected.
    pub pid: u32,
    /// Both may have changed between turns.
    located: bool,
    inspected: bool,
    /// The last profile whose server came up.
    worked: Option<String>,
}

impl Link {
    pub fn begin_turn(&mut self) {
        (self.located, self.inspected) = (false, false);
    }

    /// The server has shown that it may not be what it was.
    pub fn doubt(&mut self) {
        self.inspected = false;
    }

    pub fn backend(&self) -> &Backend {
        self.backend.as_ref().expect("the link is connected")
    }

    pub fn backend_mut(&mut self) -> &mut Backend {
        self.backend.as_mut().expect("the link is connected")
    }

    pub fn window(&self) -> Option<u64> {
        self.backend.as_ref()?.window
    }

    pub fn is_managed(&self) -> bool {
        matches!(self.target, Some(Target::Managed(_)))
    }

    async fn connect(
        &mut self,
        host: &crate::host::Host,
        profile: &Profile,
        picked: Option<&String>,
        thread: String,
        wait: &Wait<'_>,
    ) -> Result<()> {
        let background = !wait.frontend.is_attended();
        let purpose = (profile.name.clone(), picked.cloned());
        if self.purpose != purpose {
            let target = self.target.take().filter(|_| self.purpose.0 == purpose.0);
            *self = Self {
                purpose,
                target,
                worked: self.worked.take(),
                ..Self::default()
            };
        }
        if !self.located {
            self.target = Some(setup::locate(host, profile, self.target.as_ref(), wait).await?);
            self.located = true;
        }
        let model = picked.or(profile.model.as_ref());
        let (api, pid) = self.take_slot(thread, model, wait).await?;
        self.inspect(api, pid, profile, model, wait).await?;
        self.inspected = true;
        let backend = self.backend_mut();
        if !backend.is_loaded() && backend.lists_model() && !background {
            router::load(&backend.api, &backend.model, &|text| wait.show(text)).await?;
            backend.learn(profile).await;
        }
        ensure!(
            !backend.found.key_refused || backend.dialect != Dialect::Llama,
            "{} wants a key, or another one. Set DO_SOMETHING_API_KEY, or the variable that `api_key_env` names.",
            backend.api.url
        );
        self.worked = Some(profile.name.clone());
        Ok(())
    }

    /// Gives the server's address and, if it is the managed one, its process.
    async fn take_slot(
        &mut self,
        thread: String,
        model: Option<&String>,
        wait: &Wait<'_>,
    ) -> Result<(Api, u32)> {
        let background = !wait.frontend.is_attended();
        Ok(
            match (
                self.target.as_ref().expect("it was just located"),
                &self.grant,
            ) {
                (Target::Endpoint(api), _) => (api.clone(), 0),
                (Target::Managed(_), Some(grant)) => (grant.slot.api.clone(), grant.slot.pid),
                (Target::Managed(spec), None) => {
                    let model = self
                        .backend
                        .as_ref()
                        .map(|backend| &backend.model)
                        .or(model)
                        .cloned();
                    let show = |update| match update {
                        Update::Progress(text) => wait.show(text),
                        Update::Note(text) => wait.frontend.notice(&text),
                    };
                    let grant = lease::acquire(
                        &Need {
                            spec: spec.clone(),
                            thread,
                            background,
                            model,
                        },
                        &show,
                    )
                    .await?;
                    let slot = &self
                        .grant
                        .insert(
                            grant.ok_or_else(|| anyhow!("the server is not free for a warm-up"))?,
                        )
                        .slot;
                    slot.api.key.iter().for_each(|key| secrets::register(key));
                    (slot.api.clone(), slot.pid)
                }
            },
        )
    }

    /// Finds out what the server is, unless that is known.
    async fn inspect(
        &mut self,
        api: Api,
        pid: u32,
        profile: &Profile,
        model: Option<&String>,
        wait: &Wait<'_>,
    ) -> Result<()> {
        // Someone else's llama-server may have been restarted with other flags; a paid endpoint is asked only once.
        let changeable = |known: &Backend| {
            known.provisional
                || (known.dialect == Dialect::Llama
                    && (pid == 0 || known.found.router || known.window.is_none()))
        };
        let known = self
            .backend
            .as_ref()
            .filter(|known| pid == self.pid && known.api.root() == api.root());
        if known.is_none_or(|known| !self.inspected && changeable(known)) {
            let mut backend = Backend::discover(api, profile, model.map(String::as_str)).await?;
            while backend.found.loading {
                wait.show("llama-server is loading its model".into());
                tokio::time::sleep(Duration::from_millis(200)).await;
                backend =
                    Backend::discover(backend.api, profile, model.map(String::as_str)).await?;
            }
            if let Some(known) = known.filter(|known| {
                known.found.context == backend.found.context || backend.found.router
            }) {
                backend.inherit(known);
            }
            if pid == 0 && backend.found.slots == Some(1) && self.backend.is_none() {
                tracing::warn!("This llama-server has a single slot, so threads will queue");
            }
            (self.backend, self.pid) = (Some(backend), pid);
        }
        Ok(())
    }
}

impl Turn<'_> {
    /// Names the prompt's prefix to the supervisor.
    pub fn thread(&self) -> String {
        format!("{}.{}", self.session.id, context::epoch(self.entries()))
    }

    /// Leaves the link with a backend and, on the managed server, a slot.
    pub async fn connect(&mut self) -> Step {
        for tries_left in (0..5).rev() {
            let thread = self.thread();
            let connecting = self.state.link.connect(
                &self.session.workspace.host,
                &self.profile,
                self.settings.model.as_ref(),
                thread,
                &self.wait,
            );
            let Err(error) = self
                .cancel
                .run_until_cancelled(connecting)
                .await
                .ok_or(Halt::Cancelled)?
            else {
                break;
            };
            // The server may have died between the grant and our first look at it.
            let Some(mut grant) = self.state.link.grant.take().filter(|_| tries_left > 0) else {
                return Err(self.go_back(error).into());
            };
            if self
                .unless_cancelled(tokio::time::timeout(Duration::from_secs(1), grant.news()))
                .await?
                .is_err()
            {
                return Err(self.go_back(error).into());
            }
        }
        self.publish_models();
        if let Some(warning) = self.state.link.backend().tool_warning() {
            self.warn_of_prompted_tools(&warning);
        }
        Ok(())
    }

    pub fn warn_of_prompted_tools(&mut self, why: &str) {
        self.warn_once(&format!(
            "{why} Until then tools are described in the prompt, which is less reliable."
        ));
    }

    pub fn publish_models(&self) {
        let backend = self.state.link.backend();
        let models = (backend.found.model_ids(), backend.model.clone());
        let mut choices = self.session.choices.lock().unwrap();
        if choices.settings.profile == self.profile.name && choices.models != models {
            let shown = models.0.len() > 1 || choices.models.0.len() > 1;
            choices.models = models;
            drop(choices);
            if shown {
                self.session.frontend.emit(Event::Settings);
            }
        }
    }

    /// After a switch to a model that does not load, the profile from before is in force again.
    fn go_back(&mut self, error: anyhow::Error) -> anyhow::Error {
        let worked = self
            .state
            .link
            .worked
            .clone()
            .filter(|name| *name != self.profile.name);
        let Some(name) = worked
            .filter(|_| self.profile.server.source().is_some() && self.frontend.is_attended())
        else {
            return error;
        };
        let mut choices = self.session.choices.lock().unwrap();
        if choices.settings.profile != self.profile.name || choices.switch_profile(&name).is_err() {
            return error;
        }
        choices.remember();
        drop(choices);
        self.frontend.emit(Event::Settings);
        anyhow!("{error:#}\n\nThe profile is `{name}` again.")
    }
}
