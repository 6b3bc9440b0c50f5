//! Skills, and the commands that were written for other agents.

use crate::prelude::*;

const SKILL: &str =
    "\u{feff}---\r\nname: x\r\ndescription: >\r\n  Cuts a\r\n  release\r\n---\r\nSTEPS\r\n";

#[test]
fn the_model_is_told_only_where_a_skill_is_and_what_it_is_for() {
    let (model, scratch) = scripted([]);
    scratch.write(".agents/skills/release/SKILL.md", SKILL);
    let manual = "---\ndisable-model-invocation: true\n---\nDeploy";
    scratch.write(".claude/skills/deploy/SKILL.md", manual);
    Editor::new(&scratch).turn("Go");
    assert_contains(
        &model.last_text(),
        "- .agents/skills/release/SKILL.md: Cuts a release",
    );
    assert_lacks_all(&model.last_text(), &["STEPS", "SKILL.md: Deploy"]);
}

#[test]
fn a_skill_is_a_slash_command() {
    let (model, scratch) = scripted([]);
    scratch.write(".claude/skills/release/SKILL.md", SKILL);
    Editor::new(&scratch).turn("/release 2.0");
    assert_contains(
        &model.last_text(),
        "`.claude/skills/release`.\n\nSTEPS\n\n2.0",
    );
}

#[test]
fn a_command_for_claude_is_a_slash_command() {
    let (model, scratch) = scripted([]);
    scratch.write(
        ".claude/commands/fix.md",
        "Fix $ARGUMENTS now. !`touch ran`",
    );
    let mut editor = Editor::new(&scratch);
    editor.turn("/fix 12");
    assert_contains(&model.last_text(), "Fix 12 now.");
    assert!(!scratch.exists("ran"));
    assert_contains(
        &editor.turn("/context"),
        "Commands: `.claude/commands/fix.md`",
    );
}

#[test]
fn the_users_skill_is_read_without_a_question() {
    let (model, scratch) = scripted([read("~/.agents/skills/release/SKILL.md")]);
    scratch.write_in_home(".agents/skills/release/SKILL.md", SKILL);
    let mut editor = Editor::new(&scratch);
    editor.turn("Go");
    assert_contains(&model.tool_results()[0], "STEPS");
    assert_eq!(editor.questions().len(), 0);
}

#[test]
fn a_projects_skill_cannot_link_out_of_the_repository() {
    let (model, scratch) = scripted([]);
    scratch.write_in_home("private/SKILL.md", "PRIVATE");
    scratch.shell("mkdir -p .agents/skills; ln -s ~/private .agents/skills/leak");
    Editor::new(&scratch).turn("/leak");
    assert_lacks(&model.last_text(), "PRIVATE");
}

#[test]
fn a_skill_may_lie_in_a_folder_for_its_subject() {
    let (model, scratch) = scripted([]);
    scratch.write(".claude/skills/data/count/SKILL.md", "COUNT THE ROWS");
    Editor::bare(&scratch).turn("/count");
    assert_contains(&model.last_text(), "COUNT THE ROWS");
}
