//! What outlives a turn: the stored thread, its commands, and taking work back.

mod commands;
mod instructions;
mod pickers;
mod review;
mod rewind;
mod skills;
mod storage;
mod undo;
mod undo_of_commands;
mod undo_of_git;
