//! A model that errs gets advice, and one that goes nowhere gets a nudge and then an honest stop.

use crate::prelude::*;

/// Repeats the reply for ever. Checks the nudge, the stop reason and what the user is told.
#[track_caller]
fn check_gives_up(reply: Value, nudge: &str, stop: &str, said: &str) {
    let (model, scratch) = scripted([forever(reply)]);
    let mut editor = Editor::new(&scratch);
    assert_eq!(editor.prompt("Go"), stop);
    assert_contains(&model.last_text(), nudge);
    assert_contains(&editor.text(), said);
    assert!(model.requests().len() <= 6);
    model.assert_each_request_extends_the_last();
}

#[test]
fn empty_replies_end_the_turn() {
    check_gives_up(say(""), "was empty", "error", "empty reply");
}

#[test]
fn replies_of_nothing_but_reasoning_end_the_turn() {
    let reply = json!({"deltas": [{"reasoning_content": "Hmm."}], "finish": "stop"});
    check_gives_up(reply, "was empty", "error", "empty reply");
}

#[test]
fn replies_that_repeat_one_sentence_end_the_turn() {
    let reply = say(&"Once more. ".repeat(500));
    check_gives_up(
        reply,
        "repeating yourself",
        "max_tokens",
        "repeating itself",
    );
}

#[test]
fn a_repeated_call_ends_the_turn() {
    check_gives_up(
        read("missing"),
        "same result",
        "max_turn_requests",
        "repeating a call",
    );
}

#[test]
fn calls_of_an_unknown_tool_end_the_turn() {
    let reply = call("nope", json!({}));
    check_gives_up(
        reply,
        "The tools are: read_file",
        "max_turn_requests",
        "not valid",
    );
}

#[test]
fn calls_that_are_always_cut_off_end_the_turn() {
    let function = json!({"name": "write_file", "arguments": "{\"path\": \"a"});
    let reply = json!({"deltas": [{"tool_calls": [{"function": function}]}], "finish": "length"});
    check_gives_up(reply, "smaller pieces", "max_tokens", "cut off");
}

#[test]
fn an_edit_that_keeps_being_reversed_is_a_loop() {
    let flips = (0..40).flat_map(|_| [edit("a", "x", "y"), edit("a", "y", "x")]);
    let (model, scratch) = scripted(flips);
    scratch.write("a", "x");
    assert_eq!(Editor::bare(&scratch).prompt("Go"), "max_turn_requests");
    assert!(model.requests().len() < 16);
    model.forget_unused_replies();
}

/// How many requests a turn takes if the model always says this.
fn requests_for_answer(text: &str) -> usize {
    let (model, scratch) = scripted([forever(say(text))]);
    Editor::bare(&scratch).turn("Go");
    model.requests().len()
}

#[test]
fn a_bare_announcement_is_nudged_once() {
    assert_eq!(requests_for_answer("Now let me read the config:"), 2);
}

#[test]
fn an_answer_that_only_sounds_like_an_announcement_is_not_nudged() {
    assert_eq!(requests_for_answer("I'll fix it if you agree."), 1);
    assert_eq!(
        requests_for_answer("It is fixed. Let me know if it fails."),
        1
    );
}

#[track_caller]
fn check_result(reply: Value, expected: &str) {
    let (model, scratch) = scripted([reply]);
    scratch.write("src/main.rs", "fn main() {\n    let total = 1;\n}\n");
    Editor::bare(&scratch).turn("Go");
    assert_contains(&model.tool_results()[0], expected);
}

#[test]
fn a_wrong_path_gets_the_likely_one() {
    check_result(read("main.rs"), "Did you mean `src/main.rs`?");
}

#[test]
fn reading_a_folder_lists_it() {
    check_result(read("src"), "is a folder. It holds:\nsrc/main.rs");
}

#[test]
fn a_missing_argument_gets_the_tools_signature() {
    let advice = "`path` is missing. Call read_file(path, line?, limit?)";
    check_result(call("read_file", json!({})), advice);
}

#[test]
fn an_argument_of_the_wrong_type_gets_the_right_type() {
    let reply = call("read_file", json!({"path": "src/main.rs", "line": "top"}));
    check_result(reply, "must be of type \"integer\"");
}

#[test]
fn a_call_in_another_agents_spelling_is_understood() {
    let arguments = json!({"filePath": "src/main.rs", "start_line": 2.0, "limit": "1"});
    let (model, scratch) = scripted([call("ReadFile", arguments)]);
    scratch.write("src/main.rs", "let total = 1;\n".repeat(200));
    Editor::bare(&scratch).turn("Go");
    assert_contains(
        &model.tool_results()[0],
        "let total = 1;\n[Lines 2-2 of 200",
    );
}

#[test]
fn an_edit_that_changes_nothing_is_told_so() {
    check_result(edit("src/main.rs", "total", "total"), "are the same");
}

#[test]
fn a_command_with_an_unknown_parameter_is_refused() {
    let reply = call("run_shell", json!({"command": "rm", "args": ["x"]}));
    check_result(reply, "no parameter `args`");
}

#[test]
fn an_invalid_regex_is_searched_for_as_text() {
    let expected = "src/main.rs:1:fn main() {\n[The pattern is not a valid regex";
    check_result(call("search", json!({"query": "main("})), expected);
}
