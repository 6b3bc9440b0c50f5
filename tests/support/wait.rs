//! Polling, for what sends no event of its own, such as another process's exit.

use std::time::{Duration, Instant};

/// The longest wait for anything. Only a test that fails ever waits this long.
pub const TIMEOUT: Duration = Duration::from_secs(120);

const POLL_INTERVAL: Duration = Duration::from_millis(10);

/// Calls `find` until it returns a value, or until the time is up.
pub fn try_wait_for<T>(mut find: impl FnMut() -> Option<T>) -> Option<T> {
    let started = Instant::now();
    while started.elapsed() < TIMEOUT {
        if let Some(found) = find() {
            return Some(found);
        }
        std::thread::sleep(POLL_INTERVAL);
    }
    None
}

/// Calls `find` until it returns a value.
#[track_caller]
pub fn wait_for<T>(what: &str, find: impl FnMut() -> Option<T>) -> T {
    match try_wait_for(find) {
        Some(found) => found,
        None => panic!("gave up waiting: {what}"),
    }
}

/// Calls `is_done` until it returns true.
#[track_caller]
pub fn wait_until(what: &str, mut is_done: impl FnMut() -> bool) {
    wait_for(what, || is_done().then_some(()));
}
