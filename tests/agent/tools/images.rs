//! Image files that the model reads.

use crate::prelude::*;

const PNG: &[u8] = b"\x89PNG\r\n\x1a\n\0\0\0\0";
const AS_SENT: &str = "data:image/png;base64,iVBORw0KGgoAAAAA";

fn play(has_vision: bool, replies: impl IntoIterator<Item = Value>) -> Model {
    let (model, scratch) = scripted(replies);
    let scratch = scratch.with_profile(&format!("supports_vision = {has_vision}"));
    scratch.write("shot.PNG", PNG);
    scratch.write("fake.png", "text");
    Editor::new(&scratch).turn("Go");
    model
}

#[test]
fn a_model_with_vision_is_shown_the_image() {
    let model = play(true, [read("shot.PNG"), list_files()]);
    assert_contains(&model.last_text(), AS_SENT);
    model.assert_each_request_extends_the_last();
}

#[test]
fn a_model_without_vision_is_told_so() {
    let model = play(false, [read("shot.PNG")]);
    assert_contains(&model.tool_results()[0], "cannot see images");
}

#[test]
fn a_file_that_only_has_the_name_of_an_image_is_not_sent() {
    let model = play(true, [read("fake.png")]);
    assert_contains(&model.tool_results()[0], "not a PNG");
}

#[test]
fn an_image_that_the_server_refuses_does_not_cost_the_turn() {
    let model = play(
        true,
        [read("shot.PNG"), error_message(400, "Failed to load image")],
    );
    assert_lacks(&model.last_text(), AS_SENT);
    assert_contains(&model.last_text(), "could not be shown");
}
