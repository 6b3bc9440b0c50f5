//! Model files: their headers, where they lie on disk, and how they are downloaded.

mod files;
pub mod gguf;
pub mod hub;
pub mod scan;
pub mod side;

pub use self::files::{name, parts};
