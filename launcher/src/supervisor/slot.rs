//! Whose prompt the server's one slot holds, and carrying it across a stop.

use std::sync::Arc;
use std::sync::atomic::{AtomicBool, Ordering};

use super::log::Log;
use super::snapshots::Shelf;
use crate::api::Api;
use crate::plan::Plan;
use crate::protocol::{Need, Report};

struct Holder {
    thread: String,
    /// The slot holds the thread's whole prompt, not a request that was cut short.
    whole: bool,
    /// It holds more than a new thread's warm-up.
    worth_saving: bool,
    /// Tokens that were restored and that no request has yet been seen to reuse.
    restored: Option<u64>,
}

pub struct Keeper {
    /// With several slots, or a router, the server decides where a prompt goes and we cannot know.
    single: bool,
    holder: Option<Holder>,
    shelf: Option<Shelf>,
    disturbed: Arc<AtomicBool>,
    log: Log,
}

impl Keeper {
    pub fn new(plan: &Plan, api: Api, slots: u64, log: Log) -> Self {
        Self {
            single: slots == 1 && !plan.router,
            holder: None,
            shelf: Shelf::new(plan, api),
            disturbed: Arc::default(),
            log,
        }
    }

    /// A flag for whoever else sends the server a prompt.
    pub fn disturbance(&self) -> Arc<AtomicBool> {
        self.disturbed.clone()
    }

    fn forget_if_disturbed(&mut self) {
        if self.disturbed.swap(false, Ordering::Relaxed) {
            self.holder = None;
        }
    }

    /// Readies the slot for a request, and says whether it now holds that thread's prompt.
    pub async fn prepare(&mut self, need: &Need) -> bool {
        if !self.single {
            return false;
        }
        self.forget_if_disturbed();
        if let Some(holder) = self
            .holder
            .as_mut()
            .filter(|holder| holder.thread == need.thread)
        {
            holder.worth_saving |= !need.background;
            // A request that was cut short may never have reached the slot.
            return if need.background {
                holder.whole
            } else {
                std::mem::take(&mut holder.whole)
            };
        }
        let mut restored = None;
        if self
            .shelf
            .as_ref()
            .is_some_and(|shelf| shelf.has(&need.thread))
        {
            // A restore bypasses the server's RAM cache, so the prompt that it replaces must be saved first.
            self.save().await;
            restored = self.restore(&need.thread).await;
        }
        let (thread, warm) = (need.thread.clone(), restored.is_some());
        self.holder = Some(Holder {
            thread,
            whole: warm && need.background,
            worth_saving: warm || !need.background,
            restored,
        });
        warm
    }

    async fn restore(&self, thread: &str) -> Option<u64> {
        let outcome = self.shelf.as_ref()?.restore(thread).await;
        self.log.event(&match &outcome {
            Ok(tokens) => format!("Restored {tokens} tokens of a thread's cache"),
            Err(error) => format!("Dropped a saved cache: {error}"),
        });
        outcome.ok()
    }

    pub fn finished(&mut self, report: Report) {
        let Some(holder) = &mut self.holder else {
            return;
        };
        if let (Some(restored), Some(cached), Some(shelf)) =
            (holder.restored.take(), report.cached, &self.shelf)
            && holder.thread == report.thread
        {
            let helped = cached * 2 >= restored;
            if !helped {
                self.log.event(&format!(
                    "The restored cache did not help: {cached} of {restored} tokens were reused"
                ));
            }
            shelf.judge(helped);
        }
        (holder.thread, holder.whole) = (report.thread, true);
    }

    pub async fn save(&mut self) {
        self.forget_if_disturbed();
        if let (Some(holder), Some(shelf)) = (
            self.holder.take().filter(|holder| holder.worth_saving),
            &self.shelf,
        ) {
            match shelf.save(&holder.thread).await {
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
}
