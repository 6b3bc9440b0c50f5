//! Mends malformed model output where its meaning is certain. Everything here is pure.

mod formats;
pub mod json;
mod quoting;
pub mod runaway;
pub mod split;
