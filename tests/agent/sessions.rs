//! Sessions outlast their process.

use crate::prelude::*;

fn listed(editor: &mut Editor, params: Value) -> Vec<Value> {
    editor.call("session/list", params)["result"]["sessions"].as_array().unwrap().clone()
}

#[test]
fn a_killed_session_loads_whole_and_its_history_goes_on_unchanged() {
    let plan = call("update_plan", json!({"steps": [{"content": "Mend", "status": "in_progress"}]}));
    let thinking = json!({"deltas": [{"reasoning": "Hmm"}, {"content": "Mended."}], "finish": "stop"});
    let model = Model::new([plan, edit("a", "1", "2"), shell("echo ran"), thinking, shell("sleep 600")]);
    let sandbox = Sandbox::on(&model);
    sandbox.write("a", "1\n");
    let mut first = Editor::bare(&sandbox);
    first.turn("Mend it\nplease");
    assert_eq!(first.of("session_info_update")[0]["title"], "Mend it");
    first.begin("Wait");
    first.until(|editor| editor.questions().len() == 3);
    let session = first.session.clone();
    drop(first);

    let mut editor = Editor::reopen(&sandbox, "session/load", &session);
    assert_eq!(
        ["user_message_chunk", "agent_thought_chunk", "agent_message_chunk"].map(|kind| editor.chunks(kind)),
        ["Mend it\npleaseWait", "Hmm", "Mended."]
    );
    let cards = editor.cards();
    assert_eq!(cards[1]["content"][0]["newText"], "2\n");
    has(&cards[2].to_string(), "ran");
    assert_eq!(cards[3]["status"], "failed");
    assert_eq!(editor.of("plan")[0]["entries"][0]["status"], "in_progress");
    editor.turn("Go on");
    has(&model.results()[3], "Interrupted");
    assert_eq!(model.last()["messages"][8]["reasoning"], "Hmm");
    model.assert_each_request_extends_the_last();
}

#[test]
fn list_resume_close_and_delete() {
    let model = Model::new([]);
    let sandbox = Sandbox::on(&model);
    let mut first = Editor::new(&sandbox);
    assert_eq!(listed(&mut first, json!({})), Vec::<Value>::new());
    first.turn("Hello");
    let id = json!({"sessionId": first.session});
    assert_eq!(listed(&mut first, json!({"cwd": sandbox.project}))[0]["title"], "Hello");
    assert_eq!(listed(&mut first, json!({"cwd": sandbox.home})).len(), 0);
    has(&Editor::reopen(&sandbox, "session/resume", &first.session).error.to_string(), "in use");

    model.then([stall("Half")]);
    let turn = first.begin("More");
    first.until(|editor| editor.text().ends_with("Half"));
    first.call("session/close", id.clone());
    assert_eq!(first.finish(turn), "cancelled");
    let mut second = Editor::reopen(&sandbox, "session/resume", &first.session);
    assert_eq!(second.turn("Again"), "Done.");
    has(&model.sent(), "Hello");
    second.call("session/delete", id);
    assert!(!sandbox.log_of(&first).exists());
    for id in [&first.session, "../../etc/passwd"] {
        assert_eq!(Editor::reopen(&sandbox, "session/load", id).error["code"], -32002);
    }
}

/// The sample is a session as release 0.1 wrote it. It must open in every later release.
#[test]
fn the_sample_of_format_1_loads_wherever_it_is_torn() {
    let sample = std::fs::read(data("session-v1.jsonl")).unwrap();
    let ends = sample.iter().enumerate().filter(|(_, byte)| **byte == b'\n').map(|(at, _)| at);
    for end in ends.skip(1).step_by(2).flat_map(|at| [at - 9, at]).chain([sample.len()]) {
        let model = Model::new([]);
        let sandbox = Sandbox::on(&model);
        let path = sandbox.write(sandbox.sessions().join("sample.jsonl"), &sample[..end]);
        let mut editor = Editor::reopen(&sandbox, "session/load", "sample");
        editor.turn("Next");
        let after = std::fs::read(&path).unwrap();
        assert!(after.starts_with(&sample[..end]));
        let unreadable =
            do_something::history::parse(&after[..]).filter(|entry| *entry == do_something::history::Entry::Unreadable);
        assert_eq!(unreadable.count(), usize::from(sample.get(end).is_some_and(|byte| *byte != b'\n')));
        if end == sample.len() {
            has(&editor.chunks("user_message_chunk"), "Raise the port");
            has(&model.sent(), "Files changed:");
        }
    }
}

#[test]
fn a_damaged_or_newer_log_is_never_overwritten() {
    for (content, said) in [
        (&b"\xff\0garbage"[..], "damaged"),
        (br#"{"type":"session","version":99,"id":"x","cwd":"/","created":""}"#, "newer release"),
    ] {
        let sandbox = Sandbox::on(&Model::new([]));
        let path = sandbox.write(sandbox.sessions().join("x.jsonl"), content);
        has(&Editor::reopen(&sandbox, "session/load", "x").error.to_string(), said);
        assert_eq!(std::fs::read(path).unwrap(), content);
    }
}

#[test]
fn a_full_disk_fails_the_turn_clearly_and_loses_nothing_before_it() {
    let model = Model::new([say("First."), read("big")]);
    let sandbox = Sandbox::on(&model);
    sandbox.write("big", "line\n".repeat(6000));
    assert_eq!(sandbox.run(&["run", "One"]).code, 0);
    let said = sandbox.shell(&format!("trap '' XFSZ; ulimit -f 16; ! '{BINARY}' run --continue Two 2>&1"));
    has(&said, "Cannot write the session");
    assert_eq!(sandbox.run(&["run", "--continue", "Three"]).code, 0);
    ["First.", "Two", "Interrupted"].iter().for_each(|part| has(&model.sent(), part));
}
