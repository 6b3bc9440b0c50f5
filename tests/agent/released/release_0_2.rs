//! What release 0.2 added: commands that can be undone, more approvals, scores and tuned flags.

use std::fs;

use super::approvals::{install_approvals, questions_about};
use super::session::{assert_same_items, conversation_in, parse_lines};
use super::{filled_in, install_folder};
use crate::managed::managed;
use crate::prelude::*;

fn fixture(scratch: &Scratch, name: &str) -> String {
    filled_in(scratch, &data_path("release-0.2").join(name))
}

fn loaded() -> (Model, Scratch, Editor) {
    let (model, scratch) = scripted([]);
    let sessions = scratch.data_folder().join("sessions");
    install_folder(&scratch, &data_path("release-0.2/sessions"), &sessions);
    install_folder(
        &scratch,
        &data_path("release-0.2/project"),
        &scratch.project,
    );
    let listed = scratch.run(&["sessions", "--json"]).json();
    let editor = Editor::load(&scratch, listed["sessions"][0]["id"].as_str().unwrap());
    (model, scratch, editor)
}

#[test]
fn its_thread_replays_and_goes_on_as_in_the_release() {
    let (model, scratch, mut editor) = loaded();
    let replay = parse_lines(&fixture(&scratch, "expected/replay.jsonl"));
    assert_same_items(&conversation_in(&editor.updates), &conversation_in(&replay));
    editor.turn("Go on.");
    let expected = parse_lines(&fixture(&scratch, "expected/next-messages.jsonl"));
    assert_same_items(&request::messages(&model.last_request())[1..], &expected);
}

#[test]
fn its_undo_can_be_redone() {
    let (_model, scratch, mut editor) = loaded();
    editor.turn("/redo");
    assert_eq!(scratch.read("sub/hours.txt"), "Monday\nTuesday\n");
}

#[test]
fn its_commands_and_edits_can_be_undone() {
    let (_model, scratch, mut editor) = loaded();
    editor.turn("/undo");
    assert_eq!(scratch.read("old/staff.txt"), "Cy\n");
    assert!(!scratch.exists("made.txt"));
    editor.turn("/undo");
    assert_eq!(scratch.read("prices.txt"), "tea 200\r\ncafé 300\r\n");
}

#[test]
fn its_approvals_hold() {
    let (model, scratch) = scripted([]);
    let notes = scratch.write_in_home("notes/b.txt", "Outside.\n");
    let calls = [
        shell("git status"),
        read(notes.to_str().unwrap()),
        call("fetch", json!({"url": "http://127.0.0.1:1/"})),
    ];
    let questions = || {
        calls
            .each_ref()
            .map(|it| questions_about(it, &model, &scratch))
    };
    assert_eq!(questions(), [1, 1, 1]);
    install_approvals(&scratch, fixture(&scratch, "approvals.json"));
    assert_eq!(questions(), [0, 0, 0]);
}

#[test]
fn its_scores_are_listed() {
    let scratch = Scratch::new();
    let stored = fixture(&scratch, "scores.json");
    scratch.write(scratch.data_folder().join("scores.json"), &stored);
    let listed = scratch.run(&["models", "--json"]).json();
    let stored: Value = serde_json::from_str(&stored).unwrap();
    assert_eq!(listed["other_models"][0]["score"], stored["scripted"]);
}

/// The file's name depends on the machine, so a run of `tune` provides it.
#[test]
fn its_tuned_flags_are_used() {
    let scratch = managed(&["good"], "")
        .with_env("STAND_IN_HELP", "-ctv, --cache-type-v TYPE")
        .with_env("STAND_IN_EFFECT", "is faster");
    scratch.run(&["tune"]);
    let mut files = fs::read_dir(scratch.data_folder().join("tuned")).unwrap();
    let file = files.next().unwrap().unwrap().path();
    scratch.write(file, fixture(&scratch, "tuned.json"));
    assert_contains(
        &scratch.run(&["serve", "--dry-run"]).stdout,
        "-ctk q8_0 -ctv q8_0",
    );
}

#[test]
fn its_example_config_is_valid() {
    let scratch = Scratch::new();
    let config = fixture(&scratch, "example.toml");
    let report = Editor::bare(&scratch.with_config(&config)).turn("/profiles");
    for line in config.lines() {
        if let Some(name) = line
            .strip_prefix("[profiles.")
            .filter(|it| !it.contains('.'))
        {
            assert_contains(&report, name.trim_end_matches(']'));
        }
    }
}
