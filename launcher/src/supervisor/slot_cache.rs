//! Tracks whose prompt each slot of the server holds, and carries a prompt across a stop.

use std::sync::Arc;
use std::sync::atomic::{AtomicBool, Ordering};

use serde_json::Value;
use tracing::debug;

use super::log::Log;
use super::snapshots::SnapshotStore;
use crate::api::Api;
use crate::plan::Plan;
use crate::protocol::{Need, Report};

/// Lets whoever else sends the server a prompt say that the slot's prompt has been replaced.
#[derive(Clone, Default)]
pub struct EvictionFlag(Arc<AtomicBool>);

impl EvictionFlag {
    pub fn raise(&self) {
        self.0.store(true, Ordering::Relaxed);
    }

    /// Lowers the flag, and says whether it was raised.
    fn take(&self) -> bool {
        self.0.swap(false, Ordering::Relaxed)
    }
}

/// The prompt that the slot holds.
struct CachedPrompt {
    thread: String,
    /// It is the thread's whole prompt, and not that of a request that was cut short.
    complete: bool,
    /// It is more than a new thread's warm-up.
    worth_saving: bool,
    /// The tokens that were restored, until a request shows whether they were reused.
    restored_tokens: Option<u64>,
}

impl CachedPrompt {
    /// Notes another request of the same thread, and says whether the slot is warm for it.
    fn reuse(&mut self, need: &Need) -> bool {
        let warm = self.complete;
        if !need.background {
            self.worth_saving = true;
            // If this request is cut short, it may never have reached the slot.
            self.complete = false;
        }
        warm
    }
}

/// What we know of the prompt cache of one run of a server.
pub struct SlotCache {
    api: Api,
    /// What each slot holds. There are none for a router, whose models each have their own.
    prompts: Vec<Option<CachedPrompt>>,
    /// Snapshots are made only where there is one slot.
    snapshots: Option<SnapshotStore>,
    eviction: EvictionFlag,
    log: Log,
}

impl SlotCache {
    pub fn new(plan: &Plan, api: Api, slots: u64, log: Log) -> Self {
        let known_slots = if plan.router { 0 } else { slots };
        Self {
            prompts: (0..known_slots).map(|_| None).collect(),
            snapshots: SnapshotStore::new(plan, api.clone()).filter(|_| known_slots == 1),
            api,
            eviction: EvictionFlag::default(),
            log,
        }
    }

    /// The flag for whoever else sends the server a prompt.
    pub(crate) fn eviction_flag(&self) -> EvictionFlag {
        self.eviction.clone()
    }

    fn forget_if_evicted(&mut self) {
        if self.eviction.take() {
            debug!("another request has replaced a slot's prompt");
            self.prompts.fill_with(|| None);
        }
    }

    /// The slot that holds a prompt of the thread's session.
    fn slot_of(&self, thread: &str) -> Option<usize> {
        let session = |thread: &str| thread.split('.').next().map(str::to_owned);
        let is_same = |prompt: &CachedPrompt| session(&prompt.thread) == session(thread);
        self.prompts
            .iter()
            .position(|it| it.as_ref().is_some_and(is_same))
    }

    /// Readies a slot for a request, and names it if it now holds that thread's prompt.
    pub async fn prepare(&mut self, need: &Need) -> Option<u32> {
        self.forget_if_evicted();
        let own_slot = self.slot_of(&need.thread);
        if let Some(slot) = own_slot
            && let Some(prompt) = &mut self.prompts[slot]
            && prompt.thread == need.thread
            && prompt.reuse(need)
        {
            return Some(slot as u32);
        }
        // The request will name no slot, so the server picks one.
        let slot = self.servers_next_slot().await?;
        let restored_tokens = self.restore(&need.thread).await;
        let warm = restored_tokens.is_some();
        let earlier = own_slot.and_then(|slot| self.prompts[slot].take());
        let was_worth_saving =
            earlier.is_some_and(|it| it.thread == need.thread && it.worth_saving);
        self.prompts[slot] = Some(CachedPrompt {
            thread: need.thread.clone(),
            complete: warm && need.background,
            worth_saving: warm || was_worth_saving || !need.background,
            restored_tokens,
        });
        warm.then_some(slot as u32)
    }

    /// The slot that the server will give to a request that names none.
    async fn servers_next_slot(&self) -> Option<usize> {
        match self.prompts.len() {
            0 => None,
            1 => Some(0),
            count => least_recently_used(&self.api.fetch("/slots").await?).filter(|it| *it < count),
        }
    }

    /// Restores the thread's snapshot if it has one, and returns the number of tokens.
    async fn restore(&mut self, thread: &str) -> Option<u64> {
        if !self.snapshots.as_ref()?.has(thread) {
            return None;
        }
        // A restore bypasses the server's RAM cache, so the prompt that it replaces is saved first.
        self.save().await;
        debug!(thread, "restoring a snapshot");
        match self.snapshots.as_ref()?.restore(thread).await {
            Ok(tokens) => {
                self.log
                    .event(&format!("Restored {tokens} tokens of a thread's cache"));
                Some(tokens)
            }
            Err(error) => {
                self.log.event(&format!("Dropped a saved cache: {error}"));
                None
            }
        }
    }

    /// Notes that a request has finished, so that the slot holds its thread's whole prompt.
    pub(crate) fn record_finished(&mut self, report: Report) {
        let slot = self.slot_of(&report.thread);
        let Some(prompt) = slot.and_then(|slot| self.prompts[slot].as_mut()) else {
            return;
        };
        let restored_tokens = prompt.restored_tokens.take();
        let same_thread = prompt.thread == report.thread;
        prompt.thread = report.thread;
        prompt.complete = true;
        if same_thread
            && let Some(restored) = restored_tokens
            && let Some(reused) = report.cached
        {
            self.rate_restore(restored, reused);
        }
    }

    /// Records whether a restore helped, which it did if half of its tokens or more were reused.
    fn rate_restore(&self, restored: u64, reused: u64) {
        let Some(snapshots) = &self.snapshots else {
            return;
        };
        if reused * 2 >= restored {
            snapshots.record_useful_restore();
        } else {
            self.log.event(&format!(
                "The restored cache did not help: {reused} of {restored} tokens were reused"
            ));
            snapshots.record_useless_restore();
        }
    }

    /// Saves the slot's prompt if that is worth it, and forgets it either way.
    pub async fn save(&mut self) {
        self.forget_if_evicted();
        let Some(snapshots) = &self.snapshots else {
            return;
        };
        let Some(prompt) = self.prompts[0].take() else {
            return;
        };
        if !prompt.worth_saving {
            debug!(thread = prompt.thread, "not saving a mere warm-up");
            return;
        }
        debug!(thread = prompt.thread, "saving a snapshot");
        match snapshots.save(&prompt.thread).await {
            Ok(0) => {}
            Ok(tokens) => self
                .log
                .event(&format!("Saved {tokens} tokens of a thread's cache")),
            Err(error) => self
                .log
                .event(&format!("Could not save the cache: {error}")),
        }
    }
}

/// Picks among the entries of `/slots` as the server does with `-sps 0`: the free slot that was
/// used longest ago, and of those never used, the last.
fn least_recently_used(slots: &Value) -> Option<usize> {
    let slots = slots.as_array()?.iter().rev();
    let free = slots.filter(|slot| slot["is_processing"] == false);
    let oldest = free.min_by_key(|slot| slot["id_task"].as_u64())?;
    oldest["id"].as_u64().map(|id| id as usize)
}
