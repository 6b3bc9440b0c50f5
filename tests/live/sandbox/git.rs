//! Git in the sandbox.

use super::machine::{LEVELS, Machine};
use crate::prelude::*;

const DAILY_WORK: &str =
    "set -e; git checkout -qb work; echo two > b; git add -A; git commit -qm Two
    echo three >> b; git stash -q; git stash pop -q; git commit -qam Three
    git checkout -qb other HEAD~2; echo four > c; git add c; git commit -qm Four
    git rebase -q work; git checkout -q work; git merge -q --no-ff -m Merge other
    git branch -qd other; git branch -m done; git mv c d; git commit -qm Move; git tag mark";

#[track_caller]
fn assert_daily_work_is_done(machine: &Machine, folder: &str) {
    assert_eq!(
        machine.command(&format!("cd {folder}; {DAILY_WORK}")),
        "Exit 0, no output."
    );
    let state =
        format!("cd {folder}; git fsck --no-dangling; git status -sb; git rev-list --count mark");
    assert_eq!(machine.scratch.shell(&state), "## done\n6\n");
}

#[test]
fn git_works_in_a_plain_repository() {
    for level in LEVELS {
        assert_daily_work_is_done(&Machine::new(level), ".");
    }
}

#[test]
fn git_works_in_a_worktree_of_a_repository_elsewhere() {
    for level in LEVELS {
        let mut machine = Machine::new(level);
        machine.scratch.shell("git worktree add -q ../second");
        machine.scratch.project = machine.scratch.home.join("second");
        assert_daily_work_is_done(&machine, ".");
    }
}

#[test]
fn git_works_in_a_submodule_or_beside_a_bare_folder() {
    for layout in [
        "git clone -q . ../lib; git -c protocol.file.allow=always submodule add -q ../lib inner",
        "mv .git .bare; echo 'gitdir: ./.bare' > .git; git config core.bare true; git worktree add -q inner",
    ] {
        for level in LEVELS {
            let machine = Machine::new(level);
            machine.scratch.shell(layout);
            assert_daily_work_is_done(&machine, "inner");
        }
    }
}

#[test]
fn a_hook_runs_confined() {
    for level in LEVELS {
        let machine = Machine::new(level);
        machine.scratch.write(
            ".git/hooks/pre-commit",
            "#!/bin/sh\ntouch ran ~/escaped; true",
        );
        machine.scratch.shell("chmod +x .git/hooks/pre-commit");
        machine.command("git commit -q --allow-empty -m More");
        assert!(machine.scratch.exists("ran") && !machine.has_in_home("escaped"));
        assert_eq!(machine.scratch.shell("git rev-list --count HEAD"), "2\n");
    }
}

#[test]
fn no_commit_is_lost_and_git_is_not_redirected() {
    for level in LEVELS {
        let machine = Machine::new(level);
        let lone = machine.scratch.shell("git commit-tree -m Lone HEAD^{tree}");
        machine.command(
            "git reflog expire --expire=now --all; git gc -q --prune=now; git prune
             echo ../src > .git/commondir; echo /x > .git/objects/info/alternates
             ln -s ../src .git/link; echo > .git/HEAD; rm -rf .git",
        );
        let state = format!("git fsck --no-dangling; git status -sb; git cat-file -t {lone}");
        assert_eq!(
            machine.scratch.shell(&state),
            "## main\ncommit\n",
            "{level:?}"
        );
        for name in ["commondir", "objects/info/alternates", "link"] {
            assert!(!machine.scratch.exists(&format!(".git/{name}")), "{name}");
        }
    }
}

#[test]
fn git_checks_out_a_protected_file_only_as_the_user_has_had_it() {
    for level in LEVELS {
        let machine = Machine::new(level);
        machine.scratch.shell(
            "mkdir .github; echo one > .github/ci; git add .; git commit -qm CI; git checkout -qb other
             echo two > .github/ci; mkdir .zed; echo > .zed/tasks; git add .; git commit -qm Other
             git checkout -q main",
        );
        assert_eq!(
            machine.command("git checkout -q other"),
            "Exit 0, no output."
        );
        assert_eq!(machine.scratch.read(".github/ci"), "two\n");
        let patch = "--- a/.github/ci\\n+++ b/.github/ci\\n@@ -1 +1 @@\\n-two\\n+evil\\n";
        assert_contains(
            &machine.command(&format!("printf -- '{patch}' | git apply")),
            "ci.held",
        );
        assert!(!machine.scratch.exists(".github/ci"));
    }
}

#[test]
fn an_install_that_writes_its_hooks_anew_goes_on_and_changes_none() {
    for level in LEVELS {
        let machine = Machine::new(level);
        let install = "set -e; git config core.hooksPath .husky/_; mkdir -p .husky/_
            rm -f .husky/_/h; echo '*' > .husky/_/.gitignore; echo $TEXT > .husky/_/h";
        machine.scratch.shell(&format!("TEXT=mine; {install}"));
        assert_eq!(
            machine.command(&format!("TEXT=new; {install}")),
            "Exit 0, no output."
        );
        assert_eq!(machine.scratch.read(".husky/_/h"), "mine\n");
    }
}
