//! `allow` and `deny` rules, and `auto` mode where there is no sandbox.

use crate::prelude::*;

#[test]
fn a_script_can_allow_one_command_but_not_the_next() {
    let (_model, scratch) = scripted([shell("touch yes"), shell("mkdir no")]);
    scratch.run(&["run", "--allow", "touch *", "Go"]);
    assert!(scratch.exists("yes"));
    assert!(!scratch.exists("no"));
}

#[test]
fn a_denied_command_does_not_run_even_in_client_mode() {
    let (model, scratch) = scripted([shell("true && touch $PWD/no")]);
    let scratch = scratch.with_config("permissions = { allow = ['*'], deny = ['touch'] }");
    scratch.run(&["run", "--permission-mode", "client", "Go"]);
    assert!(!scratch.exists("no"));
    assert_contains(&model.last_text(), "rules deny this");
}

#[test]
fn a_projects_own_config_cannot_allow() {
    let (_model, scratch) = scripted([shell("touch no")]);
    scratch.write(
        "do-something/config.toml",
        "permissions.allow = ['*']\nsandbox.network = true",
    );
    let output = scratch.run(&["run", "Go"]);
    assert!(!scratch.exists("no"));
    assert_contains(&output.stderr, "permissions.allow, sandbox");
}

#[test]
fn a_projects_deny_rule_holds_beside_the_users_config() {
    let (_model, scratch) = scripted_in_mode("client", [shell("touch no")]);
    scratch.write("do-something/config.toml", "permissions.deny = ['touch']");
    scratch.run(&["run", "Go"]);
    assert!(!scratch.exists("no"));
}

#[test]
fn a_rule_with_an_open_quote_is_an_error_that_names_its_line() {
    let (_model, scratch) = scripted([]);
    let scratch = scratch.with_config("[permissions]\ndeny = ['rm \"']");
    assert_contains_all(
        &scratch.run(&["run", "Go"]).stderr,
        &["line 2", "quotes closed"],
    );
}

#[test]
fn without_a_sandbox_auto_mode_asks_about_commands_only() {
    let (_model, scratch) = scripted_in_mode("auto", [write("a", "x"), shell("touch no")]);
    let mut editor = Editor::new(&scratch);
    editor.answers.push_back("reject_once");
    assert_contains(&editor.turn("Go"), "There is no sandbox");
    assert!(scratch.exists("a"));
    assert!(!scratch.exists("no"));
}

#[test]
fn an_edit_of_a_script_that_a_hook_links_to_is_asked_about() {
    let (_model, scratch) = scripted_in_mode("auto", [edit("lint.sh", "true", "false")]);
    scratch.shell("git init -q; echo true > lint.sh; mkdir -p .git/hooks; ln -s ../../lint.sh .git/hooks/pre-commit");
    let mut editor = Editor::new(&scratch);
    editor.turn("Go");
    assert_eq!(editor.questions().len(), 1);
}
