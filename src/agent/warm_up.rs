//! Has the server read the conversation while the user types, so that the next prompt waits only
//! for its own words.

use std::sync::Mutex;

use async_trait::async_trait;
use tokio::sync::watch;
use tokio_util::task::AbortOnDropHandle;

use super::controls::Controls;
use super::conversation::Conversation;
use super::halt::TurnResult;
use crate::context::budget::prompt_limit;
use crate::event::{Answer, Event, Frontend, Question};
use crate::history::{Entry, transcript};
use crate::model::{ModelClient, Occasion, Request, WarmUpRequest};

/// Stands where the user's text will begin.
const MARKER: &str = "WARM7UP7MARKER";

/// Connects, and builds the warm-up. It gives `None` if there is nothing to gain.
pub async fn prepare_warm_up(
    conversation: &mut Conversation,
    model: &mut ModelClient,
    controls: &Controls<'_>,
    occasion: Occasion,
) -> Option<WarmUpRequest> {
    let caller = controls.caller(conversation.thread());
    if conversation.awaits_mcp() {
        // The model can load meanwhile, but the slot is not held while waiting.
        model.connect(&caller).await.ok()?;
        model.release_slot();
        conversation.tools.mcp.settled().await;
    }
    model.connect(&caller).await.ok()?;
    conversation.adapt_to(model);
    let used = conversation.budget().used();
    let will_be_compacted = model
        .window()
        .is_some_and(|window| used > prompt_limit(window));
    if will_be_compacted {
        return None;
    }
    let prefix = conversation.next_prefix();
    let history = transcript::messages(conversation.entries());
    let occasion = if history.is_empty() {
        Occasion::Fresh
    } else {
        occasion
    };
    let messages = transcript::then_user(history, MARKER);
    let request = Request::new(&prefix, &messages);
    model.prepare_warm_up(&request, MARKER, occasion).await
}

/// Gets the prefix into the managed server's cache, for a first prompt that came before any
/// warm-up. The saved cache then spares it the wait, or it saves the cache for the next thread.
pub(super) async fn warm_prefix_now(
    conversation: &Conversation,
    model: &mut ModelClient,
    controls: &Controls<'_>,
) -> TurnResult {
    let has_replies = conversation
        .entries()
        .iter()
        .any(|entry| matches!(entry, Entry::Reply(_)));
    if has_replies || !model.is_managed() {
        return Ok(());
    }
    let messages = transcript::then_user(Vec::new(), MARKER);
    let request = Request::new(conversation.prefix(), &messages);
    let warming = async {
        if let Some(warm_up) = model
            .prepare_warm_up(&request, MARKER, Occasion::Fresh)
            .await
        {
            warm_up.send(&conversation.thread(), &controls.wait).await;
        }
    };
    controls.unless_cancelled(warming).await
}

#[derive(Clone, PartialEq)]
enum Stage {
    /// The model may be loading. Nothing is lost if this is interrupted.
    Preparing,
    /// The server is reading the prompt. The title of its card is there once that takes a while.
    Prefilling(Option<String>),
}

/// Where a warm-up reports. It keeps the card's title for a prompt that comes to wait.
pub struct WarmUpProgress(watch::Sender<Stage>);

impl WarmUpProgress {
    pub fn begin_prefill(&self) {
        self.0.send_replace(Stage::Prefilling(None));
    }
}

#[async_trait]
impl Frontend for WarmUpProgress {
    fn emit(&self, event: Event) {
        if let Event::Card(card) = event {
            self.0.send_replace(Stage::Prefilling(Some(card.title)));
        }
    }

    async fn ask(&self, _: Question) -> Answer {
        Answer::No
    }
}

/// A session's warm-up, if one is under way.
#[derive(Default)]
pub struct BackgroundWarmUp(Mutex<Option<Running>>);

struct Running {
    _task: AbortOnDropHandle<()>,
    occasion: Occasion,
    /// It is closed when the warm-up is over.
    stage: watch::Receiver<Stage>,
}

impl Running {
    fn is_over(&self) -> bool {
        self.stage.has_changed().is_err()
    }

    fn is_preparing(&self) -> bool {
        !self.is_over() && *self.stage.borrow() == Stage::Preparing
    }
}

impl BackgroundWarmUp {
    /// Starts a warm-up in place of any earlier one.
    pub fn start<Work>(&self, occasion: Occasion, work: impl FnOnce(WarmUpProgress) -> Work)
    where
        Work: Future<Output = ()> + Send + 'static,
    {
        let (sender, stage) = watch::channel(Stage::Preparing);
        let task = tokio::spawn(work(WarmUpProgress(sender)));
        *self.0.lock().unwrap() = Some(Running {
            _task: AbortOnDropHandle::new(task),
            occasion,
            stage,
        });
    }

    pub fn abort(&self) {
        self.take();
    }

    /// Ends a warm-up that has not begun to prefill, and says what it was for.
    pub fn interrupt_preparation(&self) -> Option<Occasion> {
        let interrupted = self
            .0
            .lock()
            .unwrap()
            .take_if(|running| running.is_preparing())?;
        Some(interrupted.occasion)
    }

    /// Waits until the warm-up is over, for a process that is about to exit.
    pub async fn finish(&self) {
        if let Some(mut running) = self.take() {
            while running.stage.changed().await.is_ok() {}
        }
    }

    /// Waits for a prefill that is under way, and shows its progress. It is doing the next
    /// request's own work. Sent now, that request could take another slot and do it all again.
    pub(super) async fn join(&self, controls: &Controls<'_>) -> TurnResult {
        let Some(mut running) = self.take() else {
            return Ok(());
        };
        while !running.is_over() {
            let stage = running.stage.borrow_and_update().clone();
            match stage {
                Stage::Preparing => break,
                Stage::Prefilling(Some(title)) => controls.wait.show(title),
                Stage::Prefilling(None) => {}
            }
            // An error here means that the warm-up is over, which ends the loop.
            let _ = controls.unless_cancelled(running.stage.changed()).await?;
        }
        Ok(())
    }

    fn take(&self) -> Option<Running> {
        self.0.lock().unwrap().take()
    }
}
