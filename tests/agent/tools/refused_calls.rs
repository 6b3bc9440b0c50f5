//! A call does what was written, or nothing.

use crate::prelude::*;

const TEXT: &str = "version 3.9\nsecond\n";

/// Checks that the file stays as it was, and gives the refusal.
fn refusal_of(tool: &str, arguments: Value) -> String {
    let (model, scratch) = scripted([read("a"), call(tool, arguments)]);
    scratch.write("a", TEXT);
    Editor::bare(&scratch).turn("Go");
    assert_eq!(scratch.read("a"), TEXT);
    model.tool_results().pop().unwrap()
}

#[test]
fn a_write_to_some_lines_does_not_replace_the_file() {
    let arguments = json!({"path": "a", "content": "new", "start_line": 2, "end_line": 2});
    assert_contains(&refusal_of("write_file", arguments), "start_line");
}

#[test]
fn a_fraction_is_not_taken_for_text() {
    let arguments = json!({"path": "a", "old_text": "3.9", "new_text": 3.10});
    assert_contains_all(&refusal_of("edit_file", arguments), &["new_text", "string"]);
}
