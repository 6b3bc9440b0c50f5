//! An editor's project of several folders.

use crate::prelude::*;

#[test]
fn another_folder_of_the_project_is_read_without_a_question() {
    let (model, scratch) = scripted_in_mode("agent", []);
    let file = scratch.write_in_home("library/a.txt", "SHARED");
    model.add_replies([read(file.to_str().unwrap())]);
    let mut editor = Editor::start(&scratch, json!({}));
    let folders = [file.parent().unwrap()];
    let params =
        json!({"cwd": scratch.project, "mcpServers": [], "additionalDirectories": folders});
    let opened = editor.call("session/new", params);
    editor.session = opened["result"]["sessionId"].as_str().unwrap().into();
    editor.turn("Go");
    assert_contains(&request::message_text(&model.requests()[0]), "library");
    assert_contains(&model.tool_results()[0], "SHARED");
    assert!(editor.questions().is_empty());
}
