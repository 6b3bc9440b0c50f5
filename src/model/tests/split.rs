//! Sorting a reply's content into answer, reasoning and calls.

use fastrand::Rng;
use serde_json::json;

use super::markup::{MARKUP_PARTS, READ, READ_IN_EVERY_FORMAT, describe_calls};
use crate::model::mend::json;
use crate::model::mend::split::Splitter;
use crate::model::{Flaw, Piece, Reply};
use crate::testing::{for_seeds, random_text};

const HERMES_READ: &str = r#"<tool_call>{"name": "read", "arguments": {"p": "a"}}</tool_call>"#;

/// What the user was shown while a reply arrived.
#[derive(Debug, Default, PartialEq)]
struct Shown {
    text: String,
    thought: String,
}

impl Shown {
    fn push(&mut self, piece: Piece) {
        match piece {
            Piece::Text(text) => self.text += &text,
            Piece::Thought(thought) => self.thought += &thought,
            _ => {}
        }
    }
}

fn split(chunks: &[&str]) -> (Reply, Shown) {
    let mut splitter = Splitter::new(vec!["read".into(), "write".into()]);
    let mut shown = Shown::default();
    for chunk in chunks {
        splitter.push(chunk, &mut |piece| shown.push(piece));
    }
    let reply = splitter.finish(&mut |piece| shown.push(piece));
    (reply, shown)
}

/// Checks how content is sorted, and gives what was shown of it.
#[track_caller]
fn check(content: &str, text: &str, reasoning: &str, calls: &str) -> Shown {
    let (reply, shown) = split(&[content]);
    assert_eq!(reply.text, text, "the text of {content:?}");
    assert_eq!(reply.reasoning, reasoning, "the reasoning of {content:?}");
    assert_eq!(
        describe_calls(&reply.calls),
        calls,
        "the calls of {content:?}"
    );
    shown
}

/// Checks that all of the content is the answer, and is shown as it came.
#[track_caller]
fn check_is_prose(content: &str) {
    let shown = check(content, content, "", "");
    assert_eq!(shown.text, content);
}

#[test]
fn every_format_is_recovered_from_the_answer() {
    for call in READ_IN_EVERY_FORMAT {
        let shown = check(&format!("Look:\n{call}"), "Look:", "", READ);
        assert_eq!(shown.text, "Look:\n", "{call}");
    }
}

#[test]
fn every_format_is_recovered_from_the_end_of_reasoning() {
    for call in READ_IN_EVERY_FORMAT {
        check(&format!("<think>Hmm.\n{call}\n</think>"), "", "Hmm.", READ);
        check(&format!("<think>Hmm.\n{call}"), "", "Hmm.", READ);
    }
}

#[test]
fn a_call_in_code_is_prose() {
    for call in READ_IN_EVERY_FORMAT {
        check_is_prose(&format!("Like `{call}`."));
        check_is_prose(&format!("So:\n```\n{call}\n```"));
        check_is_prose(&format!("So:\n~~~xml\n{call}\n~~~\n"));
        check_is_prose(&format!("````\n```\n{call}\n```\n````\nSee?"));
    }
}

#[test]
fn a_call_in_a_block_quote_is_prose() {
    check_is_prose(&format!("> {HERMES_READ}"));
}

#[test]
fn a_call_that_the_model_thought_better_of_never_runs() {
    for call in READ_IN_EVERY_FORMAT {
        let drafted = format!("{call}\nNo.");
        check(&format!("<think>{drafted}</think>"), "", &drafted, "");
        check(&format!("<think>{call}</think>Hello."), "Hello.", call, "");
        check(&format!("{drafted}</think>Hello."), "Hello.", &drafted, "");
    }
}

#[test]
fn a_cut_call_is_never_completed() {
    for call in READ_IN_EVERY_FORMAT {
        for (end, _) in call.char_indices() {
            let cut = &call[..end];
            let (reply, _) = split(&[cut]);
            assert!(reply.calls.iter().all(|call| call.flaw.is_some()), "{cut}");
        }
    }
}

#[test]
fn cut_arguments_are_never_completed() {
    let whole = r#"{"a": "x}\"", "b": [1, {"c": 2}]}"#;
    for end in 1..whole.len() {
        let cut = &whole[..end];
        assert_eq!(json::arguments(cut.into()), Err(Flaw::Cut), "{cut}");
    }
}

#[test]
fn a_plain_reply_stays_as_it_came() {
    check_is_prose("\n Plain <b>[1]</b> {x}");
}

#[test]
fn prose_that_names_tags_stays_prose() {
    check_is_prose("The <think> tag and the <tool_call> tag; [TOOL_CALLS] too.");
}

#[test]
fn a_closing_tag_alone_ends_reasoning() {
    check("Hmm.</think>\n\nYes.", "Yes.", "Hmm.", "");
}

#[test]
fn harmony_channels_are_sorted() {
    let content = concat!(
        "<|channel|>analysis<|message|>Hmm.<|end|>",
        "<|start|>assistant<|channel|>final<|message|>Yes.<|return|>",
    );
    check(content, "Yes.", "Hmm.", "");
}

#[test]
fn the_thought_channel_of_gemma_is_reasoning() {
    check("<|channel>thought\nHmm.<channel|>Yes.", "Yes.", "Hmm.", "");
}

#[test]
fn bare_json_that_names_a_tool_is_a_call() {
    check(
        r#"{"name": "read", "parameters": {"p": "a"}}"#,
        "",
        "",
        READ,
    );
}

#[test]
fn bare_json_that_names_no_tool_is_prose() {
    check_is_prose(r#"{"name": "Ada", "arguments": {}}"#);
}

#[test]
fn bare_json_with_words_after_it_is_prose() {
    check_is_prose(r#"{"name": "read", "arguments": {}} is one."#);
}

#[test]
fn several_calls_may_come_before_the_answer() {
    let content = format!("{HERMES_READ}\n{HERMES_READ}\nBoth.");
    check(&content, "Both.", "", &format!("{READ} {READ}"));
}

#[test]
fn a_call_after_a_closed_code_block_runs() {
    let block = "```sh\nls\n```";
    check(&format!("{block}\n{HERMES_READ}"), block, "", READ);
}

#[test]
fn a_call_after_a_closing_quotation_mark_runs() {
    check(&format!("For \"a\"{HERMES_READ}"), "For \"a\"", "", READ);
}

#[test]
fn a_parameter_that_is_not_closed_makes_the_call_invalid() {
    let content = "<function=write>\n<parameter=p>\na\n<parameter=q>\nb\n</parameter>\n</function>";
    check(content, "", "", "Invalid");
}

#[test]
fn a_parameter_may_hold_its_own_closing_tag() {
    let content = "<function=write><parameter=p>\n\n a</parameter>b \n\n</parameter></function>";
    check(content, "", "", r#"write{"p":"\n a</parameter>b \n"}"#);
}

#[test]
fn a_call_inside_a_parameter_is_only_text() {
    let content = format!("<function=write><parameter=p>{HERMES_READ}</parameter></function>");
    let arguments = json!({"p": HERMES_READ});
    check(&content, "", "", &format!("write{arguments}"));
}

#[test]
fn a_quote_that_is_not_escaped_makes_the_call_invalid() {
    let content = r#"<tool_call>{"name": "write", "arguments": {"p": "a"}} b"}}</tool_call>"#;
    check(content, "", "", "Invalid");
}

#[test]
fn several_calls_in_one_wrapper_all_run() {
    let invoke = r#"<invoke name="read"><parameter name="p">a</parameter></invoke>"#;
    let kimi = r#"<|tool_call_begin|>read:0<|tool_call_argument_begin|>{"p":"a"}<|tool_call_end|>"#;
    let bare = r#"{"name": "read", "arguments": {"p": "a"}}"#;
    for content in [
        format!("<minimax:tool_call>{invoke}\n{invoke}</minimax:tool_call>"),
        format!("<|tool_calls_section_begin|>{kimi}{kimi}<|tool_calls_section_end|>"),
        format!("{bare}\n{bare}\n"),
        "<|tool_call_start|>[read(p='a'), read(p=\"a\")]<|tool_call_end|>".into(),
    ] {
        check(&content, "", "", &format!("{READ} {READ}"));
    }
}

#[test]
fn python_literals_keep_their_meaning() {
    for (literal, value) in [
        (r"'it\'s\n\d'", json!("it's\n\\d")),
        ("'''a')\n'b'''", json!("a')\n'b")),
        ("''", json!("")),
        (
            "[True, None, -1.5, {'k': 2},]",
            json!([true, null, -1.5, {"k": 2}]),
        ),
    ] {
        let content = format!("<|tool_call_start|>[write(p={literal})]");
        check(&content, "", "", &format!("write{}", json!({"p": value})));
    }
}

#[test]
fn a_call_whose_meaning_is_uncertain_is_invalid() {
    for content in [
        "<|tool_call_start|>[read('a')]",
        "<|tool_call_start|>[read(p='a' + b)]",
        "<|tool_call_start|>[read(p='a', p='b')]",
        r"<|tool_call_start|>[read(p='\bword')]",
        "<tool_call>read<arg_key>p</arg_key><arg_value>a\
         <arg_key>q</arg_key><arg_value>b</arg_value></tool_call>",
    ] {
        check(content, "", "", "Invalid");
    }
}

#[test]
fn a_stray_backslash_is_kept_or_refused() {
    for (written, meant) in [
        (r#""\d+\.\s""#, Some(r"\d+\.\s")),
        (r#""rm old\ notes""#, Some(r"rm old\ notes")),
        (r#""r\"\d\"""#, Some(r#"r"\d""#)),
        (r#"'it\'s\n\"a\"'"#, Some("it's\n\"a\"")),
        (r#""C:\dir\new""#, None),
        (r#""\bword\s""#, None),
        (r#""don\'t""#, None),
    ] {
        let read = json::arguments(format!("{{\"p\": {written}}}").into()).ok();
        let value = read.as_ref().and_then(|arguments| arguments["p"].as_str());
        assert_eq!(value, meant, "{written}");
    }
}

#[test]
fn ordinary_text_is_not_held_back() {
    let replies = [
        ["Hello", " a < b", " [x]"],
        ["```rust\n", "fn main() {", "}"],
        ["{\"port\"", ": 1", "}"],
    ];
    for chunks in replies {
        let mut splitter = Splitter::new(Vec::new());
        let mut shown = Shown::default();
        for (index, chunk) in chunks.iter().enumerate() {
            splitter.push(chunk, &mut |piece| shown.push(piece));
            assert_eq!(shown.text, chunks[..=index].concat());
        }
    }
}

#[test]
fn any_chunking_of_any_content_gives_the_same_result() {
    for_seeds(20_000, |rng| {
        let before = random_text(rng, MARKUP_PARTS, 8);
        let call = random_text(rng, READ_IN_EVERY_FORMAT, 1);
        let after = random_text(rng, MARKUP_PARTS, 6);
        let content = [before, call, after].concat();
        let chunks = random_chunks(rng, &content);
        assert_eq!(split(&chunks), split(&[&content]), "{content:?}");
    });
}

fn random_chunks<'a>(rng: &mut Rng, text: &'a str) -> Vec<&'a str> {
    let longest = rng.usize(1..12);
    let mut chunks = Vec::new();
    let mut rest = text;
    while !rest.is_empty() {
        let length = rest.ceil_char_boundary(rng.usize(1..=longest));
        chunks.push(&rest[..length]);
        rest = &rest[length..];
    }
    chunks
}
