//! Forbids the system calls that reach past a file system's limits.

use std::collections::BTreeMap;

use anyhow::Result;
use seccompiler::SeccompCmpOp::{self, Eq, MaskedEq, Ne};
use seccompiler::{
    BpfProgram, SeccompAction, SeccompCmpArgLen, SeccompCondition, SeccompFilter, SeccompRule,
    TargetArch,
};

/// The bits of a socket's type that are not flags.
const SOCKET_TYPE: u64 = 0xf;
/// On x86-64, each call has a second number with this bit set.
const X32_BIT: i64 = 0x4000_0000;
/// The second number of `ioctl`, which is not its usual one with that bit.
const X32_IOCTL: i64 = X32_BIT | 514;

/// The sockets that a command may open.
#[derive(Clone, Copy, PartialEq)]
pub enum Sockets {
    None,
    /// No Unix socket, since the desktop's would be within reach.
    Internet,
    /// Those that a network namespace keeps apart from the user's.
    OwnNamespace,
}

/// Restricts this process and all that it starts. A forbidden call fails with EPERM.
pub fn restrict(sockets: Sockets) -> Result<()> {
    let families: &[i32] = match sockets {
        Sockets::None => &[],
        Sockets::Internet => &[libc::AF_INET, libc::AF_INET6, libc::AF_NETLINK],
        Sockets::OwnNamespace => &[
            libc::AF_INET,
            libc::AF_INET6,
            libc::AF_NETLINK,
            libc::AF_UNIX,
        ],
    };
    // A call with no rules is always forbidden. The keyring holds keys, and io_uring opens sockets.
    let always = [
        libc::SYS_keyctl,
        libc::SYS_add_key,
        libc::SYS_request_key,
        libc::SYS_io_uring_setup,
    ];
    let mut forbidden = BTreeMap::from(always.map(|call| (call, Vec::new())));
    forbidden.insert(libc::SYS_socket, any_other_family(families)?);
    // These two type into the terminal.
    let typing = vec![
        rule(1, Eq, libc::TIOCSTI as _)?,
        rule(1, Eq, libc::TIOCLINUX as _)?,
    ];
    forbidden.insert(libc::SYS_ioctl, typing.clone());
    if sockets != Sockets::OwnNamespace {
        // One of a pair of datagram sockets can still send to any path.
        let datagrams = [libc::SOCK_DGRAM, libc::SOCK_RAW]
            .map(|kind| rule(1, MaskedEq(SOCKET_TYPE), kind as u64));
        forbidden.insert(
            libc::SYS_socketpair,
            datagrams.into_iter().collect::<Result<_>>()?,
        );
    }
    if cfg!(target_arch = "x86_64") {
        for (call, rules) in forbidden.clone() {
            forbidden.insert(call | X32_BIT, rules);
        }
        forbidden.insert(X32_IOCTL, typing);
    }

    let refuse = SeccompAction::Errno(libc::EPERM as u32);
    // On any other processor the filter kills the probe, so no sandbox is used.
    let architecture = if cfg!(target_arch = "aarch64") {
        TargetArch::aarch64
    } else {
        TargetArch::x86_64
    };
    let filter = SeccompFilter::new(forbidden, SeccompAction::Allow, refuse, architecture)?;
    Ok(seccompiler::apply_filter(&BpfProgram::try_from(filter)?)?)
}

fn any_other_family(allowed: &[i32]) -> Result<Vec<SeccompRule>> {
    if allowed.is_empty() {
        return Ok(Vec::new());
    }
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
