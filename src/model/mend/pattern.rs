//! Matches a sequence of tags at the start of a text that may still be arriving.

/// A sequence of steps, with any white space between them. Each step lists the strings that may
/// stand there, and an empty string makes its step optional.
///
/// For example, `&[&["<tool_call>"], &["{", "["]]` matches `<tool_call> {` and `<tool_call>[`.
pub type TagPattern = &'static [&'static [&'static str]];

/// As an option of a step, this stands for any name of a tool.
pub const ANY_NAME: &str = "\0name";
/// A longer word is no tool's name, and is not waited for.
const MAX_NAME_BYTES: usize = 128;

/// How much of a text has arrived.
#[derive(Clone, Copy, PartialEq)]
pub enum Arrival {
    /// More may follow.
    Partial,
    Complete,
}

pub enum TagMatch {
    /// The text starts with a match of this many bytes.
    Found(usize),
    /// More of the text is needed to tell.
    Undecided,
    Absent,
}

/// Tells whether `text` starts with `pattern`. Only a partial text can leave that undecided.
pub fn match_start(text: &str, pattern: TagPattern, arrival: Arrival) -> TagMatch {
    let mut rest = text;
    for (step, options) in pattern.iter().enumerate() {
        if step > 0 {
            rest = rest.trim_start();
        }
        match match_step(rest, options, arrival) {
            TagMatch::Found(length) => rest = &rest[length..],
            other => return other,
        }
    }
    TagMatch::Found(text.len() - rest.len())
}

/// Matches one step. The first option that fits, or that still could, decides.
fn match_step(text: &str, options: &[&str], arrival: Arrival) -> TagMatch {
    for option in options {
        if *option == ANY_NAME {
            return match_name(text, arrival);
        }
        if text.starts_with(option) {
            return TagMatch::Found(option.len());
        }
        if arrival == Arrival::Partial && option.starts_with(text) {
            return TagMatch::Undecided;
        }
    }
    TagMatch::Absent
}

fn match_name(text: &str, arrival: Arrival) -> TagMatch {
    let length = name_length(text);
    if length > MAX_NAME_BYTES {
        TagMatch::Absent
    } else if length == text.len() && arrival == Arrival::Partial {
        TagMatch::Undecided
    } else if length == 0 {
        TagMatch::Absent
    } else {
        TagMatch::Found(length)
    }
}

/// The length of the tool's name that `text` starts with, which may be 0.
pub fn name_length(text: &str) -> usize {
    let end = text.find(|c: char| !c.is_ascii_alphanumeric() && !"_-.".contains(c));
    end.unwrap_or(text.len())
}
