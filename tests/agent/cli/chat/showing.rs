//! What a chat shows of a turn.

use crate::prelude::*;

fn edit_with_thinking(scratch_with: fn(Scratch) -> Scratch) -> Terminal {
    let thought = json!({"reasoning_content": format!("First I\nthink{}", " on".repeat(500))});
    let answer = preceded_by(thought, say("It is **new**.\u{1b}[2J"));
    let (_model, scratch) = scripted_in_mode("edits", [edit("a", "old", "new"), answer]);
    scratch.write("a", "old\n");
    let scratch = scratch_with(scratch);
    let mut chat = Terminal::chat(&scratch);
    chat.turn("Go", "It is new.<U+001B>[2J");
    chat
}

#[test]
fn an_allowed_edit_is_shown_as_a_coloured_diff() {
    let chat = edit_with_thinking(|scratch| scratch);
    assert_contains_all(&chat.raw(), &["\x1b[31m  - old", "\x1b[32m  + new"]);
}

#[test]
fn thinking_is_folded_to_one_line() {
    let text = edit_with_thinking(|scratch| scratch).text();
    assert_contains(&text, "· First I think on");
    assert_eq!(
        text.lines().filter(|line| line.contains("on on")).count(),
        1
    );
}

#[test]
fn no_color_is_honoured() {
    let chat = edit_with_thinking(|scratch| scratch.with_env("NO_COLOR", "1"));
    let colour = regex::Regex::new(r"\x1b\[[0-9;]*[1-9][0-9;]*m").unwrap();
    assert_eq!(colour.find(&chat.raw()).map(|found| found.as_str()), None);
}

#[test]
fn the_status_line_has_the_model_with_its_context() {
    let model = Model::new([]).like_llama(8192);
    let scratch = Scratch::for_model(&model);
    let mut chat = Terminal::chat(&scratch);
    chat.turn("Go", "% of 8192 tokens");
    assert_contains(&chat.text(), "scripted · agent mode");
}

#[test]
fn a_long_answer_goes_to_the_scrollback_once() {
    let deltas: Vec<Value> = (0..3000)
        .map(|n| json!({"content": format!("Line {n}.\n")}))
        .collect();
    let (_model, scratch) = scripted([json!({"deltas": deltas, "finish": "stop"})]);
    let mut chat = Terminal::chat(&scratch);
    chat.turn("Go", "Line 2999.");
    assert_eq!(chat.raw().matches("Line ").count(), 3000);
    assert!(!chat.look(|screen| screen.alternate_screen()));
}

#[test]
fn a_command_shows_the_end_of_its_output() {
    let (_model, scratch) = scripted_in_mode("client", [shell("seq 30; exit 2")]);
    let mut chat = Terminal::chat(&scratch);
    chat.turn("Go", "Done.");
    assert_contains_all(
        &chat.text(),
        &["20 earlier lines (Ctrl-O)\n  21\n", "  30\n  Exit 2."],
    );
}
