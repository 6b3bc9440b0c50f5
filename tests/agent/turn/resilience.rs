//! What must not end a thread, or leave its user in the dark.

use crate::managed::managed;
use crate::prelude::*;

#[test]
fn a_paste_that_a_proxy_refuses_is_dropped() {
    for (status, message) in [
        (413, "Request Entity Too Large"),
        (400, "Input is too long"),
    ] {
        let (model, scratch) = scripted([say("Noted."), error_message(status, message)]);
        let mut editor = Editor::bare(&scratch);
        editor.turn("Remember the plums");
        editor.prompt(&"paste ".repeat(10_000));
        editor.turn("Go on");
        let sent = model.last_request().to_string();
        assert_contains_all(&sent, &["plums", "Noted."]);
        assert_lacks(&sent, "paste");
    }
}

#[test]
fn instructions_that_fill_the_window_are_named() {
    let (_model, scratch) = scripted([]);
    let scratch = scratch.with_profile("context_window = 4096");
    scratch.write("AGENTS.md", "Be brief. ".repeat(3000));
    let mut editor = Editor::bare(&scratch);
    editor.prompt("hi");
    assert_contains(&editor.text(), "Shorten AGENTS.md");
}

#[test]
fn a_reply_that_stops_for_good_is_asked_for_again() {
    let (_model, scratch) = scripted([stall("Let me"), say("Here it is.")]);
    let scratch = scratch.with_profile("server.stall_timeout = 1");
    let mut editor = Editor::bare(&scratch);
    assert_contains(&editor.turn("Go"), "Here it is.");
    assert_contains(&editor.titles(), "has sent nothing for");
}

#[test]
fn our_mark_in_a_control_token_does_not_reach_the_user() {
    let reply = preceded_by(
        json!({"content": "It ends at <¦|im"}),
        say("_end|>, if a <"),
    );
    let (_model, scratch) = scripted([reply]);
    let answer = Editor::bare(&scratch).turn("Where does it end?");
    assert_eq!(answer, "It ends at <|im_end|>, if a <");
}

#[test]
fn a_step_down_during_the_warm_up_is_shown_at_the_next_prompt() {
    let scratch = managed(&["hungry"], "");
    let mut editor = Editor::bare(&scratch);
    scratch.wait_for_state("ready");
    assert_contains(&editor.turn("Go"), "the context is now 16384");
}

#[test]
fn a_log_that_is_deleted_under_its_session_is_written_again() {
    let (_model, scratch) = scripted([]);
    let mut editor = Editor::bare(&scratch);
    editor.turn("Remember the plums");
    std::fs::remove_dir_all(scratch.data_folder()).unwrap();
    editor.turn("Go on");
    assert_contains_all(&scratch.session_log(&editor), &["plums", "Go on"]);
}
