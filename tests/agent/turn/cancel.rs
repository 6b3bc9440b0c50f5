//! Cancelling a turn. `shell.rs` covers a cancel during a command.

use crate::prelude::*;

/// Cancels a reply that has reasoned "Hmm" and said "So far".
fn cancel_in_mid_reply() -> (Model, Scratch, Editor) {
    let (model, scratch) = scripted([preceded_by(
        json!({"reasoning_content": "Hmm"}),
        stall("So far"),
    )]);
    let mut editor = Editor::new(&scratch);
    let turn = editor.begin("Go");
    editor.wait_for_text("So far");
    editor.cancel(turn);
    (model, scratch, editor)
}

#[test]
fn a_cancel_closes_the_stream() {
    let (model, _scratch, _editor) = cancel_in_mid_reply();
    model.wait_until(|state| state.hang_ups == 1);
}

#[test]
fn a_cancelled_reply_stays_in_the_history() {
    let (model, _scratch, mut editor) = cancel_in_mid_reply();
    editor.turn("Again");
    assert_eq!(
        model.last_request()["messages"][2],
        json!({"role": "assistant", "content": "So far", "reasoning_content": "Hmm"})
    );
    model.assert_each_request_extends_the_last();
}

#[test]
fn a_withdrawn_request_cancels_too() {
    let (model, scratch) = scripted([json!({"hang": true})]);
    let mut editor = Editor::new(&scratch);
    let turn = editor.begin("Go");
    model.wait_until(|state| state.requests.len() == 1);
    editor.notify("$/cancel_request", json!({"requestId": turn}));
    assert_eq!(editor.finish(turn), "cancelled");
    editor.turn("Again");
}

#[test]
fn a_cancel_during_a_question_answers_every_call() {
    let calls = json!([
        {"function": {"name": "write_file", "arguments": {"path": "a", "content": "x"}}},
        {"function": {"name": "write_file", "arguments": {"path": "b", "content": "x"}}},
    ]);
    let (model, scratch) =
        scripted([json!({"deltas": [{"tool_calls": calls}], "finish": "tool_calls"})]);
    let mut editor = Editor::new(&scratch);
    editor.answers.push_back("never");
    let turn = editor.begin("Go");
    editor.wait_for_questions(1);

    editor.cancel(turn);
    editor.turn("Again");

    assert_eq!(
        model.tool_results(),
        ["Cancelled by the user; this did not run."; 2]
    );
    assert!(!scratch.exists("a"));
    assert!(!scratch.exists("b"));
}
