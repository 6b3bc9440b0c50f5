//! A session's permission mode.

use std::sync::Mutex;

use crate::config::Mode;

/// The mode in force. The user's pick and an approved plan can both change it in mid-turn.
#[derive(Debug)]
pub struct SharedMode(Mutex<Mode>);

impl SharedMode {
    pub fn new(mode: Mode) -> Self {
        Self(Mutex::new(mode))
    }

    pub fn get(&self) -> Mode {
        *self.0.lock().unwrap()
    }

    pub fn set(&self, mode: Mode) {
        *self.0.lock().unwrap() = mode;
    }
}
