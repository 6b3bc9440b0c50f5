//! What is asked, what an answer means, and what a cloned repository cannot do.

use crate::prelude::*;

fn in_mode(mode: &str, replies: impl IntoIterator<Item = Value>) -> (Model, Sandbox) {
    let model = Model::new(replies);
    let sandbox = Sandbox::on(&model).profile(&format!("permission_mode = '{mode}'"));
    (model, sandbox)
}

#[test]
fn each_mode_asks_what_it_says() {
    for (mode, questions, changes) in [("agent", 2, true), ("edits", 1, true), ("client", 0, true), ("plan", 0, false)]
    {
        let (_model, sandbox) = in_mode(mode, [call("list_files", json!({})), write("a", "x"), shell("touch b")]);
        let mut editor = Editor::new(&sandbox);
        editor.turn("Go");
        assert_eq!(
            (editor.questions().len(), sandbox.exists("a"), sandbox.exists("b")),
            (questions, changes, changes),
            "{mode}"
        );
    }
}

#[test]
fn anything_but_an_explicit_allow_is_a_no() {
    let (model, sandbox) = in_mode("agent", [write("a", "x"), shell("touch b")]);
    let mut editor = Editor::new(&sandbox);
    editor.answers.extend(["reject_once", "yes please"]);
    editor.turn("Go");
    assert!(!sandbox.exists("a") && !sandbox.exists("b"));
    model.results().iter().for_each(|result| has(result, "rejected"));
    let question = editor.questions()[0];
    assert_eq!(question["toolCall"]["content"][0]["newText"], "x");
    let kinds: Vec<_> = question["options"].as_array().unwrap().iter().map(|option| &option["kind"]).collect();
    assert_eq!(kinds, ["allow_once", "allow_always", "reject_once"]);
}

#[test]
fn always_covers_a_program_and_its_subcommand_for_the_project_until_revoked() {
    let (model, sandbox) = in_mode("agent", [shell("git status")]);
    let mut editor = Editor::bare(&sandbox);
    editor.answers.push_back("allow_always");
    editor.turn("Go");
    let table = [
        ("git status -s 2>&1 | tail -n 5", false),
        ("cd src && git status 'a b' >/dev/null", false),
        ("git status | grep -v x | wc -l", false),
        ("git stash", true),
        ("git status; rm x", true),
        ("git status\nrm x", true),
        ("git status & rm x", true),
        ("git status $(rm x)", true),
        ("git status `rm x`", true),
        ("git status > x", true),
        ("git status >& x", true),
        ("git status <(rm x)", true),
        ("git status | sh", true),
        ("git status | tail .env", true),
        ("git status | sort -o x", true),
        ("git status ../elsewhere", true),
        ("cd .. && git status", true),
        ("PATH=. git status", true),
        ("./git status", true),
        ("git status -x", true),
        ("git status ~555555555555555555555", true),
        ("git status 9999999999>&2", true),
        ("git status foreach", true),
        ("git -c core.fsmonitor=x status", true),
        ("git status 'unclosed", true),
    ];
    let mut editor = Editor::bare(&sandbox);
    for (line, asks) in table {
        let before = editor.questions().len();
        editor.answers = ["reject_once"].into();
        model.then([shell(line)]);
        editor.turn("Go");
        assert_eq!(editor.questions().len() > before, asks, "{line}");
    }
    assert_eq!(std::fs::read_dir(&sandbox.project).unwrap().count(), 0);
    has(&editor.turn("/permissions"), "1. `git status`");
    has(&editor.turn("/permissions revoke 1"), "Nothing is always allowed");
}

#[test]
fn interpreters_wrappers_and_rm_are_remembered_by_their_exact_line() {
    for (allowed, other) in
        [("sh -c true", "sh -c false"), ("rm -f a", "rm -f b"), ("env true", "env false"), ("/bin/sh a", "/bin/sh a b")]
    {
        let (_model, sandbox) = in_mode("agent", [shell(allowed), shell(allowed), shell(other)]);
        let mut editor = Editor::bare(&sandbox);
        editor.answers.push_back("allow_always");
        editor.turn("Go");
        let asked: Vec<_> = editor.questions().iter().map(|question| &question["toolCall"]["title"]).collect();
        assert_eq!(asked, [allowed, other]);
    }
}

#[test]
fn a_question_shows_exactly_what_runs() {
    let (_model, sandbox) = in_mode("agent", [shell("rm x #\r\u{1b}[2Kls\n```\n**\u{202e}")]);
    let mut editor = Editor::bare(&sandbox);
    editor.answers.push_back("reject_once");
    editor.turn("Go");
    let shown = &editor.questions()[0]["toolCall"]["content"][0]["content"]["text"];
    assert_eq!(shown, "````\nrm x #<U+000D><U+001B>[2Kls\n```\n**<U+202E>\n````");
}

#[test]
fn leaving_the_project_is_asked_or_in_client_mode_refused() {
    for mode in ["edits", "client"] {
        let paths = ["../my prøject2/s", "link/s", "file-link", "src/../../my prøject2/s"];
        let search = call("search", json!({"pattern": "S", "path": "link"}));
        let others =
            [search, call("list_files", json!({"path": ".."})), write("dangling", "x"), edit("link/s", "SECRET", "x")];
        let (model, sandbox) =
            in_mode(mode, paths.map(read).into_iter().chain(others).chain([call("search", json!({"pattern": "S"}))]));
        sandbox.write("../my prøject2/s", "SECRET-7");
        sandbox.shell("ln -s '../my prøject2' link; ln -s link/s file-link; ln -s ../new dangling");
        let mut editor = Editor::new(&sandbox);
        editor.answers.extend(["reject_once"; 8]);
        editor.turn("Go");
        assert_eq!(editor.questions().len(), if mode == "client" { 0 } else { 8 });
        lacks(&model.sent(), "SECRET-7");
        assert!(!sandbox.exists("../new"));
    }
}

#[test]
fn even_edits_mode_asks_about_secrets_and_code_that_runs_by_itself() {
    let guarded = [
        ".git/hooks/pre-commit",
        ".zed/tasks.json",
        ".vscode/tasks.json",
        "do-something/config.toml",
        "hooks/post-merge",
        ".envrc",
    ];
    let replies = guarded.map(|path| write(path, "x")).into_iter().chain([
        read(".env"),
        edit(".env", "KEY=?", "x"),
        read(".env.example"),
    ]);
    let (model, sandbox) = in_mode("edits", replies);
    sandbox.shell("mkdir -p .git/hooks; ln -s .git/hooks hooks; echo KEY=hunter2 > .env; echo KEY= > .env.example");
    let mut editor = Editor::new(&sandbox);
    editor.answers.extend(["reject_once"; 9]);
    editor.turn("Go");
    assert_eq!(editor.questions().len(), 8);
    assert!(!guarded.iter().any(|path| sandbox.exists(path)));
    lacks(&model.sent(), "hunter2");
}

#[test]
fn a_plan_changes_nothing_until_it_is_approved() {
    let plan = || call("update_plan", json!({"steps": [{"content": "Write a", "status": "pending"}]}));
    let (model, sandbox) = in_mode("plan", [write("a", "x"), plan(), write("a", "y"), plan(), write("a", "z")]);
    let mut editor = Editor::new(&sandbox);
    editor.answers.extend(["reject_once", "allow_always"]);
    editor.turn("Go");
    assert_eq!((sandbox.read("a").as_str(), editor.questions().len()), ("z", 2));
    assert_eq!(editor.questions()[0]["toolCall"]["kind"], "switch_mode");
    assert_eq!(editor.of("plan")[0]["entries"][0]["content"], "Write a");
    assert_eq!(editor.option("permission_mode")["currentValue"], "edits");
    has(&model.results()[3], "Plan mode is off");
    model.assert_each_request_extends_the_last();
}

#[test]
fn a_mode_can_change_in_mid_turn() {
    let (model, sandbox) = in_mode("client", [shell("cat fifo"), write("a", "x")]);
    sandbox.shell("mkfifo fifo");
    let mut editor = Editor::bare(&sandbox);
    let turn = editor.begin("Go");
    editor.until(|editor| editor.cards().iter().any(|card| card["status"] == "in_progress"));
    editor.set("permission_mode", "plan");
    sandbox.write("fifo", "go");
    assert_eq!(editor.finish(turn), "end_turn");
    has(&model.results()[0], "[Plan mode:");
    assert!(!sandbox.exists("a"));
    model.assert_each_request_extends_the_last();
}

#[test]
fn a_key_reaches_its_server_and_nothing_else() {
    const KEY: &str = "sk-very-secret-0123";
    let (model, sandbox) = in_mode(
        "client",
        [shell("env; cat notes; seq 20000"), read("notes"), error(401, json!({"error": format!("bad key {KEY}")}))],
    );
    let sandbox = sandbox.with("DO_SOMETHING_API_KEY", KEY).with("DO_SOMETHING_LOG", "trace");
    sandbox.write("notes", KEY);
    let mut editor = Editor::bare(&sandbox);
    assert_eq!(editor.prompt("Go"), "error");
    assert_eq!(model.change(|state| state.keys[0].clone()), Some(format!("Bearer {KEY}")));
    let stored = sandbox.shell("find \"$XDG_DATA_HOME\" -type f -exec cat {} +");
    for text in [model.sent(), json!(editor.updates).to_string(), editor.error.to_string(), editor.stderr(), stored] {
        lacks(&text, KEY);
    }
}

#[test]
fn an_allowed_reader_does_not_reach_secrets_or_leave_the_project() {
    let replies =
        ["grep a b", "grep c sub/d", "cd sub && grep a link", "grep -r KEY .", "grep KEY .env", "grep KEY .e*"]
            .map(shell);
    let (_model, sandbox) = in_mode("agent", replies);
    sandbox.shell("mkdir sub; ln -s ../../outside sub/link");
    let mut editor = Editor::bare(&sandbox);
    editor.answers.push_back("allow_always");
    editor.turn("Go");
    assert_eq!(editor.questions().len(), 5);
}

#[test]
fn plan_mode_outlasts_the_mending_of_a_config() {
    let (_model, sandbox) = in_mode("typo", [write("a", "x")]);
    let mut editor = Editor::bare(&sandbox);
    editor.set("permission_mode", "plan");
    let sandbox = sandbox.profile("permission_mode = 'edits'");
    editor.turn("Go");
    assert!(!sandbox.exists("a"));
}
