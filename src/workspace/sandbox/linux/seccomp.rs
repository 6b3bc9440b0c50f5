//! Forbids the system calls that reach past a file system's limits, and hands others to the warden.

use std::collections::BTreeMap;
use std::os::fd::{FromRawFd, OwnedFd};

use anyhow::{Context, Result};
use seccompiler::SeccompCmpOp::{self, Eq, MaskedEq, Ne};
use seccompiler::{
    BpfProgram, SeccompAction, SeccompCmpArgLen, SeccompCondition, SeccompFilter, SeccompRule,
    TargetArch, sock_filter,
};

/// A call with no rules always matches.
type Calls = BTreeMap<i64, Vec<SeccompRule>>;

/// The bits of a socket's type that are not flags.
const SOCKET_TYPE: u64 = 0xf;
/// On x86-64, each call has a second number with this bit set.
const X32_BIT: u32 = 0x4000_0000;
/// `setxattrat`, `removexattrat` and `file_setattr`, which the `libc` crate lacks.
const NEWER_ATTRIBUTE_CALLS: [i64; 3] = [463, 466, 469];
/// The `ioctl` that sets a file's flags and project.
const FS_IOC_FSSETXATTR: u64 = 0x401c_5820;

/// The sockets that a command may open.
#[derive(Clone, Copy, PartialEq)]
pub enum Sockets {
    /// No Unix socket, since the desktop's would be within reach.
    Internet,
    /// The internet, and the Unix sockets that Landlock keeps apart from the user's.
    Scoped,
    /// Those that a network namespace keeps apart from the user's.
    OwnNamespace,
    /// Those that the warden makes and connects.
    ThroughWarden,
}

/// Restricts this process and all that it starts. A forbidden call fails with EPERM.
pub fn restrict(sockets: Sockets) -> Result<()> {
    let mut families = vec![libc::AF_INET, libc::AF_INET6, libc::AF_NETLINK];
    families.extend((sockets != Sockets::Internet).then_some(libc::AF_UNIX));
    // The keyring holds keys, and io_uring makes calls that no filter sees.
    let mut forbidden = always(&[
        libc::SYS_keyctl,
        libc::SYS_add_key,
        libc::SYS_request_key,
        libc::SYS_io_uring_setup,
    ]);
    forbidden.insert(libc::SYS_socket, any_other_family(&families)?);
    // These two type into the terminal.
    let typing = any_of(1, &[libc::TIOCSTI as _, libc::TIOCLINUX as _])?;
    forbidden.insert(libc::SYS_ioctl, typing);
    if matches!(sockets, Sockets::Internet | Sockets::ThroughWarden) {
        // One of a pair of datagram sockets can still send to any path.
        let datagrams = [libc::SOCK_DGRAM, libc::SOCK_RAW]
            .map(|kind| rule(1, MaskedEq(SOCKET_TYPE), kind as u64));
        forbidden.insert(
            libc::SYS_socketpair,
            datagrams.into_iter().collect::<Result<_>>()?,
        );
    }
    if sockets == Sockets::ThroughWarden {
        forbidden.extend(ways_around_warden()?);
    }
    forbid(forbidden, libc::EPERM)
}

/// A send can connect too, and the superuser could untie a socket from the loopback.
fn ways_around_warden() -> Result<Calls> {
    let untying = [libc::SO_BINDTODEVICE, libc::SO_BINDTOIFINDEX].map(|option| {
        let level = condition(1, Eq, libc::SOL_SOCKET as u64)?;
        Ok(SeccompRule::new(vec![
            level,
            condition(2, Eq, option as u64)?,
        ])?)
    });
    let connecting = |flags_at| any_flag(flags_at, &[libc::MSG_FASTOPEN]);
    Ok(Calls::from([
        (libc::SYS_sendto, connecting(3)?),
        (libc::SYS_sendmsg, connecting(2)?),
        (libc::SYS_sendmmsg, connecting(3)?),
        (
            libc::SYS_setsockopt,
            untying.into_iter().collect::<Result<_>>()?,
        ),
    ]))
}

/// Landlock has no say in a file's attributes. The warden sets the usual ones, and these fail as
/// they do on a file system that lacks them.
pub fn forbid_other_attributes() -> Result<()> {
    let mut forbidden = always(&[
        libc::SYS_setxattr,
        libc::SYS_lsetxattr,
        libc::SYS_fsetxattr,
        libc::SYS_removexattr,
        libc::SYS_lremovexattr,
        libc::SYS_fremovexattr,
    ]);
    forbidden.extend(always(&NEWER_ATTRIBUTE_CALLS));
    #[cfg(target_arch = "x86_64")]
    forbidden.extend(always(&[
        libc::SYS_utime,
        libc::SYS_utimes,
        libc::SYS_futimesat,
    ]));
    let flags = any_of(1, &[libc::FS_IOC_SETFLAGS as _, FS_IOC_FSSETXATTR])?;
    forbidden.insert(libc::SYS_ioctl, flags);
    forbid(forbidden, libc::EOPNOTSUPP)
}

/// From now on these calls wait for whoever has the descriptor that is returned.
pub fn hand_over(calls: &Calls) -> Result<OwnedFd> {
    // The crate does not know this action, so another one stands in for it.
    let mut program = compile(calls.clone(), SeccompAction::Trace(0))?;
    for instruction in &mut program {
        if u32::from(instruction.code) == libc::BPF_RET && instruction.k == libc::SECCOMP_RET_TRACE
        {
            instruction.k = libc::SECCOMP_RET_USER_NOTIF;
        }
    }
    let filter = libc::sock_fprog {
        len: program.len().try_into()?,
        filter: program.as_mut_ptr().cast(),
    };
    // A signal must not restart a call that the warden has already carried out.
    let flags =
        libc::SECCOMP_FILTER_FLAG_NEW_LISTENER | libc::SECCOMP_FILTER_FLAG_WAIT_KILLABLE_RECV;
    let mode = libc::SECCOMP_SET_MODE_FILTER;
    // SAFETY: the kernel copies the program, whose instructions have the layout of its own.
    let listener = unsafe { libc::syscall(libc::SYS_seccomp, mode, flags, &raw const filter) };
    if listener < 0 {
        return Err(std::io::Error::last_os_error()).context("its calls cannot be watched");
    }
    // SAFETY: the descriptor is new.
    Ok(unsafe { OwnedFd::from_raw_fd(listener as i32) })
}

fn forbid(calls: Calls, error: i32) -> Result<()> {
    let instruction = |code: u32, k: u32, skipped_if_not: u8| sock_filter {
        code: code as u16,
        jt: 0,
        jf: skipped_if_not,
        k,
    };
    let mut program = vec![
        // The second numbers of x86-64 would get past every rule.
        instruction(libc::BPF_LD | libc::BPF_W | libc::BPF_ABS, 0, 0),
        instruction(libc::BPF_JMP | libc::BPF_JGE | libc::BPF_K, X32_BIT, 1),
        instruction(
            libc::BPF_RET,
            libc::SECCOMP_RET_ERRNO | libc::ENOSYS as u32,
            0,
        ),
    ];
    program.extend(compile(calls, SeccompAction::Errno(error as u32))?);
    Ok(seccompiler::apply_filter(&program)?)
}

fn compile(calls: Calls, action: SeccompAction) -> Result<BpfProgram> {
    // On any other processor the filter kills the probe, so no sandbox is used.
    let architecture = if cfg!(target_arch = "aarch64") {
        TargetArch::aarch64
    } else {
        TargetArch::x86_64
    };
    Ok(SeccompFilter::new(calls, SeccompAction::Allow, action, architecture)?.try_into()?)
}

fn always(numbers: &[i64]) -> Calls {
    numbers.iter().map(|&number| (number, Vec::new())).collect()
}

fn any_of(argument: u8, values: &[u64]) -> Result<Vec<SeccompRule>> {
    values.iter().map(|&it| rule(argument, Eq, it)).collect()
}

/// Matches if the argument has any of these bits.
pub fn any_flag(argument: u8, flags: &[i32]) -> Result<Vec<SeccompRule>> {
    let has = |&flag: &i32| rule(argument, MaskedEq(flag as u64), flag as u64);
    flags.iter().map(has).collect()
}

fn any_other_family(allowed: &[i32]) -> Result<Vec<SeccompRule>> {
    let conditions = allowed
        .iter()
        .map(|&family| condition(0, Ne, family as u64));
    Ok(vec![SeccompRule::new(conditions.collect::<Result<_>>()?)?])
}

fn rule(argument: u8, comparison: SeccompCmpOp, value: u64) -> Result<SeccompRule> {
    Ok(SeccompRule::new(vec![condition(
        argument, comparison, value,
    )?])?)
}

fn condition(argument: u8, comparison: SeccompCmpOp, value: u64) -> Result<SeccompCondition> {
    Ok(SeccompCondition::new(
        argument,
        SeccompCmpArgLen::Dword,
        comparison,
        value,
    )?)
}
