//! What the user can pick in an editor, and which picks are remembered.

use crate::prelude::*;

const INVALID_PARAMS: i32 = -32602;

fn with_two_profiles() -> Scratch {
    let model = Model::new([]);
    two_profiles(&model, &model)
}

fn set_mode(editor: &mut Editor, mode: &str) {
    editor.call(
        "session/set_mode",
        json!({"sessionId": editor.session, "modeId": mode}),
    );
}

#[test]
fn the_default_profile_is_the_sessions_mode() {
    let scratch = with_two_profiles();
    assert_eq!(
        Editor::new(&scratch).open_result["modes"]["currentModeId"],
        "a"
    );
}

#[test]
fn the_profile_option_follows_the_mode() {
    let scratch = with_two_profiles();
    let mut editor = Editor::new(&scratch);
    set_mode(&mut editor, "b");
    assert_eq!(editor.option_value("profile"), "b");
}

#[test]
fn the_mode_follows_the_profile_option() {
    let scratch = with_two_profiles();
    let mut editor = Editor::new(&scratch);
    set_mode(&mut editor, "b");
    editor.set_option("profile", "a");
    let updates = editor.updates_of("current_mode_update");
    let modes: Vec<&Value> = updates
        .iter()
        .map(|update| &update["currentModeId"])
        .collect();
    assert_eq!(modes, ["b", "a"]);
}

#[test]
fn a_switch_of_profile_takes_the_history_along() {
    let model_a = Model::new([]);
    let model_b = Model::new([]);
    let scratch = two_profiles(&model_a, &model_b);
    let mut editor = Editor::new(&scratch);
    set_mode(&mut editor, "b");
    editor.turn("One");
    editor.set_option("profile", "a");
    editor.turn("Two");
    assert_eq!(model_a.requests().len(), 1);
    assert_eq!(model_b.requests().len(), 1);
    assert_contains(&model_a.last_text(), "One");
}

#[test]
fn an_unknown_value_is_refused() {
    let scratch = with_two_profiles();
    let response = Editor::new(&scratch).set_option("profile", "nope");
    assert_eq!(response["error"]["code"], INVALID_PARAMS);
}

#[test]
fn an_unknown_option_is_refused() {
    let scratch = with_two_profiles();
    let response = Editor::new(&scratch).set_option("nope", "a");
    assert_eq!(response["error"]["code"], INVALID_PARAMS);
}

/// Runs a turn with something picked in every picker, and returns the session's id.
fn session_with_picks(scratch: &Scratch) -> String {
    let mut editor = Editor::new(scratch);
    editor.set_option("profile", "b");
    editor.set_option("thinking", "low");
    editor.set_option("permission_mode", "client");
    editor.turn("Go");
    editor.kill()
}

#[test]
fn a_new_session_starts_with_the_last_picks() {
    let scratch = with_two_profiles();
    session_with_picks(&scratch);
    let editor = Editor::new(&scratch);
    assert_eq!(editor.option_value("profile"), "b");
    assert_eq!(editor.option_value("thinking"), "low");
}

#[test]
fn a_loaded_session_keeps_its_picks() {
    let scratch = with_two_profiles();
    let session = session_with_picks(&scratch);
    let editor = Editor::load(&scratch, &session);
    assert_eq!(editor.option_value("profile"), "b");
    assert_eq!(editor.option_value("thinking"), "low");
}

#[test]
fn client_mode_is_never_remembered() {
    let scratch = with_two_profiles();
    let session = session_with_picks(&scratch);
    assert_eq!(
        Editor::new(&scratch).option_value("permission_mode"),
        "agent"
    );
    assert_eq!(
        Editor::load(&scratch, &session).option_value("permission_mode"),
        "agent"
    );
}
