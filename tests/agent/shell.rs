//! Commands: bounded in time and output, and leaving nothing behind.

use crate::prelude::*;

fn pid_in(sandbox: &Sandbox, name: &str) -> u64 {
    until("the command has started", || std::fs::read_to_string(sandbox.project.join(name)).ok()?.trim().parse().ok())
}

#[test]
fn a_cancel_kills_the_command_and_releases_its_terminal() {
    for (start, terminals) in [(Editor::new as fn(&Sandbox) -> Editor, 1), (Editor::bare, 0)] {
        let model = Model::new([shell("sleep 600 & echo $! > pid; wait")]);
        let sandbox = Sandbox::on(&model);
        let mut editor = start(&sandbox);
        let turn = editor.begin("Go");
        editor.until(|editor| editor.cards().iter().any(|card| card["status"] == "in_progress"));
        let pid = pid_in(&sandbox, "pid");
        editor.cancel(turn);
        until_gone(pid);
        assert_eq!(["terminal/kill", "terminal/release"].map(|method| editor.requests(method).len()), [terminals; 2]);
        editor.turn("Again");
        has(&model.results()[0], "Cancelled");
    }
}

#[test]
fn a_command_dies_with_a_killed_agent() {
    let model = Model::new([shell("sleep 600 & echo $! > pid; wait")]);
    let sandbox = Sandbox::on(&model);
    let mut editor = Editor::bare(&sandbox);
    editor.begin("Go");
    editor.until(|editor| editor.questions().len() == 1);
    let pid = pid_in(&sandbox, "pid");
    drop(editor);
    until_gone(pid);
}

#[test]
fn commands_time_out_read_no_input_and_leave_no_server() {
    let slow = call("run_shell", json!({"command": "echo begun; sleep 600", "timeout": 1}));
    let model =
        Model::new([slow, shell("cat"), shell("sleep 600 & echo $! > pid"), shell("echo out; echo err >&2; exit 3")]);
    let sandbox = Sandbox::on(&model);
    Editor::bare(&sandbox).turn("Go");
    let results = model.results();
    has(&results[0], "begun\nTimed out after 1 s");
    assert_eq!(results[1], "Exit 0, no output.");
    has(&results[2], "Background processes were stopped");
    assert_eq!(results[3], "out\nerr\nExit 3.");
    until_gone(pid_in(&sandbox, "pid"));
}

#[test]
fn long_output_keeps_its_failures_and_the_rest_can_be_read_unasked() {
    let model = Model::new([shell("seq 50000; echo 'error: the needle'; seq 50000; echo END")]);
    let sandbox = Sandbox::on(&model).profile("permission_mode = 'client'");
    let mut editor = Editor::bare(&sandbox);
    editor.turn("Go");
    let result = model.results().remove(0);
    ["1\n2\n3\n", "error: the needle", "50000\nEND\n", "lines left out"].iter().for_each(|part| has(&result, part));
    let path = result.rsplit("Whole output: ").next().unwrap().trim_end_matches(']');
    model.then([call("read_file", json!({"path": path, "line": 40000, "limit": 1}))]);
    editor.turn("More");
    has(&model.results()[1], "40000\n");
}

#[test]
fn a_local_command_gets_zeds_terminal_card() {
    let model = Model::new([shell("echo hi")]);
    let sandbox = Sandbox::on(&model);
    let mut editor = Editor::start(&sandbox, json!({"_meta": {"terminal_output": true}})).open(json!([]));
    editor.turn("Go");
    let meta: Vec<&Value> = editor.updates.iter().filter_map(|update| update.get("_meta")).collect();
    assert!(meta[0]["terminal_info"].is_object());
    assert_eq!(
        (&meta[1]["terminal_output"]["data"], &meta[2]["terminal_exit"]["exit_code"]),
        (&json!("hi\r\n"), &json!(0))
    );
}
