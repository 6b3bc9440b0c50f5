//! The part of a session that only one turn or warm-up may use at a time, and when it warms up.

use std::ops::{Deref, DerefMut};
use std::sync::Arc;

use tokio::sync::MutexGuard;
use tokio_util::sync::CancellationToken;

use super::Session;
use crate::agent::{Controls, Conversation, WarmUpProgress, prepare_warm_up};
use crate::event::Wait;
use crate::model::{ModelClient, Occasion};

pub struct SessionState {
    pub conversation: Conversation,
    pub model: ModelClient,
}

/// The locked state. However the work ends, it gives back any slot that it holds on the server.
pub struct TurnLock<'a>(pub MutexGuard<'a, SessionState>);

impl Deref for TurnLock<'_> {
    type Target = SessionState;

    fn deref(&self) -> &SessionState {
        &self.0
    }
}

impl DerefMut for TurnLock<'_> {
    fn deref_mut(&mut self) -> &mut SessionState {
        &mut self.0
    }
}

impl Drop for TurnLock<'_> {
    fn drop(&mut self) {
        self.0.model.release_slot();
    }
}

impl Session {
    /// Begins loading the model and warming its cache in the background.
    /// It never downloads anything, and never replaces a running model.
    pub fn warm_up(self: &Arc<Self>) {
        self.start_warm_up(Occasion::Cold);
    }

    /// Waits for the warm-up, for a process that is about to exit.
    pub async fn finish_warm_up(&self) {
        self.warm_up.finish().await;
    }

    pub(super) fn start_warm_up(self: &Arc<Self>, occasion: Occasion) {
        if self.choices.lock().unwrap().check().is_ok() {
            self.warm_up
                .start(occasion, |progress| self.clone().warm(occasion, progress));
        }
    }

    async fn warm(self: Arc<Self>, occasion: Occasion, progress: WarmUpProgress) {
        let mut state = TurnLock(self.state.lock().await);
        self.begin_turn(&mut state);
        let controls = Controls::new(&self.postponed, &self.mode, CancellationToken::new());
        let SessionState {
            conversation,
            model,
        } = &mut *state;
        conversation.survey_project().await;
        let Some(request) = prepare_warm_up(conversation, model, &controls, occasion).await else {
            return;
        };
        let thread = conversation.thread();
        // From here on a prompt can begin, and it waits for the prefill instead of interrupting it.
        progress.begin_prefill();
        drop(state);
        request.send(&thread, &Wait::new(&progress)).await;
    }
}
