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
