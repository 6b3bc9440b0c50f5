//! A reply as it arrives, whatever the wire format: typed deltas, and what they add up to.

mod assembler;
mod fragments;
mod server_items;
mod usage;

use serde_json::Value;

pub use self::assembler::Assembler;
pub use self::fragments::CallFragment;
pub use self::usage::{Usage, UsageReport};
use super::message::{Prefill, Reply};

/// Servers end a reply at most this many tokens short of the window.
pub const WINDOW_SLACK: u64 = 2;

/// One piece of news from a server.
pub enum Delta {
    Text(String),
    Reasoning {
        text: String,
        /// The field in which it must go back, if that is not the usual one.
        field: Option<&'static str>,
    },
    Call(CallFragment),
    /// An item that the server wants back unchanged, or a fragment of one.
    ServerItem(Value),
    Prefill(Prefill),
    Usage(UsageReport),
    /// The model has stopped. The counts may still follow.
    Finish(Finish),
}

/// Why a reply ended.
#[derive(Clone, Copy, Debug, PartialEq)]
pub enum Finish {
    Stop,
    Length,
    Filtered,
    /// We stopped reading, because the reply repeated itself or grew too large.
    Runaway,
}

#[derive(Debug, PartialEq)]
pub struct Completion {
    pub reply: Reply,
    pub finish: Finish,
    pub usage: Usage,
}

/// Whether a count of tokens is that of the whole window, as it is when a server has cut there.
pub fn fills_window(tokens: u64, window: Option<u64>) -> bool {
    window.is_some_and(|window| tokens.abs_diff(window) <= WINDOW_SLACK)
}
