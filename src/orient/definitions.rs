//! Cuts a file into its definitions, by what they look like in the common languages. Pure.
//!
//! Text with no definitions, such as settings or prose, is cut into its paragraphs.

use std::ops::Range;
use std::sync::LazyLock;

use regex::Regex;

use super::words;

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
        | ^\#{2,3}\ \w";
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
pub struct Definition<'a> {
    /// It is empty for text that defines nothing.
    pub name: &'a str,
    /// The name of the type that a method belongs to. It is empty at the top of a file.
    pub owner: &'a str,
    /// Its lines, counted from 0, with the comments above it.
    pub lines: Range<usize>,
}

/// Whether a line begins a function, a type or a section.
pub fn is_definition(line: &str) -> bool {
    DEFINITION.is_match(line)
}

/// Whether a text only opens a type or declares a module, and so tells nothing by itself.
pub fn is_bare_head(text: &str) -> bool {
    let is_one_line = !text.contains('\n');
    is_one_line && is_definition(text) && is_container(text) && !text.ends_with('}')
}

/// Cuts the lines of a file into pieces that do not overlap.
pub fn split<'a>(lines: &[&'a str]) -> Vec<Definition<'a>> {
    let starts = find_starts(lines);
    let mut pieces = Vec::new();
    let mut last_outer_name = "";
    for (index, start) in starts.iter().enumerate() {
        let is_indented = lines
            .get(start.line)
            .is_some_and(|line| line.starts_with([' ', '\t']));
        if !is_indented {
            last_outer_name = start.name;
        }
        let owner = if is_indented { last_outer_name } else { "" };
        let end = starts.get(index + 1).map_or(lines.len(), |next| next.line);
        for range in cut_to_size(lines, start.line..end) {
            pieces.push(Definition {
                name: start.name,
                owner,
                lines: range,
            });
        }
    }
    pieces
}

struct Start<'a> {
    line: usize,
    name: &'a str,
}

fn find_starts<'a>(lines: &[&'a str]) -> Vec<Start<'a>> {
    let mut starts = vec![Start { line: 0, name: "" }];
    // What is indented further than the open function belongs to it.
    let mut function_indent = None;
    for (number, line) in lines.iter().enumerate() {
        let indent = line.len() - line.trim_start().len();
        if line.trim().is_empty() || function_indent.is_some_and(|outer| indent > outer) {
            continue;
        }
        let follows_blank = number > 0 && lines[number - 1].trim().is_empty();
        let name = if is_definition(line) || is_bare_function(line) {
            function_indent = (!is_container(line)).then_some(indent);
            name_in(line)
        } else if let Some(name) = first_group(&CONSTANT, line) {
            function_indent = None;
            name
        } else if indent == 0 && follows_blank && !follows_heading(lines, number) {
            function_indent = None;
            ""
        } else {
            continue;
        };
        let line = start_of_comments(lines, number);
        while starts.last().is_some_and(|last| last.line >= line) {
            starts.pop();
        }
        starts.push(Start { line, name });
    }
    starts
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
    let mut head_words = head.split(|character| !words::is_in_identifier(character));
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
    fn check(source: &str, expected: &str) {
        let lines: Vec<&str> = source.lines().collect();
        let pieces: Vec<String> = split(&lines)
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
        check(python, "A:1-2 b:4-5");
        let script = "class A {\n  b(c) {\n    if (c) {\n    }\n  }\n}\n";
        check(script, "A:1-1 b:2-6");
    }

    #[test]
    fn a_function_keeps_what_is_nested_in_it() {
        check("def a():\n    def b():\n        pass\n\n    b()\n", "a:1-5");
    }

    #[test]
    fn comments_go_with_the_definition_below_them() {
        let rust = "use a;\n\n/// B.\n#[inline]\npub(crate) fn b() {\n}\n";
        check(rust, ":1-1 b:3-6");
    }

    #[test]
    fn a_name_is_found_in_the_common_languages() {
        check("func (c *Cart) Total() int {", "Total:1-1");
        check("    public int size() {", "size:1-1");
        check("export const run = (a) => {", "run:1-1");
        check(
            "A = 1\npub const B: u8 = 2;\n#define C 3",
            "A:1-1 B:2-2 C:3-3",
        );
    }

    #[test]
    fn prose_is_cut_into_paragraphs() {
        check("## One\n\nTwo\nthree\n\nFour\n", ":1-4 :6-6");
    }

    #[test]
    fn a_long_function_is_cut_into_pieces() {
        let source = format!("def a():\n{}", "    b(11)\n".repeat(150));
        check(&source, "a:1-100 a:101-151");
    }
}
