//! The user's side of a turn: what they see, what they allow, and their cancel button.

use tokio_util::sync::CancellationToken;

use super::halt::{Halt, TurnResult};
use super::steering::Steering;
use crate::event::{Frontend, Wait};
use crate::model::Caller;
use crate::permissions::SharedMode;

pub struct Controls<'a> {
    pub frontend: &'a dyn Frontend,
    /// The card for the turn's own waits.
    pub wait: Wait<'a>,
    /// The user can change the permission mode in mid-turn.
    pub mode: &'a SharedMode,
    pub cancel: CancellationToken,
    pub steering: Steering,
}

impl<'a> Controls<'a> {
    pub fn new(
        frontend: &'a dyn Frontend,
        mode: &'a SharedMode,
        cancel: CancellationToken,
    ) -> Self {
        Self {
            frontend,
            wait: Wait::new(frontend),
            mode,
            cancel,
            steering: Steering::default(),
        }
    }

    /// The same controls, with a cancel that the work can also trigger for itself alone.
    pub fn for_part_of_work(&self) -> Self {
        Self {
            steering: self.steering.clone(),
            ..Self::new(self.frontend, self.mode, self.cancel.child_token())
        }
    }

    /// Runs work that is safe to drop halfway.
    pub async fn unless_cancelled<T>(&self, work: impl Future<Output = T>) -> TurnResult<T> {
        self.cancel
            .run_until_cancelled(work)
            .await
            .ok_or(Halt::Cancelled)
    }

    pub fn check_cancel(&self) -> TurnResult {
        if self.cancel.is_cancelled() {
            return Err(Halt::Cancelled);
        }
        Ok(())
    }

    pub fn caller(&self, thread: String) -> Caller<'_> {
        Caller {
            thread,
            wait: &self.wait,
            cancel: &self.cancel,
        }
    }
}
