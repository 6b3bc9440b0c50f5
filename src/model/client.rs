//! [`ModelClient`]: a session's model, behind three verbs: complete, count and warm up.

use std::sync::Arc;
use std::time::Duration;

use do_something_launcher::probe::Probe;
use do_something_launcher::{lease, router};
use tokio_util::sync::CancellationToken;

use super::backend::{Backend, Dialect};
use super::chat::assemble::{Completion, Usage};
use super::chat::request::ChatFormat;
use super::connection::{Connection, Selection};
use super::error::ModelError;
use super::exchange::Exchange;
use super::explain::{cause_of, final_error, notice_of_retry, title_of_pause};
use super::fault::Fault;
use super::message::{Message, Piece, Request};
use super::retry::{self, Attempts, Recovery, ServerFacts};
use super::speeds::Speeds;
use super::stats::{CacheKey, Stats, Totals};
use super::thinking;
use super::warm_up::{Occasion, WarmUpRequest};
use super::wire::Outgoing;
use crate::config::{Profile, ServerChoice, ToolProtocol, WireFormat};
use crate::event::Wait;
use crate::host::Host;
use crate::setup::Target;

/// Whom a request is for.
pub struct Caller<'a> {
    /// Names the conversation to the supervisor, which tracks whose prompt each slot holds.
    pub thread: String,
    /// Where waits and notices are shown.
    pub wait: &'a Wait<'a>,
    pub cancel: &'a CancellationToken,
}

/// Takes a reply while it arrives.
pub trait ReplySink: Send {
    /// An attempt begins. Whatever an earlier one gave is void.
    fn begin(&mut self);

    fn take(&mut self, piece: Piece);

    /// Whether the user has seen any of this attempt.
    fn has_shown(&self) -> bool;
}

/// The models that a profile's server offers.
#[derive(Clone, Default, PartialEq)]
pub struct ModelList {
    pub ids: Vec<String>,
    pub in_use: String,
}

/// Is told a profile's name and its server's models, each time that server is reached.
type ModelListener = Box<dyn Fn(&str, ModelList) + Send + Sync>;

pub struct ModelClient {
    host: Arc<Host>,
    selection: Selection,
    connection: Connection,
    stats: Stats,
    generation_speeds: Speeds,
    prefill_speeds: Speeds,
    /// The model's last measured prefill, in tokens a second.
    prefill_rate: Option<f64>,
    /// The most tokens of reasoning for the next reply.
    thinking_budget: Option<u64>,
    listener: ModelListener,
    /// The last profile whose server came up.
    last_working_profile: Option<String>,
}

impl ModelClient {
    /// Nothing is contacted until the first request.
    pub fn new(host: Arc<Host>, selection: Selection, listener: ModelListener) -> Self {
        Self {
            generation_speeds: Speeds::of_generation(&host.paths),
            prefill_speeds: Speeds::of_prefill(&host.paths),
            prefill_rate: None,
            thinking_budget: None,
            host,
            selection,
            connection: Connection::default(),
            stats: Stats::default(),
            listener,
            last_working_profile: None,
        }
    }

    pub fn begin_turn(&mut self, selection: Selection) {
        self.selection = selection;
        self.connection.begin_turn();
    }

    /// Gives back a slot that was taken for a request which will not be sent.
    pub fn release_slot(&mut self) {
        self.connection.grant = None;
    }

    /// Lifts a `do-something stop`, as a new prompt does.
    pub fn allow_server_start(&self) {
        if !matches!(self.profile().server, ServerChoice::Endpoint(_)) {
            lease::resume();
        }
    }

    /// Finds or starts the server, and takes a slot on it. After this its window is known.
    pub async fn connect(&mut self, caller: &Caller<'_>) -> Result<(), ModelError> {
        let connecting =
            self.connection
                .connect(&self.host, &self.selection, &caller.thread, caller.wait);
        unless_cancelled(caller, connecting)
            .await?
            .map_err(ModelError::Connect)?;
        self.last_working_profile = Some(self.profile().name.clone());
        self.recall_speeds();
        let backend = self.backend();
        let models = ModelList {
            ids: backend.found.model_ids(),
            in_use: backend.model.clone(),
        };
        (self.listener)(&self.profile().name, models);
        if self.profile().tool_protocol == ToolProtocol::Auto
            && let Some(why) = backend.tool_warning()
        {
            warn_of_own_protocol(&why, caller);
        }
        if let Some(warning) = backend.window_warning(self.profile().context_window) {
            caller.wait.frontend.warn_once(&warning);
        }
        Ok(())
    }

    /// Sends a request until it succeeds or cannot.
    /// After [`ModelError::NeedsReminder`], pass the same `attempts` again.
    pub async fn complete(
        &mut self,
        request: &Request<'_>,
        attempts: &mut Attempts,
        sink: &mut dyn ReplySink,
        caller: &Caller<'_>,
    ) -> Result<Completion, ModelError> {
        loop {
            self.connect(caller).await?;
            sink.begin();
            let fault = match self.attempt(request, sink, caller).await? {
                Ok(completion) => return Ok(completion),
                Err(fault) => fault,
            };
            let recovery = retry::decide(&fault, attempts, &self.server_facts());
            tracing::debug!(?fault, ?recovery, ?attempts, "The request failed");
            if recovery != Recovery::GiveUp
                && let Some(notice) = notice_of_retry(&fault, sink.has_shown())
            {
                caller.wait.frontend.notice(&notice);
            }
            self.recover(recovery, fault, caller).await?;
        }
    }

    /// Sends the request once. The outer error is a cancel.
    async fn attempt(
        &mut self,
        request: &Request<'_>,
        sink: &mut dyn ReplySink,
        caller: &Caller<'_>,
    ) -> Result<Result<Completion, Fault>, ModelError> {
        let api = self.backend().api.clone();
        let grant = self.connection.grant.take();
        let mut exchange = Exchange::new(api, grant, caller.wait, self.profile().spec.stall());
        let Outgoing {
            route,
            body,
            mut reader,
        } = Outgoing::new(&self.format(), request, exchange.pinned_slot());
        self.log_request(request, caller);

        exchange.show_thinking(self.thinking_budget);
        exchange.expect_prefill_rate(self.prefill_rate);
        let mut show = |piece| sink.take(piece);
        let streaming = exchange.run(route, body, &mut reader, &mut show);
        let Some(streamed) = caller.cancel.run_until_cancelled(streaming).await else {
            let seen = sink.has_shown().then(|| reader.abandon());
            return Err(ModelError::Cancelled(seen));
        };
        match streamed.and_then(|()| reader.finish(&mut show)) {
            Ok(completion) => {
                log_reply(&completion);
                exchange.done(&caller.thread, completion.usage.cached).await;
                Ok(Ok(completion))
            }
            Err(fault) => Ok(Err(unless_cancelled(caller, exchange.explain(fault)).await?)),
        }
    }

    /// Only llama-server reports progress, and only it can end a model's reasoning.
    fn recall_speeds(&mut self) {
        self.thinking_budget = None;
        if self.is_llama() {
            let model = self.backend().model.clone();
            self.prefill_rate = self.prefill_speeds.of(&model);
            let rate = self.generation_speeds.of(&model);
            self.thinking_budget = thinking::budget(self.selection.thinking, rate);
        }
    }

    /// Prepares the next attempt, or fails.
    async fn recover(
        &mut self,
        recovery: Recovery,
        fault: Fault,
        caller: &Caller<'_>,
    ) -> Result<(), ModelError> {
        let backend = self.connection.backend.as_mut().expect("it has answered");
        match recovery {
            Recovery::Resend => {}
            Recovery::ResendAfter(delay) => pause(&fault, delay, caller).await?,
            Recovery::Reload => {
                // If the router itself is gone, connecting will say so.
                let unloading = router::unload(&backend.api, &backend.model);
                let _ = unless_cancelled(caller, unloading).await?;
                self.connection.inspect_again();
            }
            Recovery::Remind => return Err(ModelError::NeedsReminder),
            Recovery::DropField(name) => {
                tracing::warn!("The server refuses `{name}`; going on without it");
                backend.refused.push(name);
            }
            Recovery::UseResponses => backend.wire_format = WireFormat::Responses,
            Recovery::SimplifySchemas => backend.bare_schemas = true,
            Recovery::UseOwnProtocol => {
                backend.uses_steps = true;
                let why = format!("The server takes no tools. {}.", cause_of(&fault));
                warn_of_own_protocol(&why, caller);
            }
            Recovery::UseModel(other) => {
                let asked = std::mem::replace(&mut backend.model, other.clone());
                let notice = format!("The server has no model `{asked}`, so `{other}` answers.");
                caller.wait.frontend.notice(&notice);
                backend.learn(&self.selection.profile).await;
            }
            Recovery::GiveUp => return Err(final_error(fault, backend)),
        }
        Ok(())
    }

    /// Takes in what the server said of a request: its speed, its cache, and perhaps its window.
    pub async fn learn_from(&mut self, usage: &Usage, thread: String) {
        let backend = self.connection.backend.as_mut().expect("it has answered");
        let key = CacheKey {
            model: backend.model.clone(),
            thread,
            server_pid: self.connection.server_pid,
        };
        self.stats.note(usage, key);
        if let Some(rate) = usage.generation_rate {
            self.generation_speeds.note(&backend.model, rate).await;
        }
        if let Some(rate) = usage.prefill_rate {
            self.prefill_speeds.note(&backend.model, rate).await;
        }
        if backend.learns_late() {
            backend.learn(&self.selection.profile).await;
        }
    }

    /// The exact size of a request in tokens, where the server can tell. It cannot count images.
    pub async fn count(&self, request: &Request<'_>) -> Option<u64> {
        let has_images = request.messages.iter().any(Message::has_images);
        if !self.is_llama() || (has_images && self.sees_images()) {
            return None;
        }
        self.backend()
            .engine_api()
            .count(&self.format().body(request, None))
            .await
    }

    /// Prepares to prefill a request up to `marker`, which stands for the user's next words.
    /// A hybrid model can reuse nothing less exact. It gives `None` if that would save no time.
    pub async fn prepare_warm_up(
        &mut self,
        request: &Request<'_>,
        marker: &str,
        occasion: Occasion,
    ) -> Option<WarmUpRequest> {
        if !self.is_worth_warming(occasion).await {
            return None;
        }
        let backend = self.backend();
        let rendered = backend
            .engine_api()
            .render(&self.format().body(request, None))
            .await?;
        let (prompt, _) = rendered.rsplit_once(marker)?;
        // An image is only a placeholder in the rendered text.
        if prompt.contains("<__media") {
            return None;
        }
        Some(WarmUpRequest {
            api: backend.engine_api(),
            model: backend.model.clone(),
            prompt: prompt.to_owned(),
            occasion,
            stall: self.profile().spec.stall(),
            prefill_rate: self.prefill_rate,
            grant: self.connection.grant.take(),
        })
    }

    async fn is_worth_warming(&self, occasion: Occasion) -> bool {
        if !self.is_llama() || !self.backend().is_loaded() {
            return false;
        }
        match &self.connection.grant {
            Some(grant) => occasion.is_worth_warming(grant.slot.warm),
            // Someone else's server is warmed only while it has nothing else to do.
            None => occasion.is_worth_warming(false) && self.is_idle().await,
        }
    }

    async fn is_idle(&self) -> bool {
        let probe = Probe {
            api: self.backend().engine_api(),
            pid: 0,
            model: None,
            stall: self.profile().spec.stall(),
        };
        probe.work().await.is_some_and(|work| work.is_empty())
    }

    pub fn profile(&self) -> &Profile {
        &self.selection.profile
    }

    /// The context window in tokens, once it is known.
    pub fn window(&self) -> Option<u64> {
        self.connection.backend.as_ref()?.window
    }

    /// Takes the window that the server named when it refused a request.
    pub fn correct_window(&mut self, tokens: u64) {
        if let Some(backend) = &mut self.connection.backend {
            backend.window = Some(tokens);
        }
    }

    /// Whether the model is led step by step, in our own protocol.
    pub fn is_guided(&self) -> bool {
        self.backend().uses_steps
    }

    pub fn sees_images(&self) -> bool {
        self.format().sees_images()
    }

    /// Whether the server may drop part of a long prompt without a word. llama-server refuses it.
    pub fn may_cut_silently(&self) -> bool {
        !self.is_llama()
    }

    /// How the user gives the model a larger window, if the server's kind tells.
    pub fn window_advice(&self) -> Option<&'static str> {
        let dialect = self.backend().dialect;
        (dialect != Dialect::Other).then(|| dialect.window_advice())
    }

    pub fn is_managed(&self) -> bool {
        self.connection.is_managed()
    }

    /// The server's address, if it is not ours to manage.
    pub fn foreign_url(&self) -> Option<String> {
        match (&self.connection.target, &self.profile().server) {
            (Some(Target::Endpoint(api)), _) => Some(api.url.clone()),
            (None, ServerChoice::Endpoint(url)) => Some(url.to_string()),
            _ => None,
        }
    }

    pub fn model_in_use(&self) -> Option<&str> {
        Some(&self.connection.backend.as_ref()?.model)
    }

    pub fn last_working_profile(&self) -> Option<&str> {
        self.last_working_profile.as_deref()
    }

    pub fn totals(&self) -> Totals {
        self.stats.totals
    }

    /// The tokens a second at which the last reply was written.
    pub fn generation_rate(&self) -> Option<f64> {
        self.stats.generation_rate
    }

    /// The speed and cache figures, as lines of a Markdown list.
    pub fn report(&self) -> String {
        self.stats.report()
    }

    fn backend(&self) -> &Backend {
        self.connection
            .backend
            .as_ref()
            .expect("the client is connected")
    }

    fn is_llama(&self) -> bool {
        self.backend().dialect == Dialect::Llama
    }

    fn format(&self) -> ChatFormat<'_> {
        ChatFormat {
            backend: self.backend(),
            profile: self.profile(),
            thinking: self.selection.thinking,
            thinking_budget: self.thinking_budget,
        }
    }

    fn server_facts(&self) -> ServerFacts<'_> {
        let backend = self.backend();
        ServerFacts {
            is_managed: self.is_managed(),
            is_router: backend.found.router,
            refused_fields: &backend.refused,
            has_bare_schemas: backend.bare_schemas,
            cannot_change_protocol: backend.uses_steps
                || self.profile().tool_protocol == ToolProtocol::Native,
            may_use_responses: backend.may_change_to_responses(self.profile()),
            substitute: backend.substitute(),
        }
    }

    fn log_request(&self, request: &Request, caller: &Caller) {
        tracing::debug!(
            url = self.backend().api.url,
            model = self.backend().model,
            thread = caller.thread,
            messages = request.messages.len(),
            tools = request.prefix.tools.len(),
            tool_use = ?request.tool_use,
            thinking = ?self.selection.thinking,
            output_limit = request.output_limit,
            thinking_budget = self.thinking_budget,
            api = ?self.backend().wire_format,
            own_protocol = self.backend().uses_steps,
            "Sending a request"
        );
    }
}

fn log_reply(completion: &Completion) {
    tracing::debug!(
        finish = ?completion.finish,
        calls = completion.reply.calls.len(),
        text_bytes = completion.reply.text.len(),
        reasoning_bytes = completion.reply.reasoning.len(),
        prompt_tokens = completion.usage.prompt,
        cached_tokens = completion.usage.cached,
        generated_tokens = completion.usage.generated,
        "Got a reply"
    );
}

async fn unless_cancelled<T>(
    caller: &Caller<'_>,
    work: impl Future<Output = T>,
) -> Result<T, ModelError> {
    let finished = caller.cancel.run_until_cancelled(work).await;
    finished.ok_or(ModelError::Cancelled(None))
}

async fn pause(fault: &Fault, delay: Duration, caller: &Caller<'_>) -> Result<(), ModelError> {
    caller.wait.show(title_of_pause(fault, delay));
    unless_cancelled(caller, tokio::time::sleep(delay)).await
}

fn warn_of_own_protocol(why: &str, caller: &Caller) {
    caller.wait.frontend.warn_once(&format!(
        "{why} Until then tools are described in the prompt."
    ));
}
