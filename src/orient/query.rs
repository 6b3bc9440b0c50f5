//! What a prompt asks about: its words, its identifiers, its quotations and its paths. Pure.

use std::path::Path;
use std::sync::LazyLock;

use regex::Regex;

use super::words;
use crate::host::system::Spelling;

/// Of a longer prompt, such as one with a pasted log, half of this is read at each end.
const MAX_PROMPT_BYTES: usize = 8 << 10;
/// Terms and phrases together must fit the 64 bits that the scan keeps for a file.
const MAX_TERMS: usize = 40;
const MAX_PHRASES: usize = 12;
const MAX_PATHS: usize = 20;

static QUOTATION: LazyLock<Regex> = LazyLock::new(|| {
    let pattern = r#"`([^`\n]+)`|"([^"\n]+)"|“([^”\n]+)”|(?:^|[ (])'([^'\n]+)'"#;
    Regex::new(pattern).expect("the pattern is valid")
});
const QUOTATION_BYTES: std::ops::RangeInclusive<usize> = 3..=100;

#[derive(Debug, Default)]
pub struct Query {
    /// The stems of the words that matter.
    pub terms: Vec<String>,
    /// Identifiers and quotations, which count only as they are spelled.
    pub phrases: Vec<String>,
    /// Every word as it was typed, since a plain one may be the name of a definition.
    pub spellings: Vec<String>,
    /// The words that may be a file's name or path.
    pub paths: Vec<String>,
}

impl Query {
    pub fn of(prompt: &str) -> Self {
        let prompt = &ends_of(prompt);
        let mut query = Self::default();
        for word in words::split(prompt) {
            if word.len() > 1 && !words::is_stop_word(word) {
                add(&mut query.terms, &words::stem(word), MAX_TERMS);
            }
        }
        for quotation in QUOTATION.captures_iter(prompt) {
            let (_, [quoted]) = quotation.extract();
            let quoted = quoted.trim().trim_end_matches("()");
            if QUOTATION_BYTES.contains(&quoted.len()) {
                add(&mut query.phrases, quoted, MAX_PHRASES);
            }
        }
        for word in prompt.split(|character| !words::is_in_identifier(character)) {
            if word.len() < 2 || words::is_stop_word(word) {
                continue;
            }
            query.spellings.push(word.to_owned());
            if is_spelled_as_code(word, prompt) {
                add(&mut query.phrases, word, MAX_PHRASES);
            }
        }
        let with_slashes = Path::new(prompt).with_slashes();
        for word in with_slashes.split(|character| !is_in_path(character)) {
            let path = word.trim_end_matches('.').trim_start_matches("./");
            if looks_like_path(path) {
                add(&mut query.paths, path, MAX_PATHS);
            }
        }
        query
    }

    pub fn is_empty(&self) -> bool {
        self.terms.is_empty() && self.phrases.is_empty() && self.paths.is_empty()
    }

    /// The place in `terms` of the term that a word is a form of.
    pub fn term_of(&self, word: &str) -> Option<usize> {
        // Stemming is slow, and few words begin as a term does.
        if word.is_ascii() && !self.terms.iter().any(|term| begins_with(word, term)) {
            return None;
        }
        let stem = words::stem(word);
        self.terms.iter().position(|term| *term == stem)
    }

    /// The phrases that are one name each.
    pub fn identifiers(&self) -> impl Iterator<Item = &str> {
        let phrases = self.phrases.iter().map(String::as_str);
        phrases.filter(|phrase| phrase.chars().all(words::is_in_identifier))
    }
}

fn ends_of(prompt: &str) -> String {
    if prompt.len() <= MAX_PROMPT_BYTES {
        return prompt.to_owned();
    }
    let head = &prompt[..prompt.floor_char_boundary(MAX_PROMPT_BYTES / 2)];
    let tail = &prompt[prompt.ceil_char_boundary(prompt.len() - MAX_PROMPT_BYTES / 2)..];
    format!("{head}\n{tail}")
}

fn add(list: &mut Vec<String>, item: &str, most: usize) {
    if list.len() < most && !list.iter().any(|known| known == item) {
        list.push(item.to_owned());
    }
}

fn begins_with(word: &str, term: &str) -> bool {
    let start = word.get(..term.len());
    start.is_some_and(|start| start.eq_ignore_ascii_case(term))
}

/// Whether a word is a compound name, or is followed by a bracket as in a call.
fn is_spelled_as_code(word: &str, prompt: &str) -> bool {
    words::split(word).count() > 1 || prompt.contains(&format!("{word}("))
}

fn is_in_path(character: char) -> bool {
    character.is_alphanumeric() || "_-./+~".contains(character)
}

/// Whether a word is like `a.py`, `bin/run`, `README` or `Makefile`.
fn looks_like_path(word: &str) -> bool {
    let is_capitals = word.len() > 3 && word.chars().all(char::is_uppercase);
    let is_tool_file = word.starts_with(char::is_uppercase) && word.ends_with("file");
    word.contains(['.', '/']) || is_capitals || is_tool_file
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn small_talk_asks_about_nothing() {
        for prompt in ["Hello!", "yes, go ahead", "Continue.", "Thanks, that works"] {
            assert!(Query::of(prompt).is_empty(), "{prompt}");
        }
    }

    #[test]
    fn phrases_are_what_is_quoted_or_spelled_as_code() {
        for (prompt, expected) in [
            (
                "Rename get_user to fetchUser",
                &["get_user", "fetchUser"][..],
            ),
            ("It prints \"no such row\"", &["no such row"]),
            ("Why is `total()` slow? And mean(x)?", &["total", "mean"]),
            ("It's the user's turn", &[]),
        ] {
            assert_eq!(Query::of(prompt).phrases, expected);
        }
    }

    #[test]
    fn paths_lose_the_punctuation_around_them() {
        let query = Query::of("See ./src/a.py:12, (`b.md`) and the Makefile. Then c.rs.");
        assert_eq!(query.paths, ["src/a.py", "b.md", "Makefile", "c.rs"]);
    }
}
