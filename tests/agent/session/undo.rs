//! `/undo`, which takes back the last turn's edits.

use crate::prelude::*;

/// Runs two turns, has the user change `b`, and loads the session in a new agent.
///
/// The first turn edits `a`. The second edits `a` again, creates `new` and edits `b`.
fn reloaded_after_two_turns() -> (Model, Scratch, Editor) {
    let (model, scratch) = scripted([]);
    scratch.write("a", "é1\r\n");
    scratch.write("b", "é1\r\n");
    let mut editor = Editor::new(&scratch);
    model.add_replies([edit("a", "1", "2")]);
    editor.turn("One");
    model.add_replies([edit("a", "2", "3"), write("new", "x"), edit("b", "1", "2")]);
    editor.turn("Two");
    assert!(scratch.exists("new"));
    let session = editor.kill();

    scratch.write("b", "mine");
    let editor = Editor::load(&scratch, &session);
    (model, scratch, editor)
}

#[test]
fn undo_takes_back_the_last_turn_after_a_reload() {
    let (_model, scratch, mut editor) = reloaded_after_two_turns();
    editor.turn("/undo");
    assert_eq!(scratch.read("a"), "é2\r\n");
    assert!(!scratch.exists("new"));
}

#[test]
fn undo_spares_a_file_that_the_user_has_changed() {
    let (_model, scratch, mut editor) = reloaded_after_two_turns();
    assert_contains(
        &editor.turn("/undo"),
        "Left `b` alone: it has changed since",
    );
    assert_eq!(scratch.read("b"), "mine");
}

#[test]
fn undo_goes_back_turn_by_turn() {
    let (_model, scratch, mut editor) = reloaded_after_two_turns();
    editor.turn("/undo");
    editor.turn("/undo");
    assert_eq!(scratch.read("a"), "é1\r\n");
    assert_eq!(scratch.read("b"), "mine");
    assert_contains(&editor.turn("/undo"), "no edits to undo");
}

#[test]
fn the_model_is_told_of_an_undo_at_the_end_of_its_history() {
    let (model, _scratch, mut editor) = reloaded_after_two_turns();
    editor.turn("/undo");
    editor.turn("/undo");
    editor.turn("Three");
    assert_contains(
        &model.last_text(),
        "The user undid your last edits to `a`, `new`",
    );
    model.assert_each_request_extends_the_last();
}

#[test]
fn undo_is_exact_in_spite_of_format_on_save() {
    let (_model, scratch) = scripted([edit("a", "1", "2")]);
    scratch.write("a", "x=1\n");
    let mut editor = Editor::new(&scratch);
    editor.format_on_save = |text| text.replace('=', " = ");
    editor.turn("Go");
    assert_eq!(scratch.read("a"), "x = 2\n");
    editor.turn("/undo");
    assert_eq!(scratch.read("a"), "x=1\n");
}

const KEY: &str = "sk-billing-api-123";

#[test]
fn a_file_that_is_named_like_a_key_is_restored() {
    let (_model, scratch) = scripted([edit(KEY, "1", "2")]);
    let scratch = scratch.with_env("DO_SOMETHING_API_KEY", KEY);
    scratch.write(KEY, "1");
    let mut editor = Editor::bare(&scratch);
    editor.turn("Go");
    assert_eq!(scratch.read(KEY), "2");
    editor.turn("/undo");
    assert_eq!(scratch.read(KEY), "1");
}

/// Runs a turn that edits `a`, and then one that edits `b` and `c`. Each held "1".
fn after_two_turns() -> (Model, Scratch, Editor) {
    let (model, scratch) = scripted([edit("a", "1", "2")]);
    for name in ["a", "b", "c"] {
        scratch.write(name, "1");
    }
    let mut editor = Editor::bare(&scratch);
    editor.turn("One");
    model.add_replies([edit("b", "1", "2"), edit("c", "1", "2")]);
    editor.turn("Two");
    (model, scratch, editor)
}

fn texts(scratch: &Scratch) -> String {
    ["a", "b", "c"].map(|name| scratch.read(name)).concat()
}

#[test]
fn undo_with_a_name_takes_back_only_that_file() {
    let (_model, scratch, mut editor) = after_two_turns();
    editor.turn("/undo b");
    assert_eq!(texts(&scratch), "212");
    editor.turn("/undo a");
    assert_eq!(texts(&scratch), "112");
}

#[test]
fn undo_with_other_words_does_nothing() {
    let (_model, scratch, mut editor) = after_two_turns();
    assert_contains(&editor.turn("/undo is broken"), "nothing was done");
    assert_eq!(texts(&scratch), "222");
}

#[test]
fn undo_goes_past_a_file_that_is_no_longer_text() {
    for script in [r"printf '\351' > b", r"printf '\0' > b", "ln -sf c b"] {
        let (_model, scratch, mut editor) = after_two_turns();
        scratch.shell(script);
        assert_contains(&editor.turn("/undo"), "alone");
        editor.turn("/undo");
        assert_eq!(scratch.read("a"), "1", "{script}");
    }
}

#[test]
fn undo_claims_nothing_for_a_write_that_failed() {
    let (_model, scratch) = scripted([edit("a", "1", "2")]);
    scratch.shell("printf 1 > a; chmod a-w a");
    let mut editor = Editor::bare(&scratch);
    editor.turn("Go");
    assert_lacks(&editor.turn("/undo"), "Restored");
}

#[test]
fn an_edit_that_removed_a_key_is_undone() {
    let (_model, scratch) = scripted([read("a"), write("a", "none")]);
    let scratch = scratch.with_env("DO_SOMETHING_API_KEY", KEY);
    scratch.write("a", format!("key = {KEY};"));
    let mut editor = Editor::bare(&scratch);
    editor.turn("Go");
    assert_contains(&editor.turn("/undo"), "Restored");
    assert_eq!(scratch.read("a"), format!("key = {KEY};"));
    assert_lacks(&scratch.session_log(&editor), KEY);
}

#[test]
fn a_session_in_a_copy_of_its_project_undoes_there() {
    let (_model, mut scratch, editor) = after_two_turns();
    let session = editor.kill();
    scratch.shell("cp -R . ~/copy");
    let original = std::mem::replace(&mut scratch.project, scratch.home.join("copy"));
    Editor::load(&scratch, &session).turn("/undo");
    assert_eq!(texts(&scratch), "211");
    assert_eq!(scratch.read(original.join("b")), "2");
}

#[test]
fn a_session_that_is_back_from_a_copy_never_undoes_in_that_copy() {
    let (model, mut scratch, editor) = after_two_turns();
    let session = editor.kill();
    scratch.shell("cp -R . ~/copy");
    let original = std::mem::replace(&mut scratch.project, scratch.home.join("copy"));
    model.add_replies([edit("a", "2", "3")]);
    Editor::load(&scratch, &session).turn("Three");
    let copy = std::mem::replace(&mut scratch.project, original);
    Editor::load(&scratch, &session).turn("/undo");
    assert_eq!(scratch.read(copy.join("a")), "3");
}
