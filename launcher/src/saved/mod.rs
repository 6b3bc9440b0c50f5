//! Prompt caches on disk.

pub(crate) mod files;
mod prefix;

pub use self::prefix::PrefixCache;
