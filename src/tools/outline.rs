//! Lists the definitions in a source file, by what they look like in the common languages. Pure.

use std::borrow::Cow;

use crate::{orient, text};

/// The most bytes that are shown of one definition.
const MAX_TITLE_BYTES: usize = 60;

/// Lists the definitions with their line numbers, thinned out evenly to at most about `bytes`.
/// The result is empty if the text has no definitions.
pub fn of(source: &str, bytes: usize) -> String {
    let entries: Vec<String> = source
        .lines()
        .enumerate()
        .filter(|(_, line)| orient::is_definition(line))
        .map(|(index, line)| format!("\n{}: {}", index + 1, title(line)))
        .collect();
    if entries.is_empty() {
        return String::new();
    }
    let total_bytes: usize = entries.iter().map(String::len).sum();
    let step = total_bytes.div_ceil(bytes.max(1));
    let shown: String = entries.into_iter().step_by(step).collect();
    if step == 1 {
        format!("\nOutline:{shown}")
    } else {
        format!("\nOutline (1 in {step} definitions):{shown}")
    }
}

/// Shortens the line of a definition to what names it.
fn title(line: &str) -> Cow<'_, str> {
    let title = without_parameters(line)
        .trim()
        .trim_end_matches([':', '{', ' ']);
    text::clip(title, MAX_TITLE_BYTES)
}

/// Cuts a line where its parameters begin. The brackets of `pub(crate)` or of a Go receiver are
/// not parameters.
fn without_parameters(line: &str) -> &str {
    let signature = line.split(" {").next().unwrap_or(line);
    signature
        .match_indices('(')
        .map(|(at, _)| &signature[..at])
        .find(|before| !before.ends_with(' ') && !before.ends_with("pub"))
        .unwrap_or(line)
}

#[cfg(test)]
mod tests {
    use super::of;

    /// Checks the title that each line gets in an outline, if it is listed at all.
    #[track_caller]
    fn check(cases: &[(&str, Option<&str>)]) {
        for &(line, title) in cases {
            let expected = title.map(|title| format!("\nOutline:\n1: {title}"));
            assert_eq!(of(line, 1000), expected.unwrap_or_default(), "{line:?}");
        }
    }

    #[test]
    fn definitions_are_found_in_the_common_languages() {
        check(&[
            ("pub async fn run(a: u8) {", Some("pub async fn run")),
            ("impl<T> Stack<T> {", Some("impl<T> Stack<T>")),
            ("class Cart:", Some("class Cart")),
            ("    def total(self):", Some("def total")),
            (
                "export const run = (a) => {",
                Some("export const run = (a) =>"),
            ),
            ("    public int size() {", Some("public int size")),
            ("static int main(void) {", Some("static int main")),
            ("## Usage", Some("## Usage")),
        ]);
    }

    #[test]
    fn other_lines_are_left_out() {
        check(&[
            ("", None),
            ("    run(a);", None),
            ("// fn run() {", None),
            ("# A comment", None),
            ("            fn deeply_nested() {", None),
        ]);
    }

    #[test]
    fn brackets_before_the_name_are_kept() {
        check(&[
            ("pub(crate) fn run(a: u8) {", Some("pub(crate) fn run")),
            ("func (c *Cart) Total() int {", Some("func (c *Cart) Total")),
        ]);
    }

    #[test]
    fn a_long_title_is_clipped() {
        let line = format!("fn {}()", "a".repeat(100));
        let title = format!("fn {}…", "a".repeat(57));
        check(&[(&line, Some(&title))]);
    }

    #[test]
    fn an_outline_that_does_not_fit_is_thinned_evenly() {
        let source = "fn a()\n\nfn b()\n\nfn c()\n\nfn d()\n";
        assert_eq!(
            of(source, 16),
            "\nOutline (1 in 2 definitions):\n1: fn a\n5: fn c"
        );
    }
}
