//! Keeps the machine from going to sleep during long work.

use std::process::Stdio;

use tokio::process::Child;

use super::child::child_command;
use crate::host::Host;

/// Each of these holds for as long as `cat` waits for its input.
const INHIBITOR: &[&str] = if cfg!(target_os = "macos") {
    &["caffeinate", "-i", "cat"]
} else {
    &[
        "systemd-inhibit",
        "--what=sleep",
        "--who=do-something",
        "--why=Working to a goal",
        "cat",
    ]
};

/// The machine stays awake until the result is dropped, or this process dies, since either closes
/// the pipe. It gives `None` on a system without such a program.
pub fn keep_awake(host: &Host) -> Option<Child> {
    let mut command = child_command(INHIBITOR[0], host);
    command.args(&INHIBITOR[1..]).stdin(Stdio::piped());
    command
        .stdout(Stdio::null())
        .stderr(Stdio::null())
        .spawn()
        .ok()
}
