//! `tune`: tries the engine's settings on this machine, and finds the fastest.
//!
//! `options` lists what is worth trying. For each, `trial` starts a server and has it do the
//! `workload`. `search` decides what wins.

mod options;
mod search;
mod trial;
mod workload;

pub use self::search::{Findings, TrialResult, Tried, search};
pub use self::workload::Speed;
