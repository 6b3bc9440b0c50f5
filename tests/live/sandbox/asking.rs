//! When the user is asked in `auto` mode, in an editor.

use super::machine::scratch_for;
use crate::prelude::*;
use crate::support::model::replies::*;

fn in_auto_mode(replies: impl IntoIterator<Item = Value>) -> (Model, Scratch) {
    let model = Model::new(replies);
    let scratch = scratch_for(&model).with_profile("permission_mode = 'auto'");
    (model, scratch)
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
    editor.answers.push_back("reject_once");
    editor.turn("Go");
    assert_eq!(editor.requests("terminal/create").len(), 1);
    assert!(!scratch.exists("../made"));
    assert_contains(&editor.questions()[0].to_string(), "Read-only file system");
    assert_contains(&model.last_text(), "did not allow it to run outside");
}

#[test]
fn a_command_that_the_sandbox_stops_is_one_question() {
    let (model, scratch) = in_auto_mode([shell("git tag -f mark")]);
    let mut editor = Editor::new(&scratch);
    editor.answers.push_back("allow_always");
    editor.turn("Go");
    assert_eq!(scratch.shell("git tag"), "mark\n");
    model.add_replies([shell("git tag -f mark")]);
    editor.turn("Again");
    assert_eq!(editor.questions().len(), 1);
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
    editor.answers.extend(["allow_auto", "reject_once"]);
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
fn ignored_data_is_either_kept_for_undo_or_asked_about() {
    let (_model, scratch) = in_auto_mode([shell("git clean -fdx")]);
    scratch.shell(
        "printf '*.db\\nphotos\\nnode_modules\\n' >> .git/info/exclude
         echo rows > small.db; truncate -s 40M large.db
         mkdir photos node_modules; touch node_modules/a; cd photos; seq 6000 | xargs touch",
    );
    let mut editor = Editor::new(&scratch);
    editor.answers.push_back("reject_once");
    editor.turn("Go");
    assert_eq!(editor.questions().len(), 1);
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
