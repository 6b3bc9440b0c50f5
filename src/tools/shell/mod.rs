//! Commands: `run_shell`, with the sandbox, the record for undo and the jobs.

mod file_changes;
pub mod in_sandbox;
pub mod jobs;
pub mod run_shell;
mod running;
mod test_output;
