//! Prefilling a server's prompt cache before the user has typed anything.

use crate::prelude::*;

/// What the agent renders in place of the next prompt, to find where that prompt will begin.
const MARKER: &str = "WARM7UP7MARKER";
const BEFORE_MARKER: &str = "preflight_probe_tool<user>";

fn llama_with_a_template() -> Model {
    let model = Model::new([]).like_llama(8192);
    model.set_route(
        "/apply-template",
        json!({"prompt": format!("{BEFORE_MARKER}{MARKER}<end>")}),
    );
    model.set_route("/completion", json!({}));
    model
}

fn is_warm_up(request: &model::OtherRequest) -> bool {
    request.path == "/completion" && request.body["prompt"] == BEFORE_MARKER
}

#[test]
fn llama_server_is_warmed_up_with_the_exact_start_of_the_next_request() {
    let model = llama_with_a_template();
    let scratch = Scratch::for_model(&model);
    let mut editor = Editor::new(&scratch);
    model.wait_until(|state| state.other_requests.iter().any(is_warm_up));

    // With the marker as its prompt, the real request must equal the one that was rendered.
    editor.turn(MARKER);

    let requests = model.other_requests();
    let rendered = requests
        .iter()
        .rfind(|request| request.body["messages"][1]["content"] == MARKER);
    assert_eq!(rendered.unwrap().body, model.last_request());
}

#[test]
fn another_server_is_not_warmed_up() {
    let (model, scratch) = scripted([]);
    Editor::new(&scratch).turn("Go");
    assert_eq!(model.requests().len(), 1);
    for request in model.other_requests() {
        assert!(request.body.is_null(), "{} was sent a body", request.path);
    }
}
