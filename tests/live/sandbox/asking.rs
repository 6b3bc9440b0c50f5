//! When the user is asked in `auto` mode, in an editor.

use super::machine::{self, LEVELS, Level, outside, scratch_for};
use crate::prelude::*;
use crate::support::model::replies::*;

fn in_auto_mode(replies: impl IntoIterator<Item = Value>) -> (Model, Scratch) {
    machine::in_auto_mode(Level::Bubblewrap, replies)
}

#[test]
fn a_task_of_edits_moves_or_tests_asks_nothing() {
    let (_model, scratch) = in_auto_mode([
        edit("src/a", "one", "two"),
        shell("mv src lib"),
        shell("grep -q one lib/a"),
    ]);
    let mut editor = Editor::new(&scratch);
    editor.turn("Go");
    assert_eq!(scratch.read("lib/a"), "two\n");
    assert!(editor.questions().is_empty());
    editor.turn("/undo");
    assert_eq!(scratch.shell("git status --short"), "");
}

#[test]
fn a_command_in_the_editors_terminal_is_confined_too() {
    let (model, scratch) = in_auto_mode([shell("touch ~/made")]);
    let mut editor = Editor::new(&scratch);
    editor.turn("Go");
    assert_eq!(editor.requests("terminal/create").len(), 1);
    assert!(!scratch.exists("../made") && editor.questions().is_empty());
    assert_contains_all(
        &model.last_text(),
        &["refused a change to `~/made`", "outside"],
    );
}

#[test]
fn a_command_that_asks_to_run_outside_is_one_question_and_runs_once() {
    let line = "echo line >> src/a; touch ~/made";
    let (model, scratch) = in_auto_mode([outside(line)]);
    let mut editor = Editor::new(&scratch);
    editor.answers.push_back("allow_always");
    editor.turn("Go");
    assert!(scratch.exists("../made"));
    assert_eq!(scratch.read("src/a"), "one\nline\n");
    model.add_replies([outside(line)]);
    editor.turn("Again");
    assert_eq!(editor.questions().len(), 1);
}

#[test]
fn a_rule_does_not_let_gits_hooks_run_outside() {
    let commit = "git commit -q --allow-empty -m more";
    let (model, scratch) = in_auto_mode([outside(commit)]);
    let config = scratch.read("../.config/do-something/config.toml");
    let rule = "\n[permissions]\nallow = ['git commit *']";
    scratch.write_in_home(".config/do-something/config.toml", config + rule);
    let mut editor = Editor::new(&scratch);
    editor.turn("Go");
    assert!(editor.questions().is_empty());
    scratch.write(".git/hooks/pre-commit", "sh lint.sh");
    model.add_replies([outside(commit)]);
    editor.turn("Again");
    assert_eq!(editor.questions().len(), 1);
}

#[test]
fn a_new_repository_can_be_agreed_to() {
    for (answer, name) in [("allow_once", "new/.git"), ("reject_once", "new/.git.held")] {
        for level in LEVELS {
            let (_model, scratch) = machine::in_auto_mode(level, [shell("git init -q new")]);
            let mut editor = Editor::new(&scratch);
            editor.answers.push_back(answer);
            editor.turn("Go");
            assert_eq!(scratch.shell("ls -d new/.git*").trim(), name);
        }
    }
}

#[test]
fn a_protected_file_that_the_user_adds_meanwhile_is_left_alone() {
    let (_model, scratch) = in_auto_mode([shell(
        "echo 1 > pid; until test -e now; do sleep 0.01; done",
    )]);
    let mut editor = Editor::bare(&scratch);
    let turn = editor.begin("Go");
    scratch.wait_for_pid_in("pid");
    scratch.shell("git worktree add -q .worktrees/fix; mkdir .github; touch .github/ci.yml now");
    editor.finish(turn);
    assert!(editor.questions().is_empty());
    assert!(scratch.exists(".github/ci.yml") && scratch.exists(".worktrees/fix/.git"));
}

#[test]
fn an_edit_of_a_hard_linked_file_is_asked_about_and_keeps_the_link() {
    let (_model, scratch) = in_auto_mode([edit("src/a", "one", "two")]);
    scratch.shell("ln src/a ../cached");
    let mut editor = Editor::bare(&scratch);
    editor.turn("Go");
    assert_contains(&editor.questions()[0].to_string(), "hard link");
    assert_eq!(scratch.read("../cached"), "two\n");
}

#[test]
fn only_the_first_question_offers_auto_mode() {
    let model = Model::new([shell("touch one"), shell("mkdir two")]);
    let scratch = scratch_for(&model);
    let mut editor = Editor::new(&scratch);
    editor.turn("Go");
    let questions = editor.questions().into_iter();
    let offers: Vec<bool> = questions
        .map(|question| question.to_string().contains("allow_auto"))
        .collect();
    assert_eq!(offers, [true, false]);
}

#[test]
fn a_client_that_may_answer_by_kind_is_not_offered_auto_mode() {
    let model = Model::new([shell("touch one")]);
    let scratch = scratch_for(&model);
    let mut editor = Editor::bare(&scratch);
    editor.turn("Go");
    assert_lacks(&editor.questions()[0].to_string(), "allow_auto");
}

#[test]
fn taking_the_offer_confines_that_very_command() {
    let model = Model::new([shell("touch inside ~/outside")]);
    let scratch = scratch_for(&model);
    let mut editor = Editor::new(&scratch);
    editor.answers.push_back("allow_auto");
    editor.turn("Go");
    assert!(scratch.exists("inside") && !scratch.exists("../outside"));
    assert_eq!(editor.option_value("permission_mode"), "auto");
}

#[test]
fn a_cancel_ends_all_that_a_confined_command_started() {
    let (_model, scratch) = in_auto_mode([shell(
        "setsid flock lock sh -c 'echo 1 > pid; sleep 600' & wait",
    )]);
    let mut editor = Editor::bare(&scratch);
    let turn = editor.begin("Go");
    scratch.wait_for_pid_in("pid");
    editor.cancel(turn);
    assert_eq!(scratch.shell("flock -w 30 lock echo free"), "free\n");
}

#[test]
fn a_home_folder_is_never_confined() {
    let (_model, mut scratch) = in_auto_mode([shell("true")]);
    scratch.project = scratch.home.clone();
    let mut editor = Editor::new(&scratch);
    assert_contains(&editor.turn("Go"), "There is no sandbox");
    assert_eq!(editor.questions().len(), 1);
}

#[test]
fn ignored_data_is_either_kept_for_undo_or_out_of_reach() {
    let (model, scratch) = in_auto_mode([shell("git clean -fdx")]);
    scratch.shell(
        "printf '*.db\\nphotos\\nnode_modules\\n' >> .git/info/exclude
         echo rows > small.db; truncate -s 40M large.db
         mkdir photos node_modules; touch node_modules/a; cd photos; seq 6000 | xargs touch",
    );
    let mut editor = Editor::new(&scratch);
    editor.turn("Go");
    assert_contains(&model.last_text(), "refused a change to `large.db`");
    assert!(!scratch.exists("small.db") && !scratch.exists("node_modules"));
    assert_eq!(
        scratch.shell("ls photos | wc -l; wc -c < large.db"),
        "6000\n41943040\n"
    );
    editor.turn("/undo");
    assert_eq!(scratch.read("small.db"), "rows\n");
}

#[test]
fn a_large_ignored_file_that_a_command_made_needs_no_question() {
    let (_model, scratch) = in_auto_mode([shell("truncate -s 40M made.db"), shell("rm made.db")]);
    scratch.write(".gitignore", "*.db");
    let mut editor = Editor::new(&scratch);
    editor.turn("Go");
    assert!(editor.questions().is_empty() && !scratch.exists("made.db"));
}

#[test]
fn a_hook_in_a_git_folder_of_another_name_is_asked_about() {
    let (_model, scratch) = in_auto_mode([write(".bare/hooks/pre-commit", "true")]);
    scratch.shell("mv .git .bare; echo 'gitdir: ./.bare' > .git");
    let mut editor = Editor::new(&scratch);
    editor.answers.push_back("reject_once");
    editor.turn("Go");
    assert!(!scratch.exists(".bare/hooks/pre-commit"));
}
