//! What a turn shows and asks, in our own terms.
//! `acp/` and `cli/` render it, and `run --json` prints it, so the JSON names are released.

mod card;
mod frontend;
mod wait;

pub use self::card::{Body, Card, Kind, Status, Step, StepStatus, checklist};
pub use self::frontend::{Answer, Event, Frontend, Postponed, Question, Unattended};
pub use self::wait::Wait;
