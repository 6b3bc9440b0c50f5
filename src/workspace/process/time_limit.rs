//! The time that a command may take. The time in which the user is being asked does not count.

use std::time::Duration;

use tokio::sync::watch;
use tokio::time::{Instant, sleep_until};

/// It holds the deadline, or nothing while the clock stands still.
pub struct TimeLimit(watch::Sender<Option<Instant>>);

impl TimeLimit {
    pub fn from_now(allowed: Duration) -> Self {
        Self(watch::Sender::new(Some(Instant::now() + allowed)))
    }

    /// Stops the clock while a question is open.
    pub async fn excluding<T>(&self, asking: impl Future<Output = T>) -> T {
        let (deadline, began) = (self.0.send_replace(None), Instant::now());
        let answer = asking.await;
        self.0.send_replace(deadline.map(|at| at + began.elapsed()));
        answer
    }

    pub async fn passed(&self) {
        let mut deadline = self.0.subscribe();
        loop {
            let at = *deadline.borrow_and_update();
            tokio::select! {
                () = sleep_until(at.unwrap_or_else(Instant::now)), if at.is_some() => return,
                _ = deadline.changed() => {}
            }
        }
    }
}
