//! Keeps pasted text from acting as a command or a mention. Pure.
//!
//! Each sign that could act gets an invisible mark when it is pasted. The mark is part of the sign's
//! grapheme, so it stays with it through any editing, and in the history.

use std::sync::LazyLock;

use regex::Regex;

/// The combining grapheme joiner.
const MARK: char = '\u{34f}';

static SIGN: LazyLock<Regex> =
    LazyLock::new(|| Regex::new(r"(?m)^\s*[!/！／]|[@＠]").expect("the pattern is valid"));
static MARKS: LazyLock<Regex> =
    LazyLock::new(|| Regex::new(&format!("([!/@！／＠]){MARK}+")).expect("the pattern is valid"));

pub fn is_sign(character: char) -> bool {
    SIGN.is_match(&character.to_string())
}

pub fn mark(pasted: &str) -> String {
    SIGN.replace_all(pasted, format!("${{0}}{MARK}"))
        .into_owned()
}

pub fn without_marks(text: &str) -> String {
    MARKS.replace_all(text, "$1").into_owned()
}

/// Whether a text begins with a sign that was pasted.
pub fn begins(text: &str) -> bool {
    text.chars().nth(1) == Some(MARK)
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn marks_leave_no_trace() {
        let text = "! a/b\n  /c d! @e \u{34f}";
        assert_eq!(without_marks(&mark(&mark(text))), text);
    }

    #[test]
    fn a_later_line_stays_pasted_when_the_first_is_erased() {
        let marked = mark("Why?\n  !rm a");
        assert!(begins(marked.lines().last().unwrap().trim()));
    }
}
