//! Commands that are Markdown files: the user's own, and the project's.

use std::path::{Path, PathBuf};

use super::invocation::with_argument;
use crate::agent::project_text;
use crate::text;
use crate::workspace::Workspace;

const PLACEHOLDER: &str = "$ARGUMENTS";
const MOST_FILES: usize = 200;
const LONGEST_DESCRIPTION: usize = 80;

pub struct CustomCommand {
    pub name: String,
    pub description: String,
    prompt: String,
}

impl CustomCommand {
    pub fn takes_argument(&self) -> bool {
        self.prompt.contains(PLACEHOLDER)
    }

    pub fn expand(&self, argument: &str) -> String {
        if self.takes_argument() {
            self.prompt.replace(PLACEHOLDER, argument)
        } else {
            with_argument(&self.prompt, argument)
        }
    }
}

/// Reads the commands. Where two have one name, the user's wins over the project's.
pub fn load(workspace: &Workspace) -> Vec<CustomCommand> {
    let mut commands: Vec<CustomCommand> = Vec::new();
    for path in files_in(&workspace.host.paths.user_config().join("commands")) {
        commands.extend(project_text::read(&path).and_then(|text| parse(&path, &text)));
    }
    for path in files_in(&workspace.root.join("do-something/commands")) {
        if let Some(text) = project_text::read_in_project(workspace, &path)
            && let Some(command) = parse(&path, &text)
            && !commands.iter().any(|known| known.name == command.name)
        {
            commands.push(command);
        }
    }
    commands
}

fn files_in(folder: &Path) -> Vec<PathBuf> {
    let Ok(files) = std::fs::read_dir(folder) else {
        return Vec::new();
    };
    let mut paths: Vec<PathBuf> = files
        .flatten()
        .map(|file| file.path())
        .take(MOST_FILES)
        .collect();
    paths.sort();
    paths
}

/// The description is the one in the front matter, or else the prompt's first line.
fn parse(path: &Path, text: &str) -> Option<CustomCommand> {
    let name = path.file_name()?.to_str()?.strip_suffix(".md")?;
    if !name
        .chars()
        .all(|c| c.is_alphanumeric() || c == '-' || c == '_')
    {
        return None;
    }
    let (front_matter, prompt) = split_front_matter(text).unwrap_or(("", text));
    let prompt = prompt.trim();
    let description = front_matter
        .lines()
        .find_map(|line| line.strip_prefix("description:"))
        .or(prompt.lines().next())?
        .trim_matches([' ', '#', '"']);
    Some(CustomCommand {
        name: name.to_owned(),
        description: text::clip(description, LONGEST_DESCRIPTION).into_owned(),
        prompt: prompt.to_owned(),
    })
}

fn split_front_matter(text: &str) -> Option<(&str, &str)> {
    text.strip_prefix("---\n")?.split_once("\n---\n")
}
