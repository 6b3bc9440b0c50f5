//! The real binary against a scripted model, a stand-in editor and a stand-in llama-server. Needs only Rust and git.

#[path = "../support/mod.rs"]
mod support;

mod backends;
mod cases;
mod commands;
mod config;
mod context;
mod files;
mod limits;
mod permissions;
mod protocol;
mod sessions;
mod setup;
mod shell;
mod supervisor;
mod terminal;

mod prelude {
    pub use serde_json::{Value, json};

    pub use crate::support::model::{call, edit, error, forever, read, recorded, say, shell, stall, write};
    pub use crate::support::*;
}
