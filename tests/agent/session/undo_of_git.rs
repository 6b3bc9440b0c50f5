//! `/undo` and `/redo` of what commands did to a repository.

use crate::prelude::*;

const REPOSITORY: &str =
    "git config --global user.name Ann; git config --global user.email a@a.test
    git init -qb main; echo one > a; git add a; git commit -qm One
    git checkout -qb other; echo two > a; git commit -qam Two; git checkout -q main
    echo stashed > a; git stash -q; echo staged > b; git add b; echo mine > c";
const STATE: &str =
    "git status; git show-ref; git stash list; git ls-files -s; cat a b c 2>&1 || true";

fn after(line: &str) -> (Model, Scratch, String, Editor) {
    let (model, scratch) = scripted_in_mode("client", [shell(line)]);
    scratch.shell(REPOSITORY);
    let before = scratch.shell(STATE);
    let mut editor = Editor::bare(&scratch);
    editor.turn("Go");
    (model, scratch, before, editor)
}

#[test]
fn gits_own_state_is_undone_then_redone() {
    for line in [
        "git checkout other",
        "git checkout -b new; git add .; git commit -m New; git tag mark",
        "git branch -D other; git pack-refs --all",
        "git stash -u",
        "git stash pop",
        "git reset --hard other; git checkout --detach",
        "echo three > a; git commit -am Three; git merge other",
        "echo three > a; git commit -am Three; git rebase other",
    ] {
        let (_model, scratch, before, mut editor) = after(line);
        let changed = scratch.shell(STATE);
        assert_ne!(changed, before, "{line}");
        let report = editor.turn("/undo");
        assert_eq!(scratch.shell(STATE), before, "{line}\n{report}");
        let report = editor.turn("/redo");
        assert_eq!(scratch.shell(STATE), changed, "{line}\n{report}");
    }
}

#[test]
fn undo_stops_where_the_user_has_built_on_a_commit() {
    for later in [
        "git commit -q --allow-empty -m Mine",
        "git checkout -qb mine",
    ] {
        let (_model, scratch, _, mut editor) = after("echo new > a; git commit -am New");
        scratch.shell(later);
        let state = scratch.shell(STATE);
        assert_contains(&editor.turn("/undo"), "Nothing was taken back");
        assert_eq!(scratch.shell(STATE), state);
    }
}

#[test]
fn the_users_commit_during_a_command_stays() {
    let line = "git status; echo 1 > pid; until test -e .git/now; do sleep 0.01; done";
    let (_model, scratch) = scripted_in_mode("client", [shell(line)]);
    scratch.shell(REPOSITORY);
    let mut editor = Editor::bare(&scratch);
    let turn = editor.begin("Go");
    scratch.wait_for_pid_in("pid");
    scratch.shell("git commit -qm Mine; touch .git/now");
    editor.finish(turn);
    editor.turn("/undo");
    assert_eq!(scratch.shell("git log -1 --format=%s"), "Mine\n");
}
