//! Typing during a turn, and answering its questions.

use super::{CTRL_C, paste};
use crate::prelude::*;

const QUESTION: &str = "Type your answer";

/// A chat in which the model waits for the file `go-on`, and then asks to delete `a`.
fn before_a_question() -> (Model, Scratch, Terminal) {
    let wait = "until test -e go-on; do sleep 0.01; done";
    let (model, scratch) = scripted([shell(wait), shell("rm a")]);
    scratch.write("a", "");
    let chat = Terminal::start(&scratch, &["chat", "--allow", wait, "Go"]);
    chat.wait_for("$ until");
    (model, scratch, chat)
}

fn at_a_question() -> (Model, Scratch, Terminal) {
    let (model, scratch, chat) = before_a_question();
    scratch.write("go-on", "");
    chat.wait_for(QUESTION);
    (model, scratch, chat)
}

#[test]
fn a_yes_allows() {
    let (_model, scratch, mut chat) = at_a_question();
    chat.turn("y", "Done.");
    assert!(!scratch.exists("a"));
}

#[test]
fn the_reason_for_a_no_reaches_the_model() {
    let (model, scratch, mut chat) = at_a_question();
    chat.turn("no, move it instead", "Done.");
    assert_contains(&model.tool_results()[1], "said: move it instead");
    assert!(scratch.exists("a"));
}

#[test]
fn a_paste_in_mid_turn_goes_to_the_model() {
    let (model, scratch, mut chat) = before_a_question();
    chat.send(&paste("!rm a"));
    chat.wait_for("> !rm a\n");
    scratch.write("go-on", "");
    chat.wait_for(QUESTION);
    assert!(model.last_text().ends_with("user\n!rm a\n"));
}

#[test]
fn a_line_sent_before_a_question_goes_to_the_model() {
    let (model, scratch, mut chat) = before_a_question();
    chat.send("y");
    chat.wait_for("> y\n");
    scratch.write("go-on", "");
    chat.wait_for(QUESTION);
    assert!(model.last_text().ends_with("user\ny\n"));
    assert!(scratch.exists("a"));
}

#[test]
fn a_line_begun_before_a_question_does_not_answer_it() {
    let (_model, scratch, mut chat) = before_a_question();
    chat.press("y");
    chat.wait_for("> y");
    scratch.write("go-on", "");
    chat.wait_for("does not answer this question");
    chat.send("");
    chat.wait_for(QUESTION);
    chat.turn("n", "Done.");
    assert!(scratch.exists("a"));
}

#[test]
fn other_text_leaves_the_question_open() {
    let (model, scratch, mut chat) = at_a_question();
    chat.send("also fix the docs");
    chat.turn("y", "Done.");
    assert_contains(&model.last_text(), "also fix the docs");
    assert!(!scratch.exists("a"));
}

#[test]
fn an_unsent_line_outlasts_the_turn() {
    let (model, _scratch, mut chat) = before_a_question();
    chat.press(&format!("half a{CTRL_C}"));
    chat.wait_until("the line", |screen| {
        screen.contents().trim_end().ends_with("> half a")
    });
    chat.send(" thought");
    chat.wait_for(QUESTION);
    assert_contains(&model.last_text(), "half a thought");
}

#[test]
fn an_interrupt_gives_back_what_the_model_has_not_had() {
    let (model, _scratch, mut chat) = before_a_question();
    chat.press(&format!("use pnpm\r{CTRL_C}"));
    chat.wait_for("Stopped");
    chat.wait_until("the line", |screen| {
        screen.contents().trim_end().ends_with("mode\n> use pnpm")
    });
    model.forget_unused_replies();
}

#[test]
fn a_command_that_waited_is_answered_on_a_line_of_its_own() {
    let (_model, _scratch, mut chat) = at_a_question();
    chat.send("/jobs");
    chat.turn("y", "\nThis thread has no background jobs.");
}
