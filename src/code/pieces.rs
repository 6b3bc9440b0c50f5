//! Cuts any text file into pieces that can be ranked and shown.
//!
//! A language that has a grammar is cut into its items. In any other, definitions are known by what
//! their first lines look like. Text with none, such as settings or prose, is cut into paragraphs.

use std::ops::Range;
use std::sync::LazyLock;

use regex::Regex;

use super::{Grammar, ItemKind, items};

/// A longer definition is cut into pieces, so that the piece which matters can be shown.
const MAX_PIECE_BYTES: usize = 1000;

const COMMENT_MARKS: &[&str] = &["//", "/*", "*", "#", "@", "--"];
const CONTAINER_WORDS: &[&str] = &[
    "class",
    "impl",
    "trait",
    "interface",
    "mod",
    "module",
    "namespace",
    "enum",
    "struct",
];
const CONTROL_WORDS: &[&str] = &["if", "for", "while", "switch", "catch", "with", "return"];

static DEFINITION: LazyLock<Regex> = LazyLock::new(|| {
    let pattern = r"(?x-u)
        # A keyword after any modifiers: `pub async fn run(`
        ^[\ \t]{0,8}
            (?:(?:pub(?:\([a-z]+\))?|export|default|async|unsafe|static|abstract|final
                |public|private|protected)\ )*
            (?:fn|def|class|struct|enum|trait|impl|mod|interface|type|func|fun|function
                |module|namespace)[\ <]
        # An arrow function: `const run = async (`
        | ^(?:export\ )?const\ \w+\ =\ (?:async\ )?\(
        # A method in Java or C#: `    public void run(`
        | ^[\ \t]{1,4}(?:public|private|protected)\ [\w<>\[\],\ ]+\(
        # A function in C or C++: `int main(void) {`
        | ^[a-zA-Z_][\w:<>*&\ ]*[\ *&][\w:]+\([\w\ ,*&:<>\[\]]*\)\ ?\{?$
        # A Markdown heading: `## Usage`
        | ^\#{2,3}\ (?u:\S)";
    Regex::new(pattern).expect("the pattern is valid")
});

/// A method with no keyword, as in JavaScript, or a shell function: `  async total(items) {`
static BARE_FUNCTION: LazyLock<Regex> = LazyLock::new(|| {
    let pattern = r"(?-u)^[ \t]{0,4}(?:(?:async|static|get|set) )*(\w+) ?\([\w ,=.:]*\)[\w :<>]*\{";
    Regex::new(pattern).expect("the pattern is valid")
});

/// A constant or a setting, at the start of its line: `export const LIMIT = 3`
static CONSTANT: LazyLock<Regex> = LazyLock::new(|| {
    let pattern = r"(?x-u)
        ^(?:(?:pub(?:\([a-z]+\))?|export|const|static|let|var|val|readonly)\ )*
        (\w+)\ *(?::[\w\ &'<>\[\],;:|]+)?=
        | ^\#define\ (\w+)";
    Regex::new(pattern).expect("the pattern is valid")
});

/// The name in the first line of a definition: after its keyword, or else before its parameters.
static NAME: LazyLock<Regex> = LazyLock::new(|| {
    let pattern = r"(?x-u)
        \b(?:fn|def|class|struct|enum|trait|impl|mod|interface|type|func|fun|function|module
            |namespace|const)\ (?:\([\w\ *\[\],]*\)\ |self\.)?(\w+)
        | (\w+)\(";
    Regex::new(pattern).expect("the pattern is valid")
});

#[derive(Clone, Debug, PartialEq)]
pub struct Piece {
    /// It is empty for text that defines nothing.
    pub name: String,
    /// The name of the type that a method belongs to. It is empty at the top of a file.
    pub owner: String,
    /// Its lines, counted from 0, with the comments above it.
    pub lines: Range<usize>,
}

/// Whether a line begins a function, a type or a section.
pub(super) fn is_definition(line: &str) -> bool {
    DEFINITION.is_match(line)
}

/// Whether a text only opens a type or declares a module, and so tells nothing by itself.
pub fn is_bare_head(text: &str) -> bool {
    let is_one_line = !text.contains('\n');
    is_one_line && is_definition(text) && is_container(text) && !text.ends_with('}')
}

/// Cuts a file into pieces that do not overlap.
pub fn split(file_name: &str, source: &str) -> Vec<Piece> {
    let lines: Vec<&str> = source.lines().collect();
    let found = match Grammar::for_file(file_name) {
        Some(grammar) => starts_of_items(&grammar, source, &lines),
        None => starts_by_look(&lines),
    };
    let mut starts = vec![Start::default()];
    for mut start in found {
        start.line = start_of_comments(&lines, start.line);
        while starts.last().is_some_and(|last| last.line >= start.line) {
            starts.pop();
        }
        starts.push(start);
    }
    let mut pieces = Vec::new();
    for (index, start) in starts.iter().enumerate() {
        let end = starts.get(index + 1).map_or(lines.len(), |next| next.line);
        let ranges = cut_to_size(&lines, start.line..end).into_iter();
        pieces.extend(ranges.map(|lines| Piece {
            name: start.name.clone(),
            owner: start.owner.clone(),
            lines,
        }));
    }
    pieces
}

#[derive(Default)]
struct Start {
    line: usize,
    name: String,
    owner: String,
}

/// A class's fields stay with its first line, and statements with those directly above them.
fn starts_of_items(grammar: &Grammar, source: &str, lines: &[&str]) -> Vec<Start> {
    let mut items = items(grammar, source);
    items.retain(|item| match item.kind {
        ItemKind::Function | ItemKind::Container => true,
        ItemKind::Value => item.depth == 0,
        _ => item.depth == 0 && follows_blank(lines, item.rows.start),
    });
    let starts = items.into_iter().map(|item| Start {
        line: item.rows.start,
        name: item.name,
        owner: item.owner,
    });
    starts.collect()
}

fn starts_by_look(lines: &[&str]) -> Vec<Start> {
    let mut starts = Vec::new();
    let mut last_outer_name = "";
    // What is indented further than the open function belongs to it.
    let mut function_indent = None;
    for (number, line) in lines.iter().enumerate() {
        let indent = line.len() - line.trim_start().len();
        if line.trim().is_empty() || function_indent.is_some_and(|outer| indent > outer) {
            continue;
        }
        let name = if is_definition(line) || is_bare_function(line) {
            function_indent = (!is_container(line)).then_some(indent);
            name_in(line)
        } else if let Some(name) = first_group(&CONSTANT, line) {
            function_indent = None;
            name
        } else if indent == 0 && follows_blank(lines, number) && !follows_heading(lines, number) {
            function_indent = None;
            ""
        } else {
            continue;
        };
        if indent == 0 {
            last_outer_name = name;
        }
        starts.push(Start {
            line: number,
            name: name.to_owned(),
            owner: if indent == 0 { "" } else { last_outer_name }.to_owned(),
        });
    }
    starts
}

fn follows_blank(lines: &[&str], number: usize) -> bool {
    number > 0 && lines[number - 1].trim().is_empty()
}

/// Whether a paragraph is the first under a Markdown heading, with which it belongs.
fn follows_heading(lines: &[&str], number: usize) -> bool {
    number >= 2 && lines[number - 2].starts_with("##")
}

fn name_in(line: &str) -> &str {
    // The brackets of `pub(crate)` are not parameters.
    let line = line.trim_start().trim_start_matches("pub(");
    first_group(&NAME, line).unwrap_or_default()
}

fn is_bare_function(line: &str) -> bool {
    first_group(&BARE_FUNCTION, line).is_some_and(|name| !CONTROL_WORDS.contains(&name))
}

/// Whether a definition holds others, as a class does.
fn is_container(line: &str) -> bool {
    let head = line.split(['=', '{', ':']).next().unwrap_or(line);
    let mut head_words =
        head.split(|character: char| !character.is_alphanumeric() && character != '_');
    head_words.any(|word| CONTAINER_WORDS.contains(&word))
}

fn first_group<'a>(pattern: &Regex, line: &'a str) -> Option<&'a str> {
    let groups = pattern.captures(line)?;
    let group = groups.iter().skip(1).flatten().next()?;
    Some(group.as_str())
}

/// The first line of the comments and attributes that stand directly above a line.
fn start_of_comments(lines: &[&str], number: usize) -> usize {
    let above = lines[..number].iter().rev();
    number - above.take_while(|line| is_comment(line)).count()
}

fn is_comment(line: &str) -> bool {
    let line = line.trim_start();
    !line.starts_with("#define") && COMMENT_MARKS.iter().any(|mark| line.starts_with(mark))
}

/// Cuts a range into pieces of a size that can be shown, with no blank line at either end.
fn cut_to_size(lines: &[&str], range: Range<usize>) -> Vec<Range<usize>> {
    let mut pieces: Vec<Range<usize>> = Vec::new();
    let mut bytes = 0;
    for number in range {
        let line = lines[number];
        bytes += line.len() + 1;
        if line.trim().is_empty() {
            continue;
        }
        match pieces.last_mut() {
            Some(piece) if bytes <= MAX_PIECE_BYTES => piece.end = number + 1,
            _ => {
                pieces.push(number..number + 1);
                bytes = line.len() + 1;
            }
        }
    }
    pieces
}

#[cfg(test)]
mod tests {
    use super::*;

    /// Checks each piece, written as its name, its first line and its last.
    #[track_caller]
    fn check(file_name: &str, source: &str, expected: &str) {
        let pieces: Vec<String> = split(file_name, source)
            .iter()
            .map(|piece| {
                format!(
                    "{}:{}-{}",
                    piece.name,
                    piece.lines.start + 1,
                    piece.lines.end
                )
            })
            .collect();
        assert_eq!(pieces.join(" "), expected);
    }

    #[test]
    fn a_class_is_cut_into_its_methods() {
        let python = "class A:\n    x = 1\n\n    def b(self):\n        pass\n";
        check("a.py", python, "A:1-2 b:4-5");
        let script = "class A {\n  b(c) {\n    if (c) {\n    }\n  }\n}\n";
        check("a.js", script, "A:1-1 b:2-6");
        check("a.dart", script, "A:1-1 b:2-6");
        let long_head = "class A {\n  b(\n    c: number,\n  ) {}\n}\n";
        check("a.ts", long_head, "A:1-1 b:2-5");
    }

    #[test]
    fn a_function_keeps_what_is_nested_in_it() {
        check(
            "a.py",
            "def a():\n    def b():\n        pass\n\n    b()\n",
            "a:1-5",
        );
    }

    #[test]
    fn comments_go_with_the_definition_below_them() {
        let rust = "use a;\n\n/// B.\n#[inline]\npub(crate) fn b() {\n}\n";
        check("a.rs", rust, ":1-1 b:3-6");
    }

    #[test]
    fn a_name_is_found_in_a_language_without_a_grammar() {
        check("a", "func (c *Cart) Total() int {", "Total:1-1");
        check("a", "    public int size() {", "size:1-1");
        check("a", "export const run = (a) => {", "run:1-1");
        check(
            "a",
            "A = 1\npub const B: u8 = 2;\n#define C 3",
            "A:1-1 B:2-2 C:3-3",
        );
    }

    #[test]
    fn prose_is_cut_into_paragraphs() {
        check("a.md", "## One\n\nTwo\nthree\n\nFour\n", ":1-4 :6-6");
    }

    #[test]
    fn a_long_function_is_cut_into_pieces() {
        let source = format!("def a():\n{}", "    b(11)\n".repeat(150));
        check("a.py", &source, "a:1-100 a:101-151");
    }
}
