//! The Responses API.

use crate::prelude::*;
use crate::support::model::events::*;

const NEEDS_RESPONSES: &str = "Function tools with reasoning_effort are not supported for gpt-5.6 \
    in /v1/chat/completions. To use function tools, use /v1/responses or set reasoning_effort to \
    'none'.";

fn in_responses(keys: &str, replies: impl IntoIterator<Item = Value>) -> (Model, Scratch) {
    let (model, scratch) = scripted(replies);
    let scratch = scratch.with_profile(&format!("api = 'responses'\n{keys}"));
    scratch.write("a", "CONTENT");
    (model, scratch)
}

fn answer(text: &str) -> Value {
    respond(&[message_item(text)])
}

fn reading_items() -> [Value; 3] {
    [
        reasoning_item("Look first."),
        message_item("Reading."),
        call_item("1", "read_file", json!({"path": "a"})),
    ]
}

fn input(model: &Model) -> Vec<Value> {
    model.last_request()["input"].as_array().unwrap().clone()
}

fn kinds_of_input(model: &Model) -> Vec<Value> {
    input(model)
        .iter()
        .map(|item| item["type"].clone())
        .collect()
}

#[test]
fn a_reply_is_shown_once_however_it_is_streamed() {
    let items = reading_items();
    let mut only_done = events_of(&items);
    only_done.retain(|event| event["type"] == "response.output_item.done");
    only_done.push(completed(&items));
    let unstreamed = json!({"raw": [completed(&items)["response"].to_string()]});
    for reply in [
        respond(&items),
        stream(&only_done),
        stream(&[completed(&items)]),
        unstreamed,
    ] {
        let (model, scratch) = in_responses("", [reply, answer("Seen.")]);
        let mut editor = Editor::bare(&scratch);
        editor.turn("Go");
        assert_eq!(editor.thoughts(), "Look first.");
        assert_eq!(editor.text().matches("Reading.").count(), 1);
        assert_eq!(input(&model)[4]["output"], "CONTENT");
    }
}

#[test]
fn the_items_of_a_reply_go_back_whole() {
    let (model, scratch) = in_responses("", [respond(&reading_items()), answer("Seen.")]);
    Editor::bare(&scratch).turn("Go");
    assert_eq!(input(&model)[1..4], reading_items());
    assert_eq!(input(&model)[4]["call_id"], "call_1");
}

#[test]
fn the_items_outlive_the_agent() {
    let replies = [respond(&reading_items()), answer("Seen."), answer("Again.")];
    let (model, scratch) = in_responses("", replies);
    let mut editor = Editor::bare(&scratch);
    editor.turn("Go");
    let before = input(&model);
    Editor::resume(&scratch, &editor.kill()).turn("More");
    assert!(input(&model).starts_with(&before));
}

#[test]
fn nothing_is_stored_on_the_server() {
    let (model, scratch) = in_responses("", [answer("Hi."), answer("Hi.")]);
    let mut editor = Editor::bare(&scratch);
    editor.turn("Go");
    editor.turn("More");
    let request = model.last_request();
    assert_eq!(request["store"], false);
    assert_eq!(request.get("previous_response_id"), None);
}

#[test]
fn reasoning_that_only_the_server_could_hold_is_not_sent_back() {
    let mut items = reading_items();
    items[0]["encrypted_content"] = Value::Null;
    let (model, scratch) = in_responses("", [respond(&items), answer("Seen.")]);
    Editor::bare(&scratch).turn("Go");
    assert!(!kinds_of_input(&model).contains(&json!("reasoning")));
}

#[test]
fn reasoning_goes_with_a_call_that_was_dropped() {
    let [reasoning, _, call] = reading_items();
    let repeat = call_item("2", "read_file", json!({"path": "a"}));
    let (model, scratch) = in_responses("", [respond(&[call, reasoning, repeat]), answer("Seen.")]);
    Editor::bare(&scratch).turn("Go");
    assert_eq!(
        kinds_of_input(&model),
        ["message", "function_call", "function_call_output"]
    );
}

#[test]
fn reasoning_that_the_server_cannot_decrypt_is_left_out() {
    let refusal =
        json!({"error": {"message": "Not verified.", "code": "invalid_encrypted_content"}});
    let replies = [
        respond(&reading_items()),
        error(400, refusal),
        answer("Seen."),
    ];
    let (model, scratch) = in_responses("", replies);
    assert_contains(&Editor::bare(&scratch).turn("Go"), "Seen.");
    assert_lacks(&model.last_request().to_string(), "SEALED");
}

#[test]
fn two_messages_of_one_reply_are_two_paragraphs() {
    let (_model, scratch) =
        in_responses("", [respond(&[message_item("One."), message_item("Two.")])]);
    assert_eq!(Editor::bare(&scratch).turn("Go"), "One.\n\nTwo.");
}

#[test]
fn settings_have_this_apis_names() {
    let keys = "max_tokens = 900\nextra_body.text.verbosity = 'low'";
    let (model, scratch) = in_responses(keys, [answer("Hi.")]);
    let mut editor = Editor::bare(&scratch);
    editor.set_option("thinking", "high");
    editor.turn("Go");
    let request = model.last_request();
    assert_eq!(request["max_output_tokens"], 900);
    assert_eq!(
        request["reasoning"],
        json!({"summary": "auto", "effort": "high"})
    );
    assert_eq!(request["text"], json!({"verbosity": "low"}));
    assert_eq!(request["tools"][0]["strict"], false);
}

#[test]
fn a_refused_summary_leaves_the_effort_in_place() {
    let refusal = json!({"error": {
        "message": "Your organization must be verified to generate reasoning summaries.",
        "param": "reasoning.summary",
        "code": "unsupported_value",
    }});
    let (model, scratch) = in_responses("", [error(400, refusal), answer("Hi.")]);
    let mut editor = Editor::bare(&scratch);
    editor.set_option("thinking", "high");
    editor.turn("Go");
    assert_eq!(model.last_request()["reasoning"], json!({"effort": "high"}));
}

#[test]
fn an_image_is_an_input_image() {
    let (model, scratch) = in_responses("supports_vision = true", [answer("A dot.")]);
    Editor::bare(&scratch).prompt_with_image("AAAA");
    let image = &input(&model)[0]["content"][1];
    assert_eq!(image["type"], "input_image");
    assert_eq!(image["image_url"], "data:image/png;base64,AAAA");
}

#[test]
fn the_usage_is_taken_in() {
    let (_model, scratch) = in_responses("context_window = 9000", [answer("Hi.")]);
    let mut editor = Editor::bare(&scratch);
    editor.turn("Go");
    assert_eq!(
        editor.updates_of("usage_update").last().unwrap()["used"],
        1520
    );
    assert_contains(&editor.turn("/status"), "1024");
}

#[test]
fn a_reply_that_was_cut_ends_the_turn_as_such() {
    let mut incomplete = completed(&[]);
    incomplete["type"] = "response.incomplete".into();
    incomplete["response"]["status"] = "incomplete".into();
    // llama-server calls it completed, and only the count of 20 tokens shows the cut.
    for (keys, ending) in [("", incomplete), ("max_tokens = 20", completed(&[]))] {
        let mut events = events_of(&[message_item("It is")]);
        events.push(ending);
        let (_model, scratch) = in_responses(keys, [forever(stream(&events))]);
        assert_eq!(Editor::bare(&scratch).prompt("Go"), "max_tokens");
    }
}

fn failed(code: &str, message: &str) -> Value {
    let response = json!({"status": "failed", "error": {"code": code, "message": message}});
    stream(&[json!({"type": "response.failed", "response": response})])
}

#[test]
fn a_passing_fault_in_the_stream_is_retried() {
    let error_event = json!({"type": "error", "code": "server_error", "message": "Oops"});
    let broken_off = stream(&events_of(&[message_item("It is")]));
    for fault in [
        failed("rate_limit_exceeded", "Slow down"),
        stream(&[error_event]),
        broken_off,
    ] {
        let (_model, scratch) = in_responses("", [fault, answer("Recovered.")]);
        assert_contains(&Editor::bare(&scratch).turn("Go"), "Recovered.");
    }
}

#[test]
fn a_lasting_fault_in_the_stream_is_shown() {
    let (_model, scratch) = in_responses("", [failed("invalid_prompt", "The real cause")]);
    assert_contains(&scratch.run(&["run", "Go"]).stderr, "The real cause");
}

#[test]
fn an_overflow_in_the_stream_compacts() {
    let overflow = failed(
        "context_length_exceeded",
        "Your input exceeds the context window.",
    );
    let long = answer(
        &(0..900)
            .map(|number| format!("{number} "))
            .collect::<String>(),
    );
    let (_model, scratch) = in_responses("", [long, overflow, answer("Fits.")]);
    let mut editor = Editor::bare(&scratch);
    editor.turn("Go");
    assert_contains(&editor.turn("More"), "Fits.");
    assert_contains(&editor.titles(), "Compacted the context");
}

#[test]
fn a_model_that_needs_this_api_gets_it_from_then_on() {
    let (model, scratch) = scripted([
        error_message(400, NEEDS_RESPONSES),
        answer("A."),
        answer("B."),
    ]);
    let mut editor = Editor::bare(&scratch);
    assert_eq!(editor.turn("Go"), "A.");
    assert_eq!(editor.turn("More"), "B.");
    assert_eq!(model.requests().len(), 3);
    assert_eq!(input(&model).len(), 3);
}

#[test]
fn a_profile_that_insists_on_chat_is_told_what_to_set() {
    let (_model, scratch) = scripted([error_message(400, NEEDS_RESPONSES)]);
    let output = scratch.with_profile("api = 'chat'").run(&["run", "Go"]);
    assert_contains(&output.stderr, "Set `api = \"responses\"`");
}

#[test]
fn doctor_follows_a_model_to_this_api() {
    let call = call_item("1", "get_door_code", json!({"door": "front"}));
    let refusal = error_message(400, NEEDS_RESPONSES);
    let replies = [
        say("Nile."),
        refusal.clone(),
        respond(&[call]),
        refusal,
        answer("4711"),
    ];
    let (_model, scratch) = scripted(replies);
    assert_contains(&scratch.run(&["doctor"]).stdout, "its result was accepted");
}

#[test]
fn a_thread_changes_between_the_formats() {
    let responses = Model::new([respond(&reading_items()), answer("Seen."), answer("Back.")]);
    let chat = Model::new([preceded_by(
        json!({"reasoning_content": "Hm."}),
        list_files(),
    )]);
    let scratch = Scratch::new().with_config(&format!(
        "default_profile = 'a'
         profiles.a = {{ base_url = '{}', api = 'responses' }}
         profiles.b.base_url = '{}'",
        responses.url, chat.url
    ));
    scratch.write("a", "CONTENT");
    let mut editor = Editor::bare(&scratch);
    editor.turn("Go");

    editor.set_option("profile", "b");
    editor.turn("More");
    assert_eq!(chat.tool_results()[0], "CONTENT");
    assert_lacks(&chat.last_request().to_string(), "SEALED");

    editor.set_option("profile", "a");
    editor.turn("And more");
    let sent = responses.last_request().to_string();
    assert_contains_all(
        &sent,
        &["SEALED", "\"name\":\"list_files\",\"arguments\":\"{}\""],
    );
    assert_lacks(&sent, "Hm.");
}

#[test]
fn reasoning_goes_back_though_its_message_left_no_text() {
    let [reasoning, _, call] = reading_items();
    let as_text = r#"<tool_call>{"name": "read_file", "arguments": {"path": "a"}}</tool_call>"#;
    for items in [
        vec![reasoning.clone(), message_item(""), call],
        vec![reasoning.clone(), message_item(as_text)],
    ] {
        let (model, scratch) = in_responses("", [respond(&items), answer("Seen.")]);
        Editor::bare(&scratch).turn("Go");
        assert_eq!(input(&model)[1], reasoning);
        assert_eq!(input(&model)[2]["name"], "read_file");
    }
}

#[test]
fn gpt_oss_gets_its_text_back_beside_its_reasoning() {
    let (model, scratch) = in_responses("", [respond(&reading_items()), answer("Seen.")]);
    let scratch = scratch.with_env("DO_SOMETHING_MODEL", "gpt-oss-20b");
    Editor::bare(&scratch).turn("Go");
    assert_eq!(input(&model)[1..4], reading_items());
}

#[test]
fn calls_with_no_id_are_kept_apart() {
    let mut calls = [
        call_item("1", "read_file", json!({"path": "a"})),
        call_item("2", "list_files", json!({})),
    ];
    for call in &mut calls {
        call["call_id"] = Value::Null;
    }
    let (model, scratch) = in_responses("", [respond(&calls), answer("Seen.")]);
    Editor::bare(&scratch).turn("Go");
    assert_eq!(
        kinds_of_input(&model)[1..3],
        ["function_call", "function_call"]
    );
}

#[test]
fn an_item_that_only_the_finished_response_holds_is_taken() {
    let items = reading_items();
    let mut events = events_of(&items[..1]);
    events.push(completed(&items));
    let (model, scratch) = in_responses("", [stream(&events), answer("Seen.")]);
    Editor::bare(&scratch).turn("Go");
    assert_eq!(input(&model)[1..4], items);
}
