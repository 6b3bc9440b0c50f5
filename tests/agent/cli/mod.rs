//! The commands in a terminal, and the config.

mod chat;
mod config;
mod debug_log;
mod doctor_speed;
mod editor_setup;
mod eval;
mod keyboard;
mod neighbours;
mod scripting;
mod terminal;
