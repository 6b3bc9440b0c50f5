//! A session's permission mode.

use std::sync::Mutex;
use std::sync::atomic::{AtomicBool, Ordering};

use crate::config::Mode;

/// The mode in force. The user's pick and an answer to a question can both change it in mid-turn.
#[derive(Debug)]
pub struct SharedMode {
    mode: Mutex<Mode>,
    has_offered_auto: AtomicBool,
}

impl SharedMode {
    pub fn new(mode: Mode) -> Self {
        Self {
            mode: Mutex::new(mode),
            has_offered_auto: AtomicBool::new(false),
        }
    }

    pub fn get(&self) -> Mode {
        *self.mode.lock().unwrap()
    }

    pub fn set(&self, mode: Mode) {
        *self.mode.lock().unwrap() = mode;
    }

    /// Whether `auto` may be offered now. It is offered once in a session.
    pub fn take_offer_of_auto(&self) -> bool {
        !self.has_offered_auto.swap(true, Ordering::Relaxed)
    }
}
