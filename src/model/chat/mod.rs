//! The chat completions wire format: the request's body, and the stream that answers it.

pub mod assemble;
mod messages;
pub(crate) mod reader;
pub(crate) mod request;
pub mod sse;
pub(crate) mod stream;
