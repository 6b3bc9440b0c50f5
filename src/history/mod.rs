//! The append-only log that is the truth about a session. `docs/sessions.md` gives the format.

mod change;
pub mod context;
mod entry;
mod ledger;
mod lock;
mod log;
pub(crate) mod store;

pub use self::change::Change;
pub use self::entry::{Entry, Prompt, Settings, parse};
pub use self::ledger::{Extent, Ledger, SeenFile};
pub use self::log::Log;
