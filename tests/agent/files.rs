//! No damaged file.

use std::os::unix::fs::PermissionsExt;

use crate::prelude::*;

#[test]
fn an_unsaved_buffer_is_what_is_read_and_edited() {
    let model = Model::new([read("a"), edit("a", "typed", "edited"), read("missing")]);
    let sandbox = Sandbox::on(&model);
    let mut editor = Editor::new(&sandbox);
    editor.buffers.insert(sandbox.write("a", "saved\r\n"), "saved\ntyped\n".into());
    editor.turn("Go");
    assert_eq!(model.results()[0], "saved\ntyped\n");
    assert_eq!(sandbox.read("a"), "saved\r\nedited\r\n");
    has(&model.results()[2], "does not exist");
}

#[test]
fn an_edit_never_undoes_what_a_formatter_just_wrote() {
    let model =
        Model::new([read("a"), shell("printf 'x = 1\\ny = 2\\n' > a"), edit("a", "2", "3"), edit("a", "1", "0")]);
    let sandbox = Sandbox::on(&model);
    let mut editor = Editor::new(&sandbox);
    editor.buffers.insert(sandbox.write("a", "x=1\ny=2\n"), "x=1\ny=2\n".into());
    editor.turn("Go");
    assert_eq!(sandbox.read("a"), "x = 0\ny = 3\n");
}

#[test]
fn format_on_save_is_reported_and_undone_exactly() {
    let model = Model::new([edit("a", "1", "2")]);
    let sandbox = Sandbox::on(&model);
    sandbox.write("a", "x=1\n");
    let mut editor = Editor::new(&sandbox);
    editor.format_on_save = |text| text.replace('=', " = ");
    editor.turn("Go");
    has(&model.results()[0], "reformatted");
    editor.turn("/undo");
    assert_eq!(sandbox.read("a"), "x=1\n");
}

#[test]
fn files_as_people_save_them_keep_every_other_byte() {
    let table = [
        ("\u{feff}é one\r\ntwo\r\n", "\u{feff}é 1\r\n2\r\n"),
        ("é one\ntwo", "é 1\n2"),
        ("a\r\né one\ntwo\nb\r\n", "a\r\né 1\n2\nb\r\n"),
    ];
    for ((before, after), start) in
        table.into_iter().flat_map(|row| [Editor::new, Editor::bare].map(|start| (row, start)))
    {
        let model = Model::new([read("ü b.txt"), edit("ü b.txt", "one\ntwo", "1\n2")]);
        let sandbox = Sandbox::on(&model);
        sandbox.write("ü b.txt", before);
        start(&sandbox).turn("Go");
        assert_eq!(sandbox.read("ü b.txt"), after);
        assert!(!model.results()[0].contains(['\r', '\u{feff}']));
    }
}

#[test]
fn a_file_in_another_encoding_is_never_damaged() {
    for bytes in [&b"caf\xe9 one\n"[..], b"\xff\xfeo\0n\0e\0"] {
        let model = Model::new([read("a"), edit("a", "one", "two"), write("a", "two")]);
        let sandbox = Sandbox::on(&model);
        let path = sandbox.write("a", bytes);
        Editor::new(&sandbox).turn("Go");
        assert_eq!(std::fs::read(path).unwrap(), bytes);
        has(&model.results()[1], "UTF-");
    }
}

#[test]
fn write_file_replaces_only_what_the_model_has_read_whole_and_lately() {
    let part = |line| call("read_file", json!({"path": "a", "line": line, "limit": 1}));
    let table = [
        (vec![], "have not read"),
        (vec![part(1)], "longer than the part"),
        (vec![read("a"), shell("echo 3 >> a")], "has changed"),
        (vec![part(1), part(2)], "Replaced"),
        (vec![read("a"), edit("a", "1", "0")], "Replaced"),
    ];
    for (before, outcome) in table {
        let model = Model::new(before.into_iter().chain([write("a", "new\n")]));
        let sandbox = Sandbox::on(&model);
        sandbox.write("a", "1\r\n2\r\n");
        Editor::bare(&sandbox).turn("Go");
        has(model.results().last().unwrap(), outcome);
        assert_eq!(sandbox.read("a") == "new\r\n", outcome == "Replaced");
    }
}

#[test]
fn a_placeholder_is_refused_but_a_mention_of_one_is_not() {
    let table = [
        ("// ... existing code ...", false),
        ("# rest of the file remains the same", false),
        ("/* other methods unchanged */", false),
        ("<!-- remaining content here -->", false),
        ("Never write \"rest of file unchanged\" in a patch.", true),
        ("// ... existing routes ...", false),
        ("// rest of the tests", false),
        ("# ...", false),
        ("...", true),
        ("# Negative values are returned unchanged\nwork(2);", true),
        ("// existing code calls this with no lock held", true),
    ];
    for (line, written) in table {
        let model = Model::new([edit("a", "work();", line)]);
        let sandbox = Sandbox::on(&model);
        sandbox.write("a", "start();\nwork();\n");
        Editor::bare(&sandbox).turn("Go");
        assert_eq!(sandbox.read("a").contains(line), written, "{line}");
    }
}

#[test]
fn an_edit_that_breaks_json_or_toml_says_so() {
    let model = Model::new([edit("a.json", "1,", "1"), edit("b.toml", "2", "\"2"), edit("tsconfig.json", "1", "2")]);
    let sandbox = Sandbox::on(&model);
    [("a.json", "{\"a\": 1, \"b\": 2}"), ("b.toml", "a = 1\nb = 2\n"), ("tsconfig.json", "// c\n{\"a\": 1,}")]
        .iter()
        .for_each(|(name, text)| drop(sandbox.write(name, text)));
    Editor::bare(&sandbox).turn("Go");
    let results = model.results();
    has(&results[0], "does not parse as JSON");
    has(&results[1], "at line 2");
    assert_eq!(results[2], "Edited line 2.");
}

#[test]
fn a_local_write_keeps_the_mode_and_the_symlink_and_respects_read_only() {
    let model = Model::new([edit("link", "a", "b"), edit("locked", "a", "b")]);
    let sandbox = Sandbox::on(&model);
    sandbox.shell("echo a > real; chmod 751 real; ln -s real link; echo a > locked; chmod 444 locked");
    Editor::bare(&sandbox).turn("Go");
    assert_eq!([sandbox.read("real"), sandbox.read("locked")], ["b\n", "a\n"]);
    assert!(sandbox.project.join("link").is_symlink());
    assert_eq!(sandbox.project.join("real").metadata().unwrap().permissions().mode() & 0o777, 0o751);
}

#[test]
fn a_long_file_comes_in_pages_with_an_outline_and_a_400_line_one_whole() {
    let source = |count| {
        (0..count)
            .map(|n| {
                format!(
                    "def function_{n}(argument):\n{}",
                    format!("    value = compute(argument, {n}, 'a long enough string of text')\n").repeat(9)
                )
            })
            .collect::<String>()
    };
    let model = Model::new([read("short.py"), read("long.py")]).like_llama(32768);
    let sandbox = Sandbox::on(&model);
    sandbox.write("short.py", source(40));
    sandbox.write("long.py", source(100));
    Editor::bare(&sandbox).turn("Go");
    let results = model.results();
    assert_eq!(results[0], source(40));
    ["of 1000. Continue with line=", "\n991: def function_99"].iter().for_each(|part| has(&results[1], part));
}

#[test]
fn listing_and_search_honour_gitignore_in_process_and_in_the_editor() {
    for workspace in ["auto", "editor"] {
        let search = |glob| call("search", json!({"pattern": "it's a+", "glob": glob}));
        let model = Model::new([call("list_files", json!({})), search(""), search("*.rs")]);
        let sandbox = Sandbox::on(&model).profile(&format!("workspace = '{workspace}'"));
        ["src/a b.rs", "notes.md", "target/c.rs", ".env"]
            .iter()
            .for_each(|name| drop(sandbox.write(name, "x\nit's aaa\n")));
        sandbox.shell("git init -q; echo target > .gitignore");
        let mut editor = Editor::new(&sandbox);
        editor.turn("Go");
        let mut results = model.results();
        assert_eq!(results.pop().unwrap(), "src/a b.rs:2:it's aaa");
        assert_eq!(
            results[1].lines().collect::<std::collections::BTreeSet<_>>(),
            ["notes.md:2:it's aaa", "src/a b.rs:2:it's aaa"].into()
        );
        assert_eq!(results[0], ".env\n.gitignore\nnotes.md\nsrc/a b.rs");
        assert_eq!(editor.requests("terminal/create").len(), if workspace == "editor" { 3 } else { 0 });
    }
}

#[test]
fn a_large_tree_is_listed_by_its_top_and_many_hits_are_bounded() {
    let model = Model::new([call("list_files", json!({})), call("search", json!({"pattern": "x"}))]);
    let sandbox = Sandbox::on(&model);
    (0..400).for_each(|n| drop(sandbox.write(format!("d{}/{n}", n % 2), "x")));
    Editor::bare(&sandbox).turn("Go");
    has(&model.results()[0], "d0/\nd1/\n[Too many files");
    has(&model.results()[1], "[200 more not shown. Narrow");
}

#[test]
fn undo_goes_back_turn_by_turn_after_a_reload_and_spares_the_users_changes() {
    let model =
        Model::new([edit("a", "1", "2"), say("One."), edit("a", "2", "3"), write("new", "x"), edit("b", "1", "2")]);
    let sandbox = Sandbox::on(&model);
    ["a", "b"].iter().for_each(|name| drop(sandbox.write(name, "é1\r\n")));
    let mut first = Editor::new(&sandbox);
    first.turn("One");
    first.turn("Two");
    let session = first.session.clone();
    drop(first);
    sandbox.write("b", "mine");
    let mut editor = Editor::reopen(&sandbox, "session/load", &session);
    has(&editor.turn("/undo"), "Left `b` alone: it has changed since");
    assert_eq!((sandbox.read("a"), sandbox.read("b"), sandbox.exists("new")), ("é2\r\n".into(), "mine".into(), false));
    editor.turn("/undo");
    assert_eq!([sandbox.read("a"), sandbox.read("b")], ["é1\r\n", "mine"]);
    has(&editor.turn("/undo"), "no edits to undo");
    editor.turn("Three");
    has(&model.sent(), "The user undid your last edits to `a`, `new`");
    model.assert_each_request_extends_the_last();
}

#[test]
fn a_read_that_the_model_has_not_seen_or_has_forgotten_allows_no_overwrite() {
    let mut blind = read("a");
    blind["deltas"].as_array_mut().unwrap().push(write("a", "guess")["deltas"][0].take());
    let model = Model::new([blind, say("One."), write("a", "guess")]);
    let sandbox = Sandbox::on(&model);
    sandbox.write("a", "real");
    let mut editor = Editor::bare(&sandbox);
    ["Go", "/compact", "Again"].iter().for_each(|prompt| drop(editor.turn(prompt)));
    assert_eq!(sandbox.read("a"), "real");
}

#[test]
fn a_gitignore_above_the_project_hides_nothing() {
    for setup in ["git init -q", "true"] {
        let model = Model::new([call("search", json!({"pattern": "X", "glob": "./src/, *.c", "ignore_case": true}))]);
        let sandbox = Sandbox::on(&model);
        sandbox.shell(&format!("echo '*' > ../.gitignore; mkdir src; echo x > src/a; {setup}"));
        Editor::bare(&sandbox).turn("Go");
        assert_eq!(model.results(), ["src/a:1:x"]);
    }
}
