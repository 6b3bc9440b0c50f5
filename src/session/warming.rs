//! When a session warms the server's cache.

use std::sync::Arc;

use tokio_util::sync::CancellationToken;

use super::Session;
use super::state::{SessionState, TurnLock};
use crate::agent::{Controls, WarmUpProgress, prepare_warm_up};
use crate::event::Wait;
use crate::model::Occasion;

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
