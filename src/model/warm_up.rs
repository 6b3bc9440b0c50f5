//! The request that has llama-server read a prompt's beginning before the user has finished it.

use std::time::Duration;

use do_something_launcher::api::{Api, filler_bias};
use do_something_launcher::lease::Grant;
use serde_json::{Value, json};

use super::chat::reader::ReplyReader;
use super::exchange::Exchange;
use super::fault::Fault;
use super::message::Prefix;
use crate::event::Wait;

/// Why a warm-up is wanted.
#[derive(Clone, Copy, Debug, PartialEq)]
pub enum Occasion {
    /// The server may hold nothing of this thread.
    Cold,
    /// The slot holds the last reply as it was generated, and the template may render it otherwise.
    /// Mending that now spares the next prompt. It also leaves a state that a hybrid model can use
    /// after a restore.
    Replied,
}

impl Occasion {
    /// Whether prefilling now would save the next prompt any time.
    pub(super) fn is_worth_warming(self, slot_has_our_prompt: bool) -> bool {
        match self {
            // There is nothing to do if the server already holds this conversation.
            Self::Cold => !slot_has_our_prompt,
            // If another conversation has taken the slot since our reply, it is not evicted.
            Self::Replied => slot_has_our_prompt,
        }
    }
}

/// A warm-up that is ready to send. It owns its grant, so the session is free while it runs.
pub struct WarmUpRequest {
    pub(super) api: Api,
    pub(super) grant: Option<Grant>,
    pub(super) model: String,
    /// The conversation as the server's template renders it.
    pub(super) prompt: String,
    pub(super) occasion: Occasion,
    pub(super) stall: Duration,
}

impl WarmUpRequest {
    /// A warm-up that fails costs only time, so a failure is just logged.
    pub async fn send(mut self, thread: &str, wait: &Wait<'_>) {
        tracing::debug!(thread, occasion = ?self.occasion, bytes = self.prompt.len(), "Warming up");
        let mut exchange = Exchange::new(self.api.clone(), self.grant.take(), wait, self.stall);
        match self.prefill(&mut exchange).await {
            Ok(()) => exchange.done(thread, None).await,
            Err(fault) => tracing::debug!("The warm-up ended early: {}", fault.message()),
        }
    }

    /// With a hybrid model, llama-server 9222 aborts on a prompt that equals a cached one, as the
    /// warm-ups of two new threads would. So a prompt that may be cached goes first without its
    /// last token, and then whole to the same slot.
    async fn prefill(&self, exchange: &mut Exchange<'_>) -> Result<(), Fault> {
        let mut slot = exchange.pinned_slot();
        if self.occasion == Occasion::Cold
            && let Some(tokens) = self.api.tokenize(&json!(self.model), &self.prompt).await
            && let Some((_, all_but_last)) = tokens.split_last()
        {
            let served_by = self.complete(exchange, json!(all_but_last), slot).await?;
            slot = served_by.or(slot);
        }
        self.complete(exchange, json!(self.prompt), slot).await?;
        Ok(())
    }

    /// Has the server read a prompt, and gives the slot that it used.
    async fn complete(
        &self,
        exchange: &mut Exchange<'_>,
        prompt: Value,
        slot: Option<u64>,
    ) -> Result<Option<u64>, Fault> {
        let mut body = json!({
            "model": self.model,
            "prompt": prompt,
            "n_predict": 0,
            // The server samples one token all the same.
            "logit_bias": filler_bias(),
            "stream": true,
            "return_progress": true,
        });
        if let Some(slot) = slot {
            body["id_slot"] = slot.into();
        }
        let mut reader = ReplyReader::new(&Prefix::default(), false);
        exchange
            .run("/completion", body, &mut reader, &mut |_| {})
            .await?;
        Ok(reader.slot())
    }
}
