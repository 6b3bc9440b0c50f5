//! The context window: how full it is, and how to make room in it. Everything here is pure.

pub mod budget;
pub mod compaction;
pub mod summary;
pub mod weight;
pub mod working_set;
