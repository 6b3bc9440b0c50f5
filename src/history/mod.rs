//! The append-only log that is the truth about a session. `docs/formats.md` gives the format.

mod change;
mod entry;
mod ledger;
mod lock;
mod log;
mod other_threads;
pub mod query;
mod rewind;
pub(crate) mod store;
#[cfg(test)]
mod tests;
pub mod transcript;
mod turns;
mod view;

pub use self::change::Change;
#[cfg(any(test, feature = "fuzzing"))]
pub use self::entry::parse;
pub use self::entry::{CheckStatus, Entry, Goal, Prompt, Settings};
pub use self::ledger::{Basis, Extent, Ledger, SeenFile};
pub use self::log::Log;
pub use self::other_threads::{OtherThreads, Write, Writes};
pub use self::rewind::is_conversation;
pub use self::turns::{LoggedTurn, turns};
pub use self::view::View;
