//! Carries out a layout with Landlock, which needs no namespaces.
//!
//! Landlock's rules only add rights. So a folder that holds something to protect gets no right to
//! write, and the warden writes there for the command. A folder that holds something hidden gets no
//! right to read, and each of its other entries does.

use std::fs;
use std::io::IsTerminal;
use std::os::fd::BorrowedFd;
use std::path::{Path, PathBuf};

use anyhow::{Context, Result};
use landlock::{
    ABI, Access as _, AccessFs, CompatLevel, Compatible, PathBeneath, Ruleset, RulesetAttr,
    RulesetCreatedAttr, Scope, path_beneath_rules,
};

use crate::workspace::sandbox::layout::{Access, Layout};

/// Before this version, which came with Linux 6.2, a command could truncate any file.
const OLDEST: ABI = ABI::V3;
const DEVICES: &[&str] = &[
    "/dev/null",
    "/dev/zero",
    "/dev/full",
    "/dev/random",
    "/dev/urandom",
    "/dev/ptmx",
    "/dev/pts/ptmx",
];

/// Restricts this process and all that it starts.
pub fn restrict(layout: &Layout, spares: &[BorrowedFd<'_>]) -> Result<()> {
    let with_access = |least: Access| layout.rules.iter().filter(move |(_, it)| **it >= least);
    let open_folders: Vec<&PathBuf> = with_access(Access::Write).map(|(path, _)| path).collect();
    let mut writable: Vec<PathBuf> = open_folders.iter().copied().cloned().collect();
    writable.retain(|path| !layout.holds_less(path, Access::Write));
    writable.extend(DEVICES.iter().map(PathBuf::from));
    if std::io::stdout().is_terminal() {
        writable.push("/dev/stdout".into());
    }
    let mut readable = Vec::new();
    let roots = with_access(Access::Read).map(|(path, _)| path.as_path());
    for root in roots.chain([Path::new("/")]) {
        grant_around_hidden(layout, root, &mut readable);
    }
    let running = AccessFs::ReadFile | AccessFs::Execute;
    let spares = spares
        .iter()
        .map(|it| anyhow::Ok(PathBeneath::new(it, running)));
    let pipes = AccessFs::MakeFifo | AccessFs::MakeSock;
    let all_but_devices = AccessFs::from_all(OLDEST) & !(AccessFs::MakeChar | AccessFs::MakeBlock);

    Ruleset::default()
        .set_compatibility(CompatLevel::HardRequirement)
        .handle_access(AccessFs::from_all(OLDEST))
        .ok()
        .context("the kernel is older than 6.2, or has Landlock turned off")?
        .set_compatibility(CompatLevel::BestEffort)
        .scope(Scope::Signal)?
        .create()?
        .add_rules(path_beneath_rules(["/"], AccessFs::ReadDir))?
        .add_rules(path_beneath_rules(readable, AccessFs::from_read(OLDEST)))?
        .add_rules(path_beneath_rules(writable, all_but_devices))?
        .add_rules(path_beneath_rules(open_folders, pipes))?
        .add_rules(spares)?
        .restrict_self()?;
    Ok(())
}

/// Keeps the desktop's Unix sockets out of reach while the network is open. It fails on a kernel
/// that cannot. Under bubblewrap those with a path are hidden already.
pub fn keep_to_own_sockets(layout: &Layout, covers_paths: bool) -> Result<()> {
    let ruleset = Ruleset::default()
        .set_compatibility(CompatLevel::HardRequirement)
        .scope(Scope::AbstractUnixSocket)?;
    if !covers_paths {
        ruleset.create()?.restrict_self()?;
        return Ok(());
    }
    let own_folders = [&layout.temporary, &layout.cache];
    ruleset
        .handle_access(AccessFs::ResolveUnix | AccessFs::Refer)?
        .create()?
        .add_rules(path_beneath_rules(["/"], AccessFs::Refer))?
        .add_rules(path_beneath_rules(own_folders, AccessFs::ResolveUnix))?
        .restrict_self()?;
    Ok(())
}

fn grant_around_hidden(layout: &Layout, path: &Path, paths: &mut Vec<PathBuf>) {
    if !layout.holds_less(path, Access::Read) {
        paths.push(path.to_owned());
        return;
    }
    for entry in fs::read_dir(path).into_iter().flatten().flatten() {
        let path = entry.path();
        // A right on a symlink would go to its target.
        if !layout.rules.contains_key(&path) && !path.is_symlink() {
            grant_around_hidden(layout, &path, paths);
        }
    }
}
