//! Spots a comment such as "rest of file unchanged" where code used to be. Pure.

use std::collections::HashSet;
use std::sync::LazyLock;

use regex::Regex;

const MARKS: &[&str] = &[
    "#", "//", "/*", "{/*", "<!--", "--", ";", "%", "...", "…", "[", "(",
];

/// The words of a comment that can only be standing in for something.
static STANDS_IN: LazyLock<Regex> = LazyLock::new(|| {
    let pattern = r"(?x)
        ^(?:the\ )?(?:rest|remainder)\ of\ (?:the\ |your\ )?
            (?: [a-z]+$ | (?:[a-z]+\ )?(?:file|code|class|function|method|module|implementation|content|config) )
        | ^(?:keep\ |your\ |all\ )?(?:the\ )?(?:existing|previous|original|remaining|other|unchanged)\ (?:[a-z]+\ )?
            (?:code|content|implementation|functions|methods|imports|lines|tests|logic)
            (?:\ (?:goes\ here|here|above|below|unchanged|omitted|as\ (?:is|before)|(?:remains?|stays?)\ .+))?$";
    Regex::new(pattern).expect("the pattern is valid")
});

/// These also end honest comments, so they count only in a change that shortens the file.
const ENDINGS: &[&str] = &[
    "unchanged",
    "as before",
    "the same",
    "omitted",
    "for brevity",
];

fn is_comment(line: &str) -> bool {
    MARKS.iter().any(|mark| line.starts_with(mark))
}

fn stands_in(comment: &str, shortens: bool) -> bool {
    let is_word = |c: char| c.is_alphanumeric();
    let words = comment.trim_matches(|c| !is_word(c)).to_lowercase();
    let lead = comment.split(is_word).next().unwrap_or_default();
    // A line that begins with the dots may be Python's ellipsis or JavaScript's spread.
    let trails_off =
        !lead.starts_with(['.', '[', '(']) && (lead.contains("...") || lead.contains('…'));
    let kept = [
        "existing",
        "rest",
        "other",
        "remaining",
        "previous",
        "same",
        "unchanged",
        "more",
    ];
    (trails_off && (words.is_empty() || kept.iter().any(|word| words.starts_with(word))))
        || STANDS_IN.is_match(&words)
        || (shortens
            && words.split(' ').count() <= 6
            && ENDINGS.iter().any(|ending| words.ends_with(ending)))
}

/// A new comment that stands for lines which the change removes.
pub fn find<'a>(old: &str, new: &'a str) -> Option<&'a str> {
    let before: HashSet<&str> = old.lines().map(str::trim).collect();
    let after: HashSet<&str> = new.lines().map(str::trim).collect();
    let loses_code = before
        .difference(&after)
        .any(|line| !line.is_empty() && !is_comment(line));
    let shortens = new.lines().count() < old.lines().count();
    let mut added = new
        .lines()
        .map(str::trim)
        .filter(|line| loses_code && is_comment(line) && !before.contains(line));
    added.find(|comment| stands_in(comment, shortens))
}
