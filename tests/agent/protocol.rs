//! The turn as an editor sees it.

use crate::prelude::*;

#[test]
fn text_and_reasoning_arrive_before_the_reply_ends_and_a_cancel_closes_the_stream() {
    let model = Model::new([json!({"deltas": [{"reasoning_content": "Hmm"}, {"content": "So far"}], "hang": true})]);
    let sandbox = Sandbox::on(&model);
    let mut editor = Editor::new(&sandbox);
    let turn = editor.begin("Go");
    editor.until(|editor| editor.text() == "So far");
    assert_eq!(editor.chunks("agent_thought_chunk"), "Hmm");
    editor.cancel(turn);
    model.until(|state| state.hang_ups == 1);
    editor.turn("Again");
    assert_eq!(
        model.last()["messages"][2],
        json!({"role": "assistant", "content": "So far", "reasoning_content": "Hmm"})
    );
    model.assert_each_request_extends_the_last();
}

#[test]
fn a_withdrawn_request_cancels_too() {
    let model = Model::new([json!({"hang": true})]);
    let sandbox = Sandbox::on(&model);
    let mut editor = Editor::new(&sandbox);
    let turn = editor.begin("Go");
    model.until(|state| state.requests.len() == 1);
    editor.notify("$/cancel_request", json!({"requestId": turn}));
    assert_eq!(editor.finish(turn), "cancelled");
    editor.turn("Again");
}

#[test]
fn a_cancel_during_a_question_answers_every_call() {
    let calls =
        ["a", "b"].map(|name| json!({"function": {"name": "write_file", "arguments": {"path": name, "content": "x"}}}));
    let model = Model::new([json!({"deltas": [{"tool_calls": calls}], "finish": "tool_calls"})]);
    let sandbox = Sandbox::on(&model);
    let mut editor = Editor::new(&sandbox);
    editor.answers.push_back("never");
    let turn = editor.begin("Go");
    editor.until(|editor| editor.questions().len() == 1);
    editor.cancel(turn);
    editor.turn("Again");
    assert_eq!(model.results(), ["Cancelled by the user; this did not run."; 2]);
    assert!(!sandbox.exists("a") && !sandbox.exists("b"));
}

#[test]
fn each_call_shows_its_kind_place_and_outcome() {
    let replies = [
        read("a.txt"),
        edit("a.txt", "two", "2"),
        call("search", json!({"pattern": "2"})),
        shell("cat a.txt"),
        read("nope"),
    ];
    let model = Model::new(replies);
    let sandbox = Sandbox::on(&model);
    let path = sandbox.write("a.txt", "one\ntwo\n");
    let mut editor = Editor::new(&sandbox);
    editor.turn("Go");
    let cards = editor.cards();
    let states: Vec<String> =
        cards.iter().map(|card| format!("{} {}", card["kind"], card["status"]).replace('"', "")).collect();
    assert_eq!(states, ["read completed", "edit completed", "search completed", "execute completed", "read failed"]);
    assert_eq!(cards[1]["locations"], json!([{"path": path, "line": 2}]));
    assert_eq!(
        cards[1]["content"],
        json!([{"type": "diff", "path": path, "oldText": "one\ntwo\n", "newText": "one\n2\n"}])
    );
    assert_eq!(cards[3]["content"][0]["type"], "terminal");
    assert_eq!(editor.requests("terminal/create")[0]["args"], json!(["-c", "cat a.txt"]));
    assert_eq!(editor.requests("terminal/release").len(), 1);
    model.assert_each_request_extends_the_last();
}

#[test]
fn the_cap_on_requests_names_its_key() {
    let model = Model::new((0..5).map(|n| shell(&format!("echo {n}"))));
    let sandbox = Sandbox::on(&model).profile("max_turn_requests = 3");
    let mut editor = Editor::bare(&sandbox);
    assert_eq!(editor.prompt("Go"), "max_turn_requests");
    assert_eq!(model.requests().len(), 3);
    has(&editor.text(), "`max_turn_requests`");
}

#[test]
fn attachments_are_inlined_and_images_follow_the_profile() {
    for vision in [true, false] {
        let model = Model::new([]);
        let sandbox = Sandbox::on(&model).profile(&format!("supports_vision = {vision}"));
        let link = url::Url::from_file_path(sandbox.write("my notes.md", "LINKED")).unwrap();
        let mut editor = Editor::new(&sandbox);
        let turn = editor.begin_with(json!([
            {"type": "text", "text": "See "},
            {"type": "resource_link", "uri": link.as_str(), "name": "notes"},
            {"type": "resource", "resource": {"uri": "zed://selection", "text": "EMBEDDED"}},
            {"type": "image", "mimeType": "image/png", "data": "AAAA"},
        ]));
        assert_eq!(editor.finish(turn), "end_turn");
        ["See `my notes.md`", "LINKED", "EMBEDDED"].iter().for_each(|part| has(&model.sent(), part));
        has(&model.sent(), if vision { "data:image/png;base64,AAAA" } else { "[image: image/png]" });
        assert_eq!(editor.text().contains("takes no images"), !vision);
    }
}

#[test]
fn profiles_are_modes_and_an_option_and_the_two_stay_in_step() {
    let models = [Model::new([]), Model::new([])];
    let config = format!(
        "default_profile = 'a'\n[profiles.a]\nbase_url = '{}'\n[profiles.b]\nbase_url = '{}'",
        models[0].url, models[1].url
    );
    let sandbox = Sandbox::new().config(&config);
    let mut editor = Editor::new(&sandbox);
    assert_eq!(editor.opened["modes"]["currentModeId"], "a");
    editor.call("session/set_mode", json!({"sessionId": editor.session, "modeId": "b"}));
    assert_eq!(editor.option("profile")["currentValue"], "b");
    editor.turn("One");
    editor.set("profile", "a");
    let modes: Vec<_> = editor.of("current_mode_update").iter().map(|update| &update["currentModeId"]).collect();
    assert_eq!(modes, ["b", "a"]);
    editor.turn("Two");
    assert_eq!(models.each_ref().map(|model| model.requests().len()), [1, 1]);
    has(&models[0].sent(), "One");
    assert_eq!(editor.set("profile", "nope")["error"]["code"], -32602);
    assert_eq!(editor.set("nope", "a")["error"]["code"], -32602);
    assert_eq!(editor.call("session/prompt", json!({"sessionId": "nope", "prompt": []}))["error"]["code"], -32002);
}

#[test]
fn the_last_picks_are_remembered_but_never_client_mode() {
    let sandbox = Sandbox::new().config(&format!(
        "default_profile = 'a'\n[profiles.a]\nbase_url = '{0}'\n[profiles.b]\nbase_url = '{0}'",
        Model::new([]).url
    ));
    let mut first = Editor::new(&sandbox);
    [("profile", "b"), ("thinking", "low"), ("permission_mode", "client")]
        .iter()
        .for_each(|(id, value)| drop(first.set(id, value)));
    first.turn("Go");
    let session = first.session.clone();
    drop(first);
    for editor in [Editor::new(&sandbox), Editor::reopen(&sandbox, "session/load", &session)] {
        assert_eq!(
            ["profile", "thinking", "permission_mode"].map(|id| editor.option(id)["currentValue"].clone()),
            ["b", "low", "agent"]
        );
    }
}

#[test]
fn setup_is_an_optional_auth_method() {
    let sandbox = Sandbox::new();
    let mut plain = Editor::start(&sandbox, json!({}));
    assert_eq!(plain.hello["authMethods"][0]["id"], "setup");
    assert_eq!(plain.call("authenticate", json!({"methodId": "setup"}))["result"], json!({}));
    let method = &Editor::start(&sandbox, json!({"auth": {"terminal": true}})).hello["authMethods"][0];
    assert_eq!((&method["type"], &method["args"]), (&json!("terminal"), &json!(["setup"])));
}

#[test]
fn skip_narration_hides_only_what_precedes_a_call() {
    let mut narrated = call("list_files", json!({}));
    narrated["deltas"].as_array_mut().unwrap().insert(0, json!({"content": "I will now look."}));
    let model = Model::new([narrated, say("Nothing here.")]);
    let sandbox = Sandbox::on(&model).profile("skip_narration = true");
    assert_eq!(Editor::new(&sandbox).turn("Go"), "Nothing here.");
    has(&model.sent(), "I will now look.");
}
