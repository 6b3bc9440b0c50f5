//! Polling, for what sends no event of its own, such as another process's exit.

use std::time::{Duration, Instant};

/// The longest wait for anything. Only a test that fails ever waits this long.
pub const TIMEOUT: Duration = Duration::from_secs(120);

const POLL_INTERVAL: Duration = Duration::from_millis(10);

/// Calls `find` until it returns a value.
#[track_caller]
pub fn wait_for<T>(what: &str, mut find: impl FnMut() -> Option<T>) -> T {
    let started = Instant::now();
    loop {
        if let Some(found) = find() {
            return found;
        }
        assert!(started.elapsed() < TIMEOUT, "gave up waiting: {what}");
        std::thread::sleep(POLL_INTERVAL);
    }
}

/// Calls `is_done` until it returns true.
#[track_caller]
pub fn wait_until(what: &str, mut is_done: impl FnMut() -> bool) {
    wait_for(what, || is_done().then_some(()));
}
