//! All of this crate that is particular to Unix: modes, inodes, the shell and special files.
//!
//! A port to another system replaces this module and the launcher's of the same name. Beyond
//! these two, only each system's own sandbox and allocator use its API.

use std::ffi::OsStr;
use std::fs::{self, File, Metadata, Permissions};
use std::io;
use std::os::fd::{AsFd, AsRawFd, OwnedFd};
use std::os::unix::ffi::OsStrExt;
use std::os::unix::fs::{FileExt, MetadataExt, PermissionsExt};
use std::os::unix::process::CommandExt;
use std::path::{Path, PathBuf};
use std::process::Command;
use std::time::{Duration, SystemTime};

use tokio::net::TcpSocket;

/// The file that is always empty.
pub const NULL_FILE: &str = "/dev/null";
/// The shell that every Unix has.
pub const PLAIN_SHELL: &str = "/bin/sh";

/// The bit of a mode that lets a file's owner write it.
pub const OWNER_WRITES: u32 = 0o200;
pub const OWNER_EXECUTES: u32 = 0o100;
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

/// The shell that runs command lines. It is bash where there is one, because models write bash.
pub fn shell() -> &'static str {
    let bash = BASH_PATHS.iter().find(|path| Path::new(path).is_file());
    bash.copied().unwrap_or(PLAIN_SHELL)
}

/// Replaces this process with the command. It returns only if that fails.
pub fn become_command(command: &mut Command) -> io::Error {
    command.exec()
}

/// The user's terminal, even if stdin is a pipe.
pub fn terminal() -> io::Result<File> {
    File::open("/dev/tty")
}

/// Tells a file from one that has since taken its name.
pub fn inode(metadata: &Metadata) -> u64 {
    metadata.ino()
}

/// When a file's content or metadata last changed. No program can set this.
pub fn changed_at(metadata: &Metadata) -> SystemTime {
    let since_epoch = Duration::new(metadata.ctime().max(0) as u64, metadata.ctime_nsec() as u32);
    SystemTime::UNIX_EPOCH + since_epoch
}

/// A file's type and permissions.
pub fn whole_mode(metadata: &Metadata) -> u32 {
    metadata.mode()
}

/// A file's permissions.
pub fn mode(metadata: &Metadata) -> u32 {
    metadata.mode() & PERMISSION_BITS
}

pub fn permissions(mode: u32) -> Permissions {
    Permissions::from_mode(mode)
}

/// Only a file's owner may set its mode, so one that is right already is left alone.
pub fn set_mode(path: &Path, wanted: u32) -> io::Result<()> {
    if mode(&fs::metadata(path)?) == wanted {
        return Ok(());
    }
    fs::set_permissions(path, permissions(wanted))
}

/// Whether a file has a second name.
pub fn is_hard_linked(metadata: &Metadata) -> bool {
    metadata.is_file() && metadata.nlink() > 1
}

/// Whether a file has a second name, special bits or extended attributes.
pub fn has_more_than_content(path: &Path, metadata: &Metadata) -> bool {
    let mut attributes = xattr::list(path).into_iter().flatten();
    is_hard_linked(metadata)
        || metadata.mode() & SPECIAL_BITS != 0
        || attributes.any(|name| !AUTOMATIC_ATTRIBUTES.iter().any(|usual| name == *usual))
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
pub fn name_from_bytes(bytes: &[u8]) -> &OsStr {
    OsStr::from_bytes(bytes)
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
