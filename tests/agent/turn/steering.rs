//! A prompt that comes while a turn is under way.

use crate::prelude::*;

/// Sends `text` while a command runs, and lets the command end once the agent has the text.
fn send_in_mid_turn(scratch: &Scratch, text: &str) -> Editor {
    let mut editor = Editor::bare(scratch);
    let first = editor.begin("Go");
    editor.wait_for_running_card();
    let second = editor.begin(text);
    // Requests are handled in order, so this answer shows that the text has arrived.
    editor.list_sessions(json!({}));
    scratch.write("go-on", "");
    assert_eq!(editor.finish(first), "end_turn");
    assert_eq!(editor.finish(second), "end_turn");
    editor
}

fn waiting_command() -> Value {
    shell("until test -e go-on; do sleep 0.01; done")
}

#[test]
fn text_reaches_the_model_with_the_next_result() {
    let (model, scratch) = scripted([waiting_command()]);
    send_in_mid_turn(&scratch, "Use tabs");
    assert_eq!(model.requests().len(), 2);
    let request = model.last_request();
    let last = request::messages(&request).last().unwrap();
    assert_eq!(*last, json!({"role": "user", "content": "Use tabs"}));
    model.assert_each_request_extends_the_last();
}

#[test]
fn a_command_waits_for_the_end_of_the_turn() {
    let (model, scratch) = scripted([waiting_command()]);
    let editor = send_in_mid_turn(&scratch, "/help");
    assert_lacks(&model.last_text(), "/help");
    assert_contains(&editor.text(), "List the commands");
}

#[test]
fn text_that_no_result_carries_gets_a_turn_of_its_own() {
    let (model, scratch) = scripted([]);
    let mut editor = Editor::bare(&scratch);
    let turns = [editor.begin("FIRST"), editor.begin("SECOND")];
    for turn in turns {
        assert_eq!(editor.finish(turn), "end_turn");
    }
    assert_eq!(model.requests().len(), 2);
    assert_eq!(model.last_text().matches("SECOND").count(), 1);
}

#[test]
fn steering_is_shown_when_the_thread_is_loaded() {
    let (_model, scratch) = scripted([waiting_command()]);
    let session = send_in_mid_turn(&scratch, "Use tabs").kill();
    let replayed = json!(Editor::load(&scratch, &session).updates).to_string();
    assert_contains(&replayed, "Use tabs");
}

#[test]
fn a_guided_model_is_shown_no_filler_to_copy() {
    let command = "until test -e go-on; do sleep 0.01; done";
    let step = json!({"thought": "", "name": "run_shell", "arguments": {"command": command}});
    let (model, scratch) = scripted([say(&step.to_string())]);
    send_in_mid_turn(&scratch.with_profile("tool_protocol = 'text'"), "Use tabs");
    assert_contains(&model.last_text(), "[The user adds: Use tabs]");
    assert_lacks(&model.last_text(), "(no reply)");
}

#[test]
fn retry_sends_the_steering_too() {
    let (model, scratch) = scripted([waiting_command()]);
    send_in_mid_turn(&scratch, "Use tabs").turn("/retry");
    assert_eq!(model.requests().len(), 3);
    assert_contains(&model.last_text(), "Go\n\nUse tabs");
}
