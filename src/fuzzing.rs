//! Fuzzes every parser of our own. The first byte picks the one that gets the rest.

use do_something_launcher::models::gguf;

use crate::history::{self, Change, Entry, transcript};
use crate::model::mend::json;
use crate::model::mend::split::Splitter;
use crate::model::wire::chat::ChunkDecoder;
use crate::model::wire::reader::ReplyReader;
use crate::model::wire::sse::Framer;
use crate::model::wire::stream::FrameReader;
use crate::model::{Reply, shield};
use crate::permissions::rules;
use crate::tools::mcp::schema;
use crate::tools::output;
use crate::tools::write::matching;

const TARGETS: &[fn(&[u8])] = &[
    fuzz_stream,
    fuzz_content,
    fuzz_edit,
    fuzz_gguf,
    fuzz_history,
    fuzz_command,
    fuzz_output,
    fuzz_schema,
];

const TOOL: &str = "read_file";
const DIGEST_BYTES: usize = 600;

pub fn parse(data: &[u8]) {
    if let Some((&choice, bytes)) = data.split_first() {
        let target = TARGETS[usize::from(choice) % TARGETS.len()];
        target(bytes);
    }
}

fn fuzz_stream(bytes: &[u8]) {
    let mut framer = Framer::default();
    let mut frames = framer.push(bytes).unwrap_or_default();
    frames.extend(framer.finish().unwrap_or_default());

    let mut reader = ReplyReader::new(Box::new(ChunkDecoder), vec![TOOL.into()]);
    for frame in frames {
        let _ = reader.push(frame, &mut |_| {});
    }
    let _ = reader.finish(&mut |_| {});
}

/// Checks that chunking never changes a reply, and that the shield loses nothing.
fn fuzz_content(bytes: &[u8]) {
    let text: &str = &String::from_utf8_lossy(bytes);
    let characters = text.split_inclusive(|_| true);
    assert_eq!(split(characters), split([text]));
    assert_eq!(shield::lower(&shield::raise(text)), text);
    let _ = json::arguments(text.into());
}

fn split<'a>(chunks: impl IntoIterator<Item = &'a str>) -> Reply {
    let mut splitter = Splitter::new(vec![TOOL.into()]);
    for chunk in chunks {
        splitter.push(chunk, &mut |_| {});
    }
    splitter.finish(&mut |_| {})
}

/// Reads `FILE|OLD|NEW`. Checks that the edit keeps what precedes it, and that it can be undone.
fn fuzz_edit(bytes: &[u8]) {
    let text = String::from_utf8_lossy(bytes);
    let parts: Vec<&str> = text.splitn(3, '|').collect();
    let [file, old, new] = parts[..] else {
        return;
    };
    for replace_all in [false, true] {
        let Ok(splices) = matching::find(file, old, new, replace_all) else {
            continue;
        };
        let edited = matching::apply(file, &splices);
        let (first_range, _) = &splices[0];
        assert!(edited.starts_with(&file[..first_range.start]));

        let change = Change::between("f".into(), Some(file), &edited);
        assert_eq!(change.reverse(&edited).as_deref(), Some(file));
    }
}

fn fuzz_gguf(bytes: &[u8]) {
    let _ = gguf::parse(bytes);
}

fn fuzz_history(bytes: &[u8]) {
    let entries: Vec<Entry> = history::parse(bytes).collect();
    let _ = transcript::to_answer(&entries);
}

/// Checks that every command line needs at least one rule to allow it.
fn fuzz_command(bytes: &[u8]) {
    let line = String::from_utf8_lossy(bytes);
    assert!(!rules::for_command(&line, &|_| true).is_empty());
}

fn fuzz_output(bytes: &[u8]) {
    let _ = output::digest(bytes, true, DIGEST_BYTES);
}

fn fuzz_schema(bytes: &[u8]) {
    if let Ok(value) = serde_json::from_slice(bytes) {
        let _ = schema::reduce(&value);
    }
}
