//! A local coding agent for editors that speak the Agent Client Protocol.
//! `docs/architecture.md` is the map.
//!
//! The command line is the supported interface. Little else is public, so that the compiler sees
//! dead code.

mod acp;
mod agent;
mod app;
mod assist;
pub mod cli;
mod code;
mod config;
mod context;
mod doctor;
mod eval;
mod event;
mod failures;
#[cfg(feature = "fuzzing")]
pub mod fuzzing;
mod history;
mod host;
mod json;
mod model;
mod orient;
mod permissions;
mod session;
mod setup;
#[cfg(test)]
mod testing;
mod text;
mod tools;
mod tune;
mod undo;
mod workspace;

/// What a test needs in order to run a thread in its own process. It promises nothing.
#[doc(hidden)]
pub mod in_process {
    pub use crate::app::App;
    pub use crate::config::from_text as config_from_text;
    pub use crate::event::{Answer, Event, Frontend, Question};
    pub use crate::history::Log;
    pub use crate::host::{Env, Host};
    pub use crate::session::{Opening, Part, Session, Stop, TurnError};
    pub use crate::workspace::NoEditor;
}
