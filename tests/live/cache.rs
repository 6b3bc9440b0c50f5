//! No token is prefilled twice. These count tokens, never time.

use crate::prelude::*;

fn until_prefilled(sandbox: &Sandbox, times: usize) {
    // The first is the supervisor's own one-token probe, and a cold warm-up counts twice.
    until("the warm-up is done", || {
        (sandbox.run(&["logs"]).out.matches("prompt eval time").count() > times).then_some(())
    });
}

fn until_warm_again(sandbox: &Sandbox) {
    // A reply has several tokens, and a warm-up one.
    let ends_with_warm_up = |log: String| {
        log.lines().rfind(|line| line.contains("   eval time")).is_some_and(|line| line.contains(" 1 tokens"))
    };
    until("the warm-up is done", || ends_with_warm_up(sandbox.run(&["logs"]).out).then_some(()));
}

#[test]
fn a_new_and_a_compacted_thread_are_warm_before_the_prompt() {
    for name in ["micro", "hybrid"] {
        let sandbox = managed(name, TAME);
        let mut editor = Editor::bare(&sandbox);
        until_prefilled(&sandbox, 2);
        editor.turn("Hello");
        until_prefilled(&sandbox, 4);
        assert!(prefilled(&mut editor).0 < 20, "{name}");
        editor.turn("/compact");
        until_prefilled(&sandbox, 7);
        editor.turn("Hello");
        assert!(prefilled(&mut editor).0 < 20, "{name}");
    }
}

#[test]
fn a_hybrid_survives_the_warm_up_of_a_prompt_that_it_has_cached() {
    let sandbox = managed("hybrid", TAME);
    let mut first = Editor::bare(&sandbox);
    until_prefilled(&sandbox, 2);
    // This one finds its prompt in the slot, and the third finds it in the server's RAM cache.
    let _second = Editor::bare(&sandbox);
    until_prefilled(&sandbox, 4);
    first.turn("Hello");
    until_prefilled(&sandbox, 6);
    let mut third = Editor::bare(&sandbox);
    until_prefilled(&sandbox, 8);
    third.turn("Other words");
    assert!(prefilled(&mut third).0 < 20);
    assert_eq!(sandbox.status()["restarts"], 0);
}

#[test]
fn three_threads_taking_turns_prefill_only_their_new_tokens() {
    for name in ["micro", "hybrid"] {
        let sandbox = managed(name, TAME);
        let mut editors = [(); 3].map(|()| Editor::bare(&sandbox));
        editors.iter_mut().enumerate().for_each(|(n, editor)| drop(editor.turn(&words(&format!("Thread {n}"), 100))));
        for at in [0, 1, 1, 2, 0, 0, 2, 1] {
            editors[at].turn("Go on");
            let (new, all) = prefilled(&mut editors[at]);
            // A hybrid may go back to its checkpoint before the last reply.
            assert!(new < 50, "{name}, thread {at}: {new} of {all}");
        }
    }
}

fn snapshots(sandbox: &Sandbox) -> Vec<std::path::PathBuf> {
    let files =
        std::fs::read_dir(sandbox.home.join("cache/do-something/slots")).unwrap().map(|file| file.unwrap().path());
    files.filter(|path| path.extension().unwrap() == "bin").collect()
}

#[test]
fn a_thread_resumed_after_a_restart_prefills_under_a_twentieth() {
    use std::os::unix::fs::PermissionsExt;
    for name in ["micro", "hybrid"] {
        let sandbox = managed(name, TAME);
        let mut editor = Editor::bare(&sandbox);
        editor.turn(&words("Fact", 300));
        // A command interrupts the warm-up that follows a reply, which must then begin again.
        editor.turn("/status");
        until_warm_again(&sandbox);
        sandbox.run(&["stop"]);
        assert_eq!(snapshots(&sandbox)[0].metadata().unwrap().permissions().mode() & 0o777, 0o600);
        let session = editor.session.clone();
        drop(editor);
        let mut editor = Editor::reopen(&sandbox, "session/load", &session);
        editor.turn("Go on");
        let (new, all) = prefilled(&mut editor);
        assert!(new * 20 < all, "{name}: {new} of {all}");
        editor.turn("/unload");
        assert_eq!(snapshots(&sandbox).len(), 1);
        editor.call("session/delete", json!({"sessionId": session}));
        assert_eq!(snapshots(&sandbox).len(), 0);
    }
}

#[test]
fn a_damaged_snapshot_is_dropped_and_status_says_why_the_cache_was_lost() {
    let sandbox = managed("micro", TAME);
    let mut editor = Editor::bare(&sandbox);
    editor.turn("Go");
    sandbox.run(&["stop"]);
    let path = snapshots(&sandbox).remove(0);
    let mut bytes = std::fs::read(&path).unwrap();
    *bytes.last_mut().unwrap() ^= 1;
    sandbox.write(path, bytes);
    editor.turn("Again");
    has(&sandbox.run(&["logs"]).out, "its checksum is wrong");
    has(&editor.turn("/status"), "because the server was restarted");
}

/// A hybrid can use a snapshot only if the prompt extends it, and here the tools differ each time.
#[test]
fn saving_stops_where_restoring_does_not_help() {
    let mut sandbox = managed("hybrid", "");
    for (name, args) in [("a", &["run", "Go"][..]), ("b", &["run", "-c", "Go"]), ("c", &["run", "-c", "Go"])] {
        let tools = format!(", tools = [{{ type = 'function', function = {{ name = '{name}' }} }}] }}");
        sandbox = sandbox.profile(&TAME.replace(" }", &tools));
        assert_eq!(sandbox.run(args).code, 0);
        sandbox.run(&["stop"]);
    }
    assert_eq!(sandbox.run(&["logs"]).out.matches("did not help").count(), 2);
    assert_eq!(snapshots(&sandbox).len(), 0);
}
