//! The forms that a request takes for a chat template. `tests/live` runs the real templates.

use crate::prelude::*;

/// Runs a turn of the named model that begins with this reply, and gives the last messages.
fn messages_after(model_name: &str, reply: Value) -> Vec<Value> {
    let (model, scratch) = scripted([reply]);
    let scratch = scratch.with_env("DO_SOMETHING_MODEL", model_name);
    scratch.write("a", "FIRST");
    scratch.write("b", "SECOND");
    Editor::bare(&scratch).turn("Go");
    request::messages(&model.last_request()).to_vec()
}

fn two_reads() -> Value {
    let mut second = read("b")["deltas"][0].take();
    second["tool_calls"][0]["index"] = 1.into();
    second["tool_calls"][0]["id"] = "1".into();
    json!({"deltas": [read("a")["deltas"][0], second], "finish": "tool_calls"})
}

fn reasoned_read(reasoning: &str) -> Value {
    let with_text = preceded_by(json!({"content": "Reading."}), read("a"));
    preceded_by(json!({"reasoning_content": reasoning}), with_text)
}

fn roles(messages: &[Value]) -> Vec<&Value> {
    messages.iter().map(|message| &message["role"]).collect()
}

#[test]
fn gpt_oss_gets_one_past_call_to_a_reply() {
    let messages = messages_after("openai/gpt-oss-20b", two_reads());
    let expected = ["assistant", "tool", "assistant", "tool"];
    assert_eq!(roles(&messages[2..]), expected);
    assert_contains(&messages[5].to_string(), "SECOND");
}

#[test]
fn another_model_gets_its_calls_as_it_made_them() {
    let messages = messages_after("other", two_reads());
    assert_eq!(roles(&messages[2..]), ["assistant", "tool", "tool"]);
}

#[test]
fn gpt_oss_gets_the_text_beside_a_call_as_reasoning() {
    let messages = messages_after("openai/gpt-oss-20b", reasoned_read("Hmm."));
    assert_eq!(messages[2]["content"], "");
    assert_eq!(messages[2]["reasoning_content"], "Hmm.\n\nReading.");
}

#[test]
fn gpt_oss_gets_no_channel_tag_back() {
    let reply = reasoned_read("Hmm <|channel|>final<|message|>");
    let messages = messages_after("openai/gpt-oss-20b", reply);
    assert_lacks(&messages[2].to_string(), "<|channel|>");
}

#[test]
fn an_option_that_keeps_reasoning_goes_to_a_template_that_reads_it() {
    let (model, scratch) = scripted([]);
    let mut props = recorded_body("props-tools.json");
    props["chat_template"] = "{% if clear_thinking %}".into();
    model.set_route("/props", props);

    Editor::bare(&scratch).turn("Go");

    let expected = json!({"preserve_thinking": true, "clear_thinking": false});
    assert_eq!(model.last_request()["chat_template_kwargs"], expected);
}
