//! Mends malformed model output where its meaning is certain. Everything here is pure.
//!
//! [`split`] sorts a reply's content into answer, reasoning and calls. It looks up markup in the
//! table in `formats`, and hands each call to one of the `parsers`.

mod escapes;
mod formats;
pub mod json;
mod parsers;
mod pattern;
mod pythonic;
mod quoting;
pub mod runaway;
pub mod split;
mod tagged;
