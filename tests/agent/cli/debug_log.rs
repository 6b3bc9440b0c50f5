//! The debug log, which users attach to bug reports.

use crate::prelude::*;

const KEY: &str = "sk-very-secret-0123";

/// Runs a turn with a retry and a tool call at log level `debug`, and returns the agent's stderr.
///
/// The key is in the server's error, in the call and in its result, so that a log line which
/// quotes any of them would show it.
fn debug_log_of_a_turn() -> String {
    let (model, scratch) = scripted([
        error_message(429, &format!("Too many requests with {KEY}")),
        shell(&format!("grep {KEY} notes")),
        say("Found."),
    ]);
    let scratch = scratch
        .with_env("DO_SOMETHING_LOG", "debug")
        .with_env("DO_SOMETHING_API_KEY", KEY);
    scratch.write("notes", format!("key = {KEY}\n"));
    let mut editor = Editor::bare(&scratch);

    assert_eq!(editor.turn("Go"), "Found.");

    assert_eq!(
        model.authorizations(),
        vec![Some(format!("Bearer {KEY}")); 3]
    );
    assert_eq!(model.tool_results().len(), 1);
    editor.stderr()
}

#[test]
fn the_debug_log_holds_no_key() {
    let log = debug_log_of_a_turn();
    assert_contains(&log, "DEBUG");
    assert_lacks(&log, KEY);
}

#[test]
fn the_debug_log_shows_each_request() {
    let log = debug_log_of_a_turn();
    assert_eq!(log.matches("Sending a request").count(), 3, "{log}");
    assert_eq!(log.matches("Got a reply").count(), 2, "{log}");
}

#[test]
fn the_debug_log_shows_a_retry_with_its_cause() {
    let log = debug_log_of_a_turn();
    assert_contains_all(
        &log,
        &["The request failed", "Too many requests", "ResendAfter"],
    );
}

#[test]
fn the_debug_log_shows_a_call() {
    assert_contains_all(&debug_log_of_a_turn(), &["Ran a call", "run_shell"]);
}

#[test]
fn the_debug_log_shows_a_compaction() {
    let model = Model::new([read("long.txt"), read("long.txt"), read("long.txt")]).like_llama(4096);
    let scratch = Scratch::for_model(&model).with_env("DO_SOMETHING_LOG", "debug");
    scratch.write("long.txt", "A line of a long file.\n".repeat(1000));
    let mut editor = Editor::bare(&scratch);

    editor.turn("Go");

    assert_contains_all(&editor.stderr(), &["Compacting", "trigger=NearlyFull"]);
}
