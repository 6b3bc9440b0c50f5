//! What each kind of server is sent, and what is learnt from it.

use crate::prelude::*;

/// Runs one turn of a Qwen model with thinking set to high, and returns the request.
fn qwen_request(model: &Model) -> Value {
    let scratch = Scratch::for_model(model)
        .with_env("DO_SOMETHING_MODEL", "Qwen3.8-27B-Q5_K_M.gguf")
        .with_profile("extra_body.top_k = 5");
    let mut editor = Editor::bare(&scratch);
    editor.set_option("thinking", "high");
    editor.turn("Go");
    model.last_request()
}

#[test]
fn llama_server_gets_its_own_fields() {
    let request = qwen_request(&Model::new([]).like_llama(8192));
    assert_eq!(
        request["chat_template_kwargs"],
        json!({"preserve_thinking": true, "reasoning_effort": "xhigh", "enable_thinking": true})
    );
    assert_eq!(request["return_progress"], true);
}

#[test]
fn llama_server_gets_the_models_sampling_under_the_users() {
    let request = qwen_request(&Model::new([]).like_llama(8192));
    assert_eq!(request["temperature"], json!(1.0));
    assert_eq!(request["top_p"], json!(0.95));
    assert_eq!(request["top_k"], json!(5));
}

#[test]
fn another_server_gets_no_field_of_llama_servers() {
    let request = qwen_request(&Model::new([]));
    let fields: Vec<&String> = request.as_object().unwrap().keys().collect();
    assert_eq!(
        fields,
        [
            "model",
            "messages",
            "tools",
            "stream",
            "stream_options",
            "top_k",
            "reasoning_effort"
        ]
    );
}

#[test]
fn without_a_key_no_authorization_is_sent() {
    let model = Model::new([]);
    qwen_request(&model);
    assert_eq!(model.authorizations(), [None]);
}

#[track_caller]
fn check_window_of_5000_is_learnt(route: &str, answer: Value) {
    let (model, scratch) = scripted([]);
    model.set_route(route, answer);
    let mut editor = Editor::bare(&scratch);
    editor.turn("Go");
    assert_eq!(editor.updates_of("usage_update")[0]["size"], 5000);
}

#[test]
fn the_window_of_vllm_is_learnt() {
    let model = json!({"id": "scripted", "owned_by": "vllm", "max_model_len": 5000});
    check_window_of_5000_is_learnt("/v1/models", json!({"data": [model]}));
}

#[test]
fn the_window_of_ollama_is_learnt() {
    let model = json!({"name": "scripted:latest", "context_length": 5000});
    check_window_of_5000_is_learnt("/api/ps", json!({"models": [model]}));
}

#[test]
fn the_window_of_lm_studio_is_learnt() {
    let model =
        json!({"id": "scripted", "max_context_length": 99999, "loaded_context_length": 5000});
    check_window_of_5000_is_learnt("/api/v0/models", json!({"data": [model]}));
}

#[test]
fn the_window_of_tgi_is_learnt() {
    check_window_of_5000_is_learnt("/info", json!({"max_total_tokens": 5000}));
}

#[test]
fn a_prompt_that_was_silently_cut_is_noticed() {
    let mut reply = say("Eh?");
    reply["usage"] = json!({"prompt_tokens": 2048});
    let (_model, scratch) = scripted([reply]);
    let said = Editor::bare(&scratch).turn(&"word ".repeat(9000));
    assert_contains(&said, "OLLAMA_CONTEXT_LENGTH");
}

#[test]
fn a_template_without_tools_gets_them_in_the_prompt() {
    let call_as_text =
        "<tool_call>\n{\"name\": \"read_file\", \"arguments\": {\"path\":\"a\"}}\n</tool_call>";
    let (model, scratch) = scripted([say(call_as_text)]);
    model.set_route("/props", recorded_body("props-no-tools-template.json"));
    scratch.write("a", "CONTENT");

    let said = Editor::bare(&scratch).turn("Go");

    assert_contains(&said, "no tool support");
    let request = model.last_request();
    assert_eq!(request.get("tools"), None);
    let as_step = r#"{"thought": "", "name": "read_file", "arguments": {"path": "a"}}"#;
    assert_eq!(request["messages"][2]["content"], as_step);
    assert_contains(&model.last_text(), "edit_file(path, old_text, new_text)");
    assert_contains(&model.last_text(), "<tool_response>\nCONTENT");
}

/// Has a Mistral model make this call, and returns the call as it goes back to the model.
fn call_as_sent_back(call: Value) -> Value {
    let (model, scratch) =
        scripted([json!({"deltas": [{"tool_calls": [call]}], "finish": "stop"})]);
    let scratch = scratch.with_env("DO_SOMETHING_MODEL", "Devstral");
    Editor::bare(&scratch).turn("Go");
    model.last_request()["messages"][2]["tool_calls"][0].take()
}

#[test]
fn mistral_gets_call_ids_of_nine_alphanumerics() {
    let call =
        call_as_sent_back(json!({"id": "call_0123456789", "function": {"name": "list_files"}}));
    let id = call["id"].as_str().unwrap();
    assert_eq!(id.len(), 9, "{id}");
    assert!(id.chars().all(char::is_alphanumeric), "{id}");
}

#[test]
fn geminis_signature_goes_back_with_its_call() {
    let signature = json!({"google": {"thought_signature": "S"}});
    let call = call_as_sent_back(json!({
        "id": "call_0123456789",
        "extra_content": signature,
        "function": {"name": "list_files"},
    }));
    assert_eq!(call["extra_content"], signature);
}

#[test]
fn the_window_of_llama_swap_is_learnt() {
    let model = json!({"id": "scripted", "owned_by": "llama-swap", "context_length": 5000});
    check_window_of_5000_is_learnt("/v1/models", json!({"data": [model]}));
}

#[test]
fn an_overflow_of_sglang_tells_its_window() {
    for message in [
        "The input (9000 tokens) is longer than the model's context length (5000 tokens).",
        "Input length (9000 tokens) exceeds the maximum allowed length (5000 tokens).",
    ] {
        let (_model, scratch) = scripted([forever(error_message(400, message))]);
        let mut editor = Editor::bare(&scratch);
        assert_eq!(editor.prompt("Go"), "max_tokens");
        assert_contains(&editor.text(), "context window of 5000 tokens");
    }
}

#[test]
fn the_providers_own_error_is_shown_through_openrouter() {
    let raw = json!({"error": {"message": "The real cause"}}).to_string();
    let body = json!({"error": {"message": "Provider returned error", "metadata": {"raw": raw}}});
    let (_model, scratch) = scripted([forever(error(400, body))]);
    assert_contains(&scratch.run(&["run", "Go"]).stderr, "The real cause");
}
