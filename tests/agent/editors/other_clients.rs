//! The habits of clients other than Zed: avante, CodeCompanion and cc-connect.

use crate::prelude::*;

/// The status in each update of a card that is not its first.
fn later_statuses(editor: &Editor, card: &Value) -> Vec<Value> {
    let updates = editor.updates_of("tool_call_update").into_iter();
    let of_card = updates.filter(|update| update["toolCallId"] == card["toolCallId"]);
    of_card.map(|update| update["status"].clone()).collect()
}

#[test]
fn a_card_is_said_to_be_pending_before_its_question() {
    let (_model, scratch) = scripted([write("a", "one")]);
    let mut editor = Editor::bare(&scratch);
    editor.answers.push_back("never");
    editor.begin("Go");
    editor.wait_for_questions(1);
    let card = editor.cards().pop().unwrap();
    assert_eq!(later_statuses(&editor, &card).last().unwrap(), "pending");
}

#[test]
fn every_card_ends_with_an_update() {
    let (_model, scratch) = scripted([write("a", "one")]);
    let mut editor = Editor::bare(&scratch);
    editor.turn("Go");
    assert_contains(&editor.titles(), "Changed");
    for card in editor.cards() {
        assert_eq!(later_statuses(&editor, &card).last().unwrap(), "completed");
    }
}

#[test]
fn a_last_line_break_that_the_editor_leaves_out_is_kept() {
    for (before, after) in [
        ("one\ntwo\n", "1\ntwo\n"),
        ("one\r\ntwo\r\n", "1\r\ntwo\r\n"),
    ] {
        let (_model, scratch) = scripted([edit("a", "one", "1")]);
        let path = scratch.write("a", before);
        let mut editor = Editor::new(&scratch);
        editor.buffers.insert(path, "one\ntwo".into());
        editor.turn("Go");
        assert_eq!(scratch.read("a"), after);
    }
}

#[test]
fn a_stale_buffer_without_its_last_line_break_is_not_believed() {
    let (_model, scratch) = scripted([read("a"), shell("echo two >> a"), edit("a", "one", "1")]);
    let path = scratch.write("a", "one\n");
    let mut editor = Editor::new(&scratch);
    editor.buffers.insert(path, "one".into());
    editor.turn("Go");
    assert_eq!(scratch.read("a"), "1\ntwo\n");
}

#[test]
fn the_editor_need_not_make_a_new_files_folder() {
    let (_model, scratch) = scripted([write("new folder/a", "one")]);
    Editor::new(&scratch).turn("Go");
    assert_eq!(scratch.read("new folder/a"), "one");
}

#[test]
fn a_write_that_is_done_but_never_answered_does_not_hang_the_turn() {
    let (_model, scratch) = scripted([write("a", "one")]);
    let mut editor = Editor::new(&scratch);
    editor.unanswered_methods.push("fs/write_text_file");
    assert_eq!(editor.prompt("Go"), "end_turn");
    assert_eq!(scratch.read("a"), "one");
}

#[test]
fn only_the_newest_of_avantes_messages_is_the_prompt() {
    let (model, scratch) = scripted([]);
    let texts = [
        "<previous_user_message>NEW</previous_user_message>",
        "<previous_user_message>OLD</previous_user_message>",
        "<system_context>Continuing from previous session with 2 recent user messages</system_context>",
    ];
    let mut editor = Editor::bare(&scratch);
    let turn = editor.begin_with(json!(
        texts.map(|text| json!({"type": "text", "text": text}))
    ));
    editor.finish(turn);
    assert_eq!(model.last_request()["messages"][1]["content"], "NEW");
}

/// On macOS no variable could keep this agent out of the real data folder.
#[cfg(target_os = "linux")]
#[test]
fn commands_get_a_home_though_the_agent_got_none() {
    let (model, scratch) = scripted([shell("echo \"home=$HOME.\"")]);
    let config = scratch.write_in_home("config.toml", "");
    let mut scratch = scratch.with_env("DO_SOMETHING_CONFIG", config.display());
    // The home is now the real one, so nothing that the agent writes may depend on it.
    let sessions = scratch.home.join("sessions");
    scratch = scratch.with_env("DO_SOMETHING_SESSION_DIR", sessions.display());
    let home = scratch.env.remove("HOME").unwrap();
    let mut editor = Editor::bare(&scratch);
    scratch.env.insert("HOME".into(), home);
    editor.turn("Go");
    assert_contains(&model.tool_results()[0], "home=/");
}

#[test]
fn cc_connect_gets_its_session_back_with_no_replay() {
    let (model, scratch) = scripted([]);
    let mut first = Editor::bare(&scratch);
    first.turn("EARLIER");
    let session = first.kill();

    let mut bridge = Editor::start(&scratch, json!({}));
    let info = json!({"name": "cc-connect", "version": "1"});
    bridge.call(
        "initialize",
        json!({"protocolVersion": 1, "clientInfo": info}),
    );
    let params = json!({"sessionId": session, "cwd": scratch.project, "mcpServers": []});
    assert_eq!(
        bridge.call("session/load", params)["result"]["sessionId"],
        session
    );
    assert_eq!(bridge.replayed_prompts(), "");

    bridge.session = session;
    bridge.turn("More");
    assert_contains(&model.last_text(), "EARLIER");
}

#[test]
fn unsaved_work_in_such_an_editor_keeps_its_last_line_break() {
    let (_model, scratch) = scripted([read("a"), say("Read."), edit("a", "one", "1")]);
    let path = scratch.write("a", "one\n");
    let mut editor = Editor::new(&scratch);
    editor.buffers.insert(path.clone(), "one".into());
    editor.turn("Go");
    editor.buffers.insert(path, "one\nunsaved".into());
    editor.turn("Go");
    assert_eq!(scratch.read("a"), "1\nunsaved\n");
}
