//! What a turn shows and asks, in our own terms.
//! `acp/` and `cli/` render it, and `run --json` prints it, so the JSON names are released.

mod card;
mod frontend;
mod plan;
mod postponed;
mod wait;

pub use self::card::{Body, Card, Kind, Status};
pub use self::frontend::{Answer, Event, Frontend, Question, Unattended};
pub use self::plan::{Step, StepStatus, checklist};
pub use self::postponed::Postponed;
pub use self::wait::Wait;
