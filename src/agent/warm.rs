//! Prefills the next prompt's prefix while the user types.

use std::sync::Arc;

use async_trait::async_trait;
use do_something_launcher::api::{Api, filler_bias};
use do_something_launcher::probe::Probe;
use serde_json::{Value, json};
use tokio::sync::watch;
use tokio_util::sync::CancellationToken;
use tokio_util::task::AbortOnDropHandle;

use super::exchange::Exchange;
use super::turn::Turn;
use super::{Session, Step};
use crate::event::{Answer, Event, Frontend, Question, Unattended, Wait};
use crate::history::context;
use crate::model::backend::Dialect;
use crate::model::chat::assemble::Assembler;
use crate::model::chat::request::Request;
use crate::model::fault::Fault;

/// Stands where the user's text will begin.
const MARKER: &str = "WARM7UP7MARKER";

#[derive(Clone, Copy, PartialEq)]
pub enum Occasion {
    /// The server may hold nothing of this thread.
    Cold,
    /// The slot holds the last reply as it was generated, and the template may render it otherwise. Mending that now
    /// spares the next prompt, and leaves a state that a hybrid model can use after a restore.
    Replied,
}

pub struct WarmUp {
    _task: AbortOnDropHandle<()>,
    occasion: Occasion,
    /// `None` until the prefill begins, then its progress. Closed when the warm-up is over.
    progress: watch::Receiver<Option<String>>,
}

/// Keeps a card's title for a prompt that comes to wait.
struct Relay(watch::Sender<Option<String>>);

#[async_trait]
impl Frontend for Relay {
    fn emit(&self, event: Event) {
        if let Event::Card(card) = event {
            self.0.send_replace(Some(card.title));
        }
    }

    async fn ask(&self, _: Question) -> Answer {
        Answer::No
    }
}

impl Session {
    /// Begins loading and warming in the background, in place of any earlier warm-up. It never downloads, and never
    /// replaces a running model.
    pub fn warm_up(self: &Arc<Self>) {
        self.begin_warm_up(Occasion::Cold);
    }

    pub(super) fn begin_warm_up(self: &Arc<Self>, occasion: Occasion) {
        if self.choices.lock().unwrap().broken.is_some() {
            return;
        }
        let (sender, progress) = watch::channel(None);
        let task = AbortOnDropHandle::new(tokio::spawn(self.clone().warm(occasion, Relay(sender))));
        *self.warm_up.lock().unwrap() = Some(WarmUp {
            _task: task,
            occasion,
            progress,
        });
    }

    /// Ends a warm-up that has not begun to prefill, and says what it was for.
    pub(super) fn interrupt_warm_up(&self) -> Option<Occasion> {
        let preparing = |warm_up: &mut WarmUp| {
            warm_up.progress.has_changed().is_ok() && warm_up.progress.borrow().is_none()
        };
        self.warm_up
            .lock()
            .unwrap()
            .take_if(preparing)
            .map(|warm_up| warm_up.occasion)
    }

    /// For a process that is about to exit.
    pub async fn finish_warm_up(&self) {
        let Some(mut warm_up) = self.warm_up.lock().unwrap().take() else {
            return;
        };
        while warm_up.progress.changed().await.is_ok() {}
    }

    async fn warm(self: Arc<Self>, occasion: Occasion, relay: Relay) {
        let mut state = self.state.lock().await;
        let mut turn = Turn::new(&self, &mut state, &Unattended, CancellationToken::new());
        let Some(body) = turn.warm_up_request(occasion).await else {
            return;
        };
        let (api, grant) = (
            turn.state.link.backend().api.clone(),
            turn.state.link.grant.take(),
        );
        let (thread, stall) = (turn.thread(), turn.profile.spec.stall());
        relay.0.send_replace(Some(String::new()));
        drop(turn);
        drop(state);
        let wait = Wait::new(&relay);
        let mut exchange = Exchange::new(api.clone(), grant, &wait, stall);
        match prefill(&mut exchange, &api, body, occasion).await {
            Ok(()) => exchange.done(thread, None).await,
            Err(fault) => tracing::debug!("The warm-up ended early: {}", fault.message()),
        }
    }
}

/// With a hybrid model, llama-server 9222 aborts on a prompt that equals a cached one, as the warm-ups of two new threads
/// would. So a prompt that may be cached goes first without its last token, and then whole to the same slot.
async fn prefill(
    exchange: &mut Exchange<'_>,
    api: &Api,
    mut body: Value,
    occasion: Occasion,
) -> Result<(), Fault> {
    let mut assembler = Assembler::new(Vec::new());
    if occasion == Occasion::Cold
        && let Some(tokens) = api
            .tokenize(&body["model"], body["prompt"].as_str().unwrap_or_default())
            .await
        && let Some((_, most)) = tokens.split_last()
    {
        let mut first = body.clone();
        first["prompt"] = most.into();
        exchange
            .run("/completion", first, &mut assembler, &mut |_| {})
            .await?;
        if let Some(slot) = assembler.slot() {
            body["id_slot"] = slot.into();
        }
    }
    exchange
        .run("/completion", body, &mut assembler, &mut |_| {})
        .await
}

impl Turn<'_> {
    /// The rendered prompt up to where the user's text will begin. A hybrid model can reuse nothing less exact.
    async fn warm_up_request(&mut self, occasion: Occasion) -> Option<Value> {
        if !self.state.settled && !self.state.tools.mcp.pending().is_empty() {
            // The model can load meanwhile, but the slot is not held while waiting.
            self.connect().await.ok()?;
            self.state.link.grant = None;
            self.state.tools.mcp.settled().await;
        }
        self.connect().await.ok()?;
        let (link, backend) = (&self.state.link, self.state.link.backend());
        let holds_slot = link.grant.as_ref().is_some_and(|grant| grant.slot.warm);
        let pointless = backend.dialect != Dialect::Llama
            || !backend.is_loaded()
            || holds_slot != (occasion == Occasion::Replied);
        if pointless
            || backend
                .window
                .is_some_and(|window| self.used() > window - super::budget::reserve(window))
        {
            return None;
        }
        if link.grant.is_none() {
            let probe = Probe {
                api: backend.api.clone(),
                pid: 0,
                model: None,
                stall: self.profile.spec.stall(),
            };
            probe.work().await.filter(Vec::is_empty)?;
        }
        let prefix = self.prefix(!self.state.settled);
        let request = Request {
            backend,
            profile: &self.profile,
            thinking: self.settings.thinking,
            prefix: &prefix,
        };
        let rendered = backend
            .api
            .render(&request.body(&context::then_user(
                context::messages(self.entries()),
                MARKER,
            )))
            .await?;
        let (prompt, _) = rendered
            .rsplit_once(MARKER)
            .filter(|(prompt, _)| !prompt.contains("<__media"))?;
        // One token is sampled all the same.
        Some(json!({
            "model": backend.model, "prompt": prompt, "n_predict": 0, "logit_bias": filler_bias(),
            "stream": true, "return_progress": true,
        }))
    }

    /// A warm-up under way is doing this request's own work. Sent now, the request could take another slot and do it
    /// all again.
    pub async fn await_warm_up(&mut self) -> Step {
        let Some(mut warm_up) = self.session.warm_up.lock().unwrap().take() else {
            return Ok(());
        };
        loop {
            let Some(title) = warm_up.progress.borrow_and_update().clone() else {
                return Ok(());
            };
            if !title.is_empty() && warm_up.progress.has_changed().is_ok() {
                self.wait.show(title);
            }
            if self
                .unless_cancelled(warm_up.progress.changed())
                .await?
                .is_err()
            {
                return Ok(());
            }
        }
    }
}
