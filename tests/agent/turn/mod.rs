//! A turn, from its prompt to its last card.

mod assist;
mod cancel;
mod check;
mod compaction;
mod goal;
mod hooks;
mod limits;
mod mistakes;
mod orientation;
mod resilience;
mod steering;
mod task;
