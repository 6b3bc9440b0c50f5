//! The project's source files, each cut into its items. It is built when needed, and not stored.

use std::fmt;
use std::path::Path;
use std::sync::Arc;
use std::time::{Duration, Instant};

use ignore::types::TypesBuilder;
use tokio_util::sync::CancellationToken;

use super::query::Query;
use super::{files, words};
use crate::code::{self, Grammar, Item, ItemKind, roles};
use crate::text;
use crate::workspace::{Workspace, blocking};

/// The files that have not been read by then are left out.
const PATIENCE: Duration = Duration::from_secs(4);
const MAX_BYTES: usize = 8 << 20;
/// A docstring is shown up to about this size.
const DOCSTRING_BYTES: usize = 500;

#[derive(Default)]
pub struct Index {
    pub(super) sources: Vec<IndexedFile>,
    /// The path of every file, whether it is source or not.
    pub paths: Vec<String>,
    pub is_complete: bool,
}

pub(super) struct IndexedFile {
    pub name: String,
    pub text: Arc<str>,
    pub items: Vec<Item>,
    /// The row from which on the file holds tests, if it holds any.
    pub tests_from: Option<usize>,
}

/// A piece of a file, as a weak model is shown it.
#[derive(Clone, PartialEq)]
pub struct Listing {
    pub file: String,
    pub text: String,
}

impl fmt::Display for Listing {
    fn fmt(&self, out: &mut fmt::Formatter) -> fmt::Result {
        let block = text::fence_as(roles::language_tag(&self.file), &self.text);
        write!(out, "{}:\n{block}", self.file)
    }
}

impl Index {
    /// It is safe to drop halfway.
    pub async fn of(workspace: &Workspace, cancel: &CancellationToken) -> Self {
        // A home folder is no project, and holds much that the user would not want sent.
        if workspace.is_home() {
            return Self::default();
        }
        let (root, cancel) = (workspace.real_root.clone(), cancel.clone());
        blocking::run(move || Self::read(&root, &cancel)).await
    }

    pub(super) fn read(root: &Path, cancel: &CancellationToken) -> Self {
        let deadline = Instant::now() + PATIENCE;
        let mut index = Self::default();
        let mut bytes = 0;
        let walk = files::walker(root).sort_by_file_name(Ord::cmp).build();
        for entry in walk.flatten().filter(files::is_file) {
            if cancel.is_cancelled() || Instant::now() > deadline || bytes > MAX_BYTES {
                return index;
            }
            let name = crate::workspace::files::walk::display_path(entry.path(), root);
            index.paths.push(name.clone());
            if let Some(grammar) = Grammar::for_file(&name)
                && let Some(text) = files::read_source(entry.path())
            {
                bytes += text.len();
                let is_test = roles::is_test(&name) || roles::sets_up_tests(&name);
                index.sources.push(IndexedFile {
                    items: code::items(&grammar, &text),
                    tests_from: is_test.then_some(0).or(roles::start_of_inline_tests(&text)),
                    name,
                    text: text.into(),
                });
            }
        }
        index.is_complete = true;
        index
    }

    /// The definitions with this name, which may be given as `Class.method`.
    pub fn definitions_of(&self, name: &str) -> Vec<Listing> {
        let (owner, name) = name.rsplit_once('.').unwrap_or(("", name));
        let mut found = Vec::new();
        for file in &self.sources {
            // Rust's `impl` blocks bear the name of their type.
            let is_impl = |item: &Item| file.line(item.head).trim_start().starts_with("impl");
            let is_meant = |item: &&Item| {
                item.name == name && (owner.is_empty() || item.owner == owner) && !is_impl(item)
            };
            found.extend(
                file.items
                    .iter()
                    .filter(is_meant)
                    .map(|item| file.listing(item)),
            );
        }
        found
    }

    /// Whether a prompt names a file of a known type, such as `a.py`, that is not there. A word that
    /// the project's code holds, as it may `os.path`, is taken for code.
    pub fn lacks_file_named_in(&self, prompt: &str) -> bool {
        let types = TypesBuilder::new().add_defaults().select("all").build();
        let types = types.expect("the crate's own list is valid");
        let is_file_name = |word: &str| {
            types.matched(word, false).is_whitelist()
                && !self.sources.iter().any(|file| file.text.contains(word))
        };
        let exists = |name: &str| self.paths.iter().any(|it| Path::new(it).ends_with(name));
        let mut words = Query::of(prompt).paths.into_iter();
        self.is_complete && words.any(|word| is_file_name(&word) && !exists(&word))
    }

    /// The names of the functions and the containers outside the tests.
    pub fn names(&self) -> impl Iterator<Item = &str> {
        self.sources.iter().flat_map(|file| {
            let code = file.items.iter().filter(|item| !file.is_test(item));
            code.filter(|item| matches!(item.kind, ItemKind::Function | ItemKind::Container))
                .map(|item| item.name.as_str())
        })
    }

    /// The files whose code holds a name, in the language of the file that defines it.
    pub fn files_that_may_use(&self, name: &str, defined_in: &str) -> Vec<String> {
        let family = |file: &str| match Grammar::for_file(file).map(|grammar| grammar.name) {
            Some("TypeScript" | "TSX") => Some("JavaScript"),
            other => other,
        };
        let uses_name = |file: &&IndexedFile| {
            let mut uses = file.items.iter().flat_map(|item| &item.uses);
            words::holds(&file.text, name) && uses.any(|(used, _)| used == name)
        };
        let files = self
            .sources
            .iter()
            .filter(uses_name)
            .map(|file| file.name.clone());
        files
            .filter(|file| family(file) == family(defined_in))
            .collect()
    }
}

impl IndexedFile {
    pub fn is_test(&self, item: &Item) -> bool {
        self.tests_from.is_some_and(|row| item.rows.start >= row)
    }

    pub fn line(&self, row: usize) -> &str {
        self.text.lines().nth(row).unwrap_or_default()
    }

    /// An item with only the start of a long docstring, and under the first line of its class.
    pub fn listing(&self, item: &Item) -> Listing {
        let lines: Vec<&str> = self.text.lines().collect();
        let mut rows: Vec<usize> = item.rows.clone().collect();
        if let Some(docstring) = &item.docstring {
            let mut bytes = 0;
            rows.retain(|row| {
                let is_inner = docstring.contains(row) && row + 1 != docstring.end;
                bytes += if is_inner { lines[*row].len() } else { 0 };
                !is_inner || bytes <= DOCSTRING_BYTES || *row == docstring.start
            });
        }
        let mut shown: Vec<&str> = rows
            .iter()
            .filter_map(|row| lines.get(*row).copied())
            .collect();
        let holds_item = |it: &&Item| it.depth < item.depth && it.rows.contains(&item.head);
        if let Some(class) = self.items.iter().rfind(holds_item)
            && lines[class.head].starts_with("class ")
            && lines[class.head].ends_with(':')
        {
            shown.insert(0, lines[class.head]);
        }
        Listing {
            file: self.name.clone(),
            text: shown.join("\n"),
        }
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn only_the_name_of_a_file_that_is_not_there_is_lacking() {
        let root = tempfile::tempdir().unwrap();
        std::fs::write(root.path().join("a.py"), "import os.path\n").unwrap();
        let index = Index::read(root.path(), &CancellationToken::new());
        assert!(index.lacks_file_named_in("Write hello.sh"));
        for prompt in ["Change a.py", "Use os.path", "Call json.loads"] {
            assert!(!index.lacks_file_named_in(prompt), "{prompt}");
        }
    }
}
