//! The help that a weak model needs, and a capable one does not. It takes part in a turn as an
//! observer, and not at all when the profile's `assist` is off.
//!
//! `task` has the model say what kind of request it has. `briefing` then takes the routine steps,
//! and shows it little but the code that matters. `step` holds each reply to what suits it, and
//! `coach` gives up an attempt that has gone wrong. After that, `proofreading` tries the
//! lines at which the model has `surprises`. `soundness` keeps files in a state that parses.

mod briefing;
mod coach;
mod proofreading;
mod soundness;
mod step;
mod surprises;
mod task;

use crate::agent::Observers;

/// These come before the check's own observer.
pub fn observers() -> Observers {
    vec![
        Box::new(soundness::Soundness),
        Box::new(coach::Coach::default()),
    ]
}
