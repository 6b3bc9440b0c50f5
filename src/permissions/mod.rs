//! What the agent may do without asking.

pub(crate) mod approvals;
mod command_line;
mod filters;
pub mod rules;
