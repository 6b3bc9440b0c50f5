//! What release 0.3 added to a log: goals, tasks, steering and a small model's plain code.

use super::session::{assert_same_items, conversation_in, parse_lines};
use super::{filled_in, install_folder};
use crate::prelude::*;

/// Loads the one thread in this folder of fixtures.
fn load(folder: &str, model: &Model, profile: &str) -> (Scratch, Editor) {
    let stored = data_path("release-0.3").join(folder);
    let scratch = Scratch::for_model(model).with_profile(profile);
    let sessions = scratch.data_folder().join("sessions");
    install_folder(&scratch, &stored.join("sessions"), &sessions);
    install_folder(&scratch, &stored.join("project"), &scratch.project);
    let listed = scratch.run(&["sessions", "--json"]).json();
    let editor = Editor::load(&scratch, listed["sessions"][0]["id"].as_str().unwrap());
    (scratch, editor)
}

fn expected(scratch: &Scratch, folder: &str, name: &str) -> Vec<Value> {
    let path = data_path("release-0.3").join(folder).join(name);
    parse_lines(&filled_in(scratch, &path))
}

#[test]
fn its_threads_replay_and_go_on_as_in_the_release() {
    for (folder, profile) in [("goal", ""), ("plain", "assist = 'on'")] {
        let model = Model::new([forever(say("Done."))]).like_llama(32768);
        let (scratch, mut editor) = load(folder, &model, profile);
        let replay = expected(&scratch, folder, "replay.jsonl");
        assert_same_items(&conversation_in(&editor.updates), &conversation_in(&replay));
        editor.turn("Go on.");
        let history = expected(&scratch, folder, "history.jsonl");
        let request = model.last_request();
        assert_same_items(&request::messages(&request)[1..=history.len()], &history);
    }
}

#[test]
fn its_command_its_task_and_its_goal_can_each_be_undone() {
    let (scratch, mut editor) = load("goal", &Model::new([]), "");
    editor.turn("/undo");
    assert_eq!(scratch.read("staff.txt"), "Cy\n");
    assert!(scratch.exists("hours.txt"));
    editor.turn("/undo");
    assert!(!scratch.exists("hours.txt"));
    editor.turn("/undo");
    assert_eq!(scratch.read("prices.txt"), "tea 200\r\ncafé 300\r\n");
}

#[test]
fn its_edit_in_plain_code_can_be_undone() {
    let (scratch, mut editor) = load("plain", &Model::new([]), "");
    editor.turn("/undo");
    assert_contains(&scratch.read("shop.py"), "sum(prices) + 1");
}
