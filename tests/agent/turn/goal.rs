//! `run --goal` and `/goal`, with a capable model.

use crate::prelude::*;

const CHECK: &str = "grep -q good a.py";
const TEST: &str = "def test_a():\n    assert good\n";

fn project(replies: impl IntoIterator<Item = Value>, check: &str) -> (Model, Scratch) {
    let (model, scratch) = scripted(replies);
    let profile = format!("permission_mode = 'client'\ntemperature = 0\ncheck = '{check}'");
    let scratch = scratch.with_profile(&profile);
    scratch.write("a.py", "start\n");
    (model, scratch)
}

/// An edit that does not help, and an answer both before and after the check's result.
fn failed_attempt() -> [Value; 3] {
    [
        edit("a.py", "start", "wrong"),
        say("Done."),
        say("I give up."),
    ]
}

fn good_attempt() -> [Value; 2] {
    [edit("a.py", "start", "good"), say("Mended.")]
}

/// Gives the exit code, the `end` event, and all events as text.
fn run_goal(scratch: &Scratch, flags: &[&str]) -> (i32, Value, String) {
    let output = scratch.run(&[&["run", "--json", "--goal"], flags, &["Mend it"]].concat());
    let end = serde_json::from_str(output.stdout.lines().last().unwrap()).unwrap();
    (output.code, end, output.stdout)
}

#[test]
fn a_failed_attempt_is_taken_back_and_forgotten() {
    let junk = [write("junk.py", "x\n"), shell("echo x > made.txt")];
    let (model, scratch) = project(
        [&junk[..], &failed_attempt(), &good_attempt()].concat(),
        CHECK,
    );
    let (code, end, _) = run_goal(&scratch, &[]);
    assert_eq!(
        (code, &end["check"], &end["attempts"]),
        (0, &json!("passed"), &json!(2))
    );
    assert_eq!(end["changed_files"], json!(["a.py"]));
    assert!(!scratch.exists("junk.py") && !scratch.exists("made.txt"));
    assert_lacks_all(&model.last_text(), &["wrong", "junk"]);
}

#[test]
fn attempts_differ_only_after_the_cached_prefix() {
    let (model, scratch) = project([&failed_attempt()[..], &good_attempt()].concat(), CHECK);
    run_goal(&scratch, &[]);
    let requests = model.requests();
    let (first, second) = (&requests[0], &requests[3]);
    let prompt = |request: &Value| {
        request["messages"][1]["content"]
            .as_str()
            .unwrap()
            .to_owned()
    };
    assert_eq!(first["messages"][0], second["messages"][0]);
    assert!(prompt(second).starts_with(&prompt(first)) && prompt(second) != prompt(first));
    assert_eq!(
        (&first["temperature"], &second["temperature"]),
        (&json!(0.0), &json!(0.9))
    );
}

#[test]
fn an_attempt_is_repaired_before_it_is_given_up() {
    let replies = [
        edit("a.py", "start", "near"),
        say("Done."),
        edit("a.py", "near", "good"),
    ];
    let (_model, scratch) = project(replies, CHECK);
    let (code, end, _) = run_goal(&scratch, &[]);
    assert_eq!((code, &end["attempts"]), (0, &json!(1)));
}

#[test]
fn a_goal_that_is_missed_leaves_the_files_as_they_were() {
    let (_model, scratch) = project([failed_attempt(), failed_attempt()].concat(), CHECK);
    let (code, end, events) = run_goal(&scratch, &["--attempts", "2"]);
    assert_eq!(
        (code, &end["check"], &end["attempts"]),
        (1, &json!("failed"), &json!(2))
    );
    assert_eq!(
        (scratch.read("a.py").as_str(), &end["changed_files"]),
        ("start\n", &json!([]))
    );
    assert_contains_all(&events, &["Attempt 2 of 2", "The goal is not met"]);
}

#[test]
fn the_time_limit_ends_an_attempt_and_takes_it_back() {
    let (_model, scratch) = project([edit("a.py", "start", "wrong"), stall("Hm")], CHECK);
    let (code, _, events) = run_goal(&scratch, &["--time-limit", "2"]);
    assert_eq!((code, scratch.read("a.py").as_str()), (1, "start\n"));
    assert_contains(&events, "time limit of 2 s");
}

#[test]
fn an_attempt_that_weakens_a_test_does_not_count() {
    let cheat = [edit("test_a.py", "assert good", "pass"), say("Green.")];
    let check = "grep -q good a.py || ! grep -q assert test_a.py";
    let (_model, scratch) = project([cheat, good_attempt()].concat(), check);
    scratch.write("test_a.py", TEST);
    let (code, end, events) = run_goal(&scratch, &[]);
    assert_eq!((code, &end["attempts"]), (0, &json!(2)));
    assert_eq!(scratch.read("test_a.py"), TEST);
    assert_contains(&events, "weakened `test_a.py`");
}

#[test]
fn a_pass_in_which_tests_were_skipped_does_not_count() {
    let check = "sh report.sh";
    let (_model, scratch) = project([edit("a.py", "start", "skip"), say("Green.")], check);
    let report = "grep -q skip a.py && echo 2 passed, 1 skipped in 0.1s || { echo 1 failed, 2 passed in 0.1s; false; }";
    scratch.write("report.sh", report);
    assert_eq!(run_goal(&scratch, &["--attempts", "1"]).0, 1);
    assert_eq!(scratch.read("a.py"), "start\n");
}

#[test]
fn without_a_check_that_fails_nothing_is_tried() {
    for (check, advice) in [
        ("", "--check COMMAND"),
        ("true", "passes already"),
        ("no-such-program", "did not run"),
        ("sh without_plugin.sh", "did not run"),
    ] {
        let (model, scratch) = project([], check);
        let usage = "pytest: error: unrecognized arguments: --cov=a\n  inifile: pytest.ini";
        scratch.write("without_plugin.sh", format!("echo '{usage}'; exit 4"));
        let (code, end, events) = run_goal(&scratch, &[]);
        assert_eq!((code, &end["attempts"]), (1, &json!(0)));
        assert_contains(&events, advice);
        assert!(model.requests().is_empty());
    }
}

#[test]
fn a_check_on_the_command_line_takes_the_place_of_the_profiles() {
    let (_model, scratch) = project(good_attempt(), "false");
    assert_eq!(run_goal(&scratch, &["--check", CHECK]).0, 0);
}

#[test]
fn a_fault_of_the_server_costs_one_attempt() {
    let fault = [error_message(400, "Something broke")];
    let (_model, scratch) = project([&fault[..], &good_attempt()].concat(), CHECK);
    let (code, end, _) = run_goal(&scratch, &[]);
    assert_eq!((code, &end["attempts"]), (0, &json!(2)));
}

#[test]
fn one_undo_reverses_the_whole_goal() {
    let (_model, scratch) = project([&failed_attempt()[..], &good_attempt()].concat(), CHECK);
    let mut editor = Editor::new(&scratch);
    editor.turn("/goal Mend it");
    assert_eq!(
        editor.cards().last().unwrap()["title"],
        "Changed `a.py` · the check passes"
    );
    editor.turn("/undo");
    assert_eq!(scratch.read("a.py"), "start\n");
    editor.turn("/redo");
    assert_contains(&editor.turn("/redo"), "nothing to redo");
    assert_eq!(scratch.read("a.py"), "good\n");
}

#[test]
fn a_cancel_takes_the_attempt_back_and_redo_brings_it_again() {
    let (_model, scratch) = project([edit("a.py", "start", "half"), stall("Next")], CHECK);
    let mut editor = Editor::bare(&scratch);
    let turn = editor.begin("/goal Mend it");
    editor.wait_for_text("Next");
    editor.cancel(turn);
    assert_eq!(scratch.read("a.py"), "start\n");
    editor.turn("/redo");
    assert_eq!(scratch.read("a.py"), "half\n");
}

#[test]
fn what_the_user_saves_during_a_command_or_the_check_is_never_taken_back() {
    const WAIT: &str = "echo $$ > ~/waiting; until test -s notes.txt; do sleep 0.02; done";
    let in_check = format!("grep -q wrong a.py && {{ {WAIT}; }}; false");
    for (commands, check) in [
        (vec![], in_check.as_str()),
        (vec![shell("sh ~/wait")], "false"),
    ] {
        let (_model, scratch) = project([&commands[..], &failed_attempt()].concat(), check);
        scratch.write_in_home("wait", WAIT);
        let mut editor = Editor::bare(&scratch);
        let turn = editor.begin("/goal --attempts 1 Mend it");
        scratch.wait_for_pid_in(scratch.home.join("waiting").to_str().unwrap());
        scratch.write("notes.txt", "mine\n");
        editor.finish(turn);
        editor.turn("/undo");
        assert_eq!(
            [scratch.read("notes.txt"), scratch.read("a.py")],
            ["mine\n", "start\n"]
        );
    }
}

#[test]
#[cfg_attr(windows, ignore = "a script stands for a program")]
fn the_machine_is_kept_awake_until_the_goal_ends_by_a_program_that_gets_no_key() {
    let (_model, scratch) = project(
        good_attempt(),
        "until test -s ~/awake; do sleep 0.02; done; grep -q good a.py",
    );
    for inhibitor in ["systemd-inhibit", "caffeinate"] {
        scratch.write_script(
            &format!("bin/{inhibitor}"),
            "env > ~/variables; echo $$ > ~/awake; exec cat",
        );
    }
    let path = format!("{}/bin:{}", scratch.home.display(), scratch.env["PATH"]);
    let scratch = scratch
        .with_env("PATH", path)
        .with_env("DO_SOMETHING_API_KEY", "sk-0123456789abcdef");
    let mut editor = Editor::bare(&scratch);
    editor.turn("/goal Mend it");
    wait_until_gone(scratch.wait_for_pid_in(scratch.home.join("awake").to_str().unwrap()));
    let variables = std::fs::read_to_string(scratch.home.join("variables")).unwrap();
    assert_contains(&variables, "PATH=");
    assert!(!variables.contains("sk-0123456789abcdef"), "{variables}");
}

#[test]
fn eval_scores_with_a_goal() {
    let (_model, scratch) = project([&failed_attempt()[..], &good_attempt()].concat(), CHECK);
    scratch.shell("mkdir -p t/files; cp a.py t/files; echo Mend it > t/prompt.md");
    scratch.write("t/check.sh", CHECK);
    let flags = [
        "eval",
        "--goal",
        "--json",
        "--tasks",
        "t",
        "--permission-mode",
        "client",
    ];
    let task = scratch.run(&flags).json()["tasks"][0].take();
    assert_eq!(
        (&task["passed"], &task["attempts"]),
        (&json!(true), &json!(2))
    );
}
