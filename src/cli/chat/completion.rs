//! What Tab offers: commands, the values of pickers, and files.

use std::sync::{Arc, LazyLock};

use reedline::{Completer, CompletionResult, Span, Suggestion};
use regex::Regex;

use super::commands;
use crate::session::Session;
use crate::text;
use crate::workspace::Workspace;
use crate::workspace::files::walk;

/// A mention that the cursor is at the end of. Its quote may still be open.
static OPEN_MENTION: LazyLock<Regex> = LazyLock::new(|| {
    Regex::new(r#"(?:^|\s)(@(?:"[^"]*|[^\s"]*))$"#).expect("the pattern is valid")
});
/// A search by name looks at this many files, so that Tab stays quick in a large tree.
const MAX_SEARCHED: usize = 30_000;
const MAX_PATHS: usize = 200;

pub struct Completions(pub Arc<Session>);

impl Completer for Completions {
    fn complete(&mut self, line: &str, cursor: usize) -> CompletionResult {
        let typed = &line[..cursor];
        let suggestions = match OPEN_MENTION
            .captures(typed)
            .and_then(|groups| groups.get(1))
        {
            Some(mention) => mentions(mention.as_str(), mention.start(), self.0.workspace()),
            None => commands_or_values(typed, &self.0).unwrap_or_default(),
        };
        CompletionResult::fresh(suggestions)
    }
}

fn commands_or_values(typed: &str, session: &Session) -> Option<Vec<Suggestion>> {
    let mut choices = Vec::new();
    let mut start = 0;
    match typed.strip_prefix('/')?.split_once(' ') {
        None => {
            for command in commands::list(session) {
                choices.push((format!("/{}", command.name), Some(command.description)));
            }
        }
        Some((name, value)) => {
            start = typed.len() - value.len();
            for option in commands::picker_for(name, session)?.options {
                choices.push((option.value, option.description));
            }
        }
    }
    choices.retain(|(value, _)| value.starts_with(&typed[start..]));
    let suggestions = choices.into_iter().map(|(value, description)| Suggestion {
        value: text::one_line(&value),
        description: description.as_deref().map(text::one_line),
        span: Span::new(start, typed.len()),
        append_whitespace: true,
        ..Suggestion::default()
    });
    Some(suggestions.collect())
}

fn mentions(mention: &str, start: usize, workspace: &Workspace) -> Vec<Suggestion> {
    let typed = mention[1..].trim_start_matches('"');
    let mut paths = in_folder(typed, workspace);
    if paths.is_empty() && !typed.is_empty() {
        paths = anywhere(typed, workspace);
    }
    paths.sort();
    let suggestions = paths.iter().map(|path| Suggestion {
        value: as_mention(&text::one_line(path)),
        span: Span::new(start, start + mention.len()),
        append_whitespace: !path.ends_with('/'),
        ..Suggestion::default()
    });
    suggestions.collect()
}

/// The entries of the typed folder that begin with the rest. A folder's name ends in a slash.
fn in_folder(typed: &str, workspace: &Workspace) -> Vec<String> {
    let (folder, beginning) = typed.split_at(typed.rfind('/').map_or(0, |slash| slash + 1));
    let mut walk = walk::builder(&workspace.place(folder).real, &workspace.real_root);
    let mut paths = Vec::new();
    for entry in walk.max_depth(Some(1)).build().flatten().skip(1) {
        let name = entry.file_name().to_string_lossy();
        let is_hidden = name.starts_with('.') && beginning.is_empty();
        if name.starts_with(beginning) && !is_hidden && paths.len() < MAX_PATHS {
            let slash = if entry.path().is_dir() { "/" } else { "" };
            paths.push(format!("{folder}{name}{slash}"));
        }
    }
    paths
}

/// The project's files that have the typed text anywhere in their path, in any case.
fn anywhere(typed: &str, workspace: &Workspace) -> Vec<String> {
    let root = &workspace.real_root;
    let wanted = typed.to_lowercase();
    let entries = walk::builder(root, root)
        .build()
        .flatten()
        .take(MAX_SEARCHED);
    entries
        .filter(|entry| entry.file_type().is_some_and(|kind| kind.is_file()))
        .map(|entry| walk::display_path(entry.path(), root))
        .filter(|path| path.to_lowercase().contains(&wanted))
        .take(MAX_PATHS)
        .collect()
}

fn as_mention(path: &str) -> String {
    if !path.contains(' ') {
        format!("@{path}")
    } else if path.ends_with('/') {
        format!("@\"{path}")
    } else {
        format!("@\"{path}\"")
    }
}
