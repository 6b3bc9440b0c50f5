//! Slash commands and the project's own voice.

use crate::prelude::*;

#[test]
fn our_commands_never_reach_the_model_and_unknown_ones_do() {
    let model = Model::new([]);
    let sandbox = Sandbox::on(&model);
    let mut editor = Editor::new(&sandbox);
    has(&editor.turn("/help"), "`/undo`");
    has(&editor.turn("/profiles"), "`local` (active)");
    has(&editor.turn("/status"), &model.url);
    has(&editor.turn("/unload"), "No server of ours");
    assert_eq!(model.requests().len(), 0);
    has(&editor.of("available_commands_update")[0].to_string(), "\"compact\"");
    editor.turn("/foo bar");
    assert_eq!(model.last()["messages"][1]["content"], "/foo bar");
    editor.turn("/init");
    has(&model.sent(), "Draft AGENTS.md");
}

#[test]
fn agents_md_is_read_once_and_users_add_commands() {
    let model = Model::new([]);
    let sandbox = Sandbox::on(&model);
    sandbox.write(sandbox.home.join(".config/do-something/AGENTS.md"), "MINE");
    sandbox.write("AGENTS.md", "\u{feff}OURS\r\n");
    sandbox.write(
        "do-something/commands/explain.md",
        "---\r\ndescription: Explain a thing\r\n---\r\nExplain $ARGUMENTS simply.",
    );
    sandbox.write("do-something/commands/undo.md", "HIJACKED");
    let mut editor = Editor::new(&sandbox);
    has(&editor.turn("/help"), "`/explain`: Explain a thing");
    editor.turn("/explain $(x) lifetimes");
    sandbox.write("AGENTS.md", "CHANGED");
    editor.turn("/undo");
    editor.turn("Next");
    ["MINE", "AGENTS.md:\nOURS\n", "Explain $(x) lifetimes simply."].iter().for_each(|part| has(&model.sent(), part));
    ["CHANGED", "HIJACKED"].iter().for_each(|part| lacks(&model.sent(), part));
}

#[test]
fn a_repository_cannot_link_a_secret_into_the_prompt() {
    let model = Model::new([]);
    let sandbox = Sandbox::on(&model);
    sandbox.shell("echo SECRET | tee .env ../outside; mkdir -p do-something/commands; ln -s .env AGENTS.md; ln -s ../../../outside do-something/commands/x.md");
    Editor::new(&sandbox).turn("/x");
    lacks(&model.sent(), "SECRET");
}

#[test]
fn review_sends_the_diff_and_runs_nothing_that_the_repository_names() {
    let model = Model::new([]);
    let sandbox = Sandbox::on(&model);
    let mut editor = Editor::new(&sandbox);
    assert_eq!(editor.prompt("/review"), "error");
    sandbox.shell("git init -q; echo old | tee a .env; git add .; git -c user.name=x -c user.email=x@x commit -qm x");
    has(&editor.turn("/review"), "no changes");
    sandbox.shell(
        "echo NEW > a; echo hunter2 > .env; touch fresh; echo '* diff=x filter=y=z' > .gitattributes
         for key in core.fsmonitor core.pager diff.external diff.x.textconv diff.x.command filter.y=z.clean filter.y=z.process; do git config $key 'touch ran; cat'; done
         printf '#!/bin/sh\\ntouch ran' > .git/hooks/post-index-change; chmod +x .git/hooks/*",
    );
    editor.turn("/review for typos");
    ["+NEW", "fresh", "for typos"].iter().for_each(|part| has(&model.sent(), part));
    lacks(&model.sent(), "hunter2");
    assert!(!sandbox.exists("ran"));
}

#[test]
fn a_dead_or_silent_mcp_server_costs_only_its_own_tools() {
    let model = Model::new([]);
    let sandbox = Sandbox::on(&model).config("[mcp_servers.dead]\ncommand = 'false'");
    let silent =
        json!([{"name": "silent", "command": "/bin/sh", "args": ["-c", "echo $$ > pid; exec sleep 600"], "env": []}]);
    let mut editor = Editor::start(&sandbox, json!({})).open(silent);
    let said = editor.turn("Go");
    ["`dead` failed", "`silent` is slow", "Done."].iter().for_each(|part| has(&said, part));
    has(&editor.titles(), "Waiting for MCP servers");
    drop(editor);
    until_gone(sandbox.read("pid").trim().parse().unwrap());
}
