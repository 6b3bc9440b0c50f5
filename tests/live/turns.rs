//! Whole turns.

use std::io::Write;
use std::net::TcpStream;

use crate::prelude::*;

#[track_caller]
fn check_a_question_is_answered(engine: &str) {
    let scratch = managed_on(engine, "smol-tools", "temperature = 0\nmax_tokens = 200");
    let output = scratch.run(&["run", "What is the capital of France?"]);
    assert!(
        output.stdout.contains("Paris"),
        "{}{}",
        output.stdout,
        output.stderr
    );
    assert_eq!(scratch.status()["state"], "ready");
}

#[test]
fn a_question_is_answered_on_the_new_build() {
    check_a_question_is_answered(NEW_ENGINE);
}

#[test]
fn a_question_is_answered_on_the_old_build() {
    check_a_question_is_answered(OLD_ENGINE);
}

#[test]
fn a_call_that_the_real_server_emits_is_run() {
    let scratch = managed("micro", ALWAYS_CALLS);
    assert_eq!(Editor::new(&scratch).prompt("Go"), "max_turn_requests");
    assert_eq!(scratch.read("proof"), "ran\nran\n");
}

#[test]
fn a_cancel_frees_the_slot_in_every_phase() {
    let scratch = managed("smol-tools", NEVER_STOPS);
    let mut editor = Editor::bare(&scratch);

    let loading = editor.begin("Go");
    editor.wait_for_title("Loading smol-tools");
    editor.cancel(loading);

    let prefilling = editor.begin(&sentences("Fact", 900));
    editor.wait_for_title(" left");
    editor.cancel(prefilling);

    editor.turn("/clear");
    let generating = editor.begin("Go");
    editor.wait_for_text(" the");
    editor.cancel(generating);

    wait_until("no request is left", || scratch.status()["requests"] == 0);
    assert_eq!(scratch.status()["restarts"], 0);
}

/// A scratch home whose server has a window of 3,072 tokens, and whose model says "Fine.".
fn with_small_window(engine: &str) -> Scratch {
    let says_fine = if engine == NEW_ENGINE {
        SAYS_FINE
    } else {
        r#"extra_body = { grammar = 'root ::= "Fine."', tools = [] }"#
    };
    managed_on(
        engine,
        "micro",
        &format!("server.context = 3072\n{says_fine}"),
    )
}

fn run_long_turns(editor: &mut Editor, count: usize) {
    for number in 0..count {
        editor.turn(&sentences(&format!("Topic {number}"), 70));
    }
}

#[test]
fn a_small_window_is_compacted() {
    for engine in [NEW_ENGINE, OLD_ENGINE] {
        let scratch = with_small_window(engine);
        let mut editor = Editor::bare(&scratch);
        run_long_turns(&mut editor, 8);
        assert_contains(&editor.titles(), "Compacted the context");
    }
}

#[test]
fn a_prompt_that_never_fits_is_explained() {
    for engine in [NEW_ENGINE, OLD_ENGINE] {
        let scratch = with_small_window(engine);
        let mut editor = Editor::bare(&scratch);
        run_long_turns(&mut editor, 1);
        assert_eq!(editor.prompt(&sentences("Flood", 700)), "max_tokens");
        assert_contains(&editor.text(), "context window of 3072");
        editor.turn("Still there?");
    }
}

/// Passes a chat request on to the server, and hides every other route.
fn forward_only_chat(mut request: http::Request, port: u16) {
    if request.path != "/v1/chat/completions" {
        request.respond(404, &json!({}));
        return;
    }
    let body = request.body.to_string();
    let head = format!(
        "POST {} HTTP/1.1\r\nHost: localhost\r\nConnection: close\r\nContent-Length: {}\r\n\r\n",
        request.path,
        body.len()
    );
    let mut server = TcpStream::connect(("127.0.0.1", port)).unwrap();
    write!(server, "{head}{body}").unwrap();
    let _ = std::io::copy(&mut server, &mut request.stream);
}

#[test]
fn the_real_servers_overflow_error_leads_to_a_compaction() {
    let server = ForeignServer::start(NEW_ENGINE, "micro", &["-c", "3072"]);
    let port = server.port;
    // Behind this proxy, the window can be learnt only from the error.
    let proxy = http::serve(0, move |request| forward_only_chat(request, port));
    let scratch = Scratch::new()
        .with_env("DO_SOMETHING_BASE_URL", proxy)
        .with_profile(SAYS_FINE);
    let mut editor = Editor::bare(&scratch);

    run_long_turns(&mut editor, 6);

    assert_contains(&editor.titles(), "Compacted the context");
    assert_eq!(editor.updates_of("usage_update")[0]["size"], 3072);
}

/// Runs one turn on a server that the agent did not start, which must say "Fine.".
fn turn_on(server: &ForeignServer) -> (Scratch, Editor) {
    let scratch = Scratch::new()
        .with_env("DO_SOMETHING_BASE_URL", server.url())
        .with_profile(r#"extra_body.grammar = 'root ::= "Fine."'"#);
    let mut editor = Editor::bare(&scratch);
    assert_contains(&editor.turn("Go"), "Fine.");
    (scratch, editor)
}

#[test]
fn a_server_without_jinja_works_after_a_warning() {
    let server = ForeignServer::start(NEW_ENGINE, "micro", &["--no-jinja", "-np", "1"]);
    let (_scratch, editor) = turn_on(&server);
    assert_contains(&editor.text(), "--jinja");
}

#[test]
fn a_template_without_tools_works_after_a_warning() {
    let server = ForeignServer::start(NEW_ENGINE, "smol-plain", &["--jinja", "-np", "1"]);
    let (_scratch, editor) = turn_on(&server);
    assert_contains(&editor.text(), "no tool support");
}

#[test]
fn a_foreign_server_with_one_slot_is_noted_in_the_log() {
    let server = ForeignServer::start(NEW_ENGINE, "micro", &["--no-jinja", "-np", "1"]);
    let (_scratch, editor) = turn_on(&server);
    assert_contains(&editor.stderr(), "single slot");
}

#[test]
fn stop_leaves_a_foreign_server_alone() {
    let server = ForeignServer::start(NEW_ENGINE, "micro", &["--no-jinja", "-np", "1"]);
    let (scratch, _editor) = turn_on(&server);
    scratch.run(&["stop"]);
    assert!(is_alive(server.process.pid()));
}

#[test]
fn every_build_follows_the_grammar_of_plain_code() {
    // The bias leans the model to one kind of request, so that several grammars are sent.
    for (engine, token) in [
        (NEW_ENGINE, "question"),
        (NEW_ENGINE, "edit"),
        (OLD_ENGINE, "edit"),
    ] {
        let keys = format!(
            "assist = 'on'\nmax_tokens = 24\nmax_turn_requests = 1\nextra_body.logit_bias = [['{token}', 12]]"
        );
        let scratch = managed_on(engine, "smol-tools", &keys);
        scratch.write("caf\u{e9} \"menu\"/a\\b.py", "def price():\n    return 1\n");
        scratch.write("README.md", "Prices\n");
        let mut editor = Editor::bare(&scratch);
        editor.prompt("Double `price`");
        assert_contains_all(
            &scratch.session_log(&editor),
            &["\"is_plain\":true", "\"type\":\"reply\""],
        );
        assert_lacks(&scratch.server_log().to_lowercase(), "parse grammar");
    }
}
