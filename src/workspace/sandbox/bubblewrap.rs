//! Carries out a layout with bubblewrap, which builds the command a file system of its own.

use std::collections::BTreeMap;
use std::path::{Path, PathBuf};
use std::process::Command;

use super::enter::Orders;
use super::layout::{Access, Layout, TEMPORARY};

/// The command to which a program and its arguments are to be added.
pub fn command(program: &Path, orders: &Orders) -> Command {
    let layout = &orders.layout;
    let mut command = Command::new(program);
    command.args(["--unshare-all", "--cap-drop", "ALL"]);
    if layout.network || orders.loopback.is_some() {
        command.arg("--share-net");
    }
    command.args(["--ro-bind", "/", "/", "--dev", "/dev", "--proc", "/proc"]);
    if orders.is_in_our_group {
        // A new session would leave the group. This keeps the user's terminal out of reach too.
        command.args(["--ro-bind", "/dev/null", "/dev/tty"]);
    } else {
        command.args(["--die-with-parent", "--new-session"]);
    }
    command.arg("--bind").arg(&layout.temporary).arg(TEMPORARY);

    let mut hidden_folders = Vec::new();
    for (path, access) in mounts(layout) {
        match access {
            Access::Write => command.arg("--bind").arg(&path),
            Access::Read => command.arg("--ro-bind").arg(&path),
            Access::Hidden if path.is_dir() => {
                hidden_folders.push(path.clone());
                command.arg("--tmpfs")
            }
            Access::Hidden => match layout.stand_ins.get(&path) {
                Some(stand_in) => command.arg("--ro-bind").arg(stand_in),
                None => command.args(["--ro-bind", "/dev/null"]),
            },
        };
        command.arg(&path);
    }
    for (usual, private) in &layout.private_caches {
        command.arg("--bind").arg(private).arg(usual);
    }
    for (link, target) in &layout.links {
        if layout.access_to(link) == Access::Hidden && link.parent() != Some(TEMPORARY.as_ref()) {
            command.arg("--symlink").arg(target).arg(link);
        }
    }
    // A write into a hidden folder must fail. Otherwise it would seem to work, and be lost.
    for folder in hidden_folders {
        command.arg("--remount-ro").arg(folder);
    }
    command.arg("--chdir").arg(&layout.project).arg("--");
    command
}

/// The layout's rules, fitted to a `/tmp` that the command can write.
fn mounts(layout: &Layout) -> BTreeMap<PathBuf, Access> {
    let mut mounts = layout.rules.clone();
    mounts.remove(&layout.temporary);
    if mounts.get(Path::new(TEMPORARY)) == Some(&Access::Hidden) {
        mounts.remove(Path::new(TEMPORARY));
    }
    // The way to anything under /tmp becomes a mount too, so that no command can redirect it.
    let ways: Vec<PathBuf> = mounts
        .keys()
        .filter_map(|path| path.strip_prefix(TEMPORARY).ok()?.iter().next())
        .map(|first| Path::new(TEMPORARY).join(first))
        .collect();
    for way in ways {
        let access = layout.access_to(&way);
        mounts.entry(way).or_insert(access);
    }
    mounts
}
