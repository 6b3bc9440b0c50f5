//! Linux and macOS: modes, inodes, the shell and special files.

use std::ffi::OsStr;
use std::fs::{self, File, Metadata, Permissions};
use std::io::{self, Write};
use std::os::fd::{AsFd, AsRawFd, OwnedFd};
use std::os::unix::ffi::OsStrExt;
use std::os::unix::fs::{FileExt, MetadataExt, PermissionsExt};
use std::os::unix::process::CommandExt;
use std::path::{Path, PathBuf};
use std::process::{Command, Stdio};
use std::time::{Duration, SystemTime};

use atomic_write_file::AtomicWriteFile;
use tokio::net::TcpSocket;

use super::{Marks, PLAIN_SHELL};
use crate::host::{Env, Host, child_command};

/// What the model is told of the system.
pub const NAME: &str = if cfg!(target_os = "macos") {
    "macOS"
} else if cfg!(target_os = "linux") {
    "Linux"
} else {
    "Unix"
};
pub const INHERITS_BIRTH: bool = false;
pub const PASTES_AS_KEYS: bool = false;
pub const PYTHON: &str = "python3";
/// Why commands can never be confined here.
pub const WHY_NO_SANDBOX: Option<&str> = None;

const PERMISSION_BITS: u32 = 0o7777;
/// The setuid, setgid and sticky bits of a mode.
const SPECIAL_BITS: u32 = 0o7000;
/// The system gives these attributes to every new file.
const AUTOMATIC_ATTRIBUTES: &[&str] = &["security.selinux", "com.apple.provenance"];

/// Where Linux, macOS, the BSDs and NixOS keep bash.
const BASH_PATHS: &[&str] = &[
    "/bin/bash",
    "/usr/bin/bash",
    "/usr/local/bin/bash",
    "/run/current-system/sw/bin/bash",
];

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

/// It is bash where there is one, because models write bash.
fn shell_path() -> &'static str {
    let bash = BASH_PATHS.iter().find(|path| Path::new(path).is_file());
    bash.copied().unwrap_or(PLAIN_SHELL)
}

/// The shell's name, for the model.
pub fn shell_name() -> &'static str {
    shell_path().rsplit('/').next().unwrap_or_default()
}

/// The shell that runs command lines.
pub fn shell(_: &Env) -> anyhow::Result<PathBuf> {
    Ok(shell_path().into())
}

/// The shell with which an editor's terminal runs command lines, if it may.
pub fn shell_for_editors() -> Option<&'static str> {
    Some(shell_path())
}

/// Variables for a child that starts in the project.
pub const CHILD_VARIABLES: [(&str, &str); 0] = [];

/// Has the shell run a line.
pub fn give_line(shell: &mut tokio::process::Command, line: &str) {
    shell.args(["-c", line]);
}

/// The machine stays awake until the result is dropped, or this process dies, since either closes
/// the pipe. It gives `None` on a system without such a program.
pub fn keep_awake(host: &Host) -> Option<tokio::process::Child> {
    let mut command = child_command(INHIBITOR[0], host);
    command.args(&INHIBITOR[1..]).stdin(Stdio::piped());
    command.stdout(Stdio::null()).stderr(Stdio::null());
    command.spawn().ok()
}

/// A terminal needs nothing here.
pub fn prepare_terminal() {}

/// Replaces this process with the command. It returns only if that fails.
pub fn become_command(command: &mut Command) -> io::Error {
    command.exec()
}

/// The user's terminal, even if stdin is a pipe.
pub fn terminal() -> io::Result<File> {
    File::open("/dev/tty")
}

impl Marks {
    pub fn of(_: &Path, metadata: &Metadata) -> Self {
        let since_epoch =
            Duration::new(metadata.ctime().max(0) as u64, metadata.ctime_nsec() as u32);
        Self {
            inode: metadata.ino(),
            changed: SystemTime::UNIX_EPOCH + since_epoch,
            is_hard_linked: metadata.is_file() && metadata.nlink() > 1,
        }
    }
}

/// A file's type and permissions.
pub fn whole_mode(metadata: &Metadata) -> u32 {
    metadata.mode()
}

/// A file's permissions.
pub fn mode(metadata: &Metadata) -> u32 {
    metadata.mode() & PERMISSION_BITS
}

/// Only a file's owner may set its mode, so one that is right already is left alone.
pub fn set_mode(path: &Path, wanted: u32) -> io::Result<()> {
    if mode(&fs::metadata(path)?) == wanted {
        return Ok(());
    }
    fs::set_permissions(path, Permissions::from_mode(wanted))
}

/// Whether a file has a second name, special bits or extended attributes.
pub fn has_more_than_content(path: &Path, metadata: &Metadata) -> bool {
    let mut attributes = xattr::list(path).into_iter().flatten();
    Marks::of(path, metadata).is_hard_linked
        || metadata.mode() & SPECIAL_BITS != 0
        || attributes.any(|name| !AUTOMATIC_ATTRIBUTES.iter().any(|usual| name == *usual))
}

/// Opens a file for writing, and changes nothing yet.
pub fn open_to_write(path: &Path) -> io::Result<File> {
    File::options().write(true).open(path)
}

/// No program's hold on a file forbids anything here.
pub fn is_held_open(_: &io::Error) -> bool {
    false
}

/// Gives a file new content in one step, or creates it.
pub fn replace(path: &Path, content: &[u8]) -> io::Result<()> {
    let mut file = AtomicWriteFile::open(path)?;
    file.write_all(content)?;
    file.commit()
}

/// A file whose lock stands for a folder's.
pub fn lock_file_of(folder: &Path) -> io::Result<File> {
    File::open(folder)
}

/// Writes at an offset, and leaves the file's own position alone.
pub fn write_at(file: &File, bytes: &[u8], offset: u64) -> io::Result<()> {
    file.write_all_at(bytes, offset)
}

/// Fills `bytes` from an offset, and leaves the file's own position alone.
pub fn read_at(file: &File, bytes: &mut [u8], offset: u64) -> io::Result<()> {
    file.read_exact_at(bytes, offset)
}

/// A file's name as git prints it, which need not be UTF-8.
pub fn name_from_bytes(bytes: &[u8]) -> PathBuf {
    OsStr::from_bytes(bytes).into()
}

// A path means here just what it says, so the next six have nothing to do.

pub fn from_shell(path: &Path) -> PathBuf {
    path.to_owned()
}

pub fn is_local(_: &Path, _trusted: &[&Path]) -> bool {
    true
}

pub fn flaw_in(_: &Path) -> Option<&'static str> {
    None
}

pub fn name_as_opened(name: &OsStr) -> &OsStr {
    name
}

pub fn is_spelt_as_stored(_: &Path) -> bool {
    true
}

pub fn in_stored_spelling(path: PathBuf) -> PathBuf {
    path
}

/// Where another process of this user can open a file that we hold open. Only Linux has that path.
pub fn path_of_open(file: &File) -> PathBuf {
    format!("/proc/{}/fd/{}", std::process::id(), file.as_raw_fd()).into()
}

/// Moves this process into a user namespace and its network. It must have only one thread.
#[cfg(target_os = "linux")]
pub fn join_namespaces(user: File, network: File) -> io::Result<()> {
    use nix::sched::{CloneFlags, setns};

    setns(user, CloneFlags::CLONE_NEWUSER)?;
    setns(network, CloneFlags::CLONE_NEWNET)?;
    Ok(())
}

#[cfg(not(target_os = "linux"))]
pub fn join_namespaces(_user: File, _network: File) -> io::Result<()> {
    Err(io::Error::other("namespaces need Linux"))
}

/// Makes a TCP socket for the process that has started us with [`borrow_socket`].
pub fn lend_socket(is_v6: bool) -> io::Result<()> {
    let socket = match is_v6 {
        true => TcpSocket::new_v6()?,
        false => TcpSocket::new_v4()?,
    };
    send_descriptor(io::stdin(), socket)
}

/// Runs a command that calls [`lend_socket`]. A socket stays in the network where it was made.
pub fn borrow_socket(mut lender: Command) -> io::Result<TcpSocket> {
    let (ours, theirs) = std::os::unix::net::UnixStream::pair()?;
    lender.stdin(OwnedFd::from(theirs)).output()?;
    drop(lender);
    Ok(TcpSocket::from_std_stream(receive_descriptor(ours)?.into()))
}

/// Hands an open file to the process at the other end.
pub fn send_descriptor(channel: impl AsFd, file: impl AsFd) -> io::Result<()> {
    use rustix::net::{SendAncillaryBuffer, SendAncillaryMessage, SendFlags, sendmsg};

    let mut space = [std::mem::MaybeUninit::uninit(); rustix::cmsg_space!(ScmRights(1))];
    let mut attached = SendAncillaryBuffer::new(&mut space);
    let files = [file.as_fd()];
    attached.push(SendAncillaryMessage::ScmRights(&files));
    sendmsg(
        channel,
        &[io::IoSlice::new(&[0])],
        &mut attached,
        SendFlags::empty(),
    )?;
    Ok(())
}

pub fn receive_descriptor(channel: impl AsFd) -> io::Result<OwnedFd> {
    use rustix::net::{RecvAncillaryBuffer, RecvAncillaryMessage, RecvFlags, recvmsg};

    let mut space = [std::mem::MaybeUninit::uninit(); rustix::cmsg_space!(ScmRights(1))];
    let mut attached = RecvAncillaryBuffer::new(&mut space);
    #[cfg(target_os = "linux")]
    let flags = RecvFlags::CMSG_CLOEXEC;
    #[cfg(not(target_os = "linux"))]
    let flags = RecvFlags::empty();
    recvmsg(
        channel,
        &mut [io::IoSliceMut::new(&mut [0])],
        &mut attached,
        flags,
    )?;
    let file = attached.drain().find_map(|message| match message {
        RecvAncillaryMessage::ScmRights(mut files) => files.next(),
        _ => None,
    });
    file.ok_or(io::ErrorKind::UnexpectedEof.into())
}
