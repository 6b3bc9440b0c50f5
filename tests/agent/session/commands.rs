//! Slash commands, both built in and the user's own.

use crate::prelude::*;

/// Runs a command that must not reach the model, and returns what it says.
#[track_caller]
fn run_without_the_model(model: &Model, command: &str) -> String {
    let scratch = Scratch::for_model(model);
    let said = Editor::new(&scratch).turn(command);
    assert_eq!(model.requests().len(), 0);
    said
}

#[test]
fn help_lists_the_commands() {
    assert_contains(&run_without_the_model(&Model::new([]), "/help"), "`/undo`");
}

#[test]
fn profiles_marks_the_active_one() {
    assert_contains(
        &run_without_the_model(&Model::new([]), "/profiles"),
        "`local` (active)",
    );
}

#[test]
fn status_names_the_endpoint() {
    let model = Model::new([]);
    assert_contains(&run_without_the_model(&model, "/status"), &model.url);
}

#[test]
fn unload_says_when_there_is_no_managed_server() {
    assert_contains(
        &run_without_the_model(&Model::new([]), "/unload"),
        "No server of ours",
    );
}

#[test]
fn the_editor_is_told_which_commands_there_are() {
    let (_model, scratch) = scripted([]);
    let mut editor = Editor::new(&scratch);
    editor.wait_until(|editor| !editor.updates_of("available_commands_update").is_empty());
    let commands = editor.updates_of("available_commands_update")[0].to_string();
    assert_contains(&commands, "\"compact\"");
}

#[test]
fn an_unknown_command_goes_to_the_model_as_typed() {
    let (model, scratch) = scripted([]);
    let mut editor = Editor::new(&scratch);
    editor.turn("/help");
    editor.turn("/foo bar");
    assert_eq!(model.last_request()["messages"][1]["content"], "/foo bar");
}

#[test]
fn init_asks_the_model_for_an_agents_md() {
    let (model, scratch) = scripted([]);
    Editor::new(&scratch).turn("/init");
    assert_contains(&model.last_text(), "Draft AGENTS.md");
}

fn write_explain_command(scratch: &Scratch) {
    let text = "---\r\ndescription: Explain a thing\r\n---\r\nExplain $ARGUMENTS simply.";
    scratch.write("do-something/commands/explain.md", text);
}

#[test]
fn a_command_file_is_listed_with_its_description() {
    let (_model, scratch) = scripted([]);
    write_explain_command(&scratch);
    assert_contains(
        &Editor::new(&scratch).turn("/help"),
        "`/explain`: Explain a thing",
    );
}

#[test]
fn a_command_file_gets_its_arguments_as_plain_text() {
    let (model, scratch) = scripted([]);
    write_explain_command(&scratch);
    Editor::new(&scratch).turn("/explain $(x) lifetimes");
    assert_contains(&model.last_text(), "Explain $(x) lifetimes simply.");
}

#[test]
fn a_command_file_cannot_replace_a_built_in_command() {
    let (model, scratch) = scripted([]);
    scratch.write("do-something/commands/undo.md", "HIJACKED");
    let mut editor = Editor::new(&scratch);
    editor.turn("/undo");
    editor.turn("Next");
    assert_lacks(&model.last_text(), "HIJACKED");
}

#[test]
fn a_command_file_cannot_link_out_of_the_project() {
    let (model, scratch) = scripted([]);
    scratch.write("../outside", "SECRET");
    scratch
        .shell("mkdir -p do-something/commands; ln -s ../../../outside do-something/commands/x.md");
    Editor::new(&scratch).turn("/x");
    assert_lacks(&model.last_text(), "SECRET");
}

#[test]
fn a_command_that_takes_no_text_does_nothing_with_some() {
    let (model, scratch) = scripted([]);
    let mut editor = Editor::bare(&scratch);
    editor.turn("Remember the plums");
    for prompt in ["/clear should also reset the form", "/status returns 500"] {
        assert_contains(&editor.turn(prompt), "nothing was done");
    }
    editor.turn("Go");
    assert_contains(&model.last_request().to_string(), "plums");
}

#[test]
fn the_words_after_a_mention_reach_a_command() {
    let (model, scratch) = scripted([]);
    scratch.write("do-something/commands/explain.md", "Explain $ARGUMENTS!");
    let path = scratch.write("a.rs", "fn a() {}");
    let mut editor = Editor::bare(&scratch);
    let turn = editor.begin_with(json!([
        {"type": "text", "text": "/explain "},
        {"type": "resource_link", "name": "a.rs", "uri": path},
        {"type": "text", "text": " briefly"},
    ]));
    editor.finish(turn);
    assert_contains(&model.last_text(), "Explain `a.rs` briefly!");
}
