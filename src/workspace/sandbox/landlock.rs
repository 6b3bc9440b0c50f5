//! Carries out a layout with Landlock, which needs no namespaces.
//!
//! Landlock's rules only add rights. So a folder that holds something to protect gets no rights
//! itself, and each of its other entries does. No file can be created directly in such a folder.

use std::fs;
use std::io::IsTerminal;
use std::path::{Path, PathBuf};

use anyhow::{Context, Result};
use landlock::{
    ABI, Access as _, AccessFs, CompatLevel, Compatible, Ruleset, RulesetAttr, RulesetCreatedAttr,
    Scope, path_beneath_rules,
};

use super::layout::{Access, Layout};

/// Before this version, which came with Linux 6.2, a command could truncate any file.
const OLDEST: ABI = ABI::V3;
const DEVICES: &[&str] = &[
    "/dev/null",
    "/dev/zero",
    "/dev/full",
    "/dev/random",
    "/dev/urandom",
];

/// Restricts this process and all that it starts.
pub fn restrict(layout: &Layout) -> Result<()> {
    let mut layout = layout.clone();
    layout.rules.insert("/dev".into(), Access::Hidden);
    layout.rules.entry("/".into()).or_insert(Access::Read);
    let mut writable = granted(&layout, Access::Write);
    writable.extend(DEVICES.iter().map(PathBuf::from));
    if std::io::stdout().is_terminal() {
        writable.push("/dev/stdout".into());
    }
    let readable = granted(&layout, Access::Read);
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
        .restrict_self()?;
    Ok(())
}

/// The paths below which everything has at least this access.
fn granted(layout: &Layout, access: Access) -> Vec<PathBuf> {
    let mut paths = Vec::new();
    for (path, _) in layout.rules.iter().filter(|(_, given)| **given >= access) {
        grant_around_exceptions(layout, path, access, &mut paths);
    }
    paths
}

fn grant_around_exceptions(layout: &Layout, path: &Path, access: Access, paths: &mut Vec<PathBuf>) {
    let mut rules = layout.rules.iter();
    if !rules.any(|(below, given)| *given < access && below.starts_with(path)) {
        paths.push(path.to_owned());
        return;
    }
    for entry in fs::read_dir(path).into_iter().flatten().flatten() {
        let path = entry.path();
        // A right on a symlink would go to its target.
        if !layout.rules.contains_key(&path) && !path.is_symlink() {
            grant_around_exceptions(layout, &path, access, paths);
        }
    }
}
