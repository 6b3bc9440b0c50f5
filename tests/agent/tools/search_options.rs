//! Lines with their context, and files by their names.

use crate::prelude::*;

fn result_of(tool: &str, arguments: Value) -> String {
    let (model, scratch) = scripted([call(tool, arguments)]);
    scratch.write("src/deep/parser.rs", "one\ntwo\nneedle\nfour\nfive\n");
    scratch.write("notes.md", "");
    scratch.write(".env", "hunter2\nneedle\n");
    scratch.write(".gitignore", "node_modules/\n");
    scratch.write("web/node_modules/left-pad.js", "padLeft\n");
    Editor::bare(&scratch).turn("Go");
    model.tool_results().remove(0)
}

#[test]
fn a_search_shows_the_lines_around_a_hit() {
    for name in ["context", "-C"] {
        assert_eq!(
            result_of("search", json!({"pattern": "needle", name: 1})),
            "src/deep/parser.rs-2-two\nsrc/deep/parser.rs:3:needle\nsrc/deep/parser.rs-4-four"
        );
    }
}

#[test]
fn files_are_found_by_name_at_any_depth() {
    for glob in ["*.rs", "src/**/*.{rs,c}", "parser"] {
        let found = result_of("list_files", json!({"pattern": glob}));
        assert_eq!(found, "src/deep/parser.rs", "{glob}");
    }
}

#[test]
fn finding_nothing_names_the_ignored_folders() {
    for (tool, arguments) in [
        ("search", json!({"pattern": "padLeft"})),
        ("list_files", json!({"glob": "*.js"})),
    ] {
        assert_contains(&result_of(tool, arguments), "skipped: `web/node_modules/`.");
    }
}

#[test]
fn an_ignored_folder_can_be_searched_by_its_path() {
    let arguments = json!({"pattern": "padLeft", "path": "web/node_modules"});
    assert_contains(&result_of("search", arguments), "left-pad.js:1:padLeft");
}
