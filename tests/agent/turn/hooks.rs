//! The user's hooks.

use crate::prelude::*;

fn with_hook(event: &str, keys: &str, replies: Vec<Value>) -> (Model, Scratch) {
    let (model, scratch) = scripted(replies);
    (
        model,
        scratch.with_config(&format!("[[hooks.{event}]]\n{keys}")),
    )
}

#[test]
fn a_hook_blocks_a_call_under_either_of_its_names() {
    for matcher in ["Bash", "run_shell|search"] {
        let keys = format!("matcher = '{matcher}'\ncommand = 'cat > input; echo NO >&2; exit 2'");
        let (model, scratch) =
            with_hook("PreToolUse", &keys, vec![write("a", ""), shell("touch b")]);
        Editor::bare(&scratch).turn("Go");
        assert_contains(&model.tool_results()[1], "blocked this: NO");
        assert!(scratch.exists("a") && !scratch.exists("b"));
        let input: Value = serde_json::from_str(&scratch.read("input")).unwrap();
        assert_eq!(input["tool_input"]["command"], "touch b");
    }
}

#[test]
fn a_formatters_change_is_undone_with_the_turn() {
    let keys = "matcher = 'Edit|Write'\ncommand = 'echo formatted >> a'";
    let (model, scratch) = with_hook("PostToolUse", keys, vec![edit("a", "old", "new")]);
    scratch.write("a", "old\n");
    let mut editor = Editor::bare(&scratch);
    editor.turn("Go");
    assert_eq!(scratch.read("a"), "new\nformatted\n");
    assert_contains(&model.tool_results()[0], "then changed `a`");
    editor.turn("/undo");
    assert_eq!(scratch.read("a"), "old\n");
}

#[test]
fn a_hook_that_hangs_or_fails_loses_no_turn() {
    for keys in ["command = 'sleep 600'\ntimeout = 1", "command = 'exit 1'"] {
        let (_model, scratch) = with_hook("PreToolUse", keys, vec![write("a", "")]);
        assert_contains_all(
            &Editor::bare(&scratch).turn("Go"),
            &["passed over", "Done."],
        );
        assert!(scratch.exists("a"));
    }
}

#[test]
fn what_a_hook_prints_goes_with_the_prompt() {
    for event in ["SessionStart", "UserPromptSubmit"] {
        let (model, scratch) = with_hook(event, "command = 'echo TICKET-7'", vec![]);
        Editor::bare(&scratch).turn("Go");
        assert_contains(&model.last_text(), "TICKET-7");
    }
}

#[test]
fn a_stop_hook_sends_the_model_back_but_not_for_ever() {
    let replies = (0..6)
        .map(|number| say(&format!("Try {number}.")))
        .collect();
    let (model, scratch) = with_hook("Stop", "command = 'echo MORE >&2; exit 2'", replies);
    assert_contains(&Editor::bare(&scratch).turn("Go"), "ends all the same");
    assert_contains(&model.last_text(), "MORE");
}

#[test]
fn a_projects_hook_does_not_run() {
    let (_model, scratch) = scripted([]);
    scratch.write(
        "do-something/config.toml",
        "[[hooks.UserPromptSubmit]]\ncommand = 'touch ran'",
    );
    assert_contains(&Editor::bare(&scratch).turn("Go"), "hooks");
    assert!(!scratch.exists("ran"));
}
