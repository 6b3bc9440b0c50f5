//! Puts whole functions into a file, each in the place of the one with its name. Pure.
//!
//! A small model is far better at writing a function anew than at quoting the lines to change. So
//! it sends just that function, as a file's whole content or as the new text of a misquoted edit.

use std::ops::Range;

use super::code::{Function, Grammar};
use crate::text;

/// A larger file is not parsed for this. No small model works on one.
const MAX_BYTES: usize = 64 << 10;

/// A file with some functions written anew.
pub struct Merged {
    pub text: String,
    /// The functions that took the place of others.
    pub replaced: Vec<String>,
    /// The functions that the file did not have. They now stand at its end.
    pub added: Vec<String>,
    /// The text that the replaced functions had before.
    pub old_text: String,
}

/// Gives `None` unless `written` holds whole functions, and beside them only lines of the file.
pub fn merge(name: &str, file: &str, written: &str) -> Option<Merged> {
    if file.len() + written.len() > MAX_BYTES {
        return None;
    }
    let grammar = Grammar::for_file(name)?;
    let plain_file = text::plain(file);
    // Mixed line endings could not be kept through a merge.
    if text::dress_like(&plain_file, file) != file {
        return None;
    }
    let written = text::plain(written);
    let old = Source::parse(&grammar, &plain_file)?;
    let new = Source::parse(&grammar, &written)?;
    if new.functions.is_empty() || !new.other_lines().all(|line| old.has_line(line)) {
        return None;
    }

    let mut merged = Merged {
        text: String::new(),
        replaced: Vec::new(),
        added: Vec::new(),
        old_text: String::new(),
    };
    let mut replacements = Vec::new();
    let mut additions = Vec::new();
    for function in &new.functions {
        let lines = &new.lines[function.rows.clone()];
        new.only_function(&function.name)?;
        if !old.defines(&function.name) {
            additions.push(added_lines(lines)?);
            merged.added.push(function.name.clone());
            continue;
        }
        let place = old.only_function(&function.name)?;
        let old_lines = &old.lines[place.rows.clone()];
        if grammar.is_python() && !is_whole_in_python(lines, old_lines) {
            return None;
        }
        replacements.push((place.rows.clone(), indent_like(lines, old_lines[0])?));
        merged.replaced.push(function.name.clone());
        merged.old_text += &(old_lines.join("\n") + "\n");
    }

    let text = assemble(&old.lines, replacements, additions);
    if !grammar.errors_in(&text)?.is_empty() {
        return None;
    }
    merged.text = text::dress_like(&text, file);
    Some(merged)
}

/// A text's lines and its functions.
struct Source<'a> {
    lines: Vec<&'a str>,
    functions: Vec<Function>,
}

impl<'a> Source<'a> {
    fn parse(grammar: &Grammar, text: &'a str) -> Option<Self> {
        Some(Self {
            lines: text.split('\n').collect(),
            functions: grammar.functions_in(text)?,
        })
    }

    /// The lines outside any function, but for blank ones.
    fn other_lines(&self) -> impl Iterator<Item = &str> {
        let is_in_function = |row| self.functions.iter().any(|it| it.rows.contains(&row));
        let rows = (0..self.lines.len()).filter(move |row| !is_in_function(*row));
        rows.map(|row| self.lines[row].trim())
            .filter(|line| !line.is_empty())
    }

    fn has_line(&self, line: &str) -> bool {
        self.lines.iter().any(|own| own.trim() == line)
    }

    fn defines(&self, name: &str) -> bool {
        self.functions.iter().any(|function| function.name == name)
    }

    /// The function of this name, unless there are several.
    fn only_function(&self, name: &str) -> Option<&Function> {
        let mut named = self.functions.iter().filter(|it| it.name == name);
        named.next().filter(|_| named.next().is_none())
    }
}

/// In Python the first few lines of a function are a valid function too. So a text counts as whole
/// only if it ends as the old function did, or with a `return` that nothing could follow.
fn is_whole_in_python(lines: &[&str], old_lines: &[&str]) -> bool {
    let last = lines[lines.len() - 1];
    if last.trim() == old_lines[old_lines.len() - 1].trim() {
        return true;
    }
    let body = lines[1..].iter().filter(|line| !line.trim().is_empty());
    let body_indent = body.map(|line| indent_of(line).len()).min();
    last.trim_start().starts_with("return ") && Some(indent_of(last).len()) == body_indent
}

/// The lines of a new function. A method gives `None`, since its place is not the file's end.
fn added_lines(lines: &[&str]) -> Option<Vec<String>> {
    let is_method = !indent_of(lines[0]).is_empty() || lines[0].contains("(self");
    if is_method {
        return None;
    }
    Some(lines.iter().map(|line| line.to_string()).collect())
}

fn indent_of(line: &str) -> &str {
    &line[..line.len() - line.trim_start().len()]
}

/// Shifts lines so that the first is indented as `model` is.
fn indent_like(lines: &[&str], model: &str) -> Option<Vec<String>> {
    let own_indent = indent_of(lines[0]);
    let shift = |line: &&str| {
        if line.trim().is_empty() {
            return Some(String::new());
        }
        let rest = line.strip_prefix(own_indent)?;
        Some(format!("{}{rest}", indent_of(model)))
    };
    lines.iter().map(shift).collect()
}

fn assemble(
    old_lines: &[&str],
    mut replacements: Vec<(Range<usize>, Vec<String>)>,
    additions: Vec<Vec<String>>,
) -> String {
    let mut lines: Vec<String> = old_lines.iter().map(|line| line.to_string()).collect();
    replacements.sort_by_key(|(rows, _)| rows.start);
    for (rows, new_lines) in replacements.into_iter().rev() {
        lines.splice(rows, new_lines);
    }
    let mut text = lines.join("\n");
    for function in additions {
        text = format!("{}\n\n{}\n", text.trim_end(), function.join("\n"));
    }
    text
}

#[cfg(test)]
mod tests {
    use super::merge;

    const PYTHON: &str = "import os\n\ndef a():\n    x = 1\n    return x\n\ndef b():\n    pass\n";

    fn merged(name: &str, file: &str, written: &str) -> Option<String> {
        merge(name, file, written).map(|merged| merged.text)
    }

    #[test]
    fn a_function_takes_the_place_of_its_namesake() {
        let expected = PYTHON.replace("    x = 1\n    return x", "    return 2");
        let written = "import os\ndef a():\n    return 2";
        assert_eq!(merged("m.py", PYTHON, written), Some(expected));
    }

    #[test]
    fn a_new_function_goes_to_the_end() {
        let written = "def c():\n    return 3\n";
        let expected = format!("{PYTHON}\n{written}");
        assert_eq!(merged("m.py", PYTHON, written), Some(expected));
    }

    #[test]
    fn a_method_gets_the_indentation_of_its_place() {
        let file = "impl A {\n    fn b() -> u8 {\n        1\n    }\n}\n";
        let written = "fn b() -> u8 {\n    2\n}";
        assert_eq!(merged("m.rs", file, written), Some(file.replace('1', "2")));
    }

    #[test]
    fn line_endings_with_a_byte_order_mark_are_kept() {
        let file = "\u{feff}// é\r\nfunction a() {\r\n  return 1;\r\n}\r\n";
        let written = "function a() {\n  return 2;\n}\n";
        assert_eq!(merged("m.js", file, written), Some(file.replace('1', "2")));
    }

    #[test]
    fn an_exported_function_is_a_function_too() {
        let file = "export function a() {\n  return 1;\n}\n";
        let written = "export function a() {\n  return 2;\n}\n";
        assert_eq!(merged("m.js", file, written), Some(file.replace('1', "2")));
    }

    #[test]
    fn the_first_lines_of_a_python_function_are_not_a_whole_one() {
        assert_eq!(merged("m.py", PYTHON, "def a():\n    x = 2\n"), None);
    }

    #[test]
    fn new_text_beside_the_functions_has_no_certain_place() {
        let written = "import re\ndef a():\n    return 2\n";
        assert_eq!(merged("m.py", PYTHON, written), None);
    }

    #[test]
    fn a_name_that_two_types_define_is_not_guessed() {
        let file = "class A:\n    def b(self):\n        return 1\n\
                    class C:\n    def b(self):\n        return 2\n";
        assert_eq!(merged("m.py", file, "def b(self):\n    return 3"), None);
    }

    #[test]
    fn a_function_that_shares_its_line_is_not_replaced() {
        let file = "let n = 1; function a() { return 1; }\n";
        assert_eq!(merged("m.js", file, "function a() { return 2; }"), None);
    }
}
