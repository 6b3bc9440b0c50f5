//! Every parser of our own. The first byte picks which one gets the rest.
#![no_main]

use do_something::model::chat::assemble::Assembler;
use do_something::model::mend::split::Splitter;
use do_something::model::chat::sse::Framer;
use do_something::model::{mend::json, shield};
use do_something::history::{self, Change, context};
use do_something::tools::{matching, output, schema};
use do_something_launcher::models::gguf;

fn stream(bytes: &[u8]) {
    let (mut framer, mut assembler) = (Framer::default(), Assembler::new(vec!["read_file".into()]));
    for frame in framer.push(bytes).into_iter().chain(framer.finish()).flatten() {
        let _ = assembler.push(frame, &mut |_| {});
    }
    let _ = assembler.finish(&mut |_| {});
}

fn content(text: &str) {
    let split = |chunks: &mut dyn Iterator<Item = &str>| {
        let mut splitter = Splitter::new(vec!["read_file".into()]);
        chunks.for_each(|chunk| splitter.push(chunk, &mut |_| {}));
        splitter.finish(&mut |_| {})
    };
    assert_eq!(split(&mut text.split_inclusive(|_| true)), split(&mut [text].into_iter()));
    assert_eq!(shield::lower(&shield::raise(text)), text);
    let _ = json::arguments(text.into());
}

fn edit(text: &str) {
    let [file, old, new] = text.splitn(3, '|').collect::<Vec<_>>()[..] else { return };
    for splices in [false, true].into_iter().filter_map(|all| matching::find(file, old, new, all).ok()) {
        let after = matching::apply(file, &splices);
        assert!(after.starts_with(&file[..splices[0].0.start]));
        assert_eq!(Change::between("f".into(), Some(file), &after).reverse(&after).as_deref(), Some(file));
    }
}

libfuzzer_sys::fuzz_target!(|data: &[u8]| {
    let Some((which, bytes)) = data.split_first() else { return };
    let text = String::from_utf8_lossy(bytes);
    match which % 8 {
        0 => stream(bytes),
        1 => content(&text),
        2 => edit(&text),
        3 => drop(gguf::parse(bytes)),
        4 => drop(context::to_answer(&history::parse(bytes).collect::<Vec<_>>())),
        5 => assert!(!do_something::permissions::rules::for_command(&text, &|_| true).is_empty()),
        6 => drop(output::digest(bytes, true, 600)),
        _ => drop(serde_json::from_slice(bytes).map(|value| schema::reduce(&value))),
    }
});
