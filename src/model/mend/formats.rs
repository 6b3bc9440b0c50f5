//! The table of markup that model families write for calls and reasoning.
//!
//! To add a format, add a row to [`FORMATS`]. A new kind of call also needs a parser.

use super::parsers::{self, CallParser};
use super::pattern::{ANY_NAME, TagPattern};
use super::{pythonic, tagged};

/// What a piece of markup stands for.
#[derive(Clone, Copy)]
pub enum Markup {
    /// A call begins here, and this parser reads it.
    Call(CallParser),
    /// Reasoning runs from here to this closing tag, if no answer has begun.
    ReasoningUntil(&'static str),
    /// A closing tag for reasoning whose opening tag was part of the prompt.
    ReasoningEnd,
    /// Markup that means nothing to the reader, and is dropped.
    Framing,
}

pub type Format = (TagPattern, Markup);

/// The formats, in the order in which they are tried. A tag counts only with what must follow it,
/// so prose that names a tag stays prose.
pub const FORMATS: &[Format] = &[
    (
        &[&["<tool_call>"], &["{", "["]],
        Markup::Call(parsers::hermes),
    ),
    (
        &[&["<tool_call>"], &["<function="]],
        Markup::Call(parsers::qwen),
    ),
    (&[&["<function="]], Markup::Call(parsers::qwen)),
    (
        &[
            &["<tool_call>"],
            &[ANY_NAME],
            &["<arg_key>", "</tool_call>"],
        ],
        Markup::Call(tagged::glm),
    ),
    (
        &[&["<minimax:tool_call>"], &["<invoke"]],
        Markup::Call(tagged::minimax),
    ),
    (
        &[
            &["<｜DSML｜tool_calls>", "<｜DSML｜function_calls>"],
            &["<｜DSML｜invoke"],
        ],
        Markup::Call(tagged::dsml),
    ),
    (
        &[&["<|tool_calls_section_begin|>"], &["<|tool_call_begin|>"]],
        Markup::Call(parsers::kimi),
    ),
    (
        &[&["<|tool_call_begin|>"], &[ANY_NAME], &[":", "<|"]],
        Markup::Call(parsers::kimi),
    ),
    (
        &[&["<|tool_call_start|>"], &["[", ""], &[ANY_NAME], &["("]],
        Markup::Call(pythonic::lfm2),
    ),
    (
        &[&["<|tool_call_start|>"], &["[", ""], &["{"]],
        Markup::Call(parsers::lfm2_json),
    ),
    (
        &[&["<|python_tag|>"], &["{", "["]],
        Markup::Call(parsers::python_tag),
    ),
    (
        &[&["[TOOL_REQUEST]"], &["{"]],
        Markup::Call(parsers::tool_request),
    ),
    (&[&["[TOOL_CALLS]"]], Markup::Call(parsers::mistral)),
    (
        &[&["<|tool_call>"], &["call:"]],
        Markup::Call(parsers::gemma),
    ),
    (
        &[&["<|channel|>"], &["commentary", "analysis"], &["to="]],
        Markup::Call(parsers::harmony),
    ),
    (
        &[&["<|start|>assistant"], &["to="]],
        Markup::Call(parsers::harmony),
    ),
    (
        &[&["<|channel|>"], &["analysis"], &["<|message|>"]],
        Markup::ReasoningUntil("<|end|>"),
    ),
    (
        &[&["<|channel|>"], &["final", "commentary"], &["<|message|>"]],
        Markup::Framing,
    ),
    (&[&["<|start|>assistant"]], Markup::Framing),
    (&[&["<think>"]], Markup::ReasoningUntil("</think>")),
    (&[&["<thinking>"]], Markup::ReasoningUntil("</thinking>")),
    (&[&["<thought>"]], Markup::ReasoningUntil("</thought>")),
    (&[&["[THINK]"]], Markup::ReasoningUntil("[/THINK]")),
    (
        &[&["<|channel>thought"]],
        Markup::ReasoningUntil("<channel|>"),
    ),
    (&[&["</think>"]], Markup::ReasoningEnd),
];

/// The characters that every pattern in [`FORMATS`] begins with.
pub const MARKUP_STARTS: [char; 2] = ['<', '['];

/// The tags that show a reply to use gpt-oss's channels.
pub const CHANNEL_STARTS: &[&str] = &["<|channel|>", "<|start|>"];

/// The tags that end a channel. They are markup only once a reply has used channels.
pub const CHANNEL_ENDS: Format = (&[&["<|end|>", "<|return|>", "<|call|>"]], Markup::Framing);

/// The keys that a call written as JSON may begin with.
const CALL_KEYS: &[&str] = &[
    "\"name\"",
    "\"arguments\"",
    "\"parameters\"",
    "\"type\"",
    "\"function\"",
];

/// How a reply begins if all of it may be calls in JSON, with no tag around them.
pub const BARE_JSON_STARTS: &[TagPattern] = &[
    &[&["{"], CALL_KEYS],
    &[&["["], &["{"], CALL_KEYS],
    &[
        &["```"],
        &["json", "tool_call", ""],
        &["[", ""],
        &["{"],
        CALL_KEYS,
    ],
];
