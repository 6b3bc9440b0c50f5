//! Arguments in a form that other agents take are honoured.

use crate::prelude::*;

fn result_with_file(name: &str, content: &str, reply: Value) -> String {
    let (model, scratch) = scripted([reply]);
    scratch.write(name, content);
    Editor::bare(&scratch).turn("Go");
    model.tool_results().remove(0)
}

#[test]
fn a_negative_line_is_counted_from_the_end() {
    let text: String = (1..=900).map(|number| format!("line {number}\n")).collect();
    let reply = call("read_file", json!({"path": "a", "line": -2}));
    assert_eq!(result_with_file("a", &text, reply), "line 899\nline 900\n");
}

#[test]
fn the_content_of_a_json_file_may_be_a_value() {
    let reply = call(
        "write_file",
        json!({"file_path": "a.json", "content": {"b": [1]}}),
    );
    let (_model, scratch) = scripted([reply]);
    Editor::bare(&scratch).turn("Go");
    assert_eq!(scratch.read("a.json"), "{\n  \"b\": [\n    1\n  ]\n}\n");
}

#[test]
fn the_content_of_any_other_file_must_be_text() {
    let reply = call("write_file", json!({"path": "a.py", "content": ["x = 1"]}));
    assert_contains(&result_with_file("b", "", reply), "must be of type");
}

fn compiling(crates: std::ops::Range<u32>) -> String {
    crates
        .map(|number| format!("   Compiling crate{number} v1.0.0\n"))
        .collect()
}

#[test]
fn a_build_log_is_folded_even_when_cat_prints_it() {
    let log = compiling(0..1500) + "error: the needle\n" + &compiling(1500..3000);
    let result = result_with_file("build.log", &log, shell("cat build.log"));
    assert_contains(&result, "error: the needle");
    assert!(result.len() < 4000, "{result}");
}

#[test]
fn a_file_with_a_little_noise_comes_whole() {
    let text = compiling(0..150);
    let result = result_with_file("expected", &text, shell("cat expected"));
    assert_eq!(result, text.trim_end());
}

#[test]
fn a_stray_slash_before_a_projects_file_is_dropped() {
    assert_eq!(
        result_with_file("not-at-root/a", "text", read("/not-at-root/a")),
        "text"
    );
}
