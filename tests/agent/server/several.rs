//! Several models at once, for threads and behind `serve`.

use super::serve::Serve;
use crate::managed::{ask_at, managed, starts, with_room_for_one};
use crate::prelude::*;

fn alternate(scratch: &Scratch) -> [usize; 2] {
    for name in ["good", "other", "good", "other"] {
        let output = scratch.run(&["run", "--profile", name, "Go"]);
        assert_eq!(
            output.stdout,
            format!("I am {name}.\n"),
            "{}",
            output.stderr
        );
    }
    ["good", "other"].map(|name| starts(scratch, name).len())
}

fn chat(serve: &Serve, model: &str) -> String {
    let body = json!({"model": model, "messages": [{"content": "Hi"}]});
    ask_at(&serve.port, "POST /v1/chat/completions", "", &body)
}

#[test]
fn two_models_that_fit_are_each_loaded_once() {
    let scratch = managed(&["good", "other"], "");
    assert_eq!(alternate(&scratch), [1, 1]);
    let status = scratch.status();
    assert_eq!(status["model"], "good");
    assert_eq!(status["models"][1]["model"], "other");
    assert_contains_all(
        &scratch.run(&["status"]).stdout,
        &["ready: good", "ready: other"],
    );
    assert_contains(&scratch.run(&["doctor"]).stdout, "ready: other");
    assert_contains(&scratch.run(&["stop"]).stdout, "Stopped good and other.");
}

#[test]
fn two_models_that_do_not_fit_take_turns() {
    let scratch = with_room_for_one(managed(&["good", "other"], ""));
    assert_eq!(alternate(&scratch), [2, 2]);
    assert_eq!(scratch.status()["models"].as_array().unwrap().len(), 1);
}

#[test]
fn a_crash_restarts_only_its_own_server() {
    let scratch = managed(&["good", "crashes"], "");
    scratch.run(&["run", "Go"]);
    assert_contains(
        &scratch.run(&["run", "--profile", "crashes", "Go"]).stdout,
        "I am crashes.",
    );
    assert_eq!(
        ["good", "crashes"].map(|it| starts(&scratch, it).len()),
        [1, 2]
    );
}

#[test]
fn serve_routes_by_a_profiles_name_and_any_other_name_is_the_default() {
    let scratch = managed(&["good", "other"], "");
    let serve = Serve::start(&scratch);
    for (name, answer) in [("other", "other"), ("gpt-5", "good"), ("ornith-9b", "good")] {
        assert_contains(&chat(&serve, name), &format!("I am {answer}."));
    }
}

#[test]
fn an_embedding_model_is_not_loaded_to_write_text() {
    let scratch = managed(&["good", "vectors"], "");
    scratch.write_in_home("vectors.gguf", gguf_header("qwen3", &[("pooling_type", 3)]));
    let serve = Serve::start(&scratch);
    assert_contains_all(
        &chat(&serve, "vectors"),
        &[" 400 ", "vectors is an embedding model"],
    );
    assert_eq!(starts(&scratch, "vectors").len(), 0);
}

#[test]
fn listing_the_models_loads_none() {
    let scratch = with_room_for_one(managed(&["good", "other"], ""));
    let serve = Serve::start(&scratch);
    let list = || ask_at(&serve.port, "GET /v1/models?fresh", "", &json!({}));
    chat(&serve, "other");
    assert_contains_all(&list(), &[r#""id":"good""#, r#""id":"other""#]);
    assert_eq!(starts(&scratch, "good").len(), 1);
}

#[test]
fn a_preflight_or_a_poll_unloads_no_model() {
    let scratch = with_room_for_one(managed(&["good", "other"], ""));
    let serve = Serve::start(&scratch);
    chat(&serve, "other");
    let ask = |head, headers| ask_at(&serve.port, head, headers, &json!({}));
    let announced = "Access-Control-Request-Headers: authorization\r\n";
    assert_contains(
        &ask("OPTIONS /v1/chat/completions", announced),
        "Allow-Headers: authorization",
    );
    assert_contains(&ask("GET /metrics", ""), "not loaded");
    assert_eq!(starts(&scratch, "good").len(), 1);
}

#[test]
fn a_model_that_cannot_run_gets_an_error_and_costs_no_other_its_place() {
    let scratch = managed(&["good", "huge", "missing"], "");
    let huge = [
        ("block_count", 999),
        ("attention.head_count", 999),
        ("attention.key_length", 9999),
    ];
    scratch.write_in_home("huge.gguf", gguf_header("llama", &huge));
    scratch.shell("rm ~/missing.gguf");
    let serve = Serve::start(&scratch);
    assert_contains_all(
        &chat(&serve, "huge"),
        &[" 503 ", "huge does not fit: it needs about"],
    );
    assert_contains(&chat(&serve, "missing"), "does not exist");
    assert_contains(&chat(&serve, "good"), "I am good.");
    assert_eq!(starts(&scratch, "good").len(), 1);
}

#[test]
fn a_kept_model_is_not_unloaded_for_another() {
    let scratch = with_room_for_one(managed(&["good", "other"], "server.keep_loaded = true"));
    assert_eq!(alternate(&scratch), [1, 1]);
}

#[test]
fn an_agent_at_serves_address_gets_the_window_of_the_profile_that_it_names() {
    let scratch = managed(&["good", "other"], "");
    scratch.write_in_home(
        "other.gguf",
        gguf_header("llama", &[("context_length", 9000)]),
    );
    let serve = Serve::start(&scratch);
    let client = Scratch::new()
        .with_env("DO_SOMETHING_BASE_URL", format!("127.0.0.1:{}", serve.port))
        .with_env("DO_SOMETHING_MODEL", "other");
    let mut editor = Editor::bare(&client);
    assert_contains(&editor.turn("Go"), "I am other.");
    assert_contains(&editor.turn("/context"), "of 9000");
}
