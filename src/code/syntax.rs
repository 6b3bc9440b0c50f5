//! Finds the syntax errors that a change has added to a file. Pure, but slow for a large file.

use std::collections::HashSet;
use std::ops::RangeInclusive;

use super::data;
use super::grammar::Grammar;
use crate::text;

/// A larger source file is not parsed.
const MAX_SOURCE_BYTES: usize = 512 << 10;
const MAX_REPORTED: usize = 3;
/// The most bytes that are quoted of a line.
const MAX_QUOTED_BYTES: usize = 120;

/// A warning for the model, if the file called `name` has errors in `new` that `old` did not have.
pub fn warning(name: &str, old: Option<&str>, new: &str) -> Option<String> {
    let errors = added_errors(name, old, new)?;
    Some(format!("Warning: the file does not parse as {errors}"))
}

/// The language's name, followed by the errors in `new` that `old` did not have.
pub fn added_errors(name: &str, old: Option<&str>, new: &str) -> Option<String> {
    let old = old.map(text::plain);
    let new = text::plain(new);
    match Grammar::for_file(name) {
        Some(grammar) => added_to_code(&grammar, old.as_deref().unwrap_or_default(), &new),
        None => added_to_data(name, old.as_deref(), &new),
    }
}

fn added_to_data(name: &str, old: Option<&str>, new: &str) -> Option<String> {
    let error = data::error_in(name, new)?;
    if old.is_some_and(|old| data::error_in(name, old).is_some()) {
        return None;
    }
    Some(error)
}

/// A grammar does not know every macro or dialect. So errors count as added only if there are more
/// than before, and only on lines that had none.
fn added_to_code(grammar: &Grammar, old: &str, new: &str) -> Option<String> {
    if old.len().max(new.len()) > MAX_SOURCE_BYTES {
        return None;
    }
    let errors = grammar.errors_in(new)?;
    if errors.is_empty() {
        return None;
    }
    let old_errors = grammar.errors_in(old)?;
    if errors.len() <= old_errors.len() {
        return None;
    }
    let old_rows: Vec<&str> = old.split('\n').collect();
    let rows: Vec<&str> = new.split('\n').collect();
    let mut faulty_before = HashSet::new();
    for error in &old_errors {
        faulty_before.insert(old_rows[*error.rows.start()].trim());
    }
    let same_rows = old_rows.iter().zip(&rows).take_while(|(a, b)| a == b);
    let first_changed = same_rows.count();

    let mut reports: Vec<String> = errors
        .iter()
        .filter(|error| !faulty_before.contains(rows[*error.rows.start()].trim()))
        .map(|error| report(error.what, likeliest_row(&error.rows, first_changed), &rows))
        .collect();
    reports.dedup();
    reports.truncate(MAX_REPORTED);
    if reports.is_empty() {
        return None;
    }
    Some(format!("{}.\n{}", grammar.name, reports.join("\n")))
}

/// The row to blame for an error. One that spans the change was most likely made there.
fn likeliest_row(rows: &RangeInclusive<usize>, first_changed: usize) -> usize {
    if rows.contains(&first_changed) {
        first_changed
    } else {
        *rows.start()
    }
}

fn report(what: &str, row: usize, rows: &[&str]) -> String {
    let quoted = text::clip(rows[row].trim_end(), MAX_QUOTED_BYTES);
    format!("Line {}, {what}: {}", row + 1, text::code(&quoted))
}

#[cfg(test)]
mod tests {
    use super::warning;

    #[test]
    fn a_new_error_is_reported_in_every_language() {
        let table = [
            ("a.py", "def f():\n    return g(1)\n"),
            ("a.js", "function f() {\n  return g(1);\n}\n"),
            ("a.jsx", "const a = <b />;\nconst c = g(1);\n"),
            ("a.ts", "let a: number;\nconst c = <number>g(1);\n"),
            ("a.tsx", "const a: B = <b />;\nconst c = g(1);\n"),
            ("a.rs", "fn f() {\n    g(1);\n}\n"),
            ("a.go", "package a\nvar b = g(1)\n"),
            ("a.c", "int f(void) {\n  return g(1);\n}\n"),
            ("A.java", "class A {\n  int b = g(1);\n}\n"),
        ];
        for (name, sound) in table {
            assert_eq!(warning(name, None, sound), None, "{name}");
            let broken = sound.replace("g(1)", "g(1");
            let said = warning(name, Some(sound), &broken).expect(name);
            assert!(said.contains("does not parse"), "{said}");
            assert!(said.contains("Line 2, ") && said.contains("g(1"), "{said}");
        }
    }

    #[test]
    fn an_error_that_was_there_before_is_not_reported() {
        let old = "fn f() { g(1; }\n";
        let new = format!("fn e() {{}}\n{old}");
        assert_eq!(warning("a.rs", Some(old), &new), None);
    }

    #[test]
    fn an_error_beside_an_old_one_is_reported_alone() {
        let old = "fn f() { g(1; }\nfn h() { i(2); }\n";
        let said = warning("a.rs", Some(old), &old.replace("2)", "2")).unwrap();
        assert!(
            said.contains("Line 2") && !said.contains("Line 1"),
            "{said}"
        );
    }

    #[test]
    fn a_huge_file_is_not_parsed() {
        assert_eq!(warning("a.py", None, &"(\n".repeat(300_000)), None);
    }

    #[test]
    fn wrong_indentation_in_python_is_reported() {
        for source in [
            "a = 1\n  b = 2\n",
            " a = 1\n",
            "def f():\nreturn 1\n",
            "def f():\n    a = 1\n     b = 2\n",
            "if a:\n    b\n  c\n",
            "def f():\n    # Nothing.\n",
        ] {
            assert!(warning("a.py", None, source).is_some(), "{source:?}");
        }
    }

    #[test]
    fn free_indentation_in_python_raises_no_alarm() {
        for source in [
            "a = [\n      1,\n  2]\nb = {1:\n2}\n",
            "a = 1 + \\\n      2\nb = 'x' \\\n  'y'\n",
            "def f():  # Why:\n        # Far.\n  '''a:\n     b\nc'''\n  return 1\n",
            "if a: b\nelse:\n\tc\n\n\n@d\nclass E: ...\n",
            "match a:\n  case 1:\n      b\n  case _: c\n",
            "\u{feff}if a:\r\n    b = f'{c:>{d}}('\r\ne\r\n",
        ] {
            assert_eq!(warning("a.py", None, source), None, "{source:?}");
        }
    }
}
