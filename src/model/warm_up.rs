//! The request that has llama-server read a prompt's beginning before the user has finished it.

use std::time::Duration;

use do_something_launcher::api::{Api, filler_bias};
use do_something_launcher::lease::Grant;
use do_something_launcher::saved::PrefixCache;
use serde_json::{Value, json};

use super::exchange::Exchange;
use super::fault::Fault;
use super::wire::raw::RawReader;
use crate::event::Wait;
use crate::text;

/// Why a warm-up is wanted.
#[derive(Clone, Copy, Debug, PartialEq)]
pub enum Occasion {
    /// The server may hold nothing of this thread.
    Cold,
    /// As [`Self::Cold`], and the thread is still nothing but the prefix, whose cache is saved.
    Fresh,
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
            Self::Cold | Self::Fresh => !slot_has_our_prompt,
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
    /// Tokens a second, as last measured.
    pub(super) prefill_rate: Option<f64>,
}

impl WarmUpRequest {
    /// A warm-up that fails costs only time, so a failure is just logged.
    pub async fn send(mut self, thread: &str, wait: &Wait<'_>) {
        tracing::debug!(thread, occasion = ?self.occasion, bytes = self.prompt.len(), "Warming up");
        let mut saved = None;
        if self.occasion == Occasion::Fresh && self.grant.is_some() {
            saved = PrefixCache::of_managed_server(&self.api).await;
        }
        let mut exchange = Exchange::new(self.api.clone(), self.grant.take(), wait, self.stall);
        exchange.expect_prefill_rate(self.prefill_rate);
        let slot = exchange.pinned_slot();
        let warmed = match saved {
            Some(saved) => self.restore_or_prefill(&saved, &mut exchange).await,
            None => self.prefill(&mut exchange, slot).await.map(drop),
        };
        match warmed {
            Ok(()) => exchange.done(thread, None).await,
            Err(fault) => tracing::debug!("The warm-up ended early: {}", fault.message()),
        }
    }

    /// Takes the prefix's cache from disk. If it is not there, it is prefilled and saved.
    async fn restore_or_prefill(
        &self,
        saved: &PrefixCache,
        exchange: &mut Exchange<'_>,
    ) -> Result<(), Fault> {
        let mut slot = None;
        if !saved.is_empty() {
            // Any request has the server pick a slot, and move what that held to its RAM cache.
            // A restore alone would throw another thread's prompt away.
            slot = self.complete(exchange, json!(text::new_id()), None).await?;
        }
        if let Some(slot) = slot {
            match saved.restore(&self.prompt, slot).await {
                Ok(true) => return Ok(()),
                Ok(false) => {}
                Err(error) => tracing::debug!("Dropped a saved prefix: {error:#}"),
            }
        }
        if let Some(slot) = self.prefill(exchange, slot).await?
            && let Err(error) = saved.save(&self.prompt, slot).await
        {
            tracing::debug!("Cannot save the prefix: {error:#}");
        }
        Ok(())
    }

    /// Has the server read the prompt, and gives the slot that it used.
    ///
    /// With a hybrid model, llama-server 9222 aborts on a prompt that equals a cached one, as the
    /// warm-ups of two new threads would. So a prompt that may be cached goes first without its
    /// last token, and then whole to the same slot.
    async fn prefill(
        &self,
        exchange: &mut Exchange<'_>,
        mut slot: Option<u64>,
    ) -> Result<Option<u64>, Fault> {
        if self.occasion != Occasion::Replied
            && let Some(tokens) = self.api.tokenize(&json!(self.model), &self.prompt).await
            && let Some((_, all_but_last)) = tokens.split_last()
        {
            let served_by = self.complete(exchange, json!(all_but_last), slot).await?;
            slot = served_by.or(slot);
        }
        self.complete(exchange, json!(self.prompt), slot).await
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
        let mut reader = RawReader::default();
        exchange
            .run("/completion", body, &mut reader, &mut |_| {})
            .await?;
        Ok(reader.slot)
    }
}
