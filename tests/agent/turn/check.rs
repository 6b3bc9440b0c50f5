//! What happens before a turn may end: the check, and the last card.

use crate::prelude::*;

/// It passes once the file says "good", and counts its runs.
const CHECK: &str = "echo >> runs; grep good a.py || { cat a.py; exit 1; }";

fn with_check(replies: impl IntoIterator<Item = Value>) -> (Model, Scratch) {
    let (model, scratch) = scripted(replies);
    (model, scratch.with_profile(&format!("check = '{CHECK}'")))
}

fn last_card_after(editor: &mut Editor, prompt: &str) -> String {
    editor.turn(prompt);
    editor.cards().last().unwrap()["title"]
        .as_str()
        .unwrap()
        .into()
}

fn runs(scratch: &Scratch) -> usize {
    if scratch.exists("runs") {
        scratch.read("runs").len()
    } else {
        0
    }
}

#[test]
fn a_passing_check_costs_no_request() {
    let (model, scratch) = with_check([write("a.py", "good\n")]);
    assert_eq!(Editor::bare(&scratch).turn("Go"), "Done.");
    assert_eq!(runs(&scratch), 1);
    assert_eq!(model.requests().len(), 2);
}

#[test]
fn the_check_leaves_the_cache_whole() {
    let (model, scratch) = with_check([write("a.py", "bad\n"), say("A."), write("a.py", "good\n")]);
    let mut editor = Editor::bare(&scratch);
    editor.turn("Go");
    editor.turn("Thanks");
    model.assert_each_request_extends_the_last();
}

#[test]
fn a_failure_is_handed_back() {
    let (model, scratch) = with_check([write("a.py", "bad\n"), say("A."), write("a.py", "good\n")]);
    Editor::bare(&scratch).turn("Go");
    assert_contains_all(&model.last_text(), &["After your edits", "bad\nExit 1."]);
}

#[test]
fn the_user_is_told_after_two_rounds() {
    let tries = (0..3).flat_map(|round| [write("a.py", &format!("bad{round}\n")), say("A.")]);
    let (_model, scratch) = with_check(tries);
    assert_contains(
        &last_card_after(&mut Editor::bare(&scratch), "Go"),
        "the check fails",
    );
    assert_eq!(runs(&scratch), 3);
}

#[test]
fn a_model_that_changes_nothing_more_gets_no_second_round() {
    let (_model, scratch) = with_check([write("a.py", "bad\n"), say("Done."), say("It fails.")]);
    assert_contains(
        &last_card_after(&mut Editor::bare(&scratch), "Go"),
        "the check fails",
    );
    assert_eq!(runs(&scratch), 1);
}

#[test]
fn the_failure_of_an_earlier_turn_is_not_handed_back_again() {
    let (model, scratch) = with_check([write("a.py", "bad\n"), say("Done."), say("It fails.")]);
    let mut editor = Editor::bare(&scratch);
    editor.turn("Go");
    model.add_replies([write("b.py", "other\n")]);

    assert_contains(&last_card_after(&mut editor, "More"), "the check fails");
    assert_eq!(model.last_text().matches("After your edits").count(), 1);
}

#[test]
fn a_check_that_the_model_has_just_passed_is_not_run_again() {
    let (_model, scratch) = with_check([write("a.py", "good\n"), shell(CHECK)]);
    Editor::bare(&scratch).turn("Go");
    assert_eq!(runs(&scratch), 1);
}

#[test]
fn a_turn_that_edits_only_prose_is_not_checked() {
    let (_model, scratch) = with_check([write("README.md", "Hello\n")]);
    Editor::bare(&scratch).turn("Go");
    assert_eq!(runs(&scratch), 0);
}

#[test]
fn a_rejected_check_does_not_run() {
    let (_model, scratch) = with_check([write("a.py", "bad\n")]);
    let mut editor = Editor::bare(&scratch);
    editor.answers = ["allow_once", "reject_once"].into();
    assert_contains(&editor.turn("Go"), "unchecked");
    assert_eq!(runs(&scratch), 0);
}

#[test]
fn a_check_whose_program_is_missing_is_not_handed_back() {
    let (model, scratch) = scripted([write("a.py", "x\n")]);
    let scratch = scratch.with_profile("check = 'no-such-program'");
    assert_contains(&Editor::bare(&scratch).turn("Go"), "unchecked");
    assert_eq!(model.requests().len(), 2);
}

#[test]
fn an_empty_check_turns_the_projects_own_off() {
    for (profile, questions) in [("", 2), ("check = ''", 1)] {
        let (_model, scratch) = scripted([write("a.py", "x\n")]);
        let scratch = scratch.with_profile(profile);
        scratch.write("Makefile", "test:\n\ttrue\n");
        let mut editor = Editor::bare(&scratch);
        editor.turn("Go");
        assert_eq!(editor.questions().len(), questions, "{profile}");
    }
}

#[test]
fn a_cloned_repository_cannot_name_the_check() {
    let (_model, scratch) = scripted([write("a.py", "x\n")]);
    scratch.write(
        "do-something/config.toml",
        "[profiles.local]\ncheck = 'touch ran'",
    );
    assert_contains(&Editor::bare(&scratch).turn("Go"), "profiles.local.check");
    assert!(!scratch.exists("ran"));
}

#[test]
fn the_turn_ends_with_the_files_that_really_changed() {
    let (_model, scratch) = scripted([
        write("new", "x\n"),
        edit("kept", "1", "2"),
        edit("kept", "2", "1"),
        edit("kept", "absent", "3"),
    ]);
    scratch.write("kept", "1\n");
    let mut editor = Editor::bare(&scratch);
    editor.turn("Go");
    assert_eq!(editor.cards().last().unwrap()["title"], "Changed `new`");
}

#[test]
fn a_failure_with_another_value_is_new() {
    let (model, scratch) = with_check([write("a.py", "bad = 3\n"), say("Done."), say("It fails.")]);
    let mut editor = Editor::bare(&scratch);
    editor.turn("Go");
    model.add_replies([write("a.py", "bad = 4\n"), say("Done."), say("It fails.")]);
    editor.turn("More");
    assert_eq!(model.last_text().matches("After your edits").count(), 2);
}

#[test]
fn a_claim_in_any_language_is_followed_by_the_fact() {
    let (model, scratch) = scripted([say("我已经修改了 a.py，错误已修复。")]);
    let card = last_card_after(&mut Editor::bare(&scratch), "修复 a.py 里的错误");
    assert_eq!(card, "No file changed");
    assert_eq!(model.requests().len(), 1);
}

#[test]
fn a_capable_model_gets_the_prompt_as_it_was_typed() {
    const PROMPT: &str = "Install the dependencies, and make the failing tests pass.";
    let (model, scratch) = with_check([say("I added a test earlier.")]);
    Editor::bare(&scratch).turn(PROMPT);
    assert_eq!(model.requests().len(), 1);
    assert_eq!(model.last_request()["messages"][1]["content"], PROMPT);
    assert_eq!(runs(&scratch), 0);
}

#[test]
fn a_failure_that_the_model_has_seen_is_not_sent_again() {
    let (model, scratch) = with_check([write("a.py", "bad\n"), shell(CHECK), say("It is red.")]);
    let card = last_card_after(&mut Editor::bare(&scratch), "I want to see it fail first");
    assert_contains(&card, "the check fails");
    assert_eq!((model.requests().len(), runs(&scratch)), (3, 1));
}

#[test]
fn the_end_event_has_the_check_and_the_whole_answer() {
    let (model, scratch) =
        with_check([write("a.py", "bad\n"), say("It is red."), say("As asked.")]);
    let output = scratch.run(&["run", "--json", "--permission-mode", "client", "Go"]);
    let end: Value = serde_json::from_str(output.stdout.lines().last().unwrap()).unwrap();
    assert_eq!(end["answer"], "It is red.\n\nAs asked.");
    assert_eq!(
        (&end["check"], &end["attempts"]),
        (&json!("failed"), &json!(1))
    );
    assert_contains(&model.last_text(), "changes nothing of what the user asked");
}

#[test]
fn a_suite_that_has_just_passed_through_a_pipe_is_not_run_again() {
    let (_model, scratch) = scripted([write("a.py", "x\n"), shell("./suite 2>&1 | tail -1")]);
    let scratch = scratch.with_profile("check = './suite'");
    scratch.shell("printf 'echo >> runs; echo 3 passed in 0.1s' > suite; chmod +x suite");
    assert_contains(
        &last_card_after(&mut Editor::bare(&scratch), "Go"),
        "the check passes",
    );
    assert_eq!(runs(&scratch), 1);
}

#[test]
fn a_file_that_a_command_has_shown_whole_may_be_rewritten() {
    let (_model, scratch) = scripted([shell("cat m.py"), write("m.py", "from n import *\n")]);
    scratch.write("m.py", "def f():\n    pass\n\ndef g():\n    pass\n");
    Editor::bare(&scratch).turn("Make it a shim");
    assert_eq!(scratch.read("m.py"), "from n import *\n");
}

#[test]
fn a_rewrite_with_a_string_in_the_place_of_code_is_refused() {
    const FILE: &str = "def f():\n    return 1\n\ndef g():\n    return 2\n";
    let lazy = "def f():\n    return 3\n\n\"\"\"... Rest wie gehabt ...\"\"\"\n";
    let (model, scratch) = scripted([read("m.py"), write("m.py", lazy), write("m.py", lazy)]);
    scratch.write("m.py", FILE);
    Editor::bare(&scratch).turn("Go");
    assert_contains(&model.tool_results()[2], "stands in for real code");
    assert_eq!(scratch.read("m.py"), FILE);
}
