//! The help for a weak model: who gets it, its plain code, and its fresh starts.

use crate::prelude::*;

const SHOP: &str = "def total(prices):\n    return add_up(prices)\n\n\n\
    def add_up(prices):\n    \"\"\"The sum.\"\"\"\n    return sum(prices) + 1\n\n\n\
    def label(name):\n    return name\n";
const TEST: &str = "from shop import total\n\n\ndef test_total():\n    assert total([2]) == 2\n";
/// It prints what pytest would, until the bug is gone.
const CHECK: &str = "grep -q 'sum(prices)$' shop.py && echo 1 passed in 0.1s && exit
printf '%s\\n' '___ test_total ___' 'E   assert 3 == 2' 'test_shop.py:5: AssertionError' '1 failed in 0.1s'
exit 1";

fn of_size(parameters: f64, replies: impl IntoIterator<Item = Value>) -> Model {
    let model = Model::new(replies).like_llama(8192);
    let listed = json!({"id": "scripted", "meta": {"n_params": parameters}});
    model.set_route("/v1/models", json!({"data": [listed]}));
    model
}

/// A weak model that says these things, in a project whose test fails.
fn shop(replies: &[&str]) -> (Model, Scratch) {
    let model = of_size(3e9, replies.iter().map(|reply| say(reply)));
    let scratch =
        Scratch::for_model(&model).with_profile("permission_mode = 'client'\ncheck = 'sh ~/check'");
    scratch.write_in_home("check", CHECK);
    scratch.write("shop.py", SHOP);
    scratch.write("test_shop.py", TEST);
    (model, scratch)
}

fn add_up(result: &str) -> String {
    format!("It is off.\nEDIT shop.py\n```python\ndef add_up(prices):\n    return {result}\n```")
}

fn last_prompt(request: &Value) -> &str {
    request::messages(request).last().unwrap()["content"]
        .as_str()
        .unwrap()
}

fn grammar(request: &Value) -> &str {
    request["grammar"].as_str().unwrap()
}

#[test]
fn help_goes_by_the_models_size_unless_the_profile_says_otherwise() {
    for (parameters, profile, is_helped) in [
        (3e9, "", true),
        (27e9, "", false),
        (27e9, "tool_protocol = 'text'", false),
        (3e9, "assist = 'off'", false),
        (27e9, "assist = 'on'", true),
    ] {
        let model = of_size(parameters, [forever(say("Done."))]);
        Editor::bare(&Scratch::for_model(&model).with_profile(profile)).turn("Go");
        let has_grammar = model.last_request().get("grammar").is_some();
        assert_eq!(has_grammar, is_helped, "{parameters} {profile}");
    }
}

#[test]
fn a_failure_is_followed_to_the_code_and_one_reply_mends_it() {
    let (model, scratch) = shop(&["bug", &add_up("sum(prices)")]);
    let mut editor = Editor::bare(&scratch);
    editor.turn("Bills are a cent too high");
    assert_eq!(scratch.read("shop.py"), SHOP.replace(" + 1", ""));
    assert_eq!(
        editor.cards().last().unwrap()["title"],
        "Changed `shop.py` · the check passes"
    );
    let requests = model.requests();
    assert_eq!(requests.len(), 2);
    let shown = last_prompt(&requests[1]);
    assert_contains_all(
        shown,
        &["def add_up", "assert total([2]) == 2", "assert 3 == 2"],
    );
    assert_lacks(shown, "def label");
    assert_lacks_all(grammar(&requests[1]), &["test_shop.py", "root ::= answer"]);
}

#[test]
fn a_wrong_edit_is_taken_back_and_the_model_starts_afresh() {
    let (model, scratch) = shop(&["bug", &add_up("77"), &add_up("(("), &add_up("sum(prices)")]);
    Editor::bare(&scratch).turn("Bills are a cent too high");
    assert_eq!(scratch.read("shop.py"), SHOP.replace(" + 1", ""));
    let requests = model.requests();
    assert_eq!(request::messages(&requests[3]).len(), 2);
    assert_lacks(&model.last_text(), "77");
    assert_ne!(last_prompt(&requests[2]), last_prompt(&requests[3]));
}

#[test]
fn if_no_attempt_passes_the_first_of_the_best_stands() {
    let edits = ["11", "22", "33", "44"].map(add_up);
    let (model, scratch) = shop(&[
        "bug",
        &edits[0],
        &edits[1],
        &edits[2],
        &edits[3],
        "question",
        "question",
        "It is off.",
    ]);
    let mut editor = Editor::bare(&scratch);
    editor.turn("Bills are a cent too high");
    assert_contains(&scratch.read("shop.py"), "return 11");
    assert_eq!(
        editor.cards().last().unwrap()["title"],
        "Changed `shop.py` · the check fails"
    );
    editor.turn("Why?");
    assert_contains(&model.last_text(), "return 11");
    assert_lacks_all(&model.last_text(), &["return 44", "(no reply)"]);
    editor.turn("/undo");
    assert_eq!(scratch.read("shop.py"), SHOP);
}

#[test]
fn a_test_that_fails_for_another_reason_does_not_take_back_the_work() {
    let edit = "Capitals.\nEDIT shop.py\n```python\ndef label(name):\n    return name.upper()\n```";
    let (model, scratch) = shop(&["bug", edit]);
    Editor::bare(&scratch).turn("`label` should give capitals");
    assert_contains(&scratch.read("shop.py"), "name.upper()");
    assert_eq!(model.requests().len(), 2);
    assert_lacks(&model.last_text(), "assert 3 == 2");
}

#[test]
fn a_question_runs_no_check_and_allows_no_edit() {
    let (model, scratch) = shop(&["question", "question", "READ label\n", "It gives the name."]);
    let mut editor = Editor::bare(&scratch);
    assert_eq!(editor.turn("Wozu ist das gut?"), "It gives the name.");
    assert_lacks(&editor.titles(), "sh ~/check");
    let request = model.last_request();
    assert_eq!(
        last_prompt(&request),
        "shop.py:\n```python\ndef label(name):\n    return name\n```"
    );
    assert_lacks(grammar(&request), "EDIT");
}

#[test]
fn a_rename_reaches_every_use_but_no_string() {
    let (_model, scratch) = shop(&["rename", "RENAME total bill\n"]);
    scratch.write(
        "menu.py",
        "import shop\r\nprint('total', shop.total([]))\r\n",
    );
    Editor::bare(&scratch).turn("Rename total to bill");
    assert_eq!(scratch.read("shop.py"), SHOP.replace("total", "bill"));
    assert_contains_all(
        &scratch.read("test_shop.py"),
        &["import bill", "test_total", "bill([2])"],
    );
    assert_eq!(
        scratch.read("menu.py"),
        "import shop\r\nprint('total', shop.bill([]))\r\n"
    );
}

#[test]
fn a_change_may_span_several_files() {
    let create = "CREATE tax.py\n```python\nRATE = 2\n```";
    let edit = "EDIT shop.py\n```python\nfrom tax import RATE\n\ndef tax(price):\n    return price * RATE\n```";
    let (model, scratch) = shop(&["edit", "change", create, edit, "Added."]);
    Editor::bare(&scratch).turn("Charge tax in shop.py");
    assert_eq!(scratch.read("tax.py"), "RATE = 2\n");
    assert_contains_all(
        &scratch.read("shop.py"),
        &["from tax import RATE", "def tax", "def label"],
    );
    assert_eq!(model.requests().len(), 5);
    assert!(request::extends(&model.requests()[4], &model.requests()[3]));
}

#[test]
fn code_that_the_model_has_not_seen_is_not_replaced() {
    let (model, scratch) = shop(&[
        "edit",
        "change",
        add_up("0").trim_start_matches("It is off.\n"),
        "Oh.",
    ]);
    Editor::bare(&scratch).turn("Go");
    assert_eq!(scratch.read("shop.py"), SHOP);
    assert_contains_all(&model.last_text(), &["have not seen", "sum(prices) + 1"]);
}

#[test]
fn no_turn_ends_on_a_file_that_the_model_has_broken() {
    const GREET: &str = "def greet(name):\n    return 'Hello ' + name\n";
    let by_edit = edit("greet.py", "+ name", "+ name!");
    let by_command = shell("sed 's/+ name/+ name!/' greet.py > new; mv new greet.py");
    for call in [by_edit, by_command] {
        let (_model, scratch) = scripted([call.clone(), call.clone(), call, say("Complete.")]);
        let scratch = scratch.with_profile("assist = 'on'");
        scratch.write("greet.py", GREET);
        let mut editor = Editor::bare(&scratch);
        editor.turn("Add an exclamation mark");
        assert_eq!(scratch.read("greet.py"), GREET);
        assert_eq!(editor.cards().last().unwrap()["title"], "No file changed");
    }
}

#[test]
fn creating_a_file_that_exists_loses_nothing_of_it() {
    let (model, scratch) = shop(&[
        "edit",
        "change",
        "CREATE shop.py\n```python\ndef tip():\n    return 1\n```",
        "Done.",
    ]);
    Editor::bare(&scratch).turn("shop.py needs a tip");
    assert_eq!(
        scratch.read("shop.py"),
        format!("{SHOP}\n\ndef tip():\n    return 1\n")
    );
    assert_lacks_all(
        grammar(&model.requests()[2]),
        &["RENAME", "DELETE", "REWRITE"],
    );
}

#[test]
fn a_removal_may_drop_one_definition_and_no_more() {
    let rewrite = |text: &str| format!("REWRITE shop.py\n```python\n{text}```");
    let without_label = SHOP.split("\n\ndef label").next().unwrap();
    let (_model, scratch) = shop(&[
        "remove",
        "change",
        &rewrite("pass\n"),
        &rewrite(without_label),
        "Done.",
    ]);
    Editor::bare(&scratch).turn("Delete label from shop.py");
    assert_eq!(scratch.read("shop.py"), without_label);
}

/// The model writes these tokens. In `a~b` it is held to `a`, and is sure of `b`.
fn written(tokens: &[&str]) -> Value {
    let event = |token: &&str| {
        let (text, expected) = token.split_once('~').unwrap_or((token, token));
        let logprob = if text == expected { 0.0 } else { -9.0 };
        let likeliest = json!([{"token": expected, "logprob": 0.0}]);
        let rated = json!({"token": text, "logprob": logprob, "top_logprobs": likeliest});
        let chunk = json!({"content": text, "completion_probabilities": [rated]});
        format!("data: {chunk}\n\n")
    };
    json!({"raw": tokens.iter().map(event).collect::<Vec<_>>()})
}

/// A shop in which the model's first attempt fails, and in which `total` then holds no surprise.
fn proofread_shop(replies: impl IntoIterator<Item = Value>) -> (Model, Scratch) {
    let (model, scratch) = shop(&["bug", &add_up("77")]);
    model.add_replies([written(&["    return add_up(prices)\n"])]);
    model.add_replies(replies);
    model.set_route("/apply-template", json!({"prompt": "<user>"}));
    model.set_route("/tokenize", json!({"tokens": [7, 8]}));
    (model, scratch)
}

#[test]
fn a_line_that_surprises_the_model_is_tried_as_it_would_have_written_it() {
    let dictated = written(&["    return", " sum~ max", "(prices", ")", " +~\n", " 1\n"]);
    let (model, scratch) = proofread_shop([dictated, written(&["(prices) + 1\n"])]);
    let twin = "\n\ndef other(prices):\n    return sum(prices) + 1\n";
    let saved = |text: String| format!("\u{feff}{}", (text + twin).replace('\n', "\r\n"));
    scratch.write("shop.py", saved(SHOP.into()));
    scratch.write_in_home("check", CHECK.replace("$'", ".$'"));
    let mut editor = Editor::bare(&scratch);
    editor.turn("Bills are a cent too high");

    assert_eq!(scratch.read("shop.py"), saved(SHOP.replace(" + 1", "")));
    assert_eq!(model.requests().len(), 2);
    let mut raw = model.other_requests();
    raw.retain(|it| it.path == "/completion" && it.body["grammar"].is_string());
    assert_eq!(raw[0].body["grammar"], "root ::= <[7]> <[8]>");
    let [unseen, seen] = [1, 2].map(|number| raw[number].body["prompt"].as_str().unwrap());
    assert!(unseen.ends_with("\"\"\"The sum.\"\"\"\n"), "{unseen}");
    assert!(seen.starts_with(unseen) && seen.ends_with("return max"));

    editor.turn("/undo");
    assert_eq!(scratch.read("shop.py"), saved(SHOP.into()));
}

#[test]
fn a_guess_that_fails_leaves_no_trace() {
    let dictated = written(&["    return", " sum~ max", "(prices) + 1\n"]);
    let (model, scratch) = proofread_shop([
        dictated,
        written(&["(prices) + 1\n"]),
        say(&add_up("sum(prices)")),
    ]);
    let mut editor = Editor::bare(&scratch);
    editor.turn("Bills are a cent too high");
    assert_eq!(scratch.read("shop.py"), SHOP.replace(" + 1", ""));
    assert_contains(&json!(editor.cards()).to_string(), "max(prices) + 1");
    assert_eq!(request::messages(&model.last_request()).len(), 2);
    assert_lacks(&model.last_text(), "max(");
}

#[test]
fn a_server_that_cannot_take_a_dictation_costs_no_attempt() {
    let refusal = error(400, json!({"error": "failed to parse grammar"}));
    let (_model, scratch) = proofread_shop([refusal, say(&add_up("sum(prices)"))]);
    Editor::bare(&scratch).turn("Bills are a cent too high");
    assert_eq!(scratch.read("shop.py"), SHOP.replace(" + 1", ""));
}

#[test]
fn a_reply_that_is_cut_off_is_followed_by_a_fresh_start() {
    let mut cut = say("It is off.\nEDIT shop.py\n```python\ndef add_up(prices):\n    ret");
    cut["finish"] = "length".into();
    let (model, scratch) = shop(&["bug"]);
    model.add_replies([cut, say(&add_up("sum(prices)"))]);
    Editor::bare(&scratch).turn("Bills are a cent too high");
    assert_eq!(scratch.read("shop.py"), SHOP.replace(" + 1", ""));
    assert_eq!(request::messages(&model.last_request()).len(), 2);
}

#[test]
fn a_request_that_may_be_a_question_neither_forces_an_edit_nor_forbids_one() {
    let edit = "EDIT shop.py\n```python\ndef label(name):\n    return name.upper()\n```";
    for (opinions, prompt) in [
        (&["question", "change"][..], "`label` is to give capitals"),
        (&["edit", "understand"], "`label` in capitals, please"),
        (&["edit"], "`label` 可以用大写吗？"),
    ] {
        let (model, scratch) = shop(&[opinions, &[edit, "Done."]].concat());
        scratch.write_in_home("check", "true");
        Editor::bare(&scratch).turn(prompt);
        let allowed = grammar(&model.requests()[opinions.len()]).to_owned();
        assert_contains_all(&allowed, &["root ::= answer |", "EDIT"]);
        assert_lacks(&allowed, "RENAME");
        assert_contains(&scratch.read("shop.py"), "name.upper()");
    }
}

#[test]
fn only_new_code_in_the_answer_to_a_doubtful_request_leads_to_an_edit() {
    let block = |result| format!("```python\ndef label(name):\n    return {result}\n```");
    let (quoted, changed) = (block("name"), block("name.upper()"));
    let edit = format!("EDIT shop.py\n{changed}");
    for (replies, prompt, is_edited) in [
        (
            &["edit", "understand", &changed, &edit, "Done."][..],
            "Capitals for `label` in shop.py",
            true,
        ),
        (
            &["edit", "understand", &quoted],
            "Sum up `label` in shop.py",
            false,
        ),
        (
            &["edit", &changed],
            "How would `label` in shop.py give capitals?",
            false,
        ),
    ] {
        let (_model, scratch) = shop(replies);
        scratch.write_in_home("check", "true");
        Editor::bare(&scratch).turn(prompt);
        assert_eq!(scratch.read("shop.py") != SHOP, is_edited, "{prompt}");
    }
}

#[test]
fn a_doubtful_request_that_fits_a_failing_test_is_a_change() {
    let (model, scratch) = shop(&["edit", "understand", &add_up("sum(prices)")]);
    Editor::bare(&scratch).turn("`add_up` gives one too many");
    assert_contains(last_prompt(&model.last_request()), "assert 3 == 2");
    assert_contains(&scratch.read("shop.py"), "sum(prices)\n");
}

#[test]
fn a_request_for_a_new_file_does_not_go_to_an_old_one() {
    let create = |name| format!("CREATE {name}\n```sh\necho hi\n```");
    let (model, scratch) = shop(&[
        "edit",
        "change",
        &create("go.sh"),
        &create("hi.sh"),
        "Done.",
    ]);
    scratch.write("go.sh", "wc -l <notes.txt\n");
    Editor::bare(&scratch).turn("Write hi.sh");
    assert_lacks_all(grammar(&model.requests()[2]), &["EDIT", "READ"]);
    assert_contains(&model.last_text(), "you have not seen this file");
    assert_eq!(scratch.read("go.sh"), "wc -l <notes.txt\n");
    assert_eq!(scratch.read("hi.sh"), "echo hi\n");
}

/// It fails in another way for each wrong rate.
const RATE_CHECK: &str = "grep -qs 2 rate.py && exit
printf '%s\\n' '___ test_rate ___' \"E   got $(cat rate.py)\" '1 failed in 0.1s'; exit 1";

#[test]
fn new_code_that_old_failures_depend_on_is_repaired_and_not_explained_away() {
    let create = |rate| format!("CREATE rate.py\n```python\nRATE = {rate}\n```");
    let repair = format!("It is wrong.\n{}", create(2));
    let (model, scratch) = shop(&["edit", "change", &create(1), "Done.", &repair, "Done."]);
    scratch.write_in_home("check", RATE_CHECK);
    Editor::bare(&scratch).turn("Write rate.py");
    assert_lacks(grammar(&model.requests()[4]), "root ::= answer");
    assert_eq!(scratch.read("rate.py"), "RATE = 2\n");
}

#[test]
fn a_repair_that_changes_nothing_leads_to_a_fresh_attempt() {
    let create = |rate| format!("CREATE rate.py\n```python\nRATE = {rate}\n```");
    let (wrong, right) = (create(1), create(2));
    let repair = format!("It is wrong.\n{wrong}");
    let (_model, scratch) = shop(&["edit", "change", &wrong, "Done.", &repair, &right, "Done."]);
    scratch.write_in_home("check", RATE_CHECK);
    Editor::bare(&scratch).turn("Write rate.py");
    assert_eq!(scratch.read("rate.py"), "RATE = 2\n");
}
