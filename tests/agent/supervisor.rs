//! The supervisor, with a stand-in for llama-server. `tests/live` does the same to the real one.

use std::path::{Path, PathBuf};
use std::process::Stdio;

use crate::prelude::*;

pub fn stand_in() -> PathBuf {
    let path = Path::new(BINARY).with_file_name("examples/stand-in");
    assert!(path.exists(), "run `cargo build --examples` first, or plain `cargo test`");
    path
}

/// A profile for each model, whose name picks the stand-in's fault. The first is the default.
fn managed(models: &[&str], keys: &str) -> Sandbox {
    let sandbox = Sandbox::new().with("DO_SOMETHING_LLAMA_SERVER", stand_in().display());
    models.iter().for_each(|name| drop(sandbox.write(sandbox.home.join(format!("{name}.gguf")), gguf("llama", &[]))));
    let profiles: String =
        models.iter().map(|name| format!("[profiles.{name}]\nserver.model = '~/{name}.gguf'\n{keys}\n")).collect();
    sandbox.config(&format!("default_profile = '{}'\n{profiles}", models[0]))
}

fn starts(sandbox: &Sandbox, model: &str) -> Vec<String> {
    std::fs::read_to_string(sandbox.home.join(format!("{model}.starts")))
        .unwrap_or_default()
        .lines()
        .map(Into::into)
        .collect()
}

#[test]
fn agents_that_start_together_share_one_server_which_outlives_them() {
    let sandbox = managed(&["good"], "").with("LLAMA_ARG_JINJA", "0");
    let mut editors: Vec<Editor> = (0..6).map(|_| Editor::bare(&sandbox)).collect();
    let turns: Vec<u64> = editors.iter_mut().map(|editor| editor.begin("Go")).collect();
    editors.iter_mut().zip(turns).for_each(|(editor, turn)| assert_eq!(editor.finish(turn), "end_turn"));
    assert_eq!(sandbox.status()["clients"], 6);
    drop(editors);
    until("the leases are gone", || (sandbox.status()["clients"] == 0).then_some(()));
    assert_eq!(sandbox.run(&["run", "Go"]).out, "I am good.\n");
    let [start] = &starts(&sandbox, "good")[..] else { panic!("not one start") };
    has(start, "--jinja --host 127.0.0.1");
    assert!(start.ends_with("-c 65536 -np 1 [\"LLAMA_API_KEY\"]"), "{start}");
    lacks(&sandbox.run(&["logs"]).out, "the key:");
}

#[test]
fn a_crash_resends_only_that_request() {
    let sandbox = managed(&["crashes"], "");
    let mut editor = Editor::bare(&sandbox);
    let said = editor.turn("count");
    has(&said, "llama-server crashed (SIGABRT). The reply above is discarded and starts again below.\n\nI am crashes.");
    assert_eq!((sandbox.read("count").as_str(), &sandbox.status()["restarts"]), ("x\n", &json!(1)));
    lacks(&sandbox.read(sandbox.log_of(&editor)), "HALF");
}

#[test]
fn a_server_that_answers_health_and_nothing_else_is_replaced() {
    let sandbox = managed(&["wedges"], "server.stall_timeout = 1");
    let said = Editor::bare(&sandbox).turn("Go");
    ["generates nothing", "I am wedges."].iter().for_each(|part| has(&said, part));
}

#[test]
fn a_crash_loop_ends_in_failed() {
    let sandbox = managed(&["always-crashes"], "");
    has(&sandbox.run(&["run", "Go"]).err, "6 times in a row");
    has(sandbox.status()["reason"].as_str().unwrap(), "SIGABRT");
    assert_eq!(sandbox.status()["state"], "failed");
}

#[test]
fn out_of_memory_steps_down_only_what_the_user_left_open() {
    let sandbox = managed(&["hungry"], "");
    let ran = sandbox.run(&["run", "Go"]);
    ["context is now 32768", "q8_0", "context is now 16384"].iter().for_each(|part| has(&ran.err, part));
    assert_eq!(ran.code, 0);
    let sandbox = managed(&["hungry"], "server.context = 20000");
    has(&sandbox.run(&["run", "Go"]).err, "Lower `server.context`");
    assert!(starts(&sandbox, "hungry").iter().all(|start| start.contains("-c 20000")));
}

#[test]
fn a_switch_waits_for_requests_and_goes_back_if_the_load_fails() {
    let sandbox = managed(&["good", "other", "too-new"], "");
    let (mut holder, mut editor) = (Editor::bare(&sandbox), Editor::bare(&sandbox));
    editor.turn("Go");
    let held = holder.begin("hold");
    holder.until(|holder| holder.text() == "Holding");
    let queued = editor.begin("Go");
    editor.until(|editor| editor.titles().contains("Queued behind another thread"));
    editor.cancel(queued);
    editor.set("profile", "other");
    let turn = editor.begin("Go");
    editor.until(|editor| editor.titles().contains("Switching models after"));
    assert!(starts(&sandbox, "other").is_empty());
    holder.cancel(held);
    assert_eq!(editor.finish(turn), "end_turn");
    has(&editor.text(), "I am other.");

    editor.set("profile", "too-new");
    assert_eq!(editor.prompt("Go"), "error");
    ["too old for the model", "Update llama.cpp", "unknown model architecture", "`other` again"]
        .iter()
        .for_each(|part| has(&editor.text(), part));
    assert_eq!((starts(&sandbox, "too-new").len(), &sandbox.until_state("ready")["model"]), (1, &json!("other")));
    assert_eq!(editor.turn("Go"), "I am other.");
}

#[test]
fn a_killed_supervisor_takes_its_server_along_and_blocks_nothing() {
    let sandbox = managed(&["good"], "");
    let mut editor = Editor::bare(&sandbox);
    editor.turn("Go");
    let status = sandbox.status();
    signal(status["supervisor_pid"].as_u64().unwrap(), Signal::SIGKILL);
    until_gone(status["pid"].as_u64().unwrap());
    assert_eq!(sandbox.status()["state"], "stopped");
    editor.turn("Again");
}

#[test]
fn idling_and_stop_free_the_server_until_the_next_prompt() {
    let sandbox = managed(&["good"], "server.idle_timeout = 1");
    let mut editor = Editor::bare(&sandbox);
    editor.turn("Go");
    sandbox.until_state("stopped");
    let held = editor.begin("hold");
    editor.until(|editor| editor.text().ends_with("Holding"));
    let pid = sandbox.status()["pid"].as_u64().unwrap();
    has(&sandbox.run(&["stop", "--dry-run"]).out, "Would stop");
    assert!(is_alive(pid));
    sandbox.run(&["stop"]);
    assert!(!is_alive(pid));
    assert_eq!(editor.finish(held), "error");
    editor.turn("Again");
}

#[test]
fn serve_takes_over_is_shared_and_leaves_nothing() {
    let (sandbox, port) = (managed(&["good"], ""), free_port().to_string());
    let mut editor = Editor::bare(&sandbox);
    let held = editor.begin("hold");
    editor.until(|editor| editor.text() == "Holding");
    let old = sandbox.status()["pid"].as_u64().unwrap();
    let log = std::fs::File::create(sandbox.project.join("serve.log")).unwrap();
    let mut serve = Running(sandbox.command(&["serve", "--port", &port]).stderr(Stdio::from(log)).spawn().unwrap());
    until("serve waits", || sandbox.read("serve.log").contains("after 1 request").then_some(()));
    assert_eq!(starts(&sandbox, "good").len(), 1);
    editor.cancel(held);
    until("serve is ready", || {
        sandbox
            .read("serve.log")
            .contains(&format!("Ready at http://127.0.0.1:{port}/v1: good, context 65536, slots 1"))
            .then_some(())
    });
    assert!(!is_alive(old));
    editor.turn("Go");
    assert!(starts(&sandbox, "good").last().unwrap().ends_with("[]"), "a server for other tools has no generated key");
    has(&sandbox.run(&["serve", "--port", &port]).err, "already runs");
    let mut elsewhere = sandbox.command(&["run", "--model", "/other.gguf", "Go"]);
    assert_eq!(
        elsewhere.env("DO_SOMETHING_BASE_URL", format!("127.0.0.1:{port}")).output().unwrap().stdout,
        b"I am good.\n"
    );
    let pid = sandbox.status()["pid"].as_u64().unwrap();
    signal(serve.0.id().into(), Signal::SIGTERM);
    assert_eq!((serve.0.wait().unwrap().code(), is_alive(pid)), (Some(0), false));
    editor.turn("Again");
}

#[test]
fn dry_run_prints_the_command_with_the_users_flags_last_and_no_key() {
    let sandbox = managed(&["good"], "server.slots = 2\nserver.context = 1000");
    has(&sandbox.run(&["serve", "--dry-run"]).out, "--port 8080 -c 2000 -np 2\n");
    has(&sandbox.run(&["serve", "--dry-run", "--host", "0.0.0.0"]).err, "without a key");
    let out =
        sandbox.run(&["serve", "--dry-run", "--", "--api-key", "secret", "--ctx-size", "5", "--alias", "a b"]).out;
    has(&out, "--port 8080 -np 2 --ctx-size 5 --alias 'a b'\n");
    assert!(starts(&sandbox, "good").is_empty());
}

#[test]
fn an_engine_in_a_usual_folder_is_found_from_a_very_long_home() {
    let sandbox = Sandbox::new();
    let home = sandbox.home.join("long ".repeat(40));
    sandbox.script(
        &format!("{}/.local/bin/llama", "long ".repeat(40)),
        &format!("exec '{}' \"$@\"", stand_in().display()),
    );
    sandbox.write(home.join(".lmstudio/models/a/b/good.gguf"), gguf("llama", &[]));
    let sandbox = sandbox.with("HOME", home.display()).with("XDG_DATA_HOME", home.display()).with("PATH", "/nowhere");
    assert_eq!(sandbox.run(&["run", "Go"]).out, "I am good.\n");
    assert!(sandbox.read(home.join(".lmstudio/models/a/b/good.starts")).starts_with("serve -m"));
}

#[test]
fn a_server_that_runs_already_is_used_and_left_alone() {
    let model = Model::new([]).like_llama(8192);
    let port = url::Url::parse(&model.url).unwrap().port().unwrap();
    for sandbox in [
        Sandbox::new().with("DO_SOMETHING_LOCAL_PORTS", port),
        managed(&["good"], &format!("base_url = '{}'", model.url)),
    ] {
        assert_eq!(sandbox.run(&["run", "Go"]).out, "Done.\n");
        assert_eq!(sandbox.status()["supervisor_pid"], Value::Null);
    }
}

#[test]
fn the_supervisor_of_an_older_release_is_retired() {
    use std::io::{BufRead, BufReader, Write};
    let sandbox = managed(&["good"], "");
    let socket = sandbox.write(sandbox.home.join("data/do-something/run/x"), "").with_file_name("supervisor.sock");
    let listener = std::os::unix::net::UnixListener::bind(socket).unwrap();
    let old = std::thread::spawn(move || {
        listener.incoming().flatten().find_map(|mut stream| {
            writeln!(stream, "{}", json!({"type": "hello", "version": "0.0.1"})).ok()?;
            BufReader::new(stream).lines().next()?.ok()
        })
    });
    assert_eq!(sandbox.run(&["run", "Go"]).out, "I am good.\n");
    assert_eq!(old.join().unwrap().unwrap(), r#"{"type":"retire"}"#);
}

#[test]
fn a_stop_between_two_requests_of_a_turn_holds() {
    let sandbox = managed(&["good"], "");
    let mut editor = Editor::bare(&sandbox);
    let turn = editor.begin("count");
    editor.until(|editor| editor.titles().contains("echo x"));
    sandbox.run(&["stop"]);
    assert_eq!((editor.finish(turn).as_str(), starts(&sandbox, "good").len()), ("error", 1));
}
