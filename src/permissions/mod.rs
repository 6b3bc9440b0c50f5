//! What the agent may do without asking, what it must ask about, and what it is refused.
//!
//! A tool states a [`Need`]. The [`Gate`] gathers the facts, lets the pure [`policy`] decide, and
//! asks the user if that is the decision. Nothing here knows of any tool.

mod approvals;
pub(crate) mod command_line;
mod filters;
mod gate;
mod mode;
mod need;
mod patterns;
pub mod policy;
mod programs;
pub mod rules;
#[cfg(test)]
mod tests;

pub use self::approvals::Approvals;
pub use self::gate::{Denial, Gate, Permit};
pub use self::mode::SharedMode;
pub use self::need::Need;
