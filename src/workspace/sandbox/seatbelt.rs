//! Carries out a layout with macOS's Seatbelt. This has not been run on macOS.

use std::collections::BTreeSet;
use std::ffi::OsString;
use std::path::Path;
use std::process::Command;

use super::layout::{Access, Layout, OBEYED_BY_GIT};

/// What any program needs. Of two rules that match, the later one counts. The kernel's settings are
/// allowed by name, since `kern.procargs2` gives the variables of any process of the user's.
const BASE: &str = r#"(version 1)
(deny default)
(allow process-exec process-fork ipc-posix-sem ipc-posix-shm pseudo-tty user-preference-read file-read*)
(allow signal process-info* (target same-sandbox))
(allow sysctl-read
  (sysctl-name-prefix "hw." "machdep.cpu." "kern.os" "net.routetable." "sysctl.")
  (sysctl-name "kern.argmax" "kern.bootargs" "kern.boottime" "kern.hostname" "kern.maxfiles" "kern.maxfilesperproc"
    "kern.maxproc" "kern.ngroups" "kern.secure_kernel" "kern.usrstack64" "kern.version" "vm.loadavg"))
(allow sysctl-write (sysctl-name "kern.grade_cputype"))
(allow iokit-open (iokit-registry-entry-class "RootDomainUserClient"))
(allow mach-lookup (global-name "com.apple.system.opendirectoryd.libinfo" "com.apple.PowerManagement.control"
  "com.apple.cfprefsd.agent" "com.apple.cfprefsd.daemon" "com.apple.trustd.agent" "com.apple.SecurityServer"))
(allow file-write-data (literal "/dev/null") (subpath "/dev/fd"))
(allow file-write* file-ioctl (literal "/dev/ptmx")
  (require-all (regex #"^/dev/ttys[0-9]+$") (extension "com.apple.sandbox.pty")))
(allow network-bind network-inbound (local ip "localhost:*"))
"#;
const NETWORK: &str = r#"(allow network-outbound (remote ip) (literal "/private/var/run/mDNSResponder"))
(allow network-bind network-inbound (local ip))
(allow system-socket)
(allow mach-lookup (global-name "com.apple.SystemConfiguration.DNSConfiguration" "com.apple.SystemConfiguration.configd"
  "com.apple.networkd" "com.apple.ocspd"))
"#;
/// Of a git folder's objects, only those that git is still writing may be changed or removed.
const GIT_OBJECTS: &str = r#"(deny file-write-data file-write-unlink file-write-mode
  (require-all (subpath OBJECTS) (require-not (regex #"/\.?tmp[_-]|\.(lock|keep)$"))))
"#;

/// The command to which a program and its arguments are to be added.
/// Paths go in as parameters, so that none can be read as part of the profile.
pub fn command(layout: &Layout) -> Command {
    let mut command = Command::new("/usr/bin/sandbox-exec");
    let mut count = 0..;
    let mut name_of = |path: &Path| {
        let index = count.next().unwrap_or_default();
        let mut parameter = OsString::from(format!("-DPATH{index}="));
        parameter.push(path);
        command.arg(parameter);
        format!(r#"(param "PATH{index}")"#)
    };
    let mut profile = BASE.to_owned();
    for (path, access) in &layout.rules {
        let place = name_of(path);
        let is_git_folder = layout.git_folders.contains(path);
        let verb = |is_allowed: bool| if is_allowed { "allow" } else { "deny" };
        let reading = verb(*access >= Access::Read);
        let writing = verb(*access == Access::Write || is_git_folder);
        profile += &format!("({reading} file-read-data (subpath {place}))\n");
        profile += &format!("({writing} file-write* (subpath {place}))\n");
        if is_git_folder {
            for name in OBEYED_BY_GIT {
                profile += &format!(
                    "(deny file-write* (subpath {}))\n",
                    name_of(&path.join(name))
                );
            }
            profile += &GIT_OBJECTS.replace("OBJECTS", &name_of(&path.join("objects")));
            profile += &format!("(deny file-write-unlink (literal {place}))\n");
        }
    }
    // Rules name paths, so a folder must not be renamed with something protected in it.
    let protected = layout.rules.iter().filter(|(_, it)| **it < Access::Write);
    let folders: BTreeSet<&Path> = protected
        .flat_map(|(path, _)| path.ancestors().skip(1))
        .collect();
    for folder in folders
        .into_iter()
        .filter(|it| layout.access_to(it) == Access::Write)
    {
        profile += &format!("(deny file-write-unlink (literal {}))\n", name_of(folder));
    }
    // Some programs list each folder on the way to the project.
    for folder in layout.project.ancestors().skip(1) {
        profile += &format!("(allow file-read-data (literal {}))\n", name_of(folder));
    }
    for port in layout.proxy.iter().chain(&layout.open_ports) {
        profile += &format!("(allow network-outbound (remote ip \"localhost:{port}\"))\n");
    }
    if layout.network {
        profile += NETWORK;
    }
    command.args(["-p", &profile, "--"]);
    command
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_path_never_becomes_part_of_the_profile() {
        let path = r#"/a")) (allow default"#;
        let mut layout = Layout::default();
        layout.widen(path.into(), Access::Write);
        let command = command(&layout);
        let args: Vec<_> = command
            .get_args()
            .map(|arg| arg.to_str().unwrap())
            .collect();
        assert_eq!(args[0], format!("-DPATH0={path}"));
        assert!(args[2].ends_with("(allow file-write* (subpath (param \"PATH0\")))\n"));
        assert!(!args[2].contains("allow default"));
    }
}
