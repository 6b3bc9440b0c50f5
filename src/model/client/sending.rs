//! Sends a request, and after a fault does what the retry policy decides.

use std::time::Duration;

use do_something_launcher::router;

use super::{Caller, ModelClient, unless_cancelled, warn_of_own_protocol};
use crate::config::WireFormat;
use crate::model::error::ModelError;
use crate::model::exchange::Exchange;
use crate::model::explain::{cause_of, final_error, notice_of_retry, title_of_pause};
use crate::model::fault::Fault;
use crate::model::message::{Piece, Request};
use crate::model::reply::Completion;
use crate::model::retry::{self, Attempts, Recovery, ServerFacts};
use crate::model::wire::{Options, Outgoing};

/// Takes a reply while it arrives.
pub trait ReplySink: Send {
    /// An attempt begins. Whatever an earlier one gave is void.
    fn begin(&mut self);

    fn take(&mut self, piece: Piece);

    /// Whether the user has seen any of this attempt.
    fn has_shown(&self) -> bool;
}

impl ModelClient {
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
            let facts = ServerFacts::of(self.backend(), self.profile(), self.is_managed());
            let recovery = retry::decide(&fault, attempts, &facts);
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
        let options = Options {
            slot: exchange.pinned_slot(),
            ..self.options()
        };
        let Outgoing {
            route,
            body,
            mut reader,
        } = Outgoing::new(request, &options);
        self.log_request(request, caller);

        exchange.show_thinking(self.thinking_budget.filter(|_| !request.prefix.is_plain));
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

async fn pause(fault: &Fault, delay: Duration, caller: &Caller<'_>) -> Result<(), ModelError> {
    caller.wait.show(title_of_pause(fault, delay));
    unless_cancelled(caller, tokio::time::sleep(delay)).await
}
