//! One turn: from the user's prompt to the model's last word. Start reading at [`Turn::run`].
//!
//! A turn speaks events to a frontend. It knows nothing of ACP, terminals, config files or wire
//! formats.

mod ask;
mod calls;
mod check;
pub mod claims;
mod compactor;
mod controls;
mod conversation;
mod guard;
mod halt;
pub mod input;
pub mod instructions;
mod intent;
pub mod jobs;
mod narrator;
pub mod project_text;
mod request;
mod steering;
mod turn;
pub mod usage;
mod warm_up;
pub mod work;

pub use self::check::advice_for;
pub use self::controls::Controls;
pub use self::conversation::{Conversation, RefusedCall};
pub use self::halt::{Halt, Stop, TurnError, TurnResult};
pub use self::steering::{Offer, Steering};
pub use self::turn::Turn;
pub use self::warm_up::{BackgroundWarmUp, WarmUpProgress, prepare_warm_up};
