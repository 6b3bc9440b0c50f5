//! Commands: `run_shell`, with the sandbox, the record for undo and the jobs.

pub mod file_changes;
mod in_sandbox;
pub mod jobs;
mod obstacles;
pub mod protected_files;
pub mod run_shell;
mod running;
mod test_output;
