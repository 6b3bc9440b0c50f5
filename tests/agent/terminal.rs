//! `run`, and the command line's manners.

use crate::prelude::*;

#[test]
fn only_the_answer_goes_to_stdout_and_no_escape_sequence_gets_through() {
    let answer = json!({"deltas": [{"reasoning_content": "Hmm\u{1b}[2J"}, {"content": "Red\u{1b}"}, {"content": "[31m\u{9b}"}], "finish": "stop"});
    let model = Model::new([shell("printf 'out\\033[31mput\\n'"), answer]);
    let ran = Sandbox::on(&model).run(&["run", "--permission-mode", "client", "Go"]);
    assert_eq!((ran.code, ran.out.as_str()), (0, "Red<U+001B>[31m<U+009B>\n"));
    ["output", "Hmm"].iter().for_each(|part| has(&ran.err, part));
    lacks(&ran.err, "\u{1b}");
}

#[test]
fn without_a_terminal_what_needs_asking_is_refused_even_with_yes() {
    let model = Model::new([write("a", "x")]);
    let sandbox = Sandbox::on(&model);
    has(&sandbox.run(&["run", "--yes", "Go"]).err, "--permission-mode");
    assert!(!sandbox.exists("a"));
}

#[test]
fn the_prompt_may_come_on_stdin_and_events_as_json() {
    let model = Model::new([call("list_files", json!({}))]);
    let sandbox = Sandbox::on(&model);
    let out = sandbox.shell(&format!("echo Piped | '{BINARY}' run --json"));
    let events: Vec<Value> = out.lines().map(|line| serde_json::from_str(line).unwrap()).collect();
    assert_eq!(events.iter().map(|event| &event["type"]).collect::<Vec<_>>(), ["title", "card", "card", "text", "end"]);
    assert_eq!(events[4]["stop_reason"], "end_turn");
    sandbox.shell(&format!("echo DATA | '{BINARY}' run --continue Explain -"));
    ["Piped", "Explain\n\nDATA"].iter().for_each(|part| has(&model.sent(), part));
    has(&sandbox.shell(&format!("echo DATA | '{BINARY}' run Explain 2>&1")), "Stdin is ignored");
}

#[test]
fn exit_statuses() {
    let model = Model::new([json!({"deltas": [{"content": "Cut"}], "finish": "length"})]);
    let sandbox = Sandbox::on(&model);
    let table: [(&[&str], i32); 6] = [
        (&["run", "--continue", "Go"], 1),
        (&["run", "Go"], 1),
        (&["run"], 2),
        (&["--nope"], 2),
        (&["completions", "zsh"], 0),
        (&["stop"], 0),
    ];
    table.iter().for_each(|(args, code)| assert_eq!(sandbox.run(args).code, *code, "{args:?}"));
    let ran = sandbox.with("DO_SOMETHING_BASE_URL", format!("127.0.0.1:{}", free_port())).run(&["run", "Go"]);
    assert_eq!(ran.code, 1);
    has(&ran.err, "Start the server, or correct `base_url`");
}

#[test]
fn an_interrupt_cancels_the_turn() {
    let model = Model::new([stall("So")]);
    let sandbox = Sandbox::on(&model);
    let mut run = Running(sandbox.command(&["run", "Go"]).stdout(std::process::Stdio::null()).spawn().unwrap());
    model.until(|state| state.requests.len() == 1);
    signal(run.0.id().into(), Signal::SIGINT);
    assert_eq!(run.0.wait().unwrap().code(), Some(1));
}
