//! Dialects, windows and error envelopes, and real llama-server responses replayed.

use crate::prelude::*;

fn turn(model: &Model, profile: &str) -> (String, String) {
    let sandbox = Sandbox::on(model).profile(profile);
    let mut editor = Editor::bare(&sandbox);
    (editor.prompt("Go"), editor.text())
}

#[test]
fn recordings_of_the_real_server_end_as_they_should() {
    // The recording, whether it repeats; then the stop reason, the requests, and a word to the user.
    let table = [
        ("stream-text.sse", false, "end_turn", 1, ""),
        ("stream-reasoning.sse", false, "end_turn", 1, ""),
        ("stream-tool-call.sse", false, "end_turn", 2, "Done."),
        ("stream-tool-calls-parallel.sse", false, "end_turn", 2, "Done."),
        ("stream-tool-call-cut-by-length.sse", false, "end_turn", 2, "Done."),
        ("stream-context-full-during-generation.sse", false, "max_tokens", 1, "cut off"),
        ("stream-error-unparsable-tool-call.sse", false, "end_turn", 2, "Done."),
        ("stream-error-invalid-utf8-output.sse", true, "error", 3, "could not parse"),
        ("stream-error-context-overflow-build-6191.sse", true, "max_tokens", 1, "context window"),
        ("stream-error-shared-context-exhausted-abridged.sse", true, "max_tokens", 1, "context window"),
        ("error-context-overflow.400.json", true, "max_tokens", 1, "context window"),
        ("error-api-key.401.json", true, "error", 1, "DO_SOMETHING_API_KEY"),
        ("error-tool-schema.400.json", false, "end_turn", 2, "Done."),
        ("error-tools-without-jinja.500.json", false, "end_turn", 2, "--jinja"),
        ("health-loading.503.json", false, "end_turn", 2, "Done."),
    ];
    for (name, repeats, stop, requests, word) in table {
        let model = Model::new([if repeats { forever(recorded(name)) } else { recorded(name) }]);
        let (stopped, text) = turn(&model, "");
        assert_eq!((stopped.as_str(), model.requests().len()), (stop, requests), "{name}: {text}");
        has(&text, word);
    }
}

#[test]
fn every_backends_overflow_is_recognised_with_its_window() {
    let table = [
        json!({"error": {"code": "context_length_exceeded", "message": "This model's maximum context length is 512 tokens. However, your messages resulted in 900 tokens."}}),
        json!({"object": "error", "type": "BadRequestError", "message": "This model's maximum context length is 512 tokens. However, your request has 900 input tokens."}),
        json!({"error": "Input validation error: `inputs` tokens + `max_new_tokens` must be <= 512. Given: 900 `inputs` tokens and 0 `max_new_tokens`", "error_type": "validation"}),
        json!({"error": "Trying to keep the first 900 tokens when context the overflows. However, the model is loaded with context length of only 512 tokens"}),
        json!({"error": "The number of tokens to keep from the initial prompt is greater than the context length (n_keep: 900 >= n_ctx: 512)"}),
        json!({"error": {"message": "You passed 900 input tokens and requested 0 output tokens. However, the model's context length is only 512 tokens"}}),
        json!({"error": {"message": "The decoder prompt (length 900) is longer than the maximum model length of 512."}}),
        json!({"error": {"code": "context_length_exceeded", "message": "Input tokens exceed the configured limit of 512 tokens."}}),
        json!({"error": "Cannot truncate prompt with n_keep (900) >= n_ctx (512)"}),
        json!([{"error": {"code": 400, "message": "The input token count (900) exceeds the maximum number of tokens allowed (512)."}}]),
        json!({"error": {"message": recorded("error-context-overflow.400.json")["body"].to_string().replace("\"n_ctx\":", "\"n_ctx\":512,\"x\":").replace("context size (", "size (")}}),
    ];
    for body in table {
        for reply in [
            error(400, body.clone()),
            json!({"raw": [format!("data: {body}\n\n")]}),
            json!({"raw": [format!("{body:#}")]}),
        ] {
            let (stop, text) = turn(&Model::new([forever(reply)]), "");
            assert_eq!(stop, "max_tokens", "{text}");
            has(&text, "context window of 512 tokens");
        }
    }
}

#[test]
fn an_output_limit_that_is_too_large_is_lowered() {
    let message = "'max_tokens' or 'max_completion_tokens' is too large: 8000. This model's maximum context length is 4096 tokens and your request has 1000 input tokens (8000 > 4096 - 1000).";
    let model = Model::new([error(400, json!({"error": {"message": message}}))]);
    assert_eq!(turn(&model, "max_tokens = 8000").0, "end_turn");
    assert_eq!(model.last()["max_tokens"], 3096);
}

#[test]
fn a_refused_parameter_is_renamed_or_dropped() {
    let refuse = |message| error(400, json!({"error": {"message": message}}));
    let model = Model::new([
        refuse(
            "Unsupported parameter: 'max_tokens' is not supported with this model. Use 'max_completion_tokens' instead.",
        ),
        refuse("Unsupported value: 'temperature' does not support 0.2 with this model."),
    ]);
    assert_eq!(turn(&model, "max_tokens = 50\ntemperature = 0.2").0, "end_turn");
    let last = model.last();
    assert_eq!(
        (&last["max_completion_tokens"], last.get("max_tokens"), last.get("temperature")),
        (&json!(50), None, None)
    );
}

#[test]
fn llama_fields_and_sampling_go_only_where_they_belong() {
    let (llama, other) = (Model::new([]).like_llama(8192), Model::new([]));
    for model in [&llama, &other] {
        let sandbox =
            Sandbox::on(model).with("DO_SOMETHING_MODEL", "Qwen3.8-27B-Q5_K_M.gguf").profile("extra_body.top_k = 5");
        let mut editor = Editor::bare(&sandbox);
        editor.set("thinking", "high");
        editor.turn("Go");
    }
    let last = llama.last();
    assert_eq!(
        last["chat_template_kwargs"],
        json!({"preserve_thinking": true, "reasoning_effort": "xhigh", "enable_thinking": true})
    );
    assert_eq!(
        [&last["return_progress"], &last["temperature"], &last["top_k"], &last["top_p"]],
        [&json!(true), &json!(1.0), &json!(5), &json!(0.95)]
    );
    let keys: Vec<String> = other.last().as_object().unwrap().keys().cloned().collect();
    assert_eq!(keys, ["model", "messages", "tools", "stream", "stream_options", "top_k", "reasoning_effort"]);
    assert_eq!(other.change(|state| state.keys.clone()), [None]);
}

#[test]
fn each_backends_window_is_learnt() {
    let table = [
        ("/v1/models", json!({"data": [{"id": "scripted", "owned_by": "vllm", "max_model_len": 5000}]})),
        ("/api/ps", json!({"models": [{"name": "scripted:latest", "context_length": 5000}]})),
        (
            "/api/v0/models",
            json!({"data": [{"id": "scripted", "max_context_length": 99999, "loaded_context_length": 5000}]}),
        ),
        ("/info", json!({"max_total_tokens": 5000})),
    ];
    for (route, answer) in table {
        let model = Model::new([]);
        model.route(route, answer);
        let sandbox = Sandbox::on(&model);
        let mut editor = Editor::bare(&sandbox);
        editor.turn("Go");
        assert_eq!(editor.of("usage_update")[0]["size"], 5000, "{route}");
    }
}

#[test]
fn a_prompt_that_was_silently_cut_is_noticed() {
    let model =
        Model::new([json!({"deltas": [{"content": "Eh?"}], "finish": "stop", "usage": {"prompt_tokens": 2048}})]);
    has(&Editor::bare(&Sandbox::on(&model)).turn(&"word ".repeat(9000)), "OLLAMA_CONTEXT_LENGTH");
}

#[test]
fn a_busy_server_is_retried_visibly_and_cancellably() {
    let busy = |after: &str| json!({"status": 429, "body": {"error": "slow down"}, "headers": {"Retry-After": after}});
    let model = Model::new([busy("0"), error(502, json!("Bad Gateway")), say("Through."), busy("200")]);
    let sandbox = Sandbox::on(&model);
    let mut editor = Editor::bare(&sandbox);
    assert_eq!(editor.turn("Go"), "Through.");
    let turn = editor.begin("Again");
    editor.until(|editor| editor.titles().contains("trying again in 3 min 20 s"));
    editor.cancel(turn);
    model.then([forever(busy("0"))]);
    assert_eq!(editor.prompt("Once more"), "error");
    has(&editor.text(), "slow down");
}

#[test]
fn a_stream_that_just_ends_is_sent_again_and_leaves_no_half_reply() {
    let model = Model::new([json!({"deltas": [{"content": "HALF"}]}), say("Whole.")]);
    let sandbox = Sandbox::on(&model);
    let mut editor = Editor::bare(&sandbox);
    has(&editor.turn("Go"), "starts again below.\n\nWhole.");
    editor.turn("Next");
    lacks(&model.sent(), "HALF");
}

#[test]
fn an_unknown_model_is_an_error_that_lists_the_known_ones() {
    let model = Model::new([forever(error(404, json!({"error": {"message": "The model `scripted` does not exist"}})))]);
    model.route("/v1/models", json!({"data": [{"id": "alpha"}, {"id": "beta"}]}));
    let (stop, text) = turn(&model, "");
    assert_eq!((stop.as_str(), model.requests().len()), ("error", 1));
    has(&text, "[alpha, beta]");
}

#[test]
fn a_template_without_tools_gets_them_in_the_prompt() {
    let written = "<tool_call>\n{\"name\": \"read_file\", \"arguments\": {\"path\":\"a\"}}\n</tool_call>";
    let model = Model::new([say(written)]);
    model.route("/props", recorded("props-no-tools-template.json")["body"].take());
    let sandbox = Sandbox::on(&model);
    sandbox.write("a", "CONTENT");
    has(&Editor::bare(&sandbox).turn("Go"), "no tool support");
    let last = model.last();
    assert_eq!((last.get("tools"), &last["messages"][2]["content"]), (None, &json!(written)));
    ["\"name\":\"edit_file\"", "<tool_response>\nCONTENT"].iter().for_each(|part| has(&model.sent(), part));
}

#[test]
fn ids_suit_mistral_and_geminis_signature_goes_back() {
    let signed = json!({"id": "call_0123456789", "extra_content": {"google": {"thought_signature": "S"}}, "function": {"name": "list_files"}});
    let model = Model::new([json!({"deltas": [{"tool_calls": [signed]}], "finish": "stop"})]);
    Editor::bare(&Sandbox::on(&model).with("DO_SOMETHING_MODEL", "Devstral")).turn("Go");
    let call = &model.last()["messages"][2]["tool_calls"][0];
    assert!(call["id"].as_str().is_some_and(|id| id.len() == 9 && id.chars().all(char::is_alphanumeric)));
    assert_eq!(call["extra_content"], signed["extra_content"]);
}

#[test]
fn a_refused_image_does_not_spoil_the_session() {
    let model = Model::new([error(400, json!({"error": {"message": "Failed to load image"}}))]);
    let sandbox = Sandbox::on(&model).profile("supports_vision = true");
    let mut editor = Editor::bare(&sandbox);
    let turn = editor.begin_with(json!([{"type": "image", "mimeType": "image/png", "data": "AAAA"}]));
    assert_eq!(editor.finish(turn), "error");
    editor.turn("Go");
    lacks(&model.sent(), "AAAA");
}
