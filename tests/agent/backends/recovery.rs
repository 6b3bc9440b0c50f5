//! What happens when a server refuses a request or breaks off, with real responses replayed.

use crate::prelude::*;

/// How a turn ended.
struct Ending {
    stop: String,
    said: String,
    requests: usize,
}

fn run_turn(model: &Model, profile_keys: &str) -> Ending {
    let scratch = Scratch::for_model(model).with_profile(profile_keys);
    let mut editor = Editor::bare(&scratch);
    let stop = editor.prompt("Go");
    Ending {
        stop,
        said: editor.text(),
        requests: model.requests().len(),
    }
}

/// Checks the stop reason, the number of requests, and a part of what the user is told.
#[track_caller]
fn check_ending(reply: Value, stop: &str, requests: usize, said: &str) {
    let ending = run_turn(&Model::new([reply]), "");
    assert_eq!(ending.stop, stop, "{}", ending.said);
    assert_eq!(ending.requests, requests, "{}", ending.said);
    assert_contains(&ending.said, said);
}

#[test]
fn recorded_answers_reach_the_user() {
    check_ending(recorded("stream-text.sse"), "end_turn", 1, "Hello there");
    check_ending(recorded("stream-reasoning.sse"), "end_turn", 1, "Done");
}

#[test]
fn recorded_calls_are_answered() {
    for name in [
        "stream-tool-call.sse",
        "stream-tool-calls-parallel.sse",
        "stream-tool-call-cut-by-length.sse",
    ] {
        check_ending(recorded(name), "end_turn", 2, "Done.");
    }
}

#[test]
fn a_window_that_fills_in_mid_reply_ends_as_max_tokens() {
    let reply = recorded("stream-context-full-during-generation.sse");
    check_ending(reply, "max_tokens", 1, "cut off");
}

#[test]
fn a_call_that_the_server_cannot_parse_is_asked_for_again() {
    check_ending(
        recorded("stream-error-unparsable-tool-call.sse"),
        "end_turn",
        2,
        "Done.",
    );
}

#[test]
fn output_that_the_server_can_never_parse_ends_in_an_error() {
    let reply = forever(recorded("stream-error-invalid-utf8-output.sse"));
    check_ending(reply, "error", 3, "could not parse");
}

#[test]
fn recorded_overflows_end_as_max_tokens() {
    for name in [
        "stream-error-context-overflow-build-6191.sse",
        "stream-error-shared-context-exhausted-abridged.sse",
        "error-context-overflow.400.json",
    ] {
        check_ending(forever(recorded(name)), "max_tokens", 1, "context window");
    }
}

#[test]
fn a_refused_key_names_the_variable_to_set() {
    check_ending(
        forever(recorded("error-api-key.401.json")),
        "error",
        1,
        "DO_SOMETHING_API_KEY",
    );
}

#[test]
fn a_refused_tool_schema_does_not_end_the_turn() {
    check_ending(
        recorded("error-tool-schema.400.json"),
        "end_turn",
        2,
        "Done.",
    );
}

#[test]
fn a_server_without_jinja_is_used_with_a_warning() {
    check_ending(
        recorded("error-tools-without-jinja.500.json"),
        "end_turn",
        2,
        "--jinja",
    );
}

#[test]
fn a_server_that_is_loading_is_tried_again() {
    check_ending(recorded("health-loading.503.json"), "end_turn", 2, "Done.");
}

/// How each kind of server says that 900 tokens do not fit in a window of 512.
fn overflow_errors() -> Vec<Value> {
    let wrapped_llama_error = recorded_body("error-context-overflow.400.json")
        .to_string()
        .replace("\"n_ctx\":", "\"n_ctx\":512,\"x\":")
        .replace("context size (", "size (");
    vec![
        json!({"error": {
            "code": "context_length_exceeded",
            "message": "This model's maximum context length is 512 tokens. \
                However, your messages resulted in 900 tokens.",
        }}),
        json!({
            "object": "error",
            "type": "BadRequestError",
            "message": "This model's maximum context length is 512 tokens. \
                However, your request has 900 input tokens.",
        }),
        json!({
            "error": "Input validation error: `inputs` tokens + `max_new_tokens` must be <= 512. \
                Given: 900 `inputs` tokens and 0 `max_new_tokens`",
            "error_type": "validation",
        }),
        json!({
            "error": "Trying to keep the first 900 tokens when context the overflows. \
                However, the model is loaded with context length of only 512 tokens",
        }),
        json!({
            "error": "The number of tokens to keep from the initial prompt is greater than \
                the context length (n_keep: 900 >= n_ctx: 512)",
        }),
        json!({"error": {
            "message": "You passed 900 input tokens and requested 0 output tokens. \
                However, the model's context length is only 512 tokens",
        }}),
        json!({"error": {
            "message": "The decoder prompt (length 900) is longer than \
                the maximum model length of 512.",
        }}),
        json!({"error": {
            "code": "context_length_exceeded",
            "message": "Input tokens exceed the configured limit of 512 tokens.",
        }}),
        json!({"error": "Cannot truncate prompt with n_keep (900) >= n_ctx (512)"}),
        json!([{"error": {
            "code": 400,
            "message": "The input token count (900) exceeds \
                the maximum number of tokens allowed (512).",
        }}]),
        json!({"error": {"message": wrapped_llama_error}}),
    ]
}

#[track_caller]
fn check_overflow_is_recognised(reply: Value) {
    let ending = run_turn(&Model::new([forever(reply)]), "");
    assert_eq!(ending.stop, "max_tokens", "{}", ending.said);
    assert_contains(&ending.said, "context window of 512 tokens");
}

#[test]
fn every_backends_overflow_is_recognised_as_an_http_error() {
    for body in overflow_errors() {
        check_overflow_is_recognised(error(400, body));
    }
}

#[test]
fn every_backends_overflow_is_recognised_as_a_stream_event() {
    for body in overflow_errors() {
        check_overflow_is_recognised(json!({"raw": [format!("data: {body}\n\n")]}));
    }
}

#[test]
fn every_backends_overflow_is_recognised_as_plain_json_in_place_of_a_stream() {
    for body in overflow_errors() {
        check_overflow_is_recognised(json!({"raw": [format!("{body:#}")]}));
    }
}

#[test]
fn an_output_limit_that_is_too_large_is_lowered() {
    let model = Model::new([error_message(
        400,
        "'max_tokens' or 'max_completion_tokens' is too large: 8000. This model's maximum context \
         length is 4096 tokens and your request has 1000 input tokens (8000 > 4096 - 1000).",
    )]);
    assert_eq!(run_turn(&model, "max_tokens = 8000").stop, "end_turn");
    assert_eq!(model.last_request()["max_tokens"], 3096);
}

/// Has `max_tokens` and then `temperature` refused, and returns the request that follows.
fn request_after_two_refusals() -> Value {
    let model = Model::new([
        error_message(
            400,
            "Unsupported parameter: 'max_tokens' is not supported with this model. \
             Use 'max_completion_tokens' instead.",
        ),
        error_message(
            400,
            "Unsupported value: 'temperature' does not support 0.2 with this model.",
        ),
    ]);
    assert_eq!(
        run_turn(&model, "max_tokens = 50\ntemperature = 0.2").stop,
        "end_turn"
    );
    model.last_request()
}

#[test]
fn a_refused_parameter_with_another_name_is_renamed() {
    let request = request_after_two_refusals();
    assert_eq!(request["max_completion_tokens"], 50);
    assert_eq!(request.get("max_tokens"), None);
}

#[test]
fn a_refused_parameter_with_no_other_name_is_dropped() {
    assert_eq!(request_after_two_refusals().get("temperature"), None);
}

fn busy(retry_after_seconds: &str) -> Value {
    let mut reply = error(429, json!({"error": "slow down"}));
    reply["headers"]["Retry-After"] = retry_after_seconds.into();
    reply
}

#[test]
fn a_busy_server_is_retried() {
    let (_model, scratch) =
        scripted([busy("0"), error(502, json!("Bad Gateway")), say("Through.")]);
    assert_eq!(Editor::bare(&scratch).turn("Go"), "Through.");
}

#[test]
fn the_wait_that_is_shown_before_a_retry_can_be_cancelled() {
    let (_model, scratch) = scripted([busy("200")]);
    let mut editor = Editor::bare(&scratch);
    let turn = editor.begin("Go");
    editor.wait_for_title("trying again in 3 min 20 s");
    editor.cancel(turn);
    editor.turn("Again");
}

#[test]
fn a_server_that_stays_busy_fails_the_turn_in_its_own_words() {
    let ending = run_turn(&Model::new([forever(busy("0"))]), "");
    assert_eq!(ending.stop, "error");
    assert_contains(&ending.said, "slow down");
}

fn stream_that_breaks_off() -> [Value; 2] {
    [json!({"deltas": [{"content": "HALF"}]}), say("Whole.")]
}

#[test]
fn a_stream_that_just_ends_is_asked_for_again() {
    let (_model, scratch) = scripted(stream_that_breaks_off());
    assert_contains(
        &Editor::bare(&scratch).turn("Go"),
        "starts again below.\n\nWhole.",
    );
}

#[test]
fn a_stream_that_just_ends_leaves_no_half_reply_in_the_history() {
    let (model, scratch) = scripted(stream_that_breaks_off());
    let mut editor = Editor::bare(&scratch);
    editor.turn("Go");
    editor.turn("Next");
    assert_lacks(&model.last_text(), "HALF");
}

#[test]
fn an_unknown_model_is_an_error_that_lists_the_known_ones() {
    let model = Model::new([forever(error_message(
        404,
        "The model `scripted` does not exist",
    ))]);
    model.set_route(
        "/v1/models",
        json!({"data": [{"id": "alpha"}, {"id": "beta"}]}),
    );
    let ending = run_turn(&model, "");
    assert_eq!(ending.stop, "error");
    assert_eq!(ending.requests, 1);
    assert_contains(&ending.said, "[alpha, beta]");
}

#[test]
fn a_refused_image_does_not_spoil_the_session() {
    let (model, scratch) = scripted([error_message(400, "Failed to load image")]);
    let scratch = scratch.with_profile("supports_vision = true");
    let mut editor = Editor::bare(&scratch);
    assert_eq!(editor.prompt_with_image("AAAA"), "error");
    assert_contains(&model.last_text(), "AAAA");
    editor.turn("Go");
    assert_lacks(&model.last_text(), "AAAA");
}
