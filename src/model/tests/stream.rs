//! Turning the bytes of a response into a reply.

use std::fs;

use serde_json::{Value, json};

use super::markup::describe_calls;
use crate::model::Completion;
use crate::model::fault::Fault;
use crate::model::wire::chat::ChunkDecoder;
use crate::model::wire::reader::ReplyReader;
use crate::model::wire::sse::Framer;
use crate::model::wire::stream::FrameReader;

/// Frames and assembles a response that arrives in chunks of this many bytes.
fn assemble(response: &[u8], chunk_size: usize) -> Result<Completion, Fault> {
    let mut framer = Framer::default();
    let mut frames = Vec::new();
    for chunk in response.chunks(chunk_size) {
        frames.extend(framer.push(chunk).unwrap());
    }
    frames.extend(framer.finish().unwrap());

    let mut reader = ReplyReader::new(Box::new(ChunkDecoder), Vec::new());
    for frame in frames {
        reader.push(frame, &mut |_| {})?;
    }
    reader.finish(&mut |_| {})
}

#[test]
fn any_chunking_of_a_recorded_stream_gives_the_same_result() {
    let folder = concat!(env!("CARGO_MANIFEST_DIR"), "/tests/data/recorded");
    for entry in fs::read_dir(folder).unwrap() {
        let path = entry.unwrap().path();
        let response = fs::read(&path).unwrap();
        let at_once = assemble(&response, usize::MAX);
        for chunk_size in [1, 2, 7, 100] {
            assert_eq!(assemble(&response, chunk_size), at_once, "{path:?}");
        }
    }
}

/// A fragment of a call. What is `None` is sent as null.
fn fragment(index: Option<u64>, id: Option<&str>, name: Option<&str>, arguments: &str) -> Value {
    json!({"index": index, "id": id, "function": {"name": name, "arguments": arguments}})
}

/// Sends each fragment in an event of its own, and checks the calls that they make.
#[track_caller]
fn check(fragments: &[Value], calls: &str) {
    let mut response = String::new();
    for fragment in fragments {
        let chunk = json!({"choices": [{"delta": {"tool_calls": fragment}}]});
        response += &format!("data: {chunk}\n");
    }
    response += "data: [DONE]\n";
    let completion = assemble(response.as_bytes(), usize::MAX).unwrap();
    assert_eq!(describe_calls(&completion.reply.calls), calls);
}

#[test]
fn interleaved_fragments_go_by_their_index() {
    let fragments = [
        fragment(Some(0), Some("a"), Some("read"), r#"{"p":"#),
        fragment(Some(1), Some("b"), Some("read"), r#"{"p":"#),
        fragment(Some(0), None, None, "1}"),
        fragment(Some(1), None, None, "2}"),
    ];
    check(&fragments, r#"read{"p":1} read{"p":2}"#);
}

#[test]
fn a_new_id_without_a_name_continues_the_call() {
    let fragments = [
        fragment(Some(0), Some("a"), Some("read"), r#"{"p":"#),
        fragment(Some(0), Some("b"), None, "1}"),
    ];
    check(&fragments, r#"read{"p":1}"#);
}

#[test]
fn a_repeated_name_continues_an_unfinished_call() {
    let fragments = [
        fragment(Some(0), Some("a"), Some("read"), r#"{"p":"#),
        fragment(Some(0), Some("a"), Some("read"), "1}"),
    ];
    check(&fragments, r#"read{"p":1}"#);
}

#[test]
fn a_repeated_name_after_whole_arguments_starts_another_call() {
    let fragments = [
        fragment(Some(0), Some("a"), Some("read"), "{}"),
        fragment(Some(0), Some("a"), Some("read"), r#"{"p":2}"#),
    ];
    check(&fragments, r#"read{} read{"p":2}"#);
}

#[test]
fn fragments_with_no_index_or_id_go_by_their_name() {
    let fragments = [
        fragment(None, None, Some("read"), r#"{"p":"#),
        fragment(None, None, None, "1}"),
        fragment(None, None, Some("read"), "{}"),
    ];
    check(&fragments, r#"read{"p":1} read{}"#);
}

#[test]
fn a_duplicate_call_is_dropped_unless_another_stands_between() {
    for (names, calls) in [(["a", "a", "a"], "a{}"), (["a", "b", "a"], "a{} b{} a{}")] {
        let mut fragments = Vec::new();
        for (index, name) in (0..).zip(names) {
            fragments.push(fragment(Some(index), None, Some(name), "{}"));
        }
        check(&fragments, calls);
    }
}
