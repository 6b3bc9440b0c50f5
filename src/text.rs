//! Small text helpers: clipping, safe display, and the marks that editors add to files.

use std::borrow::Cow;

pub const BOM: char = '\u{feff}';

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
    text.matches("\r\n").count() * 2 > text.matches('\n').count()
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

/// At most about `bytes` of the start.
pub fn clip(text: &str, bytes: usize) -> Cow<'_, str> {
    if text.len() <= bytes {
        text.into()
    } else {
        format!("{}…", &text[..text.floor_char_boundary(bytes)]).into()
    }
}

/// At most about `bytes`, from both ends.
pub fn clip_middle(text: &str, bytes: usize) -> Cow<'_, str> {
    if text.len() <= bytes {
        return text.into();
    }
    let (head, tail) = (
        text.floor_char_boundary(bytes / 2),
        text.ceil_char_boundary(text.len() - bytes / 2),
    );
    format!(
        "{}[… {} bytes left out …]{}",
        &text[..head],
        tail - head,
        &text[tail..]
    )
    .into()
}

/// Spells out the characters that could hide or reorder what a person reads.
pub fn visible(text: &str) -> Cow<'_, str> {
    let hides = |c: char| {
        (c.is_control() && c != '\n' && c != '\t')
            || matches!(c, '\u{61c}' | '\u{200b}' | '\u{200e}' | '\u{200f}' | '\u{2028}'..='\u{202e}' | '\u{2060}'..='\u{2069}' | BOM)
    };
    if !text.contains(hides) {
        return text.into();
    }
    text.chars()
        .map(|c| {
            if hides(c) {
                format!("<U+{:04X}>", c as u32)
            } else {
                c.into()
            }
        })
        .collect()
}

pub fn one_line(text: &str) -> String {
    visible(text).replace('\n', " ⏎ ")
}

fn backticks(text: &str, least: usize) -> String {
    "`".repeat(
        text.split(|c| c != '`')
            .map(|run| run.len() + 1)
            .max()
            .unwrap_or(0)
            .max(least),
    )
}

/// A Markdown code span that nothing in `text` can end.
pub fn code(text: &str) -> String {
    let (marks, pad) = (
        backticks(text, 1),
        if text.contains('`') { " " } else { "" },
    );
    format!("{marks}{pad}{}{pad}{marks}", one_line(text))
}

/// A Markdown code block that nothing in `text` can end.
pub fn fence(text: &str) -> String {
    let marks = backticks(text, 3);
    format!("{marks}\n{}\n{marks}", text.trim_end_matches('\n'))
}

/// The option that a mistyped word most likely meant.
pub fn closest<'a>(word: &str, options: impl IntoIterator<Item = &'a str>) -> Option<&'a str> {
    let scored = options
        .into_iter()
        .map(|option| (strsim::jaro_winkler(&word.to_lowercase(), option), option));
    scored
        .filter(|(score, _)| *score > 0.8)
        .max_by(|a, b| a.0.total_cmp(&b.0))
        .map(|(_, option)| option)
}

/// Nine letters or digits, which is what Mistral's templates demand of a call's id.
pub fn new_id() -> String {
    std::iter::repeat_with(fastrand::alphanumeric)
        .take(9)
        .collect()
}
