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
