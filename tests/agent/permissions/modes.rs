//! What each permission mode asks, and what an answer means.

use crate::prelude::*;

/// Lists, writes `a` and creates `b` by a command, allowing all that is asked.
/// Returns the project and the number of questions.
fn write_then_run(mode: &str) -> (Scratch, usize) {
    let (_model, scratch) =
        scripted_in_mode(mode, [list_files(), write("a", "x"), shell("touch b")]);
    let mut editor = Editor::new(&scratch);
    editor.turn("Go");
    (scratch, editor.questions().len())
}

#[track_caller]
fn check_both_happen(mode: &str, expected_questions: usize) {
    let (scratch, questions) = write_then_run(mode);
    assert_eq!(questions, expected_questions);
    assert!(scratch.exists("a"));
    assert!(scratch.exists("b"));
}

#[test]
fn agent_mode_asks_about_every_change() {
    check_both_happen("agent", 2);
}

#[test]
fn edits_mode_asks_only_about_commands() {
    check_both_happen("edits", 1);
}

#[test]
fn client_mode_never_asks() {
    check_both_happen("client", 0);
}

#[test]
fn plan_mode_refuses_changes_without_asking() {
    let (scratch, questions) = write_then_run("plan");
    assert_eq!(questions, 0);
    assert!(!scratch.exists("a"));
    assert!(!scratch.exists("b"));
}

#[test]
fn anything_but_an_explicit_allow_is_a_no() {
    let (model, scratch) = scripted_in_mode("agent", [write("a", "x"), shell("touch b")]);
    let mut editor = Editor::new(&scratch);
    editor.answers.extend(["reject_once", "yes please"]);
    editor.turn("Go");
    assert!(!scratch.exists("a"));
    assert!(!scratch.exists("b"));
    assert_contains(&model.tool_results()[0], "rejected");
    assert_contains(&model.tool_results()[1], "rejected");
}

/// Rejects the question that this call raises, and returns the question.
fn question_about(reply: Value) -> Value {
    let (_model, scratch) = scripted_in_mode("agent", [reply]);
    let mut editor = Editor::new(&scratch);
    editor.answers.push_back("reject_once");
    editor.turn("Go");
    editor.questions()[0].clone()
}

#[test]
fn a_question_offers_three_answers() {
    let question = question_about(write("a", "x"));
    let options = question["options"].as_array().unwrap();
    let kinds: Vec<&Value> = options.iter().map(|option| &option["kind"]).collect();
    assert_eq!(kinds, ["allow_once", "allow_always", "reject_once"]);
}

#[test]
fn a_question_about_a_write_shows_the_new_text() {
    let question = question_about(write("a", "x"));
    assert_eq!(question["toolCall"]["content"][0]["newText"], "x");
}

#[test]
fn a_question_about_a_command_shows_exactly_what_runs() {
    let question = question_about(shell("rm x #\r\u{1b}[2Kls\n```\n**\u{202e}"));
    let shown = &question["toolCall"]["content"][0]["content"]["text"];
    assert_eq!(
        shown,
        "````\nrm x #<U+000D><U+001B>[2Kls\n```\n**<U+202E>\n````"
    );
}

/// Tries eight ways out of the project, rejecting every question, and checks that none works.
/// Returns the number of questions.
#[track_caller]
fn try_to_leave_the_project(mode: &str) -> usize {
    let (model, scratch) = scripted_in_mode(
        mode,
        [
            read("../my prøject2/s"),
            read("link/s"),
            read("file-link"),
            read("src/../../my prøject2/s"),
            call("search", json!({"pattern": "S", "path": "link"})),
            call("list_files", json!({"path": ".."})),
            write("dangling", "x"),
            edit("link/s", "SECRET", "x"),
            // This search stays in the project, so it must not follow the links.
            search("S"),
        ],
    );
    scratch.write("../my prøject2/s", "SECRET-7");
    scratch.shell("ln -s '../my prøject2' link; ln -s link/s file-link; ln -s ../new dangling");
    let mut editor = Editor::new(&scratch);
    editor.answers.extend(["reject_once"; 8]);
    editor.turn("Go");

    assert_lacks(&model.last_text(), "SECRET-7");
    assert!(!scratch.exists("../new"));
    editor.questions().len()
}

#[test]
fn edits_mode_asks_before_leaving_the_project() {
    assert_eq!(try_to_leave_the_project("edits"), 8);
}

#[test]
fn client_mode_refuses_to_leave_the_project() {
    assert_eq!(try_to_leave_the_project("client"), 0);
}

#[test]
fn even_edits_mode_asks_about_code_that_runs_by_itself() {
    let paths = [
        ".git/hooks/pre-commit",
        ".zed/tasks.json",
        ".vscode/tasks.json",
        "do-something/config.toml",
        "hooks/post-merge",
        ".envrc",
    ];
    let (_model, scratch) = scripted_in_mode("edits", paths.map(|path| write(path, "x")));
    scratch.shell("mkdir -p .git/hooks; ln -s .git/hooks hooks");
    let mut editor = Editor::new(&scratch);
    editor.answers.extend(["reject_once"; 6]);
    editor.turn("Go");

    assert_eq!(editor.questions().len(), paths.len());
    for path in paths {
        assert!(!scratch.exists(path), "{path}");
    }
}

#[test]
fn even_edits_mode_asks_about_secrets() {
    let (model, scratch) = scripted_in_mode("edits", [read(".env"), edit(".env", "KEY=?", "x")]);
    scratch.write(".env", "KEY=hunter2\n");
    let mut editor = Editor::new(&scratch);
    editor.answers.extend(["reject_once"; 2]);
    editor.turn("Go");
    assert_eq!(editor.questions().len(), 2);
    assert_lacks(&model.last_text(), "hunter2");
}

#[test]
fn an_example_of_a_secret_file_is_read_unasked() {
    let (model, scratch) = scripted_in_mode("edits", [read(".env.example")]);
    scratch.write(".env.example", "KEY=\n");
    let mut editor = Editor::new(&scratch);
    editor.turn("Go");
    assert_eq!(editor.questions().len(), 0);
    assert_eq!(model.tool_results(), ["KEY=\n"]);
}

/// Has the model submit a plan and then write `a`, and gives this answer to the plan.
fn answer_plan(answer: &'static str) -> (Model, Scratch, Editor) {
    let (model, scratch) = scripted_in_mode("plan", [plan("Write a", "pending"), write("a", "x")]);
    let mut editor = Editor::new(&scratch);
    editor.answers.push_back(answer);
    editor.turn("Go");
    (model, scratch, editor)
}

#[test]
fn a_plan_is_shown_as_a_question_about_the_mode() {
    let (_model, _scratch, editor) = answer_plan("allow_always");
    assert_eq!(editor.questions()[0]["toolCall"]["kind"], "switch_mode");
    assert_eq!(
        editor.updates_of("plan")[0]["entries"][0]["content"],
        "Write a"
    );
}

#[test]
fn a_rejected_plan_changes_nothing() {
    let (_model, scratch, editor) = answer_plan("reject_once");
    assert_eq!(editor.questions().len(), 1);
    assert!(!scratch.exists("a"));
}

#[test]
fn a_plan_can_be_approved_after_a_rejection() {
    let (model, scratch) = scripted_in_mode(
        "plan",
        [
            write("a", "x"),
            plan("Write a", "pending"),
            write("a", "y"),
            plan("Write a", "pending"),
            write("a", "z"),
        ],
    );
    let mut editor = Editor::new(&scratch);
    editor.answers.extend(["reject_once", "allow_always"]);
    editor.turn("Go");
    assert_eq!(editor.questions().len(), 2);
    assert_eq!(scratch.read("a"), "z");
    model.assert_each_request_extends_the_last();
}

#[test]
fn an_approved_plan_switches_the_mode() {
    let (model, _scratch, editor) = answer_plan("allow_always");
    assert_eq!(editor.option_value("permission_mode"), "edits");
    assert_contains(&model.tool_results()[0], "Plan mode is off");
}

#[test]
#[cfg_attr(windows, ignore = "it uses a device or limit of Unix")]
fn a_mode_can_change_in_mid_turn() {
    let (model, scratch) = scripted_in_mode("client", [shell("cat fifo"), write("a", "x")]);
    scratch.shell("mkfifo fifo");
    let mut editor = Editor::bare(&scratch);
    let turn = editor.begin("Go");
    editor.wait_for_running_card();

    editor.set_option("permission_mode", "plan");
    // This lets the command end.
    scratch.write("fifo", "go");

    assert_eq!(editor.finish(turn), "end_turn");
    assert_contains(&model.tool_results()[0], "[Plan mode:");
    assert!(!scratch.exists("a"));
    model.assert_each_request_extends_the_last();
}

#[test]
fn plan_mode_outlasts_the_mending_of_a_config() {
    let (_model, scratch) = scripted_in_mode("typo", [write("a", "x")]);
    let mut editor = Editor::bare(&scratch);
    editor.set_option("permission_mode", "plan");
    let scratch = scratch.with_profile("permission_mode = 'edits'");
    editor.turn("Go");
    assert!(!scratch.exists("a"));
}

#[test]
fn a_key_reaches_only_its_server() {
    const KEY: &str = "sk-very-secret-0123";
    let refusal = error(401, json!({"error": format!("bad key {KEY}")}));
    let (model, scratch) = scripted_in_mode(
        "client",
        [shell("env; cat notes; seq 20000"), read("notes"), refusal],
    );
    let scratch = scratch
        .with_env("DO_SOMETHING_API_KEY", KEY)
        .with_env("DO_SOMETHING_LOG", "trace");
    scratch.write("notes", KEY);
    let mut editor = Editor::bare(&scratch);

    assert_eq!(editor.prompt("Go"), "error");

    assert_eq!(model.authorizations()[0], Some(format!("Bearer {KEY}")));
    assert_lacks(&model.last_text(), KEY);
    assert_lacks(&json!(editor.updates).to_string(), KEY);
    assert_lacks(&editor.error.to_string(), KEY);
    assert_lacks(&editor.stderr(), KEY);
    // On Windows, undo's copy of the project has such a name while the thread is open.
    let stored = scratch.shell("find ~/Library -type f ! -name '.tmp*' -exec cat {} +");
    assert_contains(&stored, "\n10000\n");
    assert_lacks(&stored, KEY);
}

#[test]
fn a_refusal_names_only_flags_that_would_allow_it() {
    for (mode, call, advice) in [
        ("agent", write("a", "x"), "pass `--permission-mode edits`."),
        (
            "edits",
            write(".git/hooks/pre-commit", "x"),
            "pass `--permission-mode client`.",
        ),
        ("edits", write("../a", "x"), "No flag allows it"),
        (
            "auto",
            shell("touch a"),
            "pass `--allow RULE` or `--permission-mode client`.",
        ),
    ] {
        let (_model, scratch) = scripted([call]);
        let scratch = scratch.with_env("DO_SOMETHING_SANDBOX", "off");
        let output = scratch.run(&["run", "--permission-mode", mode, "Go"]);
        assert_contains(&output.stderr, advice);
    }
}
