//! Parses source code with tree-sitter, and lists its errors or its names.

use std::ops::{Range, RangeInclusive};
use std::time::{Duration, Instant};

use tree_sitter::{Language, Node, ParseOptions, ParseState, Parser, Tree};

use super::python_indent;

/// A parse that takes longer is given up.
const MAX_PARSE_TIME: Duration = Duration::from_secs(1);
const PYTHON: &str = "Python";

pub struct Grammar {
    pub name: &'static str,
    language: Language,
}

pub struct SyntaxError {
    /// The lines that it spans, counted from 0.
    pub rows: RangeInclusive<usize>,
    pub what: &'static str,
}

impl Grammar {
    /// A `.h` file gets none, because it may well be C++.
    pub fn for_file(file_name: &str) -> Option<Self> {
        let (_, extension) = file_name.rsplit_once('.')?;
        let (name, language) = match extension {
            "py" | "pyi" => (PYTHON, tree_sitter_python::LANGUAGE),
            "js" | "jsx" | "mjs" | "cjs" => ("JavaScript", tree_sitter_javascript::LANGUAGE),
            "ts" | "mts" | "cts" => ("TypeScript", tree_sitter_typescript::LANGUAGE_TYPESCRIPT),
            "tsx" => ("TSX", tree_sitter_typescript::LANGUAGE_TSX),
            "rs" => ("Rust", tree_sitter_rust::LANGUAGE),
            "go" => ("Go", tree_sitter_go::LANGUAGE),
            "c" => ("C", tree_sitter_c::LANGUAGE),
            "java" => ("Java", tree_sitter_java::LANGUAGE),
            _ => return None,
        };
        Some(Self {
            name,
            language: language.into(),
        })
    }

    /// The errors in order. Gives `None` if the parse took too long.
    pub fn errors_in(&self, source: &str) -> Option<Vec<SyntaxError>> {
        let tree = self.parse(source)?;
        let root = tree.root_node();
        if root.has_error() || !self.is_python() {
            return Some(innermost_errors(root));
        }
        let misplaced = python_indent::first_misplaced(root, source);
        let error = misplaced.map(|line| SyntaxError {
            rows: line.row..=line.row,
            what: line.what,
        });
        Some(error.into_iter().collect())
    }

    fn is_python(&self) -> bool {
        self.name == PYTHON
    }

    /// Where the code uses a name. Strings and comments that hold it do not count.
    pub fn uses_of(&self, name: &str, source: &str) -> Vec<Range<usize>> {
        let Some(tree) = self.parse(source) else {
            return Vec::new();
        };
        let names = descendants(tree.root_node()).filter(is_name);
        let ranges = names.map(|node| node.byte_range());
        ranges
            .filter(|range| source[range.clone()] == *name)
            .collect()
    }

    pub(super) fn parse(&self, source: &str) -> Option<Tree> {
        let mut parser = Parser::new();
        parser.set_language(&self.language).ok()?;
        let started = Instant::now();
        let mut is_late = |_: &ParseState| started.elapsed() > MAX_PARSE_TIME;
        let options = ParseOptions::new().progress_callback(&mut is_late);
        let mut text_from = |offset: usize, _| source.as_bytes().get(offset..).unwrap_or_default();
        parser.parse_with_options(&mut text_from, None, Some(options))
    }
}

/// A node and all below it, in the order of the text. It does not recurse.
pub(super) fn descendants(top: Node) -> impl Iterator<Item = Node> {
    let mut cursor = top.walk();
    let mut is_done = false;
    std::iter::from_fn(move || {
        let node = (!is_done).then(|| cursor.node())?;
        if !cursor.goto_first_child() {
            while !is_done && !cursor.goto_next_sibling() {
                is_done = !cursor.goto_parent();
            }
        }
        Some(node)
    })
}

pub(super) fn is_name(node: &Node) -> bool {
    node.kind().contains("identifier") && node.child_count() == 0
}

/// Finds the faulty nodes that hold no other. It does not recurse, since a tree may be very deep.
fn innermost_errors(root: Node) -> Vec<SyntaxError> {
    let mut errors = Vec::new();
    let mut cursor = root.walk();
    let mut pending = vec![root];
    while let Some(node) = pending.pop() {
        let children = node.children(&mut cursor);
        let faulty: Vec<Node> = children.filter(is_faulty).collect();
        if faulty.is_empty() && is_faulty(&node) {
            errors.push(SyntaxError {
                rows: node.start_position().row..=node.end_position().row,
                what: if node.is_missing() {
                    "something is missing"
                } else {
                    "invalid syntax"
                },
            });
        }
        pending.extend(faulty.into_iter().rev());
    }
    errors
}

fn is_faulty(node: &Node) -> bool {
    node.has_error() || node.is_error() || node.is_missing()
}
