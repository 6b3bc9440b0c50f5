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
