//! The kernel's side of the warden: seccomp's user notifications.

use std::os::fd::{AsRawFd, OwnedFd};
use std::time::Duration;

use rustix::event::{PollFd, PollFlags, poll};
use rustix::io::{Errno, Result};

/// Asks the kernel to switch straight between the caller and us, which is several times faster.
const SYNC_WAKE_UP: usize = 1;

pub struct Listener(OwnedFd);

/// A system call that waits for our answer.
pub struct Notification {
    pub id: u64,
    /// The calling thread.
    pub pid: u32,
    pub number: i64,
    pub arguments: [u64; 6],
}

pub enum Reply {
    /// The call goes on as it is, under the kernel's limits.
    LeaveToKernel,
    Done(Result<()>),
    /// The caller gets this file.
    Opened {
        file: OwnedFd,
        closes_on_exec: bool,
    },
}

impl Listener {
    pub fn new(descriptor: OwnedFd) -> Self {
        let request = libc::SECCOMP_IOCTL_NOTIF_SET_FLAGS;
        // SAFETY: this request takes a number. A kernel before 6.6 refuses it, and is only slower.
        unsafe { libc::ioctl(descriptor.as_raw_fd(), request, SYNC_WAKE_UP) };
        Self(descriptor)
    }

    /// Gives `None` if the patience has run out, and an error once no process is left.
    pub fn next(&self, patience: Option<Duration>) -> Result<Option<Notification>> {
        let mut waiting = [PollFd::new(&self.0, PollFlags::IN)];
        let patience = patience.and_then(|time| time.try_into().ok());
        match poll(&mut waiting, patience.as_ref()) {
            Ok(0) | Err(Errno::INTR) => return Ok(None),
            Ok(_) if waiting[0].revents().contains(PollFlags::HUP) => return Err(Errno::SRCH),
            other => other?,
        };
        if !waiting[0].revents().contains(PollFlags::IN) {
            return Ok(None);
        }
        // SAFETY: the structure holds only numbers, and the kernel wants it zeroed.
        let mut received: libc::seccomp_notif = unsafe { std::mem::zeroed() };
        let receiving = self.request(libc::SECCOMP_IOCTL_NOTIF_RECV, &mut received);
        Ok(receiving.ok().map(|()| Notification {
            id: received.id,
            pid: received.pid,
            number: received.data.nr.into(),
            arguments: received.data.args,
        }))
    }

    pub fn still_waits(&self, mut id: u64) -> bool {
        self.request(libc::SECCOMP_IOCTL_NOTIF_ID_VALID, &mut id)
            .is_ok()
    }

    /// A caller that has died needs no answer, so no failure is reported.
    pub fn send(&self, id: u64, reply: Reply) {
        let mut response = libc::seccomp_notif_resp {
            id,
            val: 0,
            error: 0,
            flags: 0,
        };
        match reply {
            Reply::LeaveToKernel => response.flags = libc::SECCOMP_USER_NOTIF_FLAG_CONTINUE as u32,
            Reply::Done(Ok(())) => {}
            Reply::Done(Err(error)) => response.error = -error.raw_os_error(),
            Reply::Opened {
                file,
                closes_on_exec,
            } => match self.give(id, file, closes_on_exec) {
                Ok(number) => response.val = number.into(),
                Err(error) => response.error = -error.raw_os_error(),
            },
        }
        let _ = self.request(libc::SECCOMP_IOCTL_NOTIF_SEND, &mut response);
    }

    /// Gives the file's number in the caller. Our own copy is closed before the caller goes on,
    /// since a program cannot be run while anyone has it open for writing.
    fn give(&self, id: u64, file: OwnedFd, closes_on_exec: bool) -> Result<i32> {
        let gift = libc::seccomp_notif_addfd {
            id,
            flags: 0,
            srcfd: file.as_raw_fd() as u32,
            newfd: 0,
            newfd_flags: if closes_on_exec {
                libc::O_CLOEXEC as u32
            } else {
                0
            },
        };
        let request = libc::SECCOMP_IOCTL_NOTIF_ADDFD;
        // SAFETY: the request reads this structure.
        checked(unsafe { libc::ioctl(self.0.as_raw_fd(), request, &raw const gift) })
    }

    fn request<T>(&self, request: libc::Ioctl, argument: &mut T) -> Result<()> {
        // SAFETY: each caller passes the structure that belongs to its request.
        checked(unsafe { libc::ioctl(self.0.as_raw_fd(), request, &raw mut *argument) }).map(drop)
    }
}

fn checked(result: i32) -> Result<i32> {
    match result {
        0.. => Ok(result),
        _ => Err(Errno::from_raw_os_error(nix::errno::Errno::last_raw())),
    }
}
