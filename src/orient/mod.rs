//! Finds the way around a project for the model.

mod check;

pub use self::check::check_command;
