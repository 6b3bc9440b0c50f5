//! What happens before a turn may end: the check, and the questioning of an answer.

use crate::prelude::*;

/// It passes once the file says "good", and counts its runs.
const CHECK: &str = "echo >> runs; grep good a.py || { cat a.py; exit 1; }";

fn with_check(replies: impl IntoIterator<Item = Value>) -> (Model, Scratch) {
    let (model, scratch) = scripted(replies);
    (model, scratch.with_profile(&format!("check = '{CHECK}'")))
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
    let said = Editor::bare(&scratch).turn("Go");
    assert_contains_all(&model.last_text(), &["Not done yet", "bad\nExit 1."]);
    assert_lacks(&said, "still fails");
}

#[test]
fn the_user_is_told_after_two_rounds() {
    let tries = (0..9).flat_map(|round| [write("a.py", &format!("bad{round}\n")), say("A.")]);
    let (_model, scratch) = with_check(tries);
    assert_contains(&Editor::bare(&scratch).turn("Go"), "still fails");
    assert_eq!(runs(&scratch), 3);
}

#[test]
fn a_model_that_changes_nothing_more_gets_no_second_round() {
    let (_model, scratch) = with_check([write("a.py", "bad\n")]);
    assert_contains(&Editor::bare(&scratch).turn("Go"), "still fails");
    assert_eq!(runs(&scratch), 1);
}

#[test]
fn the_failure_of_an_earlier_turn_is_not_handed_back_again() {
    let (model, scratch) = with_check([write("a.py", "bad\n")]);
    let mut editor = Editor::bare(&scratch);
    editor.turn("Go");
    model.add_replies([write("b.py", "other\n")]);

    assert_contains(&editor.turn("More"), "still fails");
    assert_eq!(model.last_text().matches("Not done yet").count(), 1);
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
fn a_false_claim_is_questioned() {
    let (model, scratch) = scripted([say("I updated a.py."), write("a.py", "x\n")]);
    Editor::bare(&scratch).turn("Go");
    assert_contains(&model.last_text(), "No file has been changed");
}

#[test]
fn the_user_is_told_of_a_claim_that_stays_false() {
    let (model, scratch) = scripted([forever(say("I updated a.py."))]);
    assert_contains(&Editor::bare(&scratch).turn("Go"), "No file was changed");
    assert_eq!(model.requests().len(), 2);
}

#[test]
fn an_answer_about_an_earlier_turn_is_not_questioned() {
    let (model, scratch) = scripted([say("I updated a.py.")]);
    Editor::bare(&scratch).turn("What did you do?");
    assert_eq!(model.requests().len(), 1);
}

#[test]
fn a_described_call_makes_the_next_step_a_call() {
    let described = say("Run {'name': 'write_file', 'arguments': {'path': 'a'}} to do so.");
    let (model, scratch) = scripted([described, write("a", "x\n")]);
    Editor::bare(&scratch).turn("Create a");
    let requests = model.requests();
    assert_eq!(requests[1]["tool_choice"], "required");
    assert_eq!(requests[2].get("tool_choice"), None);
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
fn the_thinking_budget_follows_the_speed_of_an_earlier_thread() {
    let timings = json!({"timings": {"predicted_n": 50, "predicted_per_second": 30.0}});
    let timed = json!({"raw": [format!("data: {timings}\n\ndata: [DONE]\n\n")]});
    let model = Model::new([timed]).like_llama(8192);
    let scratch = Scratch::for_model(&model);
    Editor::bare(&scratch).turn("Go");
    Editor::bare(&scratch).turn("Go");
    assert_eq!(model.last_request()["thinking_budget_tokens"], 2700);
}

#[test]
fn a_prompt_about_a_failing_test_comes_with_the_command_to_run() {
    let (model, scratch) = with_check([]);
    Editor::bare(&scratch).turn("Why does a test fail?");
    assert_contains(&model.last_text(), &format!("Run `{CHECK}` first"));
}

#[test]
fn a_guided_model_may_stop_after_a_rejection() {
    let (model, scratch) = scripted([write("a", "x\n"), say("You rejected it.")]);
    let scratch = scratch.with_profile("tool_protocol = 'text'");
    let mut editor = Editor::bare(&scratch);
    editor.answers = ["reject_once"].into();
    editor.turn("Create a");
    assert_eq!(model.requests().len(), 2);
}

#[test]
fn a_command_that_failed_may_still_bear_out_a_claim() {
    let (_model, scratch) = scripted([shell("echo x > a; false"), forever(say("I updated a."))]);
    assert_eq!(Editor::bare(&scratch).turn("Create a"), "I updated a.");
}

#[test]
fn a_summary_of_changes_is_no_claim() {
    let (model, scratch) = scripted([say("- Added a retry loop")]);
    Editor::bare(&scratch).turn("Summarise the release notes.");
    assert_eq!(model.requests().len(), 1);
}

#[test]
fn a_failure_with_another_value_is_new() {
    let (model, scratch) = with_check([write("a.py", "bad = 3\n")]);
    let mut editor = Editor::bare(&scratch);
    editor.turn("Go");
    model.add_replies([write("a.py", "bad = 4\n")]);
    editor.turn("More");
    assert_eq!(model.last_text().matches("Not done yet").count(), 2);
}

#[test]
fn a_failing_test_that_is_declared_fine_is_run_all_the_same() {
    let (model, scratch) = scripted([forever(say("The test passes as written."))]);
    let scratch = scratch.with_profile("check = 'echo WRONG; false'");
    let said = Editor::bare(&scratch).turn("The sum test fails. Fix it.");
    assert_contains(&model.last_text(), "fails.\n```\nWRONG");
    assert_contains(&said, "still fails");
}

#[test]
fn a_question_about_a_failing_test_runs_no_check() {
    let (_model, scratch) = scripted([]);
    let scratch = scratch.with_profile("check = 'touch ran'");
    Editor::bare(&scratch).turn("Why does the sum test fail?");
    assert!(!scratch.exists("ran"));
}
