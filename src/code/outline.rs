//! Lists the definitions in a source file, for a reader who has only its start.

use super::pieces::is_definition;
use super::{Grammar, Item, ItemKind, items};
use crate::text;

/// The most bytes that are shown of one definition.
const MAX_TITLE_BYTES: usize = 60;

/// Lists the definitions with their line numbers, thinned out evenly to at most about `bytes`.
/// The result is empty if the text has no definitions.
pub fn of(file_name: &str, source: &str, bytes: usize) -> String {
    let entries: Vec<String> = titles(file_name, source)
        .into_iter()
        .map(|(row, title)| format!("\n{}: {}", row + 1, text::clip(&title, MAX_TITLE_BYTES)))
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

/// Each definition's row, and its title.
fn titles(file_name: &str, source: &str) -> Vec<(usize, String)> {
    let lines: Vec<&str> = source.lines().collect();
    let Some(grammar) = Grammar::for_file(file_name) else {
        let heads = lines.iter().enumerate().filter(|(_, it)| is_definition(it));
        return heads.map(|(row, it)| (row, title(it).into())).collect();
    };
    // Of the values, only types are worth a line.
    let is_listed = |item: &&Item| match item.kind {
        ItemKind::Function | ItemKind::Container => true,
        ItemKind::Value => is_definition(lines[item.head]),
        _ => false,
    };
    // A test's name lies among the arguments of a call.
    let with_name = |item: &Item| match title(lines[item.head]) {
        title if title.contains(&item.name) => (item.head, title.to_owned()),
        title => (item.head, format!("{title} {}", item.name)),
    };
    let items = items(&grammar, source);
    items.iter().filter(is_listed).map(with_name).collect()
}

/// Shortens the line of a definition to what names it.
fn title(line: &str) -> &str {
    without_parameters(line)
        .trim()
        .trim_end_matches([':', '{', ' '])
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
            assert_eq!(
                of("a", line, 1000),
                expected.unwrap_or_default(),
                "{line:?}"
            );
        }
    }

    #[test]
    fn definitions_are_found_in_a_language_without_a_grammar() {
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
            ("## ✔️ Types", Some("## ✔️ Types")),
        ]);
    }

    #[test]
    fn methods_with_long_heads_and_tests_are_listed() {
        let source = "export class Service {\n  async find(\n    id: string,\n  ) {}\n}\n\
            const limit = 3;\n\
            describe('Service', () => {\n  it('finds one', async () => {});\n});\n";
        assert_eq!(
            of("a.ts", source, 1000),
            "\nOutline:\n1: export class Service\n2: async find\n7: describe Service\n8: it finds one"
        );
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
            of("a", source, 16),
            "\nOutline (1 in 2 definitions):\n1: fn a\n5: fn c"
        );
    }
}
