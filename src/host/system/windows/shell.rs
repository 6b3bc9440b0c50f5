//! Git Bash, in which commands run so that the permission rules hold.

use std::path::{Path, PathBuf};

use anyhow::{Context, Result, ensure};
use tokio::process::Command;
use windows_registry::{CURRENT_USER, LOCAL_MACHINE};

use crate::host::Env;

/// Variables for a child that starts in the project. Without this one, a script such as `npx.cmd` would
/// run a `node.cmd` from there.
pub const CHILD_VARIABLES: [(&str, &str); 1] = [("NoDefaultCurrentDirectoryInExePath", "1")];

const BASH_VARIABLE: &str = "DO_SOMETHING_BASH";
const LINE_VARIABLE: &str = "DO_SOMETHING_LINE";

/// The shell's name, for the model.
pub fn shell_name() -> &'static str {
    "bash"
}

/// The shell that runs command lines. A `bash` on the PATH is not taken, since that is mostly WSL's.
pub fn shell(env: &Env) -> Result<PathBuf> {
    if let Some(named) = env.get_os(BASH_VARIABLE) {
        let named = PathBuf::from(named);
        ensure!(
            named.is_file(),
            "commands need Git Bash, but {BASH_VARIABLE} names `{}`, which is no file. Set it to the path of bash.exe",
            named.display()
        );
        return Ok(named);
    }
    let tops = tops_of_git_on_path(env)
        .into_iter()
        .chain(registered_tops_of_git());
    let mut programs = tops.map(|top| top.join(r"bin\bash.exe"));
    programs.find(|it| it.is_file()).with_context(|| {
        format!(
            "commands need Git Bash, which was not found. Install it with `winget install Git.Git`, \
             or set {BASH_VARIABLE} to the path of its bash.exe"
        )
    })
}

/// The folder on the PATH is Git's `cmd` or `mingw64\bin`, so its top is one or two folders higher.
fn tops_of_git_on_path(env: &Env) -> Vec<PathBuf> {
    let mut tops = Vec::new();
    for folder in env.folders("PATH") {
        if folder.join("git.exe").is_file() {
            tops.extend(folder.ancestors().skip(1).take(2).map(Path::to_owned));
        }
    }
    tops
}

fn registered_tops_of_git() -> impl Iterator<Item = PathBuf> {
    [CURRENT_USER, LOCAL_MACHINE]
        .into_iter()
        .filter_map(|root| {
            let key = root.open(r"SOFTWARE\GitForWindows").ok()?;
            key.get_string("InstallPath").ok().map(PathBuf::from)
        })
}

/// An editor's terminal is not used. It would quote the line for a shell of its own choice, so that another
/// line might run than the one that was allowed.
pub fn shell_for_editors() -> Option<&'static str> {
    None
}

/// Has the shell run a line. It goes in a variable, because Git Bash changes the backslashes, quotes and
/// wildcards in its arguments.
pub fn give_line(shell: &mut Command, line: &str) {
    let script = format!(r#"eval "unset {LINE_VARIABLE}; ${LINE_VARIABLE}""#);
    shell.args(["-c", &script]).env(LINE_VARIABLE, line);
}
