//! Changes that are held back once, because they are a small model's usual mistakes.

use crate::prelude::*;

const TWO_FUNCTIONS: &str = "def sow():\n    pass\n\ndef reap():\n    pass\n";
const ANOTHER: &str = "def weed():\n    pass\n";
const GUIDED: &str = "tool_protocol = 'text'";

/// Has the model read the file and then make these calls, and gives the file's text afterwards.
fn text_after(profile: &str, prompt: &str, name: &str, calls: &[Value]) -> String {
    let (_model, scratch) = scripted([&[read(name)], calls].concat());
    let scratch = scratch.with_profile(&format!("check = ''\n{profile}"));
    scratch.write(name, TWO_FUNCTIONS);
    Editor::bare(&scratch).turn(prompt);
    scratch.read(name)
}

#[test]
fn a_rewrite_that_loses_every_function_is_held_back() {
    assert_eq!(
        text_after("", "Go", "a.py", &[write("a.py", ANOTHER)]),
        TWO_FUNCTIONS
    );
}

#[test]
fn the_same_call_goes_through_the_second_time() {
    let rewrite = write("a.py", ANOTHER);
    assert_eq!(
        text_after("", "Go", "a.py", &[rewrite.clone(), rewrite]),
        ANOTHER
    );
}

#[test]
fn functions_that_the_prompt_names_may_go() {
    let text = text_after(
        GUIDED,
        "Drop sow and reap",
        "a.py",
        &[write("a.py", ANOTHER)],
    );
    assert_eq!(text, ANOTHER);
}

/// Expects an edit to be held back from a guided model, and only from a guided one.
#[track_caller]
fn assert_doubted_only_if_guided(name: &str, old: &str, new: &str) {
    let calls = [edit(name, old, new)];
    assert_eq!(text_after(GUIDED, "Go", name, &calls), TWO_FUNCTIONS);
    assert_contains(&text_after("", "Go", name, &calls), new);
}

#[test]
fn a_guided_model_may_not_drop_one_function_at_once() {
    assert_doubted_only_if_guided("a.py", "def reap", "def weed");
}

#[test]
fn a_guided_model_may_not_break_the_syntax_at_once() {
    assert_doubted_only_if_guided("a.py", "def reap():", "def reap(((:");
}

#[test]
fn a_guided_model_may_not_change_a_test_at_once() {
    assert_doubted_only_if_guided("test_a.py", "def reap():", "def reap(field):");
}

/// The text of a file after a guided model has made one edit to it.
fn text_after_guided_edit(name: &str, text: &str, old: &str, new: &str) -> String {
    let (_model, scratch) = scripted([read(name), edit(name, old, new)]);
    let scratch = scratch.with_profile(&format!("check = ''\n{GUIDED}"));
    scratch.write(name, text);
    Editor::bare(&scratch).turn("Go");
    scratch.read(name)
}

#[test]
fn a_guided_model_may_not_set_a_key_twice_at_once() {
    let text = "rows = 1\n";
    assert_eq!(text_after_guided_edit("a.ini", text, "", "rows = 2"), text);
}

#[test]
fn a_guided_model_may_not_drop_a_needed_import_at_once() {
    let text = "import os\nprint(os.sep)\n";
    let after = text_after_guided_edit("a.py", text, "import os", "import sys");
    assert_eq!(after, text);
}

#[test]
fn several_doubts_cost_only_one_step() {
    let rewrite = write("test_a.py", "x = 1\n");
    assert_eq!(
        text_after(GUIDED, "Go", "test_a.py", &[rewrite.clone(), rewrite]),
        "x = 1\n"
    );
}

const NEW_SOW: &str = "def sow():\n    return 1\n";
const WITH_NEW_SOW: &str = "def sow():\n    return 1\n\ndef reap():\n    pass\n";

#[test]
fn a_guided_models_one_function_does_not_replace_the_file() {
    let text = text_after(GUIDED, "Go", "a.py", &[write("a.py", NEW_SOW)]);
    assert_eq!(text, WITH_NEW_SOW);
}

#[test]
fn a_guided_models_new_function_is_added_to_the_file() {
    let text = text_after(GUIDED, "Go", "a.py", &[write("a.py", ANOTHER)]);
    assert_eq!(text, format!("{TWO_FUNCTIONS}\n{ANOTHER}"));
}

#[test]
fn a_guided_models_whole_function_replaces_the_old_one_however_that_is_quoted() {
    for quoted in ["", "def sow():", "def sow(): nothing like it"] {
        let text = text_after(GUIDED, "Go", "a.py", &[edit("a.py", quoted, NEW_SOW)]);
        assert_eq!(text, WITH_NEW_SOW, "{quoted:?}");
    }
}

#[test]
fn a_native_models_edit_is_taken_by_the_letter() {
    let text = text_after("", "Go", "a.py", &[edit("a.py", "", NEW_SOW)]);
    assert_eq!(text, format!("{TWO_FUNCTIONS}{NEW_SOW}"));
}
