//! A file may be replaced only while all of it is in the model's context.

use crate::prelude::*;

fn long_text() -> String {
    (0..400).map(|number| format!("line {number}\n")).collect()
}

fn read_from(line: usize) -> Value {
    call("read_file", json!({"path": "a", "line": line}))
}

/// Makes the first calls, has the results so far count as pruned, and then makes the others.
/// Says whether a write that follows goes through.
fn may_replace_after(before: &[Value], after: &[Value]) -> bool {
    let (model, scratch) = scripted(before.to_vec());
    scratch.write("a", long_text());
    let mut editor = Editor::bare(&scratch);
    editor.turn("Go");
    let log = scratch.session_log(&editor);
    let first_result = log
        .lines()
        .position(|line| line.contains(r#""type":"result""#));
    let pruned = json!({"type": "pruned", "before": first_result.unwrap() + 1});
    let session = editor.kill();
    std::fs::write(
        scratch.session_log_path(&session),
        format!("{log}{pruned}\n"),
    )
    .unwrap();

    model.add_replies([after, &[write("a", "new\n")]].concat());
    Editor::resume(&scratch, &session).turn("Go on");
    scratch.read("a") == "new\n"
}

#[test]
fn pages_do_not_add_up_once_the_first_is_pruned() {
    assert!(!may_replace_after(&[read("a"), read_from(201)], &[]));
}

#[test]
fn an_edit_does_not_keep_a_pruned_read_alive() {
    let calls = [read_from(1), edit("a", "line 399", "last")];
    assert!(!may_replace_after(&calls, &[]));
}

#[test]
fn a_file_that_was_read_again_may_be_replaced() {
    assert!(may_replace_after(
        &[read_line("a", 1), read("a"), read_from(201)],
        &[]
    ));
}

#[test]
fn a_look_at_a_part_does_not_undo_a_whole_read() {
    assert!(may_replace_after(
        &[read("a")],
        &[read_from(1), read_line("a", 1)]
    ));
}

#[test]
fn a_file_attached_to_a_prompt_that_fails_does_not_count_as_read() {
    let (_model, scratch) = scripted([write("a", "new\n")]);
    let path = scratch.write("a", long_text());
    let mut editor = Editor::bare(&scratch);
    let blocks = json!([
        {"type": "resource_link", "name": "a", "uri": path},
        {"type": "image", "mimeType": "image/png", "data": "A".repeat(14 << 20)},
    ]);
    let turn = editor.begin_with(blocks);
    editor.finish(turn);
    editor.turn("Go");
    assert_contains(&editor.text(), "larger than 10 MiB");
    assert_eq!(scratch.read("a"), long_text());
}
