//! The part of the system prompt that is about this user and this project.

use crate::text;
use crate::workspace::Workspace;
use crate::workspace::instructions::prompts::{self, PromptFile};
use crate::workspace::instructions::rules;

const USERS_HEADING: &str = "The user's instructions:";
const SKILLS_HEADING: &str = "Skills. If one fits the task, read its file first:";
/// A description's end says when to use the skill, so it is cut only if the list has no room for it.
const LONGEST_DESCRIPTION: usize = 1024;
const SHORTEST_DESCRIPTION: usize = 120;
/// The list of skills stops at about this size. The others are still slash commands.
const SKILLS_BYTES: usize = 8000;

/// `survey` is what is known of the project's files, once they have been listed.
pub fn describe(workspace: &Workspace, survey: Option<&str>) -> String {
    let mut parts = Vec::new();
    // The user's part is the same in every project, so it comes first and stays cached.
    if let Some(text) = rules::of_user(workspace) {
        parts.push(format!("{USERS_HEADING}\n{text}"));
    }
    // Shown the whole path, a small model spells it out in every call, and waits for each token.
    let folder = workspace
        .root
        .file_name()
        .unwrap_or_default()
        .to_string_lossy();
    parts.push(format!("Project: {folder}"));
    for folder in &workspace.other_folders {
        parts.push(format!("The user also works in {}", folder.display()));
    }
    parts.extend(survey.map(str::to_owned));
    for rules in rules::of_project(workspace) {
        parts.push(format!("The project's {}:\n{}", rules.name, rules.text));
    }
    parts.extend(list_skills(workspace));
    parts.join("\n\n")
}

/// The names of the rules files that [`describe`] takes in.
pub fn rules_files(workspace: &Workspace) -> Vec<String> {
    let users_file = workspace.host.paths.user_config().join("AGENTS.md");
    let of_user = rules::of_user(workspace).map(|_| workspace.short_name(&users_file));
    let of_project = rules::of_project(workspace).into_iter().map(|it| it.name);
    of_user.into_iter().chain(of_project).collect()
}

fn list_skills(workspace: &Workspace) -> Option<String> {
    let mut skills = prompts::skills(workspace);
    skills.retain(|skill| !skill.is_hidden_from_model);
    // The project's own are the likeliest to fit.
    skills.sort_by_key(|skill| !skill.path.starts_with(&workspace.real_root));
    let size_with = |longest: &usize| -> usize {
        let sizes = skills
            .iter()
            .map(|it| it.description.len().min(*longest) + workspace.short_name(&it.path).len());
        sizes.sum()
    };
    let mut lengths = (SHORTEST_DESCRIPTION..=LONGEST_DESCRIPTION)
        .rev()
        .step_by(32);
    let longest = lengths.find(|it| size_with(it) < SKILLS_BYTES * 9 / 10);
    let mut list = String::new();
    for PromptFile {
        path, description, ..
    } in &skills
    {
        if list.len() < SKILLS_BYTES {
            let description =
                text::clip_middle(description, longest.unwrap_or(SHORTEST_DESCRIPTION));
            list += &format!("\n- {}: {description}", workspace.short_name(path));
        }
    }
    (!list.is_empty()).then(|| format!("{SKILLS_HEADING}{list}"))
}
