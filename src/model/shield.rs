//! Keeps a chat control token in a file or a tool's output from acting as one.
//!
//! Servers tokenize `<|im_end|>` in message text as the real token. So the model is shown `<¦|im_end|>`, and the mark
//! is taken out of whatever it writes back. Text that already has such a mark gets one more, so nothing is lost.

use std::borrow::Cow;

const MARK: char = '¦';

/// Tokens that are not of the form `<|word|>`.
const TAGS: &[&str] = &[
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

/// Whether `open`, then `rest`, spells a control token. Gemma has a bar on one side only, and DeepSeek wide bars.
fn is_token(open: &str, rest: &str) -> bool {
    if TAGS.iter().any(|tag| {
        tag.strip_prefix(open)
            .is_some_and(|tail| rest.starts_with(tail))
    }) {
        return true;
    }
    let Some((inside, _)) = rest[..rest.floor_char_boundary(64)]
        .split_once('>')
        .filter(|_| open == "<")
    else {
        return false;
    };
    let word = inside.trim_matches(['|', '｜']);
    word.len() < inside.len()
        && !word.is_empty()
        && word
            .chars()
            .all(|c| c.is_ascii_alphanumeric() || "_▁\"/".contains(c))
}

/// Copies `text`, with `edit` deciding how many marks follow the opening character of each token.
fn remark(text: &str, edit: impl Fn(usize) -> usize) -> Cow<'_, str> {
    let (mut out, mut copied) = (String::new(), 0);
    for (at, open) in text.match_indices(['<', '[']) {
        let rest = text[at + 1..].trim_start_matches(MARK);
        if is_token(open, rest) {
            out += &text[copied..=at];
            copied = text.len() - rest.len();
            out.extend(std::iter::repeat_n(
                MARK,
                edit((copied - at - 1) / MARK.len_utf8()),
            ));
        }
    }
    if copied == 0 {
        text.into()
    } else {
        (out + &text[copied..]).into()
    }
}

pub fn raise(text: &str) -> Cow<'_, str> {
    remark(text, |marks| marks + 1)
}

pub fn lower(text: &str) -> Cow<'_, str> {
    remark(text, |marks| marks.saturating_sub(1))
}
