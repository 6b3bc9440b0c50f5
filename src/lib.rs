//! A local coding agent for editors that speak the Agent Client Protocol.
//! `docs/architecture.md` is the map.
//!
//! The command line is the supported interface. The hidden modules are public only for the tests
//! and the fuzz targets.

mod acp;
mod agent;
#[doc(hidden)]
pub mod app;
mod assist;
pub mod cli;
mod code;
#[doc(hidden)]
pub mod config;
mod context;
mod doctor;
mod eval;
#[doc(hidden)]
pub mod event;
mod failures;
#[doc(hidden)]
pub mod history;
#[doc(hidden)]
pub mod host;
mod json;
#[doc(hidden)]
pub mod model;
mod orient;
#[doc(hidden)]
pub mod permissions;
#[doc(hidden)]
pub mod session;
mod setup;
mod text;
#[doc(hidden)]
pub mod tools;
mod tune;
mod undo;
#[doc(hidden)]
pub mod workspace;
