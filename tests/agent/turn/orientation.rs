//! The project's map, the excerpts that go with a prompt, and a search that finds nothing.

use crate::prelude::*;

const PRUNE: &str = "def prune_vine(vine):\n    return vine.cut(3)\n";

/// A file that is too long to be attached whole, and that ends in `text`.
fn long_file(text: &str) -> String {
    format!("{}{text}", "def idle():\n    pass\n\n".repeat(200))
}

fn system_prompt(model: &Model) -> String {
    let request = model.last_request();
    request["messages"][0]["content"].as_str().unwrap().into()
}

fn last_prompt(model: &Model) -> String {
    let request = model.last_request();
    let mut messages = request::messages(&request).iter();
    let prompt = messages.rfind(|message| message["role"] == "user").unwrap();
    prompt["content"].as_str().unwrap().into()
}

/// What the model is sent for a prompt in a project of these files.
fn sent_for(prompt: &str, files: &[(&str, &str)]) -> String {
    let (model, scratch) = scripted([]);
    for (name, text) in files {
        scratch.write(name, text);
    }
    Editor::new(&scratch).turn(prompt);
    last_prompt(&model)
}

fn result_of_search(arguments: Value) -> String {
    let (model, scratch) = scripted([call("search", arguments)]);
    scratch.write("garden/vines.py", PRUNE);
    scratch.write("notes/todo.md", "Nothing.\n");
    Editor::new(&scratch).turn("Go");
    model.tool_results().remove(0)
}

#[test]
fn the_prefix_describes_the_project() {
    let (model, scratch) = scripted([]);
    scratch.shell("mkdir src out; touch go.mod src/a.go src/b.go out/c; echo out > .gitignore");
    Editor::new(&scratch).turn("Go");
    let prefix = system_prompt(&model);
    let expected = ["System: ", "Test command: go test", "src/: a.go, b.go"];
    assert_contains_all(&prefix, &expected);
    assert_lacks(&prefix, "out/");
}

#[test]
fn the_first_request_has_the_map_that_was_warmed() {
    let model = Model::new([]).like_llama(8192);
    model.set_route("/apply-template", json!({"prompt": "preflight_probe_tool"}));
    let scratch = Scratch::for_model(&model);
    scratch.write("early.txt", "");
    let mut editor = Editor::new(&scratch);
    model.wait_until(|state| {
        let mut requests = state.other_requests.iter();
        requests.any(|request| request.body.to_string().contains("early.txt"))
    });
    scratch.write("late.txt", "");
    editor.turn("Go");
    assert_lacks(&system_prompt(&model), "late.txt");
}

#[test]
fn a_resumed_session_keeps_its_map() {
    let (model, scratch) = scripted([]);
    let mut editor = Editor::new(&scratch);
    editor.turn("Go");
    let session = editor.kill();
    scratch.write("late.txt", "");
    Editor::resume(&scratch, &session).turn("Go");
    model.assert_each_request_extends_the_last();
}

#[test]
fn a_named_file_comes_before_the_request() {
    let sent = sent_for("Empty vines.py", &[("garden/vines.py", PRUNE)]);
    assert_contains(&sent, &format!("`garden/vines.py`:\n```\n{PRUNE}```"));
    assert!(sent.ends_with("\nEmpty vines.py"), "{sent}");
}

#[test]
fn a_name_that_two_files_have_attaches_neither() {
    let files = [("a/main.py", "ONE\n"), ("b/main.py", "TWO\n")];
    assert_eq!(sent_for("Empty main.py", &files), "Empty main.py");
}

#[test]
fn a_file_that_came_whole_may_be_rewritten_at_once() {
    let (_model, scratch) = scripted_in_mode("edits", [write("vines.py", "pass\n")]);
    scratch.write("vines.py", PRUNE);
    let mut editor = Editor::new(&scratch);
    editor.turn("Empty vines.py");
    assert_eq!(scratch.read("vines.py"), "pass\n");
    assert!(editor.questions().is_empty());
}

#[test]
fn the_definition_that_a_prompt_describes_is_attached() {
    let file = long_file(PRUNE);
    let sent = sent_for("Vines are pruned too hard", &[("garden.py", &file)]);
    assert_contains(&sent, PRUNE);
    assert_lacks(&sent, "idle");
}

#[test]
fn a_word_in_passing_attaches_nothing() {
    let files = [
        (
            "db.js",
            "function deleteDependents(rows) {\n  return rows.upper();\n}\n",
        ),
        ("setup.cfg", "description = A tool\n"),
    ];
    for prompt in [
        "Install the dependencies",
        "Write a PR description",
        "Add `--upper`, as upper() does",
    ] {
        assert_eq!(sent_for(prompt, &files), prompt);
    }
}

#[test]
fn a_long_definition_is_not_cut_in_the_middle() {
    let long = format!(
        "def prune_vine(vine):\n{}    return vine\n",
        "    vine.cut(300000)\n".repeat(60)
    );
    assert_contains(
        &sent_for("Explain prune_vine", &[("a.py", &long_file(&long))]),
        &long,
    );
}

#[test]
fn every_use_of_a_named_identifier_is_shown() {
    let (model, scratch) = scripted([]);
    scratch.write("vines.py", PRUNE);
    for number in 0..6 {
        let text = format!("def job():\n    prune_vine({number})\n");
        scratch.write(format!("job{number}.py"), long_file(&text));
    }
    Editor::new(&scratch).turn("Rename prune_vine to trim");
    for number in 0..6 {
        assert_contains(&model.last_text(), &format!("prune_vine({number})"));
    }
}

#[test]
fn a_card_names_what_was_attached() {
    let (_model, scratch) = scripted([]);
    scratch.write("vines.py", PRUNE);
    let mut editor = Editor::new(&scratch);
    editor.turn("How are vines pruned?");
    let cards = editor.cards();
    assert_eq!(cards[0]["title"], "Attached `vines.py`");
    assert_eq!(cards[0]["status"], "completed");
}

#[test]
fn unsaved_text_is_what_is_attached() {
    let (model, scratch) = scripted([]);
    let path = scratch.write("garden.py", long_file(PRUNE));
    let typed = format!("# New\n\n{}", long_file(&PRUNE.replace('3', "4")));
    let mut editor = Editor::new(&scratch);
    editor.buffers.insert(path, typed);
    editor.turn("How are vines pruned?");
    assert_contains(&last_prompt(&model), &PRUNE.replace('3', "4"));
}

#[test]
fn small_talk_attaches_nothing() {
    for prompt in ["Hello", "continue", "yes"] {
        let files = [("hello.py", "def hello():\n    continue  # yes\n")];
        assert_eq!(sent_for(prompt, &files), prompt);
    }
}

#[test]
fn unchanged_text_is_attached_only_once() {
    for text in [PRUNE.to_owned(), long_file(PRUNE)] {
        let (model, scratch) = scripted([]);
        scratch.write("vines.py", text);
        let mut editor = Editor::new(&scratch);
        editor.turn("Explain prune_vine");
        editor.turn("Shorten prune_vine");
        assert_eq!(last_prompt(&model), "Shorten prune_vine");
    }
}

#[test]
fn changed_text_is_attached_again() {
    let (model, scratch) = scripted([]);
    scratch.write("vines.py", PRUNE);
    let mut editor = Editor::new(&scratch);
    editor.turn("Explain vines.py");
    scratch.write("vines.py", "CHANGED\n");
    editor.turn("Explain vines.py");
    assert_contains(&last_prompt(&model), "CHANGED");
}

#[test]
fn a_file_that_is_not_source_stays_out_even_if_named() {
    let (model, scratch) = scripted([]);
    let text = "vine_token = HIDDEN\n";
    for name in [".env", "secrets.yml", "ignored.py", "a.lock", "a.min.js"] {
        scratch.write(name, text);
    }
    scratch.write("binary.py", format!("{text}\0"));
    scratch.write("packed.js", "vine_token = HIDDEN;".repeat(30));
    let outside = scratch.write_in_home("outside.py", text);
    let outside = outside.display();
    scratch.shell(&format!(
        "echo ignored.py > .gitignore; ln -s .env in.py; ln -s {outside} out.py; mkfifo pipe.py"
    ));
    Editor::new(&scratch).turn(&format!(
        "Find vine_token in .env secrets.yml ignored.py a.lock a.min.js binary.py packed.js \
         in.py out.py pipe.py {outside}"
    ));
    assert_lacks(&model.last_text(), "HIDDEN");
}

#[test]
fn a_custom_command_gets_no_excerpts() {
    let (model, scratch) = scripted([]);
    scratch.write("vines.py", PRUNE);
    scratch.write_in_home(".config/do-something/commands/tidy.md", "Tidy $ARGUMENTS");
    Editor::new(&scratch).turn("/tidy vines.py");
    assert_eq!(last_prompt(&model), "Tidy vines.py");
}

#[test]
fn a_search_without_a_hit_offers_another_case() {
    let result = result_of_search(json!({"pattern": "Prune_Vine"}));
    assert_contains_all(&result, &["No matches.", "case", "garden/vines.py:1:"]);
}

#[test]
fn a_search_without_a_hit_looks_beyond_its_path() {
    let result = result_of_search(json!({"pattern": "prune_vine", "path": "notes"}));
    assert_contains_all(&result, &["No matches.", "Outside", "garden/vines.py:1:"]);
}

#[test]
fn a_search_without_a_hit_offers_the_nearest_definition() {
    let result = result_of_search(json!({"pattern": r"\bvinePruning\b"}));
    assert_contains_all(&result, &["do not match", "vines.py:1:def prune_vine"]);
}

#[test]
fn a_search_with_nothing_near_says_only_that() {
    assert_eq!(result_of_search(json!({"pattern": "zebra"})), "No matches.");
}
