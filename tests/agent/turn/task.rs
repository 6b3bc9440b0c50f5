//! `task`: a side conversation, of which only the answer comes back.

use crate::prelude::*;

fn task(prompt: &str) -> Value {
    call("task", json!({"prompt": prompt}))
}

#[test]
fn only_the_answer_comes_back_and_the_thread_is_extended() {
    let (model, scratch) = scripted([task("Find it"), read("a"), say("ANSWER"), say("Fine.")]);
    scratch.write("a", "LONG TEXT");
    let mut editor = Editor::bare(&scratch);
    assert_lacks(&editor.turn("Never use tabs"), "ANSWER");
    let requests = model.requests();
    assert_contains_all(
        &request::message_text(&requests[1]),
        &["Never use tabs", "Find it"],
    );
    assert_eq!(requests[1]["tools"], requests[0]["tools"]);
    assert!(request::extends(&requests[3], &requests[0]));
    assert_eq!(model.tool_results(), ["ANSWER"]);
    assert_contains(&editor.titles(), "Task: `Find it`");
}

#[test]
fn a_helpers_edit_is_named_and_undone_with_the_turn() {
    let (model, scratch) = scripted([task("Make it"), write("made", "x"), say("Made."), say("Ok")]);
    let mut editor = Editor::bare(&scratch);
    editor.turn("Go");
    assert_contains(&model.last_text(), "The helper changed made");
    assert_contains(&editor.turn("/diff"), "+x");
    editor.turn("/undo");
    assert!(!scratch.exists("made"));
}

#[test]
fn what_only_a_helper_has_read_cannot_be_overwritten() {
    let replies = [
        task("Look"),
        read("a"),
        say("Seen."),
        write("a", "lost"),
        say("Ok"),
    ];
    let (_model, scratch) = scripted(replies);
    scratch.write("a", "the user's work\n");
    Editor::bare(&scratch).turn("Go");
    assert_eq!(scratch.read("a"), "the user's work\n");
}

#[test]
fn a_helper_starts_no_other() {
    let (model, scratch) = scripted([task("One"), task("Two"), say("Alone."), say("Ok")]);
    Editor::bare(&scratch).turn("Go");
    assert_contains(
        &request::message_text(&model.requests()[2]),
        "cannot start another",
    );
}

#[test]
fn the_thread_goes_on_after_a_cancel_or_a_kill_in_a_task() {
    for is_killed in [false, true] {
        let (model, scratch) = scripted([task("Slow"), stall("Thinking it over")]);
        let mut editor = Editor::bare(&scratch);
        let turn = editor.begin("FIRST");
        editor.wait_until(|editor| editor.thoughts().contains("Thinking"));
        if is_killed {
            let session = editor.kill();
            editor = Editor::load(&scratch, &session);
        } else {
            editor.cancel(turn);
        }
        editor.turn("Next");
        assert!(request::extends(
            &model.last_request(),
            &model.requests()[0]
        ));
        assert_lacks(
            &request::message_text(&model.last_request()),
            "You are a helper",
        );
    }
}

#[test]
fn a_review_reads_all_of_a_large_diff() {
    let model = Model::new([forever(say("Fine."))]).like_llama(8192);
    let scratch = Scratch::for_model(&model);
    scratch.shell(
        "git init -q; touch a; git add .; git -c user.name=x -c user.email=x@x commit -qm x
         seq -f 'line %g of the change' 1500 > a",
    );
    assert_contains(&Editor::bare(&scratch).turn("/review"), "Part 2 of");
    let sent: String = model.requests().iter().map(request::message_text).collect();
    let is_missing = |number: &u32| !sent.contains(&format!("+line {number} of"));
    assert_eq!((1..=1500).find(is_missing), None);
    assert_eq!(model.overflows(), 0);
}
