//! A local coding agent for editors that speak the Agent Client Protocol. `docs/architecture.md` is the map.
//!
//! The command line is the supported interface. The hidden modules are public for the tests and fuzz targets only.

mod acp;
mod agent;
#[doc(hidden)]
pub mod app;
pub mod cli;
#[doc(hidden)]
pub mod config;
mod doctor;
mod event;
#[doc(hidden)]
pub mod history;
#[doc(hidden)]
pub mod host;
#[doc(hidden)]
pub mod json;
#[doc(hidden)]
pub mod model;
mod secrets;
mod setup;
mod text;
#[doc(hidden)]
pub mod tools;
#[doc(hidden)]
pub mod workspace;

#[doc(hidden)]
pub mod permissions;
