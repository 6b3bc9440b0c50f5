//! A result shows the model what it needs for its next step.

use crate::prelude::*;

/// Plays the replies with one file in the project. Gives the results, and the file's text after.
fn play<const N: usize>(name: &str, text: &str, replies: [Value; N]) -> (Vec<String>, String) {
    let (model, scratch) = scripted(replies);
    scratch.write(name, text);
    Editor::bare(&scratch).turn("Go");
    (model.tool_results(), scratch.read(name))
}

/// The result of one call on the file `a`.
fn result_of(text: &str, reply: Value) -> String {
    let (mut results, _) = play("a", text, [reply]);
    results.remove(0)
}

fn numbered_lines(count: usize) -> String {
    let lines = (1..=count).map(|number| format!("value_{number} = {number}\n"));
    lines.collect()
}

#[test]
fn a_tiny_file_comes_whole_whatever_the_range() {
    for line in [1, 2, 99] {
        assert_eq!(result_of("1\n2\n3\n", read_line("a", line)), "1\n2\n3\n");
    }
}

#[test]
fn a_long_file_starts_with_a_modest_page() {
    let result = result_of(&numbered_lines(400), read("a"));
    assert_contains(&result, "[Lines 1-200 of 400. Continue with line=201.]");
}

#[test]
fn a_file_a_little_longer_than_a_page_comes_whole() {
    let text = numbered_lines(280);
    assert_eq!(result_of(&text, read("a")), text);
}

#[test]
fn a_range_longer_than_a_page_is_honoured() {
    let reply = call("read_file", json!({"path": "a", "limit": 350}));
    assert_contains(&result_of(&numbered_lines(400), reply), "[Lines 1-350 of");
}

#[test]
fn an_edit_shows_the_lines_as_they_now_stand() {
    assert_eq!(
        result_of("1\n2\n3\n4\n5\n6\n7\n", edit("a", "4", "four")),
        "Edited `a` at line 4. It now reads:\n2\n3\nfour\n5\n6"
    );
}

#[test]
fn an_edit_that_breaks_the_syntax_stays_with_a_warning() {
    let (results, text) = play("a.py", "a = 1\nb = 2\n", [edit("a.py", "b =", "  b =")]);
    assert_eq!(text, "a = 1\n  b = 2\n");
    let warning = "does not parse as Python.\nLine 2, unexpected indent: ";
    assert_contains(&results[0], warning);
}

#[test]
fn a_miss_in_a_small_file_shows_all_of_it() {
    let result = result_of("one\ntwo\n", edit("a", "three", "3"));
    assert_contains(&result, "not in `a`. The whole file is:\none\ntwo\n");
}

#[test]
fn a_file_that_a_miss_showed_counts_as_read() {
    let (_, text) = play("a", "one\n", [edit("a", "three", "3"), write("a", "3\n")]);
    assert_eq!(text, "3\n");
}

#[test]
fn a_miss_in_a_long_file_shows_the_nearest_stretch() {
    let result = result_of(&numbered_lines(400), edit("a", "value_123 := 123", "x"));
    assert_contains_all(&result, &["line 123, is:\nvalue_120 =", "value_126 ="]);
    assert_lacks_all(&result, &["value_127"]);
}

#[test]
fn an_ambiguous_edit_shows_each_place() {
    let result = result_of("a\nx\nb\nc\nx\nd\n", edit("a", "x", "y"));
    assert_contains_all(&result, &["line 2:]\na\nx\nb", "line 5:]\nc\nx\nd"]);
}

#[test]
fn an_edit_that_was_made_before_is_recognised() {
    let result = result_of("port = 9\n", edit("a", "port = 8", "port = 9"));
    assert_contains(&result, "seems to be made already");
}

#[test]
fn a_short_new_text_that_occurs_by_chance_is_not_taken_for_the_edit() {
    let result = result_of("port = 9\n", edit("a", "8", "9"));
    assert_lacks_all(&result, &["already"]);
}

#[test]
fn a_refused_overwrite_shows_a_small_file_for_the_next_try() {
    let (results, text) = play("a", "real\n", [write("a", "guess\n"), write("a", "new\n")]);
    assert_contains_all(&results[0], &["nothing was written", "is:\nreal\n"]);
    assert_eq!(text, "new\n");
}

#[test]
fn an_empty_old_text_appends_a_line() {
    for (before, added, after) in [
        ("a\n", "b", "a\nb\n"),
        ("a", "b", "a\nb"),
        ("a", "\nb\n", "a\nb\n"),
        ("a\r\n", "b\nc\n", "a\r\nb\r\nc\r\n"),
        ("a", "", "a"),
    ] {
        let (_, text) = play("a", before, [edit("a", "", added)]);
        assert_eq!(text, after);
    }
}

#[test]
fn an_edit_of_a_missing_file_points_to_write_file() {
    let result = result_of("", edit("unheard_of.txt", "x", "y"));
    assert_contains(&result, "Use write_file");
}
