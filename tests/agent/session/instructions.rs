//! The instructions in AGENTS.md.

use crate::prelude::*;

#[test]
fn the_users_agents_md_is_sent_beside_the_projects() {
    let (model, scratch) = scripted([]);
    scratch.write_in_home(".config/do-something/AGENTS.md", "MINE");
    scratch.write("AGENTS.md", "\u{feff}OURS\r\n");
    Editor::new(&scratch).turn("Go");
    assert_contains_all(&model.last_text(), &["MINE", "AGENTS.md:\nOURS\n"]);
}

#[test]
fn agents_md_is_read_once_for_a_session() {
    let (model, scratch) = scripted([]);
    scratch.write("AGENTS.md", "ORIGINAL");
    let mut editor = Editor::new(&scratch);
    editor.turn("Go");
    scratch.write("AGENTS.md", "CHANGED");
    editor.turn("Next");
    assert_contains(&model.last_text(), "ORIGINAL");
    assert_lacks(&model.last_text(), "CHANGED");
}

#[test]
fn agents_md_cannot_link_a_secret_into_the_prompt() {
    let (model, scratch) = scripted([]);
    scratch.shell("echo SECRET > .env; ln -s .env AGENTS.md");
    Editor::new(&scratch).turn("Go");
    assert_lacks(&model.last_text(), "SECRET");
}

#[test]
fn rules_are_loaded_from_the_top_of_the_repository_downwards() {
    let (model, mut scratch) = scripted([]);
    scratch.shell("git init -q");
    scratch.write("../AGENTS.md", "OUTSIDE");
    scratch.write("AGENTS.md", "TOP");
    scratch.write("CLAUDE.md", "SHADOWED");
    scratch.write("apps/web/CLAUDE.md", "WEB");
    scratch.project.push("apps/web");
    let mut editor = Editor::new(&scratch);
    editor.turn("Go");
    let expected = "../../AGENTS.md:\nTOP\n\nThe project's CLAUDE.md:\nWEB";
    assert_contains(&model.last_text(), expected);
    assert_lacks_all(&model.last_text(), &["OUTSIDE", "SHADOWED"]);
    assert_contains(
        &editor.turn("/context"),
        "Rules: `../../AGENTS.md`, `CLAUDE.md`",
    );
}

fn with_nested_rules(replies: impl IntoIterator<Item = Value>) -> (Model, Scratch) {
    let (model, scratch) = scripted(replies);
    scratch.write("sub/AGENTS.md", "NESTED");
    scratch.write("sub/deep/a", "old\n");
    (model, scratch)
}

#[test]
fn nested_rules_come_once_with_the_first_read_below_them() {
    let replies = [
        read("sub/deep/a"),
        edit("sub/deep/a", "old", "new"),
        write("sub/b", ""),
    ];
    let (model, scratch) = with_nested_rules(replies);
    Editor::new(&scratch).turn("Go");
    assert_contains(&model.tool_results()[0], "NESTED");
    assert_eq!(model.last_text().matches("NESTED").count(), 1);
    assert_eq!(scratch.read("sub/deep/a"), "new\n");
    model.assert_each_request_extends_the_last();
}

#[test]
fn a_change_waits_until_the_model_has_the_nested_rules() {
    let (model, scratch) = with_nested_rules([write("sub/b", "blind"), write("sub/c", "aware")]);
    Editor::new(&scratch).turn("Go");
    assert_contains_all(&model.tool_results()[0], &["nothing was written", "NESTED"]);
    assert!(!scratch.exists("sub/b"));
    assert_eq!(scratch.read("sub/c"), "aware");
}

#[test]
fn nested_rules_come_again_once_the_context_is_cleared() {
    let (model, scratch) =
        with_nested_rules([read("sub/deep/a"), say("Read."), read("sub/deep/a")]);
    let mut editor = Editor::new(&scratch);
    for prompt in ["Go", "/clear", "Again"] {
        editor.turn(prompt);
    }
    assert_contains(&model.last_text(), "NESTED");
}

#[test]
fn nested_rules_are_cut_to_what_the_window_can_hold() {
    let model = Model::new([write("sub/a", "x"), write("sub/a", "x")]).like_llama(4096);
    let scratch = Scratch::for_model(&model);
    scratch.write("sub/AGENTS.md", "A rule. ".repeat(3000));
    Editor::new(&scratch).turn("Go");
    assert_eq!(scratch.read("sub/a"), "x");
}

#[test]
fn rules_import_files_of_the_project_and_nothing_else() {
    let (model, scratch) = scripted([]);
    scratch.write(
        "CLAUDE.md",
        "See @docs/a.md, @.env and @~/private.md, not `@docs/c.md`.",
    );
    scratch.write("docs/a.md", "FIRST @b.md");
    scratch.write("docs/b.md", "SECOND @a.md");
    for name in ["docs/c.md", ".env"] {
        scratch.write(name, "UNWANTED");
    }
    scratch.write_in_home("private.md", "UNWANTED");
    Editor::bare(&scratch).turn("Go");
    let sent = request::message_text(&model.last_request());
    assert_contains_all(&sent, &["FIRST", "SECOND"]);
    assert_lacks(&sent, "UNWANTED");
}

#[test]
fn a_command_in_a_subfolder_takes_numbered_arguments() {
    let (model, scratch) = scripted([]);
    scratch.write(".claude/commands/git/pr.md", "Open $1 against $2.");
    Editor::bare(&scratch).turn("/git:pr 12 main");
    assert_contains(&model.last_text(), "Open 12 against main.");
}

#[test]
fn a_profiles_headers_reach_the_endpoint() {
    let (model, scratch) = scripted([]);
    let scratch = scratch.with_profile("headers.Authorization = 'Basic ${LOGIN}'");
    let scratch = scratch.with_env("LOGIN", "YW5uOnNlc2FtZQ==");
    Editor::bare(&scratch).turn("Go");
    let last = model.authorizations().pop().flatten();
    assert_eq!(last.as_deref(), Some("Basic YW5uOnNlc2FtZQ=="));
}
