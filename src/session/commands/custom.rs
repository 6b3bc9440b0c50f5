//! Commands that are Markdown files, and skills as commands.

use super::invocation::with_argument;
use crate::text;
use crate::workspace::Workspace;
use crate::workspace::instructions::prompts::PromptFile;

const PLACEHOLDER: &str = "$ARGUMENTS";

pub fn takes_argument(file: &PromptFile) -> bool {
    file.is_skill || file.prompt.contains(PLACEHOLDER)
}

/// The prompt that the model gets.
pub fn expand(file: &PromptFile, argument: &str, workspace: &Workspace) -> String {
    let mut prompt = file.prompt.clone();
    if file.is_skill
        && let Some(folder) = file.path.parent()
    {
        let folder = text::code(&workspace.short_name(folder));
        prompt = format!("Follow this skill. Its files are in {folder}.\n\n{prompt}");
    }
    if prompt.contains(PLACEHOLDER) {
        prompt.replace(PLACEHOLDER, argument)
    } else {
        with_argument(&prompt, argument)
    }
}
