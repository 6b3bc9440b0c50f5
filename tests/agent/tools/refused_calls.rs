//! A call does what was written, or nothing.

use crate::prelude::*;

const TEXT: &str = "version 3.9\nsecond\n";

fn text_after(tool: &str, arguments: Value) -> String {
    let (_model, scratch) = scripted([read("a"), call(tool, arguments)]);
    scratch.write("a", TEXT);
    Editor::bare(&scratch).turn("Go");
    scratch.read("a")
}

#[test]
fn a_write_to_some_lines_does_not_replace_the_file() {
    let arguments = json!({"path": "a", "content": "new", "start_line": 2, "end_line": 2});
    assert_eq!(text_after("write_file", arguments), TEXT);
}

#[test]
fn a_fraction_is_not_taken_for_text() {
    let arguments = json!({"path": "a", "old_text": "3.9", "new_text": 3.10});
    assert_eq!(text_after("edit_file", arguments), TEXT);
}
