//! Commands that are Markdown files, and skills as commands.

use std::sync::LazyLock;

use regex::{Captures, Regex};

use super::invocation::with_argument;
use crate::text;
use crate::workspace::Workspace;
use crate::workspace::instructions::prompts::{self, PromptFile};

/// All the arguments, one by its index from 0, or one by its number from 1.
static PLACEHOLDER: LazyLock<Regex> = LazyLock::new(|| {
    let pattern = r"\$ARGUMENTS(?:\[(?<index>\d+)\])?|\$(?<number>\d)\b";
    Regex::new(pattern).expect("the pattern is valid")
});
/// Claude Code puts such a command's output into the prompt.
static INLINE_COMMAND: LazyLock<Regex> =
    LazyLock::new(|| Regex::new(r"(^|\s)!(`[^`\n]+`)").expect("the pattern is valid"));

pub fn takes_argument(file: &PromptFile) -> bool {
    file.is_skill || PLACEHOLDER.is_match(&file.prompt)
}

/// The prompt that the model gets. It runs an inline command itself, under the usual permissions.
pub fn expand(file: &PromptFile, argument: &str, workspace: &Workspace) -> String {
    let prompt = INLINE_COMMAND.replace_all(&file.prompt, "$1(run $2 to see this)");
    let mut prompt = fill_in(&prompt, argument, !file.is_skill);
    if file.is_skill
        && let Some(folder) = file.path.parent()
    {
        let folder = text::code(&workspace.short_name(folder));
        prompt = format!("Follow this skill. Its files are in {folder}.\n\n{prompt}");
    }
    prompts::with_named_files(workspace, prompt, file)
}

/// A skill is full of scripts and prices, in which `$1` is no placeholder.
fn fill_in(prompt: &str, argument: &str, has_numbers: bool) -> String {
    let words = shlex::split(&argument.replace('\\', "\\\\").replace('#', "\\#"));
    let words = words.unwrap_or_else(|| argument.split_whitespace().map(Into::into).collect());
    // A prompt that has a `$0` counts from there.
    let first = usize::from(!PLACEHOLDER.find_iter(prompt).any(|it| it.as_str() == "$0"));
    let mut unused: Vec<usize> = (0..words.len()).collect();
    let filled = PLACEHOLDER.replace_all(prompt, |found: &Captures<'_>| {
        let number = |name| found.name(name)?.as_str().parse::<usize>().ok();
        let index = match (number("index"), number("number")) {
            (Some(index), _) => index,
            (_, Some(number)) if has_numbers && number < words.len() + first => number - first,
            (_, Some(_)) => return found[0].to_owned(),
            (None, None) => {
                unused.clear();
                return argument.to_owned();
            }
        };
        unused.retain(|it| *it != index);
        words.get(index).cloned().unwrap_or_default()
    });
    with_argument(&filled, if unused.is_empty() { "" } else { argument })
}

#[cfg(test)]
mod tests {
    use super::fill_in;

    #[test]
    fn each_placeholder_gets_its_argument_and_none_is_lost() {
        for (prompt, argument, expected) in [
            (
                "Greet $1 in $2.",
                "'Ann Lee' French",
                "Greet Ann Lee in French.",
            ),
            ("$0, $1", "a #b", "a, #b"),
            ("$ARGUMENTS[1] $ARGUMENTS", "it's $1", "$1 it's $1"),
            ("Fix $1.", "12 at once", "Fix 12.\n\n12 at once"),
            ("Pay $5 or $100.", "", "Pay $5 or $100."),
        ] {
            assert_eq!(fill_in(prompt, argument, true), expected);
        }
    }
}
