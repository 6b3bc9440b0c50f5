//! MCP servers that fail. `tests/clients` has one that works.

use crate::prelude::*;

/// Opens a session with an MCP server that writes its id to the file `pid` and never answers.
fn open_with_silent_server(scratch: &Scratch) -> Editor {
    let server = json!({
        "name": "silent",
        "command": "/bin/sh",
        "args": ["-c", "echo $$ > pid; exec sleep 600"],
        "env": [],
    });
    Editor::start(scratch, json!({})).open(json!([server]))
}

#[test]
fn a_dead_mcp_server_costs_only_its_own_tools() {
    let (_model, scratch) = scripted([]);
    let scratch = scratch.with_config("[mcp_servers.dead]\ncommand = 'false'");
    let said = Editor::bare(&scratch).turn("Go");
    assert_contains_all(&said, &["`dead` failed", "Done."]);
}

#[test]
fn a_silent_mcp_server_costs_only_a_visible_wait() {
    let (_model, scratch) = scripted([]);
    let mut editor = open_with_silent_server(&scratch);
    let said = editor.turn("Go");
    assert_contains_all(&said, &["`silent` is slow", "Done."]);
    assert_contains(&editor.titles(), "Waiting for MCP servers");
}

#[test]
fn an_mcp_server_dies_with_a_killed_agent() {
    let (_model, scratch) = scripted([]);
    let editor = open_with_silent_server(&scratch);
    let pid = scratch.wait_for_pid_in("pid");
    editor.kill();
    wait_until_gone(pid);
}
