//! `/rewind` and `/retry`, which take back files and conversation.

use crate::prelude::*;

/// Runs the turns "First", "Second" and "Third". Each raises the number in `a`, from 0.
fn after_three_turns() -> (Model, Scratch, Editor) {
    let (model, scratch) = scripted([]);
    scratch.write("a", "0");
    let mut editor = Editor::bare(&scratch);
    for (number, prompt) in ["First", "Second", "Third"].into_iter().enumerate() {
        model.add_replies([edit("a", &number.to_string(), &(number + 1).to_string())]);
        editor.turn(prompt);
    }
    (model, scratch, editor)
}

#[test]
fn rewind_takes_back_the_files_of_that_many_turns() {
    let (_model, scratch, mut editor) = after_three_turns();
    editor.turn("/rewind 2");
    assert_eq!(scratch.read("a"), "1");
}

#[test]
fn the_model_forgets_what_was_rewound_even_after_a_reload() {
    let (model, scratch, mut editor) = after_three_turns();
    editor.turn("/rewind 2");
    let mut editor = Editor::load(&scratch, &editor.kill());
    assert_lacks(&editor.replayed_prompts(), "Second");
    editor.turn("Fourth");
    let sent = request::message_text(&model.last_request());
    assert_contains(&sent, "First");
    assert_lacks_all(&sent, &["Second", "Third", "undid"]);
}

#[test]
fn what_remains_is_sent_as_it_was_cached() {
    let (model, _scratch, mut editor) = after_three_turns();
    editor.turn("/rewind");
    editor.turn("Fourth");
    let end_of_second_turn = &model.requests()[3];
    assert!(request::extends(&model.last_request(), end_of_second_turn));
}

#[test]
fn retry_sends_the_very_request_that_began_the_turn() {
    let (model, scratch, mut editor) = after_three_turns();
    editor.turn("/retry");
    assert_eq!(scratch.read("a"), "2");
    assert_eq!(
        model.last_request()["messages"],
        model.requests()[4]["messages"]
    );
}

#[test]
fn redo_brings_back_the_files_of_a_rewind() {
    let (_model, scratch, mut editor) = after_three_turns();
    editor.turn("/rewind 3");
    editor.turn("/redo");
    assert_eq!(scratch.read("a"), "3");
}

#[test]
fn rewind_with_anything_but_a_number_of_turns_does_nothing() {
    let (_model, scratch, mut editor) = after_three_turns();
    for typed in ["/rewind 4", "/rewind 0", "/rewind the tape"] {
        assert_contains(&editor.turn(typed), "from 1 to 3");
    }
    assert_eq!(scratch.read("a"), "3");
}

#[test]
fn a_file_that_came_with_a_rewound_prompt_does_not_count_as_read() {
    let (model, scratch) = scripted([]);
    scratch.write("notes.txt", "a line of the notes\n");
    let mut editor = Editor::bare(&scratch);
    editor.turn("Look at notes.txt");
    editor.turn("/rewind");
    model.add_replies([write("notes.txt", "other\n")]);
    editor.turn("Go");
    assert_eq!(scratch.read("notes.txt"), "a line of the notes\n");
}

/// What the model is sent with a new prompt, after the three turns and then these.
fn sent_after(typed: &[&str]) -> String {
    let (model, _scratch, mut editor) = after_three_turns();
    for text in typed {
        editor.turn(text);
    }
    editor.turn("Next");
    request::message_text(&model.last_request())
}

#[test]
fn the_undo_of_a_turn_that_stays_is_still_told_after_a_rewind() {
    let sent = sent_after(&["Fourth", "/undo", "/rewind"]);
    assert_contains(&sent, "undid or brought back your edits to `a`");
}

#[test]
fn the_redo_of_a_turn_that_stays_is_still_told_after_a_rewind() {
    let sent = sent_after(&["/undo", "Fourth", "/redo", "/rewind"]);
    assert_contains(&sent, "undid or brought back your edits to `a`");
}

#[test]
fn an_undo_that_no_longer_matters_is_forgotten_with_the_rewound_turn() {
    assert_lacks(&sent_after(&["/undo", "/rewind"]), "undid");
    assert_lacks(
        &sent_after(&["Fourth", "/undo", "/redo", "/rewind"]),
        "undid",
    );
}
