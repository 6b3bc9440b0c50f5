//! Crashes, hangs and failed starts. `bench/chaos.py` does these at random, to four agents at once.

use crate::prelude::*;

fn server(sandbox: &Sandbox) -> u64 {
    sandbox.status()["pid"].as_u64().unwrap()
}

#[test]
fn a_turn_survives_a_kill_and_a_freeze_in_mid_reply() {
    for (fault, word) in [(Signal::SIGKILL, "was killed"), (Signal::SIGSTOP, "hung")] {
        let sandbox = managed(
            "smol-tools",
            &format!("server.stall_timeout = 2\nserver.args = ['--spec-type', 'none']\nmax_tokens = 150\n{ENDLESS}"),
        );
        let mut editor = Editor::bare(&sandbox);
        let turn = editor.begin("Go");
        editor.until(|editor| editor.text().contains(" the"));
        let pid = server(&sandbox);
        signal(pid, fault);
        assert_eq!(editor.finish(turn), "max_tokens");
        [word, "starts again below"].iter().for_each(|part| has(&editor.text(), part));
        assert_eq!(sandbox.read(sandbox.log_of(&editor)).matches("\"type\":\"reply\"").count(), 1);
        assert!(!is_alive(pid));
    }
}

#[test]
fn a_slow_prefill_is_not_a_hang() {
    let sandbox =
        managed("smol-tools", &format!("server.stall_timeout = 1\nserver.args = ['-b', '4096', '-t', '1']\n{TAME}"));
    let mut editor = Editor::bare(&sandbox);
    editor.turn(&words("Fact", 200));
    has(&editor.titles(), "slow, not stuck");
    assert_eq!(sandbox.status()["restarts"], 0);
}

/// A suspended supervisor sees the wall clock jump, as it does when the machine sleeps. The wait is the fault.
#[test]
fn after_a_wake_a_dead_server_is_replaced_before_any_prompt() {
    let sandbox = managed("micro", &format!("server.stall_timeout = 600\n{TAME}"));
    sandbox.run(&["run", "Go"]);
    let (pid, supervisor) = (server(&sandbox), sandbox.status()["supervisor_pid"].as_u64().unwrap());
    [pid, supervisor].into_iter().for_each(|pid| signal(pid, Signal::SIGSTOP));
    std::thread::sleep(std::time::Duration::from_secs(11));
    signal(supervisor, Signal::SIGCONT);
    until_gone(pid);
    assert_ne!(sandbox.until_state("ready")["pid"], pid);
}

#[test]
fn a_start_that_cannot_work_is_explained_and_not_retried() {
    let sandbox = managed("micro", "server.args = ['--no-such-flag']");
    let ran = sandbox.run(&["run", "Go"]);
    ["refuses a flag", "Correct `server.args`", "--no-such-flag"].iter().for_each(|part| has(&ran.err, part));
    assert_eq!(json!([ran.code, sandbox.status()["state"], sandbox.status()["restarts"]]), json!([1, "failed", 0]));
}

#[test]
fn really_running_out_of_memory_steps_the_context_down() {
    let sandbox = managed(
        "smol-tools",
        &format!("server.slots = 64\nsystem_prompt = 'x'\nserver.args = ['--fit', 'off']\n{TAME}"),
    );
    let limited = sandbox.script("limited", &format!("ulimit -v 6000000; exec '{}' \"$@\"", testbed(NEW).display()));
    let ran = sandbox.with("DO_SOMETHING_LLAMA_SERVER", limited.display()).run(&["run", "Go"]);
    has(&ran.err, "Out of memory for the context, so ");
    assert_eq!(ran.out, "Fine.\n", "{}", ran.err);
}
