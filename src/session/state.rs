//! The part of a session that only one turn or warm-up may use at a time.

use std::ops::{Deref, DerefMut};

use tokio::sync::MutexGuard;

use crate::agent::Conversation;
use crate::model::ModelClient;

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
