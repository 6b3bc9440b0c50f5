//! Recognises a rewrite whose line breaks were escaped twice, so that it is one long line. Pure.

use std::collections::HashSet;

const SPELT_OUT: &str = "\\n";

/// Whether `new` would replace a text of several lines by one that has `\n` for its line breaks.
pub fn is_flattened(old: &str, new: &str) -> bool {
    let has_lost_its_lines = old.trim().contains('\n') && !new.trim().contains('\n');
    if !has_lost_its_lines || !new.contains(SPELT_OUT) {
        return false;
    }
    repeats_an_old_line(old, new) || count_outside_strings(new) > 1
}

fn repeats_an_old_line(old: &str, new: &str) -> bool {
    let old_lines: HashSet<&str> = old.lines().filter(|line| !line.trim().is_empty()).collect();
    new.split(SPELT_OUT).any(|piece| old_lines.contains(piece))
}

/// Counts the `\n` that stand between no quotes. Those in a string are honest.
fn count_outside_strings(line: &str) -> usize {
    let mut count = 0;
    let mut open_quote = None;
    let mut characters = line.chars();
    while let Some(c) = characters.next() {
        match c {
            '\\' => {
                let escaped = characters.next();
                count += usize::from(escaped == Some('n') && open_quote.is_none());
            }
            _ if open_quote == Some(c) => open_quote = None,
            '"' | '\'' | '`' if open_quote.is_none() => open_quote = Some(c),
            _ => {}
        }
    }
    count
}

#[cfg(test)]
mod tests {
    use super::is_flattened;

    const OLD: &str = "# It's old\nrun()\n";

    #[test]
    fn spelt_out_line_breaks_are_recognised() {
        for new in [r"a = 1\nb = 2\n", r"# It's new\nrun()\n", "a\\nb\\nc\n"] {
            assert!(is_flattened(OLD, new), "{new}");
        }
    }

    #[test]
    fn honest_escapes_are_let_through() {
        for new in [
            r#"print("a\nb\n")"#,
            r#"{"a":"\"\n\n"}"#,
            r"C:\new",
            "a\\n\nb\\n",
        ] {
            assert!(!is_flattened(OLD, new), "{new}");
        }
    }
}
