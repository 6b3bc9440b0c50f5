//! The window never runs out.

use crate::prelude::*;

fn summaries(model: &Model) -> Vec<usize> {
    model
        .requests()
        .iter()
        .enumerate()
        .filter(|(_, request)| request["tool_choice"] == "none")
        .map(|(at, _)| at)
        .collect()
}

#[test]
fn two_hundred_tool_rounds_fit_an_8k_window() {
    let plan = call("update_plan", json!({"steps": [{"content": "PLAN-STEP", "status": "pending"}]}));
    let rounds = (0..200).map(|n| read(&format!("f{n}")));
    let model = Model::new([plan, write("touched.txt", "x")].into_iter().chain(rounds)).like_llama(8192);
    let sandbox = Sandbox::on(&model).profile("max_turn_requests = 300");
    (0..200).for_each(|n| drop(sandbox.write(format!("f{n}"), format!("content of file {n}\n").repeat(60))));
    let mut editor = Editor::bare(&sandbox);
    editor.turn("RULE: never use tabs. Read everything.");
    ["RULE: never use tabs", "PLAN-STEP", "touched.txt", "SUMMARY", "content of file 199"]
        .iter()
        .for_each(|part| has(&model.sent(), part));
    assert_eq!(model.change(|state| state.overflows), 0);

    let requests = model.requests();
    let extends = |at: usize| {
        requests[at]["messages"].as_array().unwrap().starts_with(requests[at - 1]["messages"].as_array().unwrap())
    };
    assert!(summaries(&model).len() >= 2 && summaries(&model).into_iter().all(extends));
    assert!((1..requests.len()).filter(|at| !extends(*at)).count() <= 30);
    assert!(requests.iter().all(|request| request["tools"] == requests[0]["tools"]));
    assert!(editor.of("usage_update").iter().all(|usage| usage["size"] == 8192 && usage["used"].as_u64() < Some(8192)));
}

#[test]
fn an_overflow_that_nothing_announced_compacts_and_retries() {
    let model = Model::new((0..12).map(|n| shell(&format!("seq {n} 400"))));
    model.change(|state| state.window = Some(4096));
    let sandbox = Sandbox::on(&model);
    Editor::bare(&sandbox).turn("Go");
    assert_eq!(model.change(|state| state.overflows), 1);
}

#[test]
fn what_can_never_fit_ends_as_max_tokens_and_costs_no_history() {
    let model = Model::new([say("KEPT")]).like_llama(4096);
    let sandbox = Sandbox::on(&model);
    let mut editor = Editor::bare(&sandbox);
    editor.turn("One");
    assert_eq!(editor.prompt(&"word ".repeat(9000)), "max_tokens");
    has(&editor.text(), "context window of 4096 tokens");
    editor.turn("Two");
    has(&model.sent(), "KEPT");
    lacks(&model.sent(), "word word");
}

#[test]
fn a_switch_to_a_smaller_model_works() {
    let large = Model::new((0..8).flat_map(|n| {
        [shell(&format!("seq {n} 3000")), say(&(0..500).map(|k| format!("{n}.{k} ")).collect::<String>())]
    }))
    .like_llama(131_072);
    let small = Model::new([]).like_llama(4096);
    let sandbox = Sandbox::new().config(&format!(
        "default_profile = 'a'\n[profiles.a]\nbase_url = '{}'\n[profiles.b]\nbase_url = '{}'",
        large.url, small.url
    ));
    let mut editor = Editor::bare(&sandbox);
    (0..8).for_each(|n| drop(editor.turn(&format!("Task {n}"))));
    editor.set("profile", "b");
    editor.turn("Go on");
    (0..8).for_each(|n| has(&small.sent(), &format!("Task {n}")));
    assert_eq!(small.change(|state| state.overflows), 0);
}

#[test]
fn a_reply_cut_by_the_window_goes_on_after_a_compaction() {
    let cut = json!({"deltas": [{"content": "Half"}], "finish": "length", "usage": {"prompt_tokens": 4000, "completion_tokens": 96}});
    let model = Model::new([shell("seq 500"), shell("seq 501"), cut, say(" and the rest.")]).like_llama(4096);
    let sandbox = Sandbox::on(&model);
    assert_eq!(Editor::bare(&sandbox).turn("Go"), "Half and the rest.");
    // Only the older command's output ends at 500.
    let has_old_output = |request: &Value| {
        let messages = request["messages"].as_array().unwrap();
        messages.iter().any(|message| message["content"].as_str().is_some_and(|text| text.ends_with("499\n500")))
    };
    assert!(has_old_output(&model.requests()[2]));
    assert!(!has_old_output(&model.last()));
}

#[test]
fn compact_clear_and_context() {
    let model = Model::new([say("FIRST-ANSWER")]).like_llama(8192);
    let sandbox = Sandbox::on(&model);
    let mut editor = Editor::bare(&sandbox);
    editor.turn("FIRST-PROMPT");
    has(&editor.turn("/context"), "of 8192");
    lacks(&editor.turn("/compact"), "SUMMARY");
    editor.turn("Next");
    ["FIRST-PROMPT", "SUMMARY"].iter().for_each(|part| has(&model.sent(), part));
    lacks(&model.sent(), "FIRST-ANSWER");
    editor.turn("/clear");
    editor.turn("Fresh");
    assert_eq!(model.last()["messages"].as_array().unwrap().len(), 2);
}

#[test]
fn only_llama_server_is_warmed_up_and_with_the_exact_prefix() {
    let (llama, paid) = (Model::new([]).like_llama(8192), Model::new([]));
    llama.route("/apply-template", json!({"prompt": "preflight_probe_tool<user>WARM7UP7MARKER<end>"}));
    llama.route("/completion", json!({}));
    let sandbox = Sandbox::on(&llama);
    let mut editor = Editor::new(&sandbox);
    llama.until(|state| {
        state.others.iter().any(|(path, body)| path == "/completion" && body["prompt"] == "preflight_probe_tool<user>")
    });
    editor.turn("WARM7UP7MARKER");
    let rendered =
        llama.change(|state| state.others.iter().rfind(|(_, body)| body["messages"][1].is_object()).unwrap().1.clone());
    assert_eq!(rendered, llama.last());

    Editor::new(&Sandbox::on(&paid)).turn("Go");
    assert_eq!(paid.requests().len(), 1);
    assert!(paid.change(|state| state.others.iter().all(|(_, body)| body.is_null())));
}
