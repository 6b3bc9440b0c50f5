//! The chat completions wire format: the request's body, and the stream that answers it.

pub mod assemble;
mod messages;
pub(crate) mod request;
pub mod sse;

/// The field of a message that carries its [`ServerItems`](super::message::ServerItems).
pub(super) const SERVER_ITEMS: &str = "reasoning_details";
