use do_something::model::chat::assemble::Assembler;
use do_something::model::chat::sse::Framer;
use do_something::model::mend::split::Splitter;
use do_something::model::{Flaw, Piece, Reply, mend::json, shield};
use serde_json::{Value, json};

use crate::{for_seeds, soup};

/// The reply, and the text and thought that were shown.
fn split<'a>(chunks: impl IntoIterator<Item = &'a str>) -> (Reply, String, String) {
    let (mut splitter, mut text, mut thought) =
        (Splitter::new(vec!["read".into(), "write".into()]), String::new(), String::new());
    let mut show = |piece| match piece {
        Piece::Text(more) => text += &more,
        Piece::Thought(more) => thought += &more,
        _ => {}
    };
    chunks.into_iter().for_each(|chunk| splitter.push(chunk, &mut show));
    (splitter.finish(&mut show), text, thought)
}

fn calls(reply: &Reply) -> String {
    let call = |call: &do_something::model::Call| {
        call.flaw.map_or_else(|| format!("{}{}", call.name, json!(call.arguments)), |flaw| format!("{flaw:?}"))
    };
    reply.calls.iter().map(call).collect::<Vec<_>>().join(" ")
}

/// One call to `read`, in every format.
const FORMATS: &[&str] = &[
    "<tool_call>\n{\"name\": \"read\", \"arguments\": {\"p\": \"a\"}}",
    "<tool_call>{'name': 'read', 'arguments': '{\"p\": \"a\"}',}",
    "<tool_call>\n<function=read>\n<parameter=p>\na\n</parameter>\n</function>",
    "<function=read><parameter=p>a</parameter></function>",
    "<function=read>{\"p\": \"a\"}</function>",
    "[TOOL_CALLS]read[ARGS]{\"p\": \"a\"}",
    "[TOOL_CALLS]read[CALL_ID]abc123def[ARGS]{\"p\": \"a\"}",
    "[TOOL_CALLS] [{\"name\": \"read\", \"arguments\": {\"p\": \"a\"}}]",
    "<|tool_call>call:read{p:<|\"|>a<|\"|>}",
    "<|channel|>commentary to=functions.read <|constrain|>json<|message|>{\"p\":\"a\"}",
    "<|start|>assistant to=functions.read<|channel|>commentary json<|message|>{\"p\":\"a\"}",
];
const READ: &str = r#"read{"p":"a"}"#;

#[test]
fn every_format_is_recovered_in_text_and_at_the_end_of_reasoning() {
    for format in FORMATS {
        let (reply, shown, _) = split([format!("Look:\n{format}").as_str()]);
        assert_eq!(
            (calls(&reply).as_str(), reply.text.as_str(), shown.as_str()),
            (READ, "Look:", "Look:\n"),
            "{format}"
        );
        for thinking in [format!("<think>Hmm.\n{format}\n</think>"), format!("<think>Hmm.\n{format}")] {
            let reply = split([thinking.as_str()]).0;
            assert_eq!((calls(&reply).as_str(), reply.reasoning.as_str()), (READ, "Hmm."), "{thinking}");
        }
    }
}

#[test]
fn a_quoted_or_rejected_call_never_runs() {
    let frames = [
        "Like `@`.",
        "So:\n```\n@\n```",
        "So:\n~~~xml\n@\n~~~\n",
        "````\n```\n@\n```\n````\nSee?",
        "<think>@\nNo.</think>",
        "<think>@</think>Hello.",
        "@\nNo.</think>Hello.",
    ];
    for (format, frame) in FORMATS.iter().flat_map(|format| frames.map(|frame| (format, frame))) {
        let text = frame.replace('@', format);
        let (reply, shown, _) = split([text.as_str()]);
        assert_eq!(calls(&reply), "", "{text}");
        assert!(frame.contains("think>") || shown == text, "{text}");
    }
}

#[test]
fn a_cut_call_is_never_completed() {
    for format in FORMATS {
        for end in 0..format.len() {
            assert!(split([&format[..end]]).0.calls.iter().all(|call| call.flaw.is_some()), "{}", &format[..end]);
        }
    }
    let whole = r#"{"a": "x}\"", "b": [1, {"c": 2}]}"#;
    (1..whole.len()).for_each(|end| assert_eq!(json::arguments(whole[..end].into()), Err(Flaw::Cut)));
}

#[test]
fn replies_are_sorted_into_text_reasoning_and_calls() {
    let hermes = "<tool_call>{\"name\": \"read\", \"arguments\": {\"p\": \"a\"}}</tool_call>";
    let table = [
        ("\n Plain <b>[1]</b> {x}", "\n Plain <b>[1]</b> {x}", "", ""),
        ("Hmm.</think>\n\nYes.", "Yes.", "Hmm.", ""),
        (
            "The <think> tag and the <tool_call> tag; [TOOL_CALLS] too.",
            "The <think> tag and the <tool_call> tag; [TOOL_CALLS] too.",
            "",
            "",
        ),
        (
            "<|channel|>analysis<|message|>Hmm.<|end|><|start|>assistant<|channel|>final<|message|>Yes.<|return|>",
            "Yes.",
            "Hmm.",
            "",
        ),
        ("<|channel>thought\nHmm.<channel|>Yes.", "Yes.", "Hmm.", ""),
        ("{\"name\": \"read\", \"parameters\": {\"p\": \"a\"}}", "", "", READ),
        ("{\"name\": \"Ada\", \"arguments\": {}}", "{\"name\": \"Ada\", \"arguments\": {}}", "", ""),
        ("{\"name\": \"read\", \"arguments\": {}} is one.", "{\"name\": \"read\", \"arguments\": {}} is one.", "", ""),
        (&format!("{hermes}\n{hermes}\nBoth."), "Both.", "", &format!("{READ} {READ}")),
        (&format!("```sh\nls\n```\n{hermes}"), "```sh\nls\n```", "", READ),
        (&format!("For \"a\"{hermes}"), "For \"a\"", "", READ),
        ("<function=write>\n<parameter=p>\na\n<parameter=q>\nb\n</parameter>\n</function>", "", "", "Invalid"),
        (&format!("> {hermes}"), &format!("> {hermes}"), "", ""),
        (
            "<function=write><parameter=p>\n\n a</parameter>b \n\n</parameter></function>",
            "",
            "",
            r#"write{"p":"\n a</parameter>b \n"}"#,
        ),
        (
            &format!("<function=write><parameter=p>{hermes}</parameter></function>"),
            "",
            "",
            &format!("write{}", json!({"p": hermes})),
        ),
        ("<tool_call>{\"name\": \"write\", \"arguments\": {\"p\": \"a\"}} b\"}}</tool_call>", "", "", "Invalid"),
    ];
    for (content, text, reasoning, wanted) in table {
        let reply = split([content]).0;
        assert_eq!(
            (reply.text.as_str(), reply.reasoning.as_str(), calls(&reply).as_str()),
            (text, reasoning, wanted),
            "{content}"
        );
    }
}

#[test]
fn ordinary_text_is_not_held_back() {
    for chunks in [["Hello", " a < b", " [x]"], ["```rust\n", "fn main() {", "}"], ["{\"port\"", ": 1", "}"]] {
        let (mut splitter, mut shown) = (Splitter::new(Vec::new()), String::new());
        for (at, chunk) in chunks.iter().enumerate() {
            splitter
                .push(chunk, &mut |piece| shown += &if let Piece::Text(text) = piece { text } else { String::new() });
            assert_eq!(shown, chunks[..=at].concat());
        }
    }
}

const MARKUP: &[&str] = &[
    "<think>",
    "</think>",
    "<tool_call>",
    "</tool_call>",
    "<function=",
    "</function>",
    "<parameter=p>",
    "</parameter>",
    "[TOOL_CALLS]",
    "[ARGS]",
    "<|tool_call>",
    "call:",
    "<|\"|>",
    "<tool_call|>",
    "<|channel|>",
    "analysis",
    "final",
    " to=",
    "<|message|>",
    "<|end|>",
    "<|start|>assistant",
    "{",
    "}",
    "[",
    "]",
    "\"name\":",
    "\"arguments\":",
    "\"read\"",
    "read",
    ">",
    "<",
    "`",
    "```",
    "json",
    "\n",
    " ",
    "    ",
    "é",
    "word",
    "\"",
    "\\",
    "¦",
    ",",
];

#[test]
fn any_split_of_any_content_gives_the_same_result() {
    for_seeds(20_000, |rng| {
        let content = [soup(rng, MARKUP, 8), soup(rng, FORMATS, 1), soup(rng, MARKUP, 6)].concat();
        let (mut chunks, mut rest, most) = (Vec::new(), content.as_str(), rng.usize(1..12));
        while !rest.is_empty() {
            let (chunk, after) = rest.split_at(rest.ceil_char_boundary(rng.usize(1..=most)));
            chunks.push(chunk);
            rest = after;
        }
        assert_eq!(split(chunks), split([content.as_str()]), "{content:?}");
    });
}

#[test]
fn any_split_of_a_recorded_stream_gives_the_same_result() {
    let assemble = |bytes: &[u8], size: usize| {
        let (mut framer, mut assembler) = (Framer::default(), Assembler::new(Vec::new()));
        let mut frames: Vec<_> = bytes.chunks(size).flat_map(|chunk| framer.push(chunk).unwrap()).collect();
        frames.extend(framer.finish().unwrap());
        frames.into_iter().try_for_each(|frame| assembler.push(frame, &mut |_| {}).map(drop))?;
        assembler.finish(&mut |_| {})
    };
    let files = std::fs::read_dir(concat!(env!("CARGO_MANIFEST_DIR"), "/tests/data/recorded")).unwrap();
    for bytes in files.map(|file| std::fs::read(file.unwrap().path()).unwrap()) {
        [1, 2, 7, 100].into_iter().for_each(|size| assert_eq!(assemble(&bytes, size), assemble(&bytes, usize::MAX)));
    }
}

#[test]
fn call_fragments_find_their_call() {
    let part = |index: Value, id: Value, name: Value, arguments: &str| json!({"index": index, "id": id, "function": {"name": name, "arguments": arguments}});
    let [no, zero, one, a, b, read] =
        [Value::Null, json!(0), json!(1), json!("a"), json!("b"), json!("read")].map(|value| move || value.clone());
    let table = [
        (
            vec![
                part(zero(), a(), read(), "{\"p\":"),
                part(one(), b(), read(), "{\"p\":"),
                part(zero(), no(), no(), "1}"),
                part(one(), no(), no(), "2}"),
            ],
            r#"read{"p":1} read{"p":2}"#,
        ),
        (vec![part(zero(), a(), read(), "{\"p\":"), part(zero(), b(), no(), "1}")], r#"read{"p":1}"#),
        (vec![part(zero(), a(), read(), "{\"p\":"), part(zero(), a(), read(), "1}")], r#"read{"p":1}"#),
        (vec![part(zero(), a(), read(), "{}"), part(zero(), a(), read(), "{\"p\":2}")], r#"read{} read{"p":2}"#),
        (
            vec![part(no(), no(), read(), "{\"p\":"), part(no(), no(), no(), "1}"), part(no(), no(), read(), "{}")],
            r#"read{"p":1} read{}"#,
        ),
    ];
    for (parts, wanted) in table {
        let (mut framer, mut assembler) = (Framer::default(), Assembler::new(Vec::new()));
        let events: String = parts
            .iter()
            .map(|part| format!("data: {}\n", json!({"choices": [{"delta": {"tool_calls": part}}]})))
            .collect();
        framer
            .push(format!("{events}data: [DONE]\n").as_bytes())
            .unwrap()
            .into_iter()
            .for_each(|frame| drop(assembler.push(frame, &mut |_| {})));
        assert_eq!(calls(&assembler.finish(&mut |_| {}).unwrap().reply), wanted);
    }
}

#[test]
fn the_shield_hides_every_token_and_loses_nothing() {
    for_seeds(5000, |rng| {
        let text = soup(rng, MARKUP, 12);
        let raised = shield::raise(&text);
        assert_eq!(shield::lower(&raised), text);
        assert!(
            !["<|end|>", "<tool_call|>", "</think>", "[TOOL_CALLS]"].iter().any(|token| raised.contains(token)),
            "{raised}"
        );
    });
}
