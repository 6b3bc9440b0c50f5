//! Files that are not UTF-8 with LF.

use crate::prelude::*;

#[test]
fn the_model_is_told_that_a_file_is_not_utf8() {
    let (model, scratch) = scripted([read("a")]);
    scratch.write("a", b"caf\xe9 au lait\n");
    Editor::bare(&scratch).turn("Go");
    assert_contains_all(&model.tool_results()[0], &["au lait", "not UTF-8"]);
}

#[test]
fn rules_and_files_in_utf16_are_read() {
    let (model, scratch) = scripted([read("a")]);
    scratch.write("AGENTS.md", b"\xff\xfeO\0l\0\xe9\0");
    scratch.write("a", b"\xff\xfeC\0a\0f\0\xe9\0");
    Editor::bare(&scratch).turn("Go");
    assert_contains(&model.last_text(), "Olé");
    assert_eq!(model.tool_results(), ["Café"]);
}

#[test]
fn an_edit_of_two_lines_works_where_lines_end_in_cr() {
    let (_model, scratch) = scripted([edit("a", "one\ntwo", "1\n2")]);
    scratch.write("a", "one\rtwo\rthree\r");
    Editor::bare(&scratch).turn("Go");
    assert_eq!(scratch.read("a"), "1\r2\rthree\r");
}
