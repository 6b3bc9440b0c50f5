//! What the agent may do without asking.

pub(crate) mod approvals;
mod command_line;
pub mod rules;
