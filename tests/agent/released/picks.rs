//! The remembered picks in `choices.json`.

use super::{fixture, model_with_two_ids, with_recorded_profiles};
use crate::prelude::*;

fn with_remembered_picks(model: &Model) -> Scratch {
    let scratch = with_recorded_profiles(model);
    scratch.write(
        scratch.data_folder().join("choices.json"),
        fixture(&scratch, "choices.json"),
    );
    scratch
}

#[test]
fn a_new_session_shows_the_picks() {
    let scratch = with_remembered_picks(&model_with_two_ids());
    let editor = Editor::new(&scratch);
    assert_eq!(editor.option_value("profile"), "large");
    assert_eq!(editor.option_value("thinking"), "high");
}

#[test]
fn the_picks_reach_the_request() {
    let model = model_with_two_ids();
    Editor::new(&with_remembered_picks(&model)).turn("Go");
    assert_eq!(model.last_request()["model"], "beta");
    assert_eq!(model.last_request()["reasoning_effort"], "high");
}

#[test]
fn a_default_profile_that_has_changed_since_wins_over_the_picks() {
    let scratch = with_remembered_picks(&model_with_two_ids());
    let config = scratch.read(scratch.home.join(".config/do-something/config.toml"));
    let config = config.replace("default_profile = \"small\"", "default_profile = \"local\"");
    let scratch = scratch.with_config(&config);
    assert_eq!(Editor::new(&scratch).option_value("profile"), "local");
}
