//! The user's files and commands: through the editor where it offers them, else directly.
//!
//! This module carries out what it is told. Whether that is allowed is for `permissions` to say.

mod awake;
pub mod background;
pub mod blocking;
mod capture;
pub mod checkpoint;
mod data_file;
mod disk;
mod editor;
mod files;
pub mod git;
mod hooks;
mod in_place;
pub mod instructions;
mod job;
mod lines;
mod local_shell;
mod patience;
mod place;
mod process;
mod project;
mod running;
pub mod sandbox;
mod sensitive;
mod spelling;
pub mod walk;

pub use self::awake::keep_awake;
pub use self::data_file::DataFile;
pub use self::disk::{MAX_FILE, Unreadable, write_atomically, write_atomically_off_thread};
pub use self::editor::{Editor, NoEditor};
pub use self::files::{Document, fingerprint};
pub use self::job::{CommandEvent, CommandResult, Ending, Leftover, ShellCommand, WaitFor};
pub use self::lines::for_each_line;
pub use self::local_shell::{MAX_OUTPUT, kept_in_group};
pub use self::place::Place;
pub use self::process::child_command;
pub use self::project::Workspace;
pub use self::sensitive::is_secret;
