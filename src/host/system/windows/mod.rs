//! Windows: Git Bash, its rules for names, and files that other programs hold open.

mod files;
mod names;
mod shell;

use std::fs::File;
use std::io;
use std::path::PathBuf;
use std::process::Command;

use tokio::net::TcpSocket;
use windows_sys::Win32::System::Power::{
    ES_CONTINUOUS, ES_SYSTEM_REQUIRED, SetThreadExecutionState,
};

pub use self::files::*;
pub use self::names::*;
pub use self::shell::*;
use crate::host::Host;

/// What the model is told of the system.
pub const NAME: &str = "Windows, with Git Bash";
/// Whether a file that is made under a name just freed gets its forerunner's time of birth.
pub const INHERITS_BIRTH: bool = true;
/// Whether the terminal delivers a paste as keys, with nothing to mark its ends.
pub const PASTES_AS_KEYS: bool = true;
pub const PYTHON: &str = "python";
/// Why commands can never be confined here.
pub const WHY_NO_SANDBOX: Option<&str> = Some("do-something has none for Windows");

/// Has the console understand colours and cursor movements.
pub fn prepare_terminal() {
    crossterm::ansi_support::supports_ansi();
}

/// The user's terminal, even if stdin is a pipe.
pub fn terminal() -> io::Result<File> {
    File::options().read(true).write(true).open("CONIN$")
}

/// The machine stays awake until this is dropped, on the thread that made it.
pub struct Awake;

pub fn keep_awake(_: &Host) -> Option<Awake> {
    // SAFETY: the call only takes flags.
    let before = unsafe { SetThreadExecutionState(ES_CONTINUOUS | ES_SYSTEM_REQUIRED) };
    (before != 0).then(|| Awake)
}

impl Drop for Awake {
    fn drop(&mut self) {
        // SAFETY: the call only takes flags.
        unsafe { SetThreadExecutionState(ES_CONTINUOUS) };
    }
}

// Only a sandbox uses the rest, so it is never reached.

pub fn become_command(_: &mut Command) -> io::Error {
    io::ErrorKind::Unsupported.into()
}

pub fn path_of_open(_: &File) -> PathBuf {
    PathBuf::new()
}

pub fn join_namespaces(_user: File, _network: File) -> io::Result<()> {
    Err(io::ErrorKind::Unsupported.into())
}

pub fn lend_socket(_is_v6: bool) -> io::Result<()> {
    Err(io::ErrorKind::Unsupported.into())
}

pub fn borrow_socket(_lender: Command) -> io::Result<TcpSocket> {
    Err(io::ErrorKind::Unsupported.into())
}
