//! Crashes, hangs and failed starts. `bench/chaos.py` does these at random, to four agents at once.

use std::time::Duration;

use crate::prelude::*;

/// Signals the server in mid-reply. The turn must say why, and end with one whole reply.
#[track_caller]
fn check_turn_survives(signal: Signal, explanation: &str) {
    let keys = format!(
        "server.stall_timeout = 2
         server.args = ['--spec-type', 'none']
         max_tokens = 150
         {NEVER_STOPS}"
    );
    let scratch = managed("smol-tools", &keys);
    let mut editor = Editor::bare(&scratch);
    let turn = editor.begin("Go");
    editor.wait_for_text(" the");
    let server = scratch.server_pid();

    send_signal(server, signal);

    assert_eq!(editor.finish(turn), "max_tokens");
    assert_contains_all(&editor.text(), &[explanation, "starts again below"]);
    assert_eq!(
        scratch
            .session_log(&editor)
            .matches("\"type\":\"reply\"")
            .count(),
        1
    );
    assert!(!is_alive(server));
}

#[test]
fn a_turn_survives_a_kill_in_mid_reply() {
    check_turn_survives(Signal::SIGKILL, "was killed");
}

#[test]
fn a_turn_survives_a_freeze_in_mid_reply() {
    check_turn_survives(Signal::SIGSTOP, "hung");
}

#[test]
fn a_goal_survives_a_kill_in_mid_reply() {
    let keys = format!(
        "check = 'false'
         permission_mode = 'client'
         server.args = ['--spec-type', 'none']
         max_tokens = 100
         {NEVER_STOPS}"
    );
    let scratch = managed("smol-tools", &keys);
    let mut editor = Editor::bare(&scratch);
    let turn = editor.begin("/goal --attempts 2 Go");
    editor.wait_for_text(" the the");

    send_signal(scratch.server_pid(), Signal::SIGKILL);

    assert_eq!(editor.finish(turn), "end_turn");
    assert_contains_all(&editor.text(), &["was killed", "Attempt 2 of 2", "not met"]);
}

#[test]
fn a_slow_prefill_is_not_a_hang() {
    let keys = format!(
        "server.stall_timeout = 1
         server.args = ['-b', '4096', '-t', '1']
         {SAYS_FINE}"
    );
    let scratch = managed("smol-tools", &keys);
    let mut editor = Editor::bare(&scratch);
    editor.turn(&sentences("Fact", 200));
    assert_contains(&editor.titles(), "slow, not stuck");
    assert_eq!(scratch.status()["restarts"], 0);
}

#[test]
fn after_a_wake_a_dead_server_is_replaced_before_any_prompt() {
    let scratch = managed("micro", &format!("server.stall_timeout = 600\n{SAYS_FINE}"));
    scratch.run(&["run", "Go"]);
    let server = scratch.server_pid();
    let supervisor = scratch.supervisor_pid();

    // A suspended supervisor sees the wall clock jump, as it does when the machine sleeps.
    // This sleep waits for nothing: it is the fault that is being staged.
    send_signal(server, Signal::SIGSTOP);
    send_signal(supervisor, Signal::SIGSTOP);
    std::thread::sleep(Duration::from_secs(11));
    send_signal(supervisor, Signal::SIGCONT);

    wait_until_gone(server);
    // The status names the old server until the supervisor has seen it exit.
    wait_until("another server is ready", || {
        let status = scratch.status();
        status["state"] == "ready" && status["pid"] != server
    });
}

fn with_a_bad_flag() -> Scratch {
    managed("micro", "server.args = ['--no-such-flag']")
}

#[test]
fn a_start_that_cannot_work_is_explained() {
    let output = with_a_bad_flag().run(&["run", "Go"]);
    assert_contains_all(
        &output.stderr,
        &["refuses a flag", "Correct `server.args`", "--no-such-flag"],
    );
    assert_eq!(output.code, 1);
}

#[test]
fn a_start_that_cannot_work_is_not_retried() {
    let scratch = with_a_bad_flag();
    scratch.run(&["run", "Go"]);
    let status = scratch.status();
    assert_eq!(status["state"], "failed");
    assert_eq!(status["restarts"], 0);
}

#[test]
fn really_running_out_of_memory_steps_the_context_down() {
    let keys = format!(
        "server.slots = 64
         server.args = ['--fit', 'off']
         system_prompt = 'x'
         {SAYS_FINE}"
    );
    let scratch = managed("smol-tools", &keys);
    let script = format!(
        "ulimit -v 6000000; exec '{}' \"$@\"",
        testbed_path(NEW_ENGINE)
    );
    let limited_engine = scratch.write_script("limited", &script);
    let scratch = scratch.with_env("DO_SOMETHING_LLAMA_SERVER", limited_engine.display());

    let output = scratch.run(&["run", "Go"]);

    // The engine crashes with lines of its log unwritten, so the words for the cause can vary.
    assert_contains_all(&output.stderr, &["of memory", "so the context is now 4096"]);
    assert_eq!(output.stdout, "Fine.\n", "{}", output.stderr);
}
