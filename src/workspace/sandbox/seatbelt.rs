//! Carries out a layout with macOS's Seatbelt. This has not been run on macOS.

use std::ffi::OsString;
use std::process::Command;

use super::layout::{Access, Layout};

/// What any program needs. Of two rules that match, the later one counts.
const BASE: &str = r#"(version 1)
(deny default)
(allow process-exec process-fork sysctl-read ipc-posix-sem file-read*)
(allow signal process-info* (target same-sandbox))
(allow mach-lookup (global-name "com.apple.system.opendirectoryd.libinfo"))
(allow file-write-data (literal "/dev/null") (subpath "/dev/fd"))
"#;
const NETWORK: &str = r#"(allow network-outbound (remote ip) (literal "/private/var/run/mDNSResponder"))
(allow network-bind network-inbound (local ip))
(allow system-socket)
(allow mach-lookup (global-name "com.apple.trustd.agent"))
"#;

/// The command to which a program and its arguments are to be added.
/// Paths go in as parameters, so that none can be read as part of the profile.
pub fn command(layout: &Layout) -> Command {
    let mut command = Command::new("/usr/bin/sandbox-exec");
    let mut profile = BASE.to_owned();
    for (index, (path, access)) in layout.rules.iter().enumerate() {
        let mut parameter = OsString::from(format!("-DPATH{index}="));
        parameter.push(path);
        command.arg(parameter);

        let place = format!(r#"(subpath (param "PATH{index}"))"#);
        let reading = if *access >= Access::Read {
            "allow"
        } else {
            "deny"
        };
        let writing = if *access == Access::Write {
            "allow"
        } else {
            "deny"
        };
        profile +=
            &format!("({reading} file-read-data {place})\n({writing} file-write* {place})\n");
    }
    // Rules name paths, so a folder must not be renamed with something protected in it.
    let protected = layout
        .rules
        .iter()
        .filter(|(_, access)| **access < Access::Write);
    let folders = protected.flat_map(|(path, _)| path.ancestors().skip(1));
    for (index, folder) in folders
        .filter(|folder| layout.access_to(folder) == Access::Write)
        .enumerate()
    {
        let mut parameter = OsString::from(format!("-DFOLDER{index}="));
        parameter.push(folder);
        command.arg(parameter);
        profile += &format!("(deny file-write-unlink (literal (param \"FOLDER{index}\")))\n");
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
