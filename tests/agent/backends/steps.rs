//! Our own tool protocol, in which every reply is one JSON step under a schema.

use crate::prelude::*;

const READ_A: &str = r#"{"thought": "I need a.", "name": "read_file", "arguments": {"path": "a"}}"#;
const ANSWER: &str =
    r#"{"thought": "Got it.", "name": "answer", "arguments": {"text": "It is 7."}}"#;

fn with_steps(replies: impl IntoIterator<Item = Value>) -> (Model, Scratch) {
    let (model, scratch) = scripted(replies);
    let scratch = scratch.with_profile("tool_protocol = 'text'");
    scratch.write("a", "seven\n");
    (model, scratch)
}

/// The steps that a request's schema allows.
fn allowed_steps(request: &Value) -> &[Value] {
    let schema = &request["response_format"]["json_schema"]["schema"];
    schema["anyOf"].as_array().unwrap()
}

fn allowed_tools(request: &Value) -> Vec<&str> {
    let names = allowed_steps(request)
        .iter()
        .map(|step| &step["properties"]["name"]["const"]);
    names.map(|name| name.as_str().unwrap()).collect()
}

fn allowed_parameters(request: &Value, tool: &str) -> Vec<String> {
    let position = allowed_tools(request)
        .iter()
        .position(|name| *name == tool)
        .unwrap();
    let arguments = &allowed_steps(request)[position]["properties"]["arguments"];
    arguments["properties"]
        .as_object()
        .unwrap()
        .keys()
        .cloned()
        .collect()
}

#[test]
fn the_user_sees_the_answer_without_its_json() {
    let (_model, scratch) = with_steps([say(READ_A), say(ANSWER)]);
    assert_eq!(Editor::bare(&scratch).turn("Go"), "It is 7.");
}

#[test]
fn a_steps_sentence_is_shown_as_a_thought() {
    let (_model, scratch) = with_steps([say(READ_A), say(ANSWER)]);
    let mut editor = Editor::bare(&scratch);
    editor.turn("Go");
    assert_eq!(editor.thoughts(), "I need a.Got it.");
}

#[test]
fn steps_go_back_exactly_as_they_were_written() {
    let (model, scratch) = with_steps([say(READ_A), say(ANSWER)]);
    let mut editor = Editor::bare(&scratch);
    editor.turn("Go");
    editor.turn("Thanks");

    let messages = &model.last_request()["messages"];
    assert_eq!(messages[2]["content"], READ_A);
    assert_contains(messages[3]["content"].as_str().unwrap(), "seven");
    assert_eq!(messages[4]["content"], ANSWER);
    model.assert_each_request_extends_the_last();
}

#[test]
fn a_template_that_loses_past_calls_gets_steps() {
    let model = Model::new([say(ANSWER)]).like_llama(8192);
    // The launcher's probe finds its tool in this prompt, and ours does not find its call.
    let shows_only_tools = json!({"prompt": "preflight_probe_tool"});
    model.set_route("/apply-template", shows_only_tools);
    let scratch = Scratch::for_model(&model);

    assert_eq!(Editor::bare(&scratch).turn("Go"), "It is 7.");
    assert_eq!(model.last_request().get("tools"), None);
}

#[test]
fn the_profile_can_insist_on_the_native_protocol() {
    let (model, scratch) = scripted([]);
    model.set_route("/props", recorded_body("props-no-tools-template.json"));
    Editor::bare(&scratch.with_profile("tool_protocol = 'native'")).turn("Go");
    assert!(model.last_request()["tools"].is_array());
}

#[test]
fn an_optional_parameter_is_allowed_once_a_result_has_named_it() {
    let (model, scratch) = with_steps([say(READ_A), say(ANSWER)]);
    scratch.write("a", "A line of a long file.\n".repeat(5000));
    Editor::bare(&scratch).turn("Go");

    let requests = model.requests();
    assert_eq!(allowed_parameters(&requests[0], "read_file"), ["path"]);
    assert!(allowed_parameters(&requests[1], "read_file").contains(&"line".into()));
}

#[test]
fn a_repeated_tool_leaves_the_schema_for_one_step() {
    let (model, scratch) = with_steps([say(READ_A), say(READ_A), list_files(), say(ANSWER)]);
    Editor::bare(&scratch).turn("Go");

    let requests = model.requests();
    let may_read = requests
        .iter()
        .map(|request| allowed_tools(request).contains(&"read_file"));
    assert_eq!(may_read.collect::<Vec<_>>(), [true, true, false, true]);
}

#[test]
fn a_step_that_is_cut_off_does_not_run() {
    let mut cut = say(r#"{"thought": "", "name": "run_shell", "arguments": {"command": "touch b"#);
    cut["finish"] = "length".into();
    let (model, scratch) = with_steps([cut, say(ANSWER)]);
    Editor::bare(&scratch).turn("Go");

    assert!(!scratch.exists("b"));
    assert_contains(&model.last_text(), "cut off");
}

#[test]
fn a_summary_can_only_be_an_answer() {
    let (model, scratch) = with_steps([say(ANSWER), say(ANSWER)]);
    let mut editor = Editor::bare(&scratch);
    editor.turn("Go");
    editor.turn("/compact");
    assert_eq!(allowed_tools(&model.last_request()), ["answer"]);
}

#[test]
fn fetch_is_offered_only_once_the_user_has_given_an_address() {
    for (prompt, expected) in [("Go", false), ("See http://a.test", true)] {
        let (model, scratch) = with_steps([say(ANSWER)]);
        Editor::bare(&scratch).turn(prompt);
        assert_eq!(model.last_text().contains("fetch(url)"), expected);
        assert_eq!(
            allowed_tools(&model.requests()[0]).contains(&"fetch"),
            expected
        );
    }
}
