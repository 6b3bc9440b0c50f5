//! Keeps a chat control token in a file or a tool's output from acting as one.
//!
//! Servers tokenize `<|im_end|>` in message text as the real token. So the model is shown
//! `<¦|im_end|>`, and the mark is taken out of whatever it writes back. Text that already has such
//! a mark gets one more, so nothing is lost.

use std::borrow::Cow;

const MARK: char = '¦';

/// How many bytes after its `<` a token with bars must end.
const MAX_TOKEN_LENGTH: usize = 64;

/// The tokens that are not of the form `<|word|>`.
const OTHER_TOKENS: &[&str] = &[
    "<start_of_turn>",
    "<end_of_turn>",
    "<bos>",
    "<eos>",
    "<tool_call>",
    "</tool_call>",
    "<tool_response>",
    "</tool_response>",
    "<think>",
    "</think>",
    "</s>",
    "[INST]",
    "[/INST]",
    "[SYSTEM_PROMPT]",
    "[/SYSTEM_PROMPT]",
    "[TOOL_CALLS]",
    "[TOOL_RESULTS]",
    "[/TOOL_RESULTS]",
    "[AVAILABLE_TOOLS]",
    "[/AVAILABLE_TOOLS]",
];

/// Adds a mark to each control token, in text that goes to the model.
pub fn raise(text: &str) -> Cow<'_, str> {
    change_marks(text, |marks| marks + 1)
}

/// Takes a mark out of each control token, in text that comes from the model.
pub fn lower(text: &str) -> Cow<'_, str> {
    change_marks(text, |marks| marks.saturating_sub(1))
}

/// The start of a text that can be lowered now. The rest may become a marked token when more comes.
pub fn settled_length(text: &str) -> usize {
    let Some(bracket) = text.rfind(['<', '[']) else {
        return text.len();
    };
    let rest = &text[bracket + 1..];
    let is_open = !rest.contains(['>', ']']) && rest.len() < MAX_TOKEN_LENGTH;
    if rest.is_empty() || (rest.starts_with(MARK) && is_open) {
        return bracket;
    }
    text.len()
}

/// Copies `text`, with `new_count` deciding how many marks follow the bracket of each token.
fn change_marks(text: &str, new_count: impl Fn(usize) -> usize) -> Cow<'_, str> {
    let mut changed = String::new();
    let mut copied = 0;
    // Every request passes its whole history through here, so the scan must be fast.
    for at in memchr::memchr2_iter(b'<', b'[', text.as_bytes()) {
        let marks_start = at + 1;
        let bracket = &text[at..marks_start];
        let after_marks = text[marks_start..].trim_start_matches(MARK);
        if !is_token(bracket, after_marks) {
            continue;
        }
        let marks_end = text.len() - after_marks.len();
        let marks = (marks_end - marks_start) / MARK.len_utf8();
        changed += &text[copied..marks_start];
        changed.extend(std::iter::repeat_n(MARK, new_count(marks)));
        copied = marks_end;
    }
    if changed.is_empty() {
        return text.into();
    }
    changed += &text[copied..];
    changed.into()
}

/// Whether `bracket`, and then the start of `rest`, spells a control token.
fn is_token(bracket: &str, rest: &str) -> bool {
    let is_listed = OTHER_TOKENS
        .iter()
        .filter_map(|token| token.strip_prefix(bracket))
        .any(|tail| rest.starts_with(tail));
    is_listed || (bracket == "<" && is_token_with_bars(rest))
}

/// Whether the text after a `<` completes a token such as `<|im_end|>`. Gemma has a bar on one side
/// only, as in `<tool_call|>`, and DeepSeek has wide bars, as in `<｜User｜>`.
fn is_token_with_bars(rest: &str) -> bool {
    let nearby = &rest[..rest.floor_char_boundary(MAX_TOKEN_LENGTH)];
    let Some((inside, _)) = nearby.split_once('>') else {
        return false;
    };
    let word = inside.trim_matches(['|', '｜']);
    let has_bar = word.len() < inside.len();
    has_bar && !word.is_empty() && word.chars().all(is_token_character)
}

fn is_token_character(c: char) -> bool {
    c.is_ascii_alphanumeric() || matches!(c, '_' | '▁' | '"' | '/')
}
