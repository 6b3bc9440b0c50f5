//! A project's approvals, with every kind of rule.

use sha2::{Digest, Sha256};

use super::fixture;
use crate::prelude::*;

/// Stores the approvals where the release did: under the first 16 hex digits of the SHA-256 of the
/// project's path. This is spelt out here, so that a change to the product's naming is caught.
pub fn install_approvals(scratch: &Scratch, text: String) {
    let digest = Sha256::digest(scratch.project.to_str().unwrap());
    let name: String = digest[..8]
        .iter()
        .map(|byte| format!("{byte:02x}"))
        .collect();
    let path = scratch.data_folder().join(format!("approvals/{name}.json"));
    scratch.write(path, text);
}

/// Makes the call in a new session, rejecting any question, and returns the number of questions.
pub fn questions_about(reply: &Value, model: &Model, scratch: &Scratch) -> usize {
    model.add_replies([reply.clone()]);
    let mut editor = Editor::bare(scratch);
    editor.answers.push_back("reject_once");
    editor.turn("Go");
    editor.questions().len()
}

/// Checks that the call needs asking without the approvals, but not with them.
/// Returns the result of the call that was allowed, and the project.
#[track_caller]
fn check_is_allowed(reply: Value) -> (String, Scratch) {
    let tickets = McpServer::start();
    let (model, scratch) = scripted([]);
    let scratch = scratch.with_config(&format!("mcp_servers.tickets.url = '{}'", tickets.url));
    scratch.write(".env", "A=1\n");
    scratch.write("junk", "");
    scratch.write_in_home("notes.txt", "Outside.\n");
    scratch.shell("git init -q");

    assert_eq!(questions_about(&reply, &model, &scratch), 1);
    install_approvals(&scratch, fixture(&scratch, "approvals.json"));
    assert_eq!(questions_about(&reply, &model, &scratch), 0);
    (model.tool_results().remove(0), scratch)
}

#[test]
fn edits_are_still_allowed() {
    let (_result, scratch) = check_is_allowed(write("other.txt", "x"));
    assert_eq!(scratch.read("other.txt"), "x");
}

#[test]
fn reading_a_secret_is_still_allowed() {
    let (result, _scratch) = check_is_allowed(read(".env"));
    assert_eq!(result, "A=1\n");
}

#[test]
fn reading_a_file_outside_the_project_is_still_allowed() {
    let (result, _scratch) = check_is_allowed(read("../home/notes.txt"));
    assert_eq!(result, "Outside.\n");
}

#[test]
fn writing_a_guarded_file_is_still_allowed() {
    let (_result, scratch) = check_is_allowed(write(".zed/tasks.json", "[]"));
    assert_eq!(scratch.read(".zed/tasks.json"), "[]");
}

#[test]
fn a_program_is_still_allowed_with_other_arguments() {
    let (result, _scratch) = check_is_allowed(shell("git status -s"));
    assert_contains(&result, "?? junk");
}

#[test]
fn an_exact_command_is_still_allowed() {
    let (_result, scratch) = check_is_allowed(shell("rm -f junk"));
    assert!(!scratch.exists("junk"));
}

#[test]
fn an_mcp_tool_is_still_allowed() {
    let (result, _scratch) = check_is_allowed(call("tickets__list", json!({})));
    assert_eq!(result, McpServer::RESULT);
}

#[test]
fn the_approvals_allow_nothing_more() {
    let (model, scratch) = scripted([]);
    scratch.write_in_home("other.txt", "");
    install_approvals(&scratch, fixture(&scratch, "approvals.json"));
    for reply in [
        read("../home/other.txt"),
        write(".zed/settings.json", "{}"),
        write(".env", "A=2\n"),
        shell("git stash"),
        shell("rm -f other"),
    ] {
        assert_eq!(questions_about(&reply, &model, &scratch), 1, "{reply}");
    }
}

#[test]
fn a_new_approval_keeps_the_old_ones() {
    let (model, scratch) = scripted([shell("git log")]);
    install_approvals(&scratch, fixture(&scratch, "approvals.json"));
    let mut editor = Editor::bare(&scratch);
    editor.answers.push_back("allow_always");
    editor.turn("Go");

    assert_eq!(questions_about(&shell("git log"), &model, &scratch), 0);
    assert_contains_all(
        &editor.turn("/permissions"),
        &[
            "edits",
            ".env",
            "notes.txt",
            "tasks.json",
            "git status",
            "rm -f junk",
            "tickets__list",
        ],
    );
}
