//! Spots a note such as "rest of file unchanged" where code used to be.
//!
//! [`find`] knows the usual phrases, and [`find_by_shape`] needs to know no language.

use std::collections::HashSet;
use std::sync::LazyLock;

use regex::Regex;
use similar::TextDiff;

/// What a comment, or an aside in brackets, begins with.
const COMMENT_STARTS: &[&str] = &[
    "#",
    "//",
    "/*",
    "{/*",
    "<!--",
    "--",
    ";",
    "%",
    "...",
    "…",
    "[",
    "(",
    "<rest",
    "<the rest",
    "\"\"\"",
    "'''",
];

/// A line that does nothing: a comment, a string by itself, an aside with an ellipsis, or `pass`.
static NOTE: LazyLock<Regex> = LazyLock::new(|| {
    let pattern = r#"(?x)^(?:
        (?:pass\s*|\.\.\.\s*)? (?: \#(?:[^a-z\[!]|$) | // | \{?/\* | <!-- | --\  | ;\ ) .*
        | (?:"""|''').+ | "[^"]*\ [^"]*";? | '[^']*\ [^']*';?
        | [(\[<]?(?:\.\.\.|…)(?:[\s)\]>].*)? | [(\[<].*(?:\.\.\.|…)[)\]>]
    )$"#;
    Regex::new(pattern).expect("the pattern is valid")
});
/// A note stands for code if the change around it loses at least this many lines.
const LEAST_LOST_LINES: usize = 2;

/// The words of a comment that can only be standing in for something.
static PLACEHOLDER_PHRASE: LazyLock<Regex> = LazyLock::new(|| {
    let pattern = r"(?x)
        # `rest of the file`
        ^(?:the\ )?(?:rest|remainder)\ of\ (?:the\ |your\ )?
            (?: [a-z]+$
              | (?:[a-z]+\ )?
                (?:file|code|class|function|method|module|implementation|content|config) )
        # `existing code goes here`
        | ^(?:keep\ |your\ |all\ )?(?:the\ )?
            (?:existing|previous|original|remaining|other|unchanged)\ (?:[a-z]+\ )?
            (?:code|content|implementation|functions|methods|imports|lines|tests|logic)
            (?:\ (?:goes\ here|here|above|below|unchanged|omitted|as\ (?:is|before)
                |(?:remains?|stays?)\ .+))?$";
    Regex::new(pattern).expect("the pattern is valid")
});

/// The words that make a placeholder of a comment which begins with an ellipsis.
const WORDS_AFTER_ELLIPSIS: &[&str] = &[
    "existing",
    "rest",
    "other",
    "remaining",
    "previous",
    "same",
    "unchanged",
    "more",
    "and so on",
    "etc",
];

/// The last words of a short placeholder. They also end honest comments, so they count only in a
/// change that shortens the file.
const SUSPECT_ENDINGS: &[&str] = &[
    "unchanged",
    "as before",
    "the same",
    "omitted",
    "for brevity",
];
/// The most words that a comment may have for its ending to count.
const MAX_SUSPECT_WORDS: usize = 6;

/// Finds a new comment that stands for lines which the change removes.
pub fn find<'a>(old: &str, new: &'a str) -> Option<&'a str> {
    let old_lines: HashSet<&str> = old.lines().map(str::trim).collect();
    let new_lines: HashSet<&str> = new.lines().map(str::trim).collect();
    let loses_code = old_lines
        .difference(&new_lines)
        .any(|line| !line.is_empty() && !is_comment(line));
    if !loses_code {
        return None;
    }
    let shortens = new.lines().count() < old.lines().count();
    let drops_most = new.lines().count() * 2 < old.lines().count();
    let stands_for_code = |comment: &str| {
        let is_marked = is_placeholder(comment) && (drops_most || !may_be_heading(comment));
        is_marked || (shortens && has_suspect_ending(comment))
    };
    new.lines()
        .map(str::trim)
        .filter(|line| !old_lines.contains(line))
        .find(|line| comment_in(line, shortens).is_some_and(stands_for_code))
}

/// Finds a new note at a place where lines are lost and nothing else follows in their stead.
pub fn find_by_shape<'a>(old: &str, new: &'a str) -> Option<&'a str> {
    let (old, new) = (filled_lines(old), filled_lines(new));
    let still_there: HashSet<&str> = new.iter().copied().collect();
    let diff = TextDiff::from_slices(&old, &new);
    diff.ops().iter().find_map(|op| {
        let added = &new[op.new_range()];
        let gone = old[op.old_range()]
            .iter()
            .filter(|line| !still_there.contains(**line));
        // Code that is commented out is not lost.
        let is_quoted = |line: &str| added.iter().any(|new| new.ends_with(line));
        let lost = gone
            .filter(|line| !NOTE.is_match(line) && !is_quoted(line))
            .count();
        let written = added.iter().filter(|line| !NOTE.is_match(line)).count();
        let last = added.iter().rfind(|line| **line != "pass")?;
        let is_new_note = NOTE.is_match(last) && !old.contains(last);
        (is_new_note && lost >= written + LEAST_LOST_LINES).then_some(*last)
    })
}

fn filled_lines(text: &str) -> Vec<&str> {
    let lines = text.lines().map(str::trim);
    lines.filter(|line| !line.is_empty()).collect()
}

/// A line's comment. One that follows code is looked at only if the file gets shorter.
fn comment_in(line: &str, shortens: bool) -> Option<&str> {
    if is_comment(line) {
        return Some(line);
    }
    let starts = [" #", " //", " /*"].map(|mark| line.find(mark));
    let start = starts.into_iter().flatten().min()?;
    shortens.then(|| line[start..].trim_start())
}

/// Whether a comment may just title what follows it, as `## Other functions` does.
fn may_be_heading(comment: &str) -> bool {
    let words = words_of(comment);
    let has_ellipsis = comment.contains("...") || comment.contains('…');
    words.starts_with("other ") && words.split(' ').count() == 2 && !has_ellipsis
}

fn is_comment(line: &str) -> bool {
    COMMENT_STARTS.iter().any(|start| line.starts_with(start))
}

fn is_placeholder(comment: &str) -> bool {
    let words = words_of(comment);
    let points_to_more = words.is_empty()
        || WORDS_AFTER_ELLIPSIS
            .iter()
            .any(|word| words.starts_with(word));
    (opens_with_ellipsis(comment) && points_to_more) || PLACEHOLDER_PHRASE.is_match(&words)
}

/// Whether an ellipsis stands between a comment's mark and its first word, as in `// ... more`.
fn opens_with_ellipsis(comment: &str) -> bool {
    // A line that begins with the dots may be Python's ellipsis or JavaScript's spread.
    if comment.starts_with(['.', '[', '(']) {
        return false;
    }
    let before_words = comment
        .split(char::is_alphanumeric)
        .next()
        .unwrap_or_default();
    before_words.contains("...") || before_words.contains('…')
}

fn has_suspect_ending(comment: &str) -> bool {
    let words = words_of(comment);
    let is_short = words.split(' ').count() <= MAX_SUSPECT_WORDS;
    is_short && SUSPECT_ENDINGS.iter().any(|ending| words.ends_with(ending))
}

/// Gives a comment in lower case, without the punctuation around it.
fn words_of(comment: &str) -> String {
    comment
        .trim_matches(|c: char| !c.is_alphanumeric())
        .to_lowercase()
}

#[cfg(test)]
mod tests {
    use super::{find, find_by_shape};

    const THREE_LINES: &str = "one()\ntwo()\nthree()\n";

    /// Checks whether each line is a placeholder, in a change from `old` to `kept` and that line.
    #[track_caller]
    fn check(old: &str, kept: &str, cases: &[(&str, bool)]) {
        for &(line, is_placeholder) in cases {
            let new = format!("{kept}    {line}\n");
            assert_eq!(find(old, &new), is_placeholder.then_some(line), "{line:?}");
        }
    }

    #[test]
    fn a_phrase_that_stands_for_code_is_found() {
        let cases = [
            ("// rest of file unchanged", true),
            ("# The rest of the class", true),
            ("/* existing code goes here */", true),
            ("<!-- previous content -->", true),
            ("[other methods remain as they were]", true),
        ];
        check(THREE_LINES, "one()\ntwo()\n", &cases);
    }

    #[test]
    fn an_ellipsis_counts_only_in_a_comment_that_points_to_more() {
        let cases = [
            ("// ...", true),
            ("# … more handlers", true),
            ("// ... then retry", false),
            ("...", false),
            ("...rest,", false),
            ("[...others]", false),
        ];
        check(THREE_LINES, "one()\n", &cases);
    }

    #[test]
    fn a_note_in_the_place_of_code_is_found_in_any_spelling() {
        for note in [
            r#""""... rest of file unchanged ...""""#,
            "# der Rest bleibt gleich",
            "// 其余代码保持不变",
            "'as it was before'",
            "(snip…)",
            "...",
            "pass  # etc",
        ] {
            let new = format!("one()\n{note}\n");
            assert_eq!(find_by_shape(THREE_LINES, &new), Some(note));
        }
    }

    #[test]
    fn code_may_be_deleted_commented_out_or_shortened_under_a_comment() {
        for new in [
            "one()\n",
            "one()\n# two()\n# three()\n",
            "# All in one.\nall()\n",
        ] {
            assert_eq!(find_by_shape(THREE_LINES, new), None, "{new}");
        }
    }

    #[test]
    fn an_honest_comment_is_accepted() {
        let cases = [
            ("// Existing code relies on this order.", false),
            ("# If the key is absent, the map is left unchanged", false),
        ];
        check(THREE_LINES, "one()\n", &cases);
    }

    #[test]
    fn a_suspect_ending_counts_only_if_the_file_gets_shorter() {
        check(THREE_LINES, "one()\n", &[("// helpers omitted", true)]);
        check(
            THREE_LINES,
            "one()\ntwo()\n",
            &[("// helpers omitted", false)],
        );
    }

    #[test]
    fn a_placeholder_is_found_in_any_form_when_most_lines_go() {
        let cases = [
            ("pass  # ... rest of file unchanged", true),
            ("<rest of file unchanged>", true),
            ("# ... and so on", true),
            ("## Other functions", true),
            ("done()  # It is the last step.", false),
        ];
        check(THREE_LINES, "", &cases);
    }

    #[test]
    fn a_heading_is_accepted_when_little_is_lost() {
        check(THREE_LINES, "one()\n", &[("## Other functions", false)]);
    }

    #[test]
    fn nothing_is_found_if_no_code_is_lost() {
        check(
            "one()\n\n// A note.\n",
            "one()\n",
            &[("// rest of file", false)],
        );
    }

    #[test]
    fn a_comment_that_was_there_before_is_accepted() {
        check(
            "one()\n// rest of file\n",
            "",
            &[("// rest of file", false)],
        );
    }
}
