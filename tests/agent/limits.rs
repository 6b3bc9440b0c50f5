//! Input beyond all reason is refused, and the next prompt is answered. `bench/measure.py` has the memory it takes.

use crate::prelude::*;

#[test]
fn huge_binary_and_special_files_and_a_flood_of_output() {
    let table = [
        (read("huge"), "binary"),
        (edit("huge", "a", "b"), "larger than 8 MiB"),
        (read("line"), "is cut here"),
        (call("search", json!({"pattern": "b", "path": "line"})), "over 4 MiB"),
        (read("fifo"), "not a regular file"),
        (write("fifo", "x"), "not a regular file"),
        (call("search", json!({"pattern": "b", "path": "fifo"})), "not a regular file"),
        (read("binary"), "binary"),
        (shell("head -c 1000000000 /dev/zero | tr '\\0' x"), "Stopped after 64 MiB"),
    ];
    let model = Model::new(table.iter().map(|(reply, _)| reply.clone()));
    let sandbox = Sandbox::on(&model);
    std::fs::File::create(sandbox.project.join("huge")).unwrap().set_len(2 << 30).unwrap();
    sandbox.write("line", "a".repeat(20 << 20));
    sandbox.write("binary", b"\x7fELF\0\0");
    sandbox.shell("mkfifo fifo");
    Editor::bare(&sandbox).turn("Go");
    for (result, (_, said)) in model.results().iter().zip(table) {
        has(result, said);
        assert!(result.len() < 40_000);
    }
}

#[test]
fn an_endless_event_is_refused() {
    for piece in ["x".repeat(4096), format!("data: {}\n", "x".repeat(4096))] {
        let model = Model::new([json!({"raw": ["data: "], "endless": piece})]);
        let sandbox = Sandbox::on(&model);
        let mut editor = Editor::bare(&sandbox);
        assert_eq!(editor.prompt("Go"), "error");
        has(&editor.text(), "more than 8 MiB");
        editor.turn("Again");
    }
}

#[test]
fn garbage_and_oversized_messages_do_not_end_the_agent() {
    let model = Model::new([]);
    let sandbox = Sandbox::on(&model);
    let mut editor = Editor::bare(&sandbox);
    editor.write_raw(b"garbage\n\xff\xfe\0\n{\"jsonrpc\":\n[]\n42\n{}\n");
    editor.write_raw(format!("{}\n", "[".repeat(100_000)).as_bytes());
    for (bytes, said) in [(15 << 20, "10 MiB"), (20 << 20, "16 MiB")] {
        let turn = editor.begin_with(json!([{"type": "image", "mimeType": "image/png", "data": "A".repeat(bytes)}]));
        assert_eq!(editor.finish(turn), "error");
        has(&editor.error.to_string(), said);
    }
    editor.turn("Go");
}

#[test]
fn a_lying_gguf_header_is_refused() {
    let honest = gguf("llama", &[("block_count", 1)]);
    for at in [8, 16, 24, 56] {
        let mut bytes = honest.clone();
        bytes[at..at + 8].copy_from_slice(&(u64::MAX / 4).to_le_bytes());
        let sandbox = Sandbox::new();
        let path = sandbox.write("liar.gguf", bytes);
        has(&sandbox.run(&["doctor", "--model", path.to_str().unwrap()]).out, "damaged header");
    }
}
