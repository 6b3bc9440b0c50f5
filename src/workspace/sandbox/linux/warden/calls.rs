//! Which system calls the warden gets, and what their arguments mean.

use std::collections::BTreeMap;
use std::ffi::OsString;
use std::os::unix::ffi::OsStrExt;
use std::path::PathBuf;

use rustix::fs::{OFlags, RenameFlags, Timespec, Timestamps};
use rustix::io::{Errno, Result};
use seccompiler::SeccompRule;

use super::caller::{Caller, Follow};
use super::listener::Notification;
use crate::workspace::sandbox::enter::Orders;
use crate::workspace::sandbox::layout::Level;
use crate::workspace::sandbox::linux::seccomp;

const HERE: u64 = libc::AT_FDCWD as u64;
const NO_FOLLOW: u64 = libc::AT_SYMLINK_NOFOLLOW as u64;
const WRITING_FLAGS: [i32; 4] = [libc::O_WRONLY, libc::O_RDWR, libc::O_CREAT, libc::O_TRUNC];
/// The longest address of a socket.
const MAX_ADDRESS: u64 = 128;

/// The calls that change what a folder or a file holds, beside those that open a file.
const CHANGES: &[i64] = &[
    libc::SYS_openat2,
    libc::SYS_mkdirat,
    libc::SYS_symlinkat,
    libc::SYS_unlinkat,
    RENAMEAT,
    libc::SYS_renameat2,
    libc::SYS_linkat,
    libc::SYS_truncate,
];
/// Landlock has no say in these, nor in the next two lists.
const ATTRIBUTES: &[i64] = &[
    libc::SYS_fchmod,
    libc::SYS_fchmodat,
    libc::SYS_fchmodat2,
    libc::SYS_utimensat,
];
const OWNERS: &[i64] = &[libc::SYS_fchown, libc::SYS_fchownat];
const SOCKETS: &[i64] = &[
    libc::SYS_socket,
    libc::SYS_connect,
    libc::SYS_bind,
    libc::SYS_listen,
];
/// The `libc` crate lacks this number for ARM.
const RENAMEAT: i64 = if cfg!(target_arch = "aarch64") {
    38
} else {
    264
};
#[cfg(target_arch = "x86_64")]
const OLD_CALLS: &[i64] = &[
    libc::SYS_creat,
    libc::SYS_mkdir,
    libc::SYS_symlink,
    libc::SYS_unlink,
    libc::SYS_rmdir,
    libc::SYS_rename,
    libc::SYS_link,
    libc::SYS_chmod,
    libc::SYS_chown,
    libc::SYS_lchown,
];
#[cfg(not(target_arch = "x86_64"))]
const OLD_CALLS: &[i64] = &[];

pub enum Call {
    File(FileCall),
    Socket(SocketCall),
}

/// Every path is a real one.
pub enum FileCall {
    Open {
        path: PathBuf,
        flags: OFlags,
        mode: u32,
    },
    MakeFolder {
        path: PathBuf,
        mode: u32,
    },
    Symlink {
        path: PathBuf,
        target: OsString,
    },
    Remove {
        path: PathBuf,
        is_folder: bool,
    },
    Rename {
        from: PathBuf,
        to: PathBuf,
        flags: RenameFlags,
    },
    Link {
        from: PathBuf,
        to: PathBuf,
    },
    Truncate {
        path: PathBuf,
        length: u64,
    },
    /// An open file that has no name has no path.
    Set(Option<PathBuf>, Attribute),
}

pub enum Attribute {
    Mode(u32),
    Owner { user: u32, group: u32 },
    Times(Timestamps),
}

pub enum SocketCall {
    Create { family: i32, kind: i32 },
    Connect { socket: i32, address: Vec<u8> },
    Bind { socket: i32 },
    Listen { socket: i32 },
}

/// The calls to hand over, each with the conditions on its arguments.
pub fn watched(orders: &Orders) -> anyhow::Result<BTreeMap<i64, Vec<SeccompRule>>> {
    let mut numbers = [CHANGES, ATTRIBUTES, OLD_CALLS].concat();
    if orders.level == Level::Landlock {
        numbers.extend(OWNERS);
        numbers.extend(SOCKETS.iter().filter(|_| !orders.layout.network));
    }
    let mut calls: BTreeMap<_, _> = numbers.iter().map(|&it| (it, Vec::new())).collect();
    // Reads far outnumber writes, so they are watched only where that is needed.
    let opens = |flags_at: u8| match orders.level == Level::Landlock || orders.layout.hides_within {
        true => Ok(Vec::new()),
        false => seccomp::any_flag(flags_at, &WRITING_FLAGS),
    };
    calls.insert(libc::SYS_openat, opens(2)?);
    #[cfg(target_arch = "x86_64")]
    calls.insert(libc::SYS_open, opens(1)?);
    Ok(calls)
}

/// Whether the kernel would carry this call out on any file, or with any peer.
pub fn escapes_landlock(notification: &Notification) -> bool {
    let (number, _) = in_new_form(notification);
    [ATTRIBUTES, OWNERS, SOCKETS].concat().contains(&number)
}

pub fn may_write(notification: &Notification) -> bool {
    let (number, [_, _, flags, ..]) = in_new_form(notification);
    number != libc::SYS_openat || WRITING_FLAGS.iter().any(|it| flags as i32 & it != 0)
}

/// Each old call has a newer one that also takes the folder in which a path starts.
fn in_new_form(notification: &Notification) -> (i64, [u64; 5]) {
    let [a, b, c, d, e, _] = notification.arguments;
    match notification.number {
        RENAMEAT => (libc::SYS_renameat2, [a, b, c, d, 0]),
        libc::SYS_fchmodat => (libc::SYS_fchmodat2, [a, b, c, 0, 0]),
        #[cfg(target_arch = "x86_64")]
        number if number == libc::SYS_open || OLD_CALLS.contains(&number) => {
            let creating = (libc::O_WRONLY | libc::O_CREAT | libc::O_TRUNC) as u64;
            let folder = libc::AT_REMOVEDIR as u64;
            match number {
                libc::SYS_open => (libc::SYS_openat, [HERE, a, b, c, 0]),
                libc::SYS_creat => (libc::SYS_openat, [HERE, a, creating, b, 0]),
                libc::SYS_mkdir => (libc::SYS_mkdirat, [HERE, a, b, 0, 0]),
                libc::SYS_symlink => (libc::SYS_symlinkat, [a, HERE, b, 0, 0]),
                libc::SYS_unlink => (libc::SYS_unlinkat, [HERE, a, 0, 0, 0]),
                libc::SYS_rmdir => (libc::SYS_unlinkat, [HERE, a, folder, 0, 0]),
                libc::SYS_rename => (libc::SYS_renameat2, [HERE, a, HERE, b, 0]),
                libc::SYS_link => (libc::SYS_linkat, [HERE, a, HERE, b, 0]),
                libc::SYS_chmod => (libc::SYS_fchmodat2, [HERE, a, b, 0, 0]),
                libc::SYS_chown => (libc::SYS_fchownat, [HERE, a, b, c, 0]),
                _ => (libc::SYS_fchownat, [HERE, a, b, c, NO_FOLLOW]),
            }
        }
        number => (number, [a, b, c, d, e]),
    }
}

pub fn decode(notification: &Notification, caller: &Caller<'_>) -> Result<Call> {
    let (number, arguments) = in_new_form(notification);
    let [a, b, c, ..] = arguments;
    let socket = a as i32;
    Ok(Call::Socket(match number {
        libc::SYS_socket => SocketCall::Create {
            family: a as i32,
            kind: b as i32,
        },
        libc::SYS_connect => SocketCall::Connect {
            socket,
            address: caller.bytes(b, (c as u32 as u64).min(MAX_ADDRESS) as usize)?,
        },
        libc::SYS_bind => SocketCall::Bind { socket },
        libc::SYS_listen => SocketCall::Listen { socket },
        _ => return file_call(number, arguments, caller).map(Call::File),
    }))
}

fn file_call(number: i64, [a, b, c, d, e]: [u64; 5], caller: &Caller<'_>) -> Result<FileCall> {
    let path =
        |folder: u64, name, follow| caller.resolve(folder as i32, &caller.text(name)?, follow);
    let open = |flags: u64, mode: u64| {
        let flags = OFlags::from_bits_retain(flags as u32);
        let follow = match flags.intersects(OFlags::NOFOLLOW | OFlags::EXCL) {
            true => Follow::No,
            false => Follow::Yes,
        };
        Ok(FileCall::Open {
            path: path(a, b, follow)?,
            flags,
            mode: mode as u32,
        })
    };
    // These calls take an open file in place of a path.
    let subject = |name: u64, flags: u64| {
        let may_be_empty = flags & libc::AT_EMPTY_PATH as u64 != 0;
        if name == 0 || (may_be_empty && caller.text(name)?.is_empty()) {
            return caller.open_file(a as i32);
        }
        let follow = match flags & NO_FOLLOW {
            0 => Follow::Yes,
            _ => Follow::No,
        };
        path(a, name, follow).map(Some)
    };
    let owner = |user: u64, group: u64| Attribute::Owner {
        user: user as u32,
        group: group as u32,
    };
    Ok(match number {
        libc::SYS_openat => open(c, d)?,
        libc::SYS_openat2 => {
            let [flags, mode, _] = numbers(caller, c)?;
            open(flags as u64, mode as u64)?
        }
        libc::SYS_mkdirat => FileCall::MakeFolder {
            path: path(a, b, Follow::No)?,
            mode: c as u32,
        },
        libc::SYS_symlinkat => FileCall::Symlink {
            target: caller.text(a)?,
            path: path(b, c, Follow::No)?,
        },
        libc::SYS_unlinkat => FileCall::Remove {
            path: path(a, b, Follow::No)?,
            is_folder: c as i32 & libc::AT_REMOVEDIR != 0,
        },
        libc::SYS_renameat2 => {
            let from = path(a, b, Follow::No)?;
            if caller.text(d)?.as_bytes().ends_with(b"/") && !from.is_dir() {
                return Err(Errno::NOTDIR);
            }
            FileCall::Rename {
                from,
                to: path(c, d, Follow::No)?,
                flags: RenameFlags::from_bits_retain(e as u32),
            }
        }
        libc::SYS_linkat => FileCall::Link {
            from: match e as i32 & libc::AT_SYMLINK_FOLLOW {
                0 => path(a, b, Follow::No)?,
                _ => path(a, b, Follow::Yes)?,
            },
            to: path(c, d, Follow::No)?,
        },
        libc::SYS_truncate => FileCall::Truncate {
            path: path(HERE, a, Follow::Yes)?,
            length: b,
        },
        libc::SYS_fchmod => FileCall::Set(subject(0, 0)?, Attribute::Mode(b as u32)),
        libc::SYS_fchmodat2 => FileCall::Set(subject(b, d)?, Attribute::Mode(c as u32)),
        libc::SYS_fchown => FileCall::Set(subject(0, 0)?, owner(b, c)),
        libc::SYS_fchownat => FileCall::Set(subject(b, e)?, owner(c, d)),
        libc::SYS_utimensat => FileCall::Set(subject(b, d)?, Attribute::Times(times(caller, c)?)),
        _ => return Err(Errno::NOSYS),
    })
}

fn numbers<const N: usize>(caller: &Caller<'_>, address: u64) -> Result<[i64; N]> {
    let bytes = caller.bytes(address, N * size_of::<i64>())?;
    let (words, _) = bytes.as_chunks();
    Ok(std::array::from_fn(|at| i64::from_ne_bytes(words[at])))
}

fn times(caller: &Caller<'_>, address: u64) -> Result<Timestamps> {
    let parts = match address {
        0 => [0, libc::UTIME_NOW, 0, libc::UTIME_NOW],
        _ => numbers(caller, address)?,
    };
    let time = |at: usize| Timespec {
        tv_sec: parts[at],
        tv_nsec: parts[at + 1],
    };
    Ok(Timestamps {
        last_access: time(0),
        last_modification: time(2),
    })
}
