//! All that is particular to Unix: process groups, signals, sockets and file modes.

use std::fs::{self, DirBuilder, OpenOptions};
use std::io;
use std::os::unix::fs::{DirBuilderExt, FileTypeExt, MetadataExt, OpenOptionsExt, PermissionsExt};
use std::os::unix::process::ExitStatusExt;
use std::path::{Path, PathBuf};
use std::process::{ExitStatus, Stdio};
use std::time::Duration;

use nix::sys::signal::{Signal, killpg};
use nix::unistd::{Pid, Uid};
use tokio::io::AsyncRead;
pub use tokio::net::{UnixListener as Listener, UnixStream as Stream};
use tokio::process::{Child, Command};
use tokio::signal::unix::{SignalKind, signal};

/// A child and all that it starts, which die when this is dropped or when our own process does, by SIGKILL too.
///
/// The group's leader is a shell that waits on a pipe from us and kills the group when the pipe closes. It also
/// keeps the group's id from being reused, so a signal can reach only processes that we started.
pub struct Group {
    pub child: Child,
    id: Pid,
    _guard: Child,
}

impl Group {
    pub fn spawn(mut command: Command) -> io::Result<Self> {
        let guard = Command::new("/bin/sh")
            .args(["-c", "trap '' TERM INT HUP; read _; kill -s KILL 0"])
            .env_clear()
            .stdin(Stdio::piped())
            .stdout(Stdio::null())
            .stderr(Stdio::null())
            .process_group(0)
            .spawn()?;
        let id = guard.id().ok_or(io::ErrorKind::NotFound)? as i32;
        Ok(Self {
            child: command.process_group(id).spawn()?,
            id: Pid::from_raw(id),
            _guard: guard,
        })
    }

    /// Spawns with stdout and stderr on one pipe, in the order they are written.
    pub fn spawn_piped(
        mut command: Command,
    ) -> io::Result<(Self, impl AsyncRead + Send + Unpin + use<>)> {
        let (reader, writer) = io::pipe()?;
        command.stdout(writer.try_clone()?).stderr(writer);
        Ok((
            Self::spawn(command)?,
            tokio::net::unix::pipe::Receiver::from_owned_fd(reader.into())?,
        ))
    }

    pub fn kill(&self) {
        let _ = killpg(self.id, Signal::SIGKILL);
    }

    /// SIGTERM, then SIGKILL after `grace`.
    pub async fn stop(&mut self, grace: Duration) {
        let _ = killpg(self.id, Signal::SIGTERM);
        let _ = tokio::time::timeout(grace, self.child.wait()).await;
        self.kill();
        let _ = self.child.wait().await;
    }
}

impl Drop for Group {
    fn drop(&mut self) {
        self.kill();
    }
}

/// Leaves the caller's session and process group, which Zed kills at every new thread.
pub fn detach() {
    let _ = nix::unistd::setsid();
}

/// The name of the signal that ended a process, such as `SIGKILL`.
pub fn signal_name(status: ExitStatus) -> Option<&'static str> {
    Signal::try_from(status.signal()?).ok().map(Signal::as_str)
}

/// Listens from now on; the future ends at SIGINT, SIGTERM or SIGHUP.
pub fn interrupted() -> io::Result<impl Future<Output = ()> + Send> {
    let mut int = signal(SignalKind::interrupt())?;
    let mut term = signal(SignalKind::terminate())?;
    let mut hup = signal(SignalKind::hangup())?;
    Ok(async move {
        tokio::select! { _ = int.recv() => {}, _ = term.recv() => {}, _ = hup.recv() => {} }
    })
}

pub fn is_stdin_piped() -> bool {
    fs::metadata("/dev/stdin").is_ok_and(|stdin| stdin.file_type().is_fifo() || stdin.len() > 0)
}

/// A short path for this user alone. Not `TMPDIR`, which differs between an editor and a terminal.
pub fn private_temp() -> PathBuf {
    PathBuf::from(format!("/tmp/do-something-{}", Uid::effective()))
}

/// Creates a folder that only this user can enter, and refuses one that someone else made.
pub fn private_dir(path: &Path) -> io::Result<()> {
    DirBuilder::new().recursive(true).mode(0o700).create(path)?;
    if is_ours(path)? {
        Ok(())
    } else {
        Err(io::Error::other(format!(
            "{} belongs to another user",
            path.display()
        )))
    }
}

pub fn is_ours(path: &Path) -> io::Result<bool> {
    Ok(fs::symlink_metadata(path)?.uid() == Uid::effective().as_raw())
}

/// Options that create a file only this user can read.
pub fn private_file() -> OpenOptions {
    let mut options = OpenOptions::new();
    options.mode(0o600);
    options
}

pub fn make_private(file: &Path) -> io::Result<()> {
    fs::set_permissions(file, fs::Permissions::from_mode(0o600))
}

pub fn symlink(target: &Path, link: &Path) -> io::Result<()> {
    std::os::unix::fs::symlink(target, link)
}

/// Free bytes on the disk that holds, or will hold, `path`.
pub fn free_space(path: &Path) -> Option<u64> {
    let stats = path
        .ancestors()
        .find_map(|folder| nix::sys::statvfs::statvfs(folder).ok())?;
    #[allow(
        clippy::useless_conversion,
        reason = "the field is 32 bits wide on macOS"
    )]
    Some(u64::from(stats.blocks_available()) * stats.fragment_size())
}

/// The process that listens on a TCP port, where `/proc` tells.
pub fn port_holder(port: u16) -> Option<String> {
    let tables = ["/proc/net/tcp", "/proc/net/tcp6"]
        .map(|table| fs::read_to_string(table).unwrap_or_default());
    let socket = listeners(&tables, port)
        .next()
        .map(|(_, inode)| PathBuf::from(format!("socket:[{inode}]")))?;
    fs::read_dir("/proc").ok()?.flatten().find_map(|process| {
        let mut open = fs::read_dir(process.path().join("fd")).ok()?.flatten();
        open.find(|fd| fs::read_link(fd.path()).is_ok_and(|target| target == socket))?;
        let name = fs::read_to_string(process.path().join("comm")).ok()?;
        Some(format!(
            "{} (pid {})",
            name.trim(),
            process.file_name().display()
        ))
    })
}

/// Whether a port is bound to every interface, where `/proc` tells.
pub fn listens_everywhere(port: u16) -> bool {
    let tables = ["/proc/net/tcp", "/proc/net/tcp6"]
        .map(|table| fs::read_to_string(table).unwrap_or_default());
    listeners(&tables, port).any(|(address, _)| address.bytes().all(|digit| digit == b'0'))
}

fn listeners(tables: &[String], port: u16) -> impl Iterator<Item = (&str, &str)> {
    const LISTENING: &str = "0A";
    tables
        .iter()
        .flat_map(|table| table.lines())
        .filter_map(move |line| {
            let fields: Vec<&str> = line.split_whitespace().collect();
            let (address, bound) = fields.get(1)?.split_once(':')?;
            (u16::from_str_radix(bound, 16) == Ok(port) && *fields.get(3)? == LISTENING)
                .then_some((address, *fields.get(9)?))
        })
}
