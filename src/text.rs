//! Small text helpers: clipping, safe display, and the marks that editors add to files.

use std::borrow::Cow;

use encoding_rs::{Encoding, UTF_8};

/// The byte order mark, with which some editors begin a file.
pub const BOM: char = '\u{feff}';

/// The Jaro-Winkler similarity above which one word is taken for a mistyping of another.
const TYPO_SIMILARITY: f64 = 0.8;
/// Mistral's templates demand that a call's id be exactly this many letters or digits.
const ID_LENGTH: usize = 9;
/// Markdown needs at least this many backticks to open a code block.
const FENCE_BACKTICKS: usize = 3;

/// Decodes text that is only to be read, and says whether any of it was lost. A byte order mark
/// wins over the `declared` name of an encoding, and that over UTF-8.
pub fn decode<'a>(bytes: &'a [u8], declared: Option<&str>) -> (Cow<'a, str>, bool) {
    let declared = declared.and_then(|name| Encoding::for_label(name.as_bytes()));
    let (text, _, is_lossy) = declared.unwrap_or(UTF_8).decode(bytes);
    (text, is_lossy)
}

/// Text without a byte order mark, and with LF line endings.
pub fn plain(text: &str) -> Cow<'_, str> {
    let text = text.strip_prefix(BOM).unwrap_or(text);
    if text.contains("\r\n") {
        text.replace("\r\n", "\n").into()
    } else {
        text.into()
    }
}

/// Whether most lines end in CRLF.
pub fn is_crlf(text: &str) -> bool {
    let crlf_endings = text.matches("\r\n").count();
    let all_endings = text.matches('\n').count();
    crlf_endings * 2 > all_endings
}

/// `text` with the byte order mark and the line endings of `model`.
pub fn dress_like(text: &str, model: &str) -> String {
    let text = plain(text);
    let text = if is_crlf(model) {
        text.replace('\n', "\r\n")
    } else {
        text.into_owned()
    };
    if model.starts_with(BOM) {
        format!("{BOM}{text}")
    } else {
        text
    }
}

/// The number of the line that holds the byte at `offset`, counted from 1.
pub fn line_of(text: &str, offset: usize) -> usize {
    let before = &text[..text.floor_char_boundary(offset)];
    before.matches('\n').count() + 1
}

pub fn indent_of(line: &str) -> &str {
    &line[..line.len() - line.trim_start().len()]
}

/// Keeps at most `bytes` of the start, and marks the cut with an ellipsis.
pub fn clip(text: &str, bytes: usize) -> Cow<'_, str> {
    if text.len() <= bytes {
        text.into()
    } else {
        format!("{}…", &text[..text.floor_char_boundary(bytes)]).into()
    }
}

/// Keeps at most `bytes`, half from each end, and says in between how much is left out.
pub fn clip_middle(text: &str, bytes: usize) -> Cow<'_, str> {
    if text.len() <= bytes {
        return text.into();
    }
    let head = &text[..text.floor_char_boundary(bytes / 2)];
    let tail = &text[text.ceil_char_boundary(text.len() - bytes / 2)..];
    let left_out = text.len() - head.len() - tail.len();
    format!("{head}[… {left_out} bytes left out …]{tail}").into()
}

/// Spells out the characters that could hide or reorder what a person reads.
pub fn visible(text: &str) -> Cow<'_, str> {
    if !text.contains(can_mislead) {
        return text.into();
    }
    let mut spelled_out = String::with_capacity(text.len());
    for character in text.chars() {
        if can_mislead(character) {
            spelled_out += &format!("<U+{:04X}>", u32::from(character));
        } else {
            spelled_out.push(character);
        }
    }
    spelled_out.into()
}

/// Whether a character is unseen itself, or changes how the text around it is shown.
fn can_mislead(character: char) -> bool {
    match character {
        '\n' | '\t' => false,
        // These have no width.
        '\u{200b}' | '\u{2060}'..='\u{2065}' | BOM => true,
        // These separate lines and paragraphs.
        '\u{2028}' | '\u{2029}' => true,
        // These set the direction of writing.
        '\u{61c}' | '\u{200e}' | '\u{200f}' => true,
        '\u{202a}'..='\u{202e}' | '\u{2066}'..='\u{2069}' => true,
        _ => character.is_control(),
    }
}

/// The text as [`visible`] gives it, with a sign in place of each line break.
pub fn one_line(text: &str) -> String {
    visible(text).replace('\n', " ⏎ ")
}

/// A run of at least `least` backticks that is longer than any run in `text`.
fn backticks(text: &str, least: usize) -> String {
    let runs = text.split(|character| character != '`');
    let longest_run = runs.map(str::len).max().unwrap_or(0);
    "`".repeat(least.max(longest_run + 1))
}

/// A Markdown code span that nothing in `text` can end.
pub fn code(text: &str) -> String {
    let marks = backticks(text, 1);
    let padding = if text.contains('`') { " " } else { "" };
    format!("{marks}{padding}{}{padding}{marks}", one_line(text))
}

/// A Markdown code block that nothing in `text` can end.
pub fn fence(text: &str) -> String {
    let marks = backticks(text, FENCE_BACKTICKS);
    format!("{marks}\n{}\n{marks}", text.trim_end_matches('\n'))
}

/// Like [`fence`], with the name of a language. Markdown's own fences need a longer one around them.
pub fn fence_as(language: &str, text: &str) -> String {
    let marks = backticks(text, FENCE_BACKTICKS + usize::from(language == "md"));
    format!(
        "{marks}{language}\n{}\n{marks}",
        text.trim_end_matches('\n')
    )
}

/// Gives a line as a terminal would leave it: with no escape codes, and with only what the last
/// carriage return wrote.
pub fn as_on_screen(bytes: &[u8]) -> String {
    const ESCAPE: char = '\x1b';

    let bytes = bytes.strip_suffix(b"\n").unwrap_or(bytes);
    let last_written = bytes
        .rsplit(|&byte| byte == b'\r')
        .find(|part| !part.is_empty())
        .unwrap_or_default();
    let line = String::from_utf8_lossy(last_written).replace('\0', "");
    if !line.contains(ESCAPE) {
        return line;
    }
    // The line is stripped between its tabs, because stripping would remove them too.
    let columns: Vec<String> = line
        .split('\t')
        .map(strip_ansi_escapes::strip_str)
        .collect();
    columns.join("\t")
}

/// A list of at most `most` names, and the number of the others.
pub fn some_of(mut names: Vec<String>, most: usize) -> String {
    let others = names.len().saturating_sub(most);
    names.truncate(most);
    match others {
        0 => names.join(", "),
        _ => format!("{} and {others} more", names.join(", ")),
    }
}

/// The option that a mistyped word most likely meant.
pub fn closest<'a>(word: &str, options: impl IntoIterator<Item = &'a str>) -> Option<&'a str> {
    let word = word.to_lowercase();
    options
        .into_iter()
        .map(|option| (strsim::jaro_winkler(&word, option), option))
        .filter(|(similarity, _)| *similarity > TYPO_SIMILARITY)
        .max_by(|(one, _), (other, _)| one.total_cmp(other))
        .map(|(_, option)| option)
}

/// A random id, of a form that every chat template accepts for a tool call.
pub fn new_id() -> String {
    std::iter::repeat_with(fastrand::alphanumeric)
        .take(ID_LENGTH)
        .collect()
}

/// Whether a character is of a script that has no spaces between words, or is its punctuation.
pub fn is_unspaced(character: char) -> bool {
    matches!(character, '\u{e00}'..='\u{e7f}' | '\u{3000}'..='\u{9fff}' | '\u{ac00}'..='\u{d7af}' | '\u{ff00}'..='\u{ffef}')
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn plain_text_has_no_editor_marks() {
        for (text, expected) in [
            ("\u{feff}a\n", "a\n"),
            ("a\r\nb\r\n", "a\nb\n"),
            ("a\rb", "a\rb"),
            ("a\u{feff}", "a\u{feff}"),
        ] {
            assert_eq!(plain(text), expected, "{text:?}");
        }
    }

    #[test]
    fn the_majority_decides_the_line_ending() {
        for (text, expected) in [
            ("", false),
            ("a\r\n", true),
            ("a\r\nb\n", false),
            ("a\r\nb\r\nc\n", true),
        ] {
            assert_eq!(is_crlf(text), expected, "{text:?}");
        }
    }

    #[test]
    fn a_text_takes_the_marks_of_its_model() {
        for (text, model, expected) in [
            ("a\n", "x\r\n", "a\r\n"),
            ("a\r\n", "x\r\n", "a\r\n"),
            ("a\r\n", "x\n", "a\n"),
            ("a\n", "\u{feff}x\n", "\u{feff}a\n"),
            ("\u{feff}a\n", "x\n", "a\n"),
        ] {
            assert_eq!(dress_like(text, model), expected, "{text:?}, {model:?}");
        }
    }

    #[test]
    fn lines_are_counted_from_one() {
        for (offset, expected) in [(0, 1), (1, 1), (2, 2), (3, 2), (5, 3), (99, 3)] {
            assert_eq!(line_of("a\né\nb", offset), expected, "offset {offset}");
        }
    }

    #[test]
    fn clipping_keeps_whole_characters() {
        for (text, bytes, expected) in [("abc", 3, "abc"), ("abc", 2, "ab…"), ("aé", 2, "a…")]
        {
            assert_eq!(clip(text, bytes), expected);
        }
    }

    #[test]
    fn clipping_the_middle_counts_what_is_left_out() {
        for (text, bytes, expected) in [
            ("abcd", 4, "abcd"),
            ("abcdefgh", 4, "ab[… 4 bytes left out …]gh"),
            ("aéxéb", 4, "a[… 5 bytes left out …]b"),
            ("abc", 0, "[… 3 bytes left out …]"),
        ] {
            assert_eq!(clip_middle(text, bytes), expected);
        }
    }

    #[test]
    fn misleading_characters_are_spelled_out() {
        for (text, expected) in [
            ("\x1b[2J", "<U+001B>[2J"),
            ("a\rb", "a<U+000D>b"),
            ("\u{9b}", "<U+009B>"),
            ("a\u{200b}b", "a<U+200B>b"),
            ("\u{2028}\u{202e}", "<U+2028><U+202E>"),
            ("\u{2060}\u{2069}", "<U+2060><U+2069>"),
            ("\u{feff}", "<U+FEFF>"),
        ] {
            assert_eq!(visible(text), expected);
        }
    }

    #[test]
    fn ordinary_characters_are_left_alone() {
        for text in ["a\tb\n", "größer 日本語", "👩\u{200d}💻"] {
            assert_eq!(visible(text), text);
        }
    }

    #[test]
    fn nothing_ends_a_code_span_early() {
        for (text, expected) in [
            ("a", "`a`"),
            ("`a", "`` `a ``"),
            ("a``b", "``` a``b ```"),
            ("a\nb", "`a ⏎ b`"),
        ] {
            assert_eq!(code(text), expected);
        }
    }

    #[test]
    fn nothing_ends_a_code_block_early() {
        for (text, expected) in [("a\n\n", "```\na\n```"), ("```", "````\n```\n````")] {
            assert_eq!(fence(text), expected);
        }
    }

    #[test]
    fn only_a_similar_option_is_suggested() {
        for (word, expected) in [
            ("locl", Some("local")),
            ("REMOTE", Some("remote")),
            ("xyz", None),
        ] {
            assert_eq!(closest(word, ["local", "remote"]), expected, "{word}");
        }
    }

    #[test]
    fn an_id_is_nine_letters_or_digits() {
        let id = new_id();
        assert_eq!(id.len(), 9);
        assert!(id.bytes().all(|byte| byte.is_ascii_alphanumeric()));
    }
}
