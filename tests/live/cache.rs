//! No token is prefilled twice. These tests count tokens, never time.

use crate::prelude::*;

/// Waits until the server has done this many prefills for agents. A cold warm-up takes two.
#[track_caller]
fn wait_for_prefills(scratch: &Scratch, count: usize) {
    let supervisors_probe = 1;
    wait_until("the warm-up is done", || {
        scratch.server_log().matches("prompt eval time").count() >= count + supervisors_probe
    });
}

#[track_caller]
fn assert_was_warm(editor: &mut Editor) {
    let prefill = last_prefill(editor);
    assert!(prefill.new < 20, "{prefill:?}");
}

/// Opens a thread and runs one turn, waiting for the warm-ups before and after it.
fn after_first_turn(model: &str) -> (Scratch, Editor) {
    let scratch = managed(model, SAYS_FINE);
    let mut editor = Editor::bare(&scratch);
    wait_for_prefills(&scratch, 2);
    editor.turn("Hello");
    wait_for_prefills(&scratch, 4);
    (scratch, editor)
}

#[test]
fn a_new_thread_is_warm_before_the_prompt() {
    for model in ["micro", "hybrid"] {
        let (_scratch, mut editor) = after_first_turn(model);
        assert_was_warm(&mut editor);
    }
}

#[test]
fn a_compacted_thread_is_warm_before_the_prompt() {
    for model in ["micro", "hybrid"] {
        let (scratch, mut editor) = after_first_turn(model);
        editor.turn("/compact");
        wait_for_prefills(&scratch, 7);
        editor.turn("Hello");
        assert_was_warm(&mut editor);
    }
}

#[test]
fn a_hybrid_survives_the_warm_up_of_a_prompt_that_it_has_cached() {
    let scratch = managed("hybrid", SAYS_FINE);
    let mut first = Editor::bare(&scratch);
    wait_for_prefills(&scratch, 2);

    // The second thread finds its prompt in the slot.
    let _second = Editor::bare(&scratch);
    wait_for_prefills(&scratch, 4);
    first.turn("Hello");
    wait_for_prefills(&scratch, 6);

    // The third finds it in the server's RAM cache.
    let mut third = Editor::bare(&scratch);
    wait_for_prefills(&scratch, 8);
    third.turn("Other words");

    assert_was_warm(&mut third);
    assert_eq!(scratch.status()["restarts"], 0);
}

#[test]
fn three_threads_taking_turns_prefill_only_their_new_tokens() {
    for model in ["micro", "hybrid"] {
        let scratch = managed(model, SAYS_FINE);
        let mut editors: Vec<Editor> = (0..3).map(|_| Editor::bare(&scratch)).collect();
        for (thread, editor) in editors.iter_mut().enumerate() {
            editor.turn(&sentences(&format!("Thread {thread}"), 100));
        }
        for thread in [0, 1, 1, 2, 0, 0, 2, 1] {
            editors[thread].turn("Go on");
            let prefill = last_prefill(&mut editors[thread]);
            // A hybrid may go back to its checkpoint before the last reply.
            assert!(prefill.new < 50, "{model}, thread {thread}: {prefill:?}");
        }
    }
}
