//! Properties of the function from any log to the messages that the model is sent.

use fastrand::Rng;
use serde_json::{Value, json};

use crate::history::{Entry, parse, transcript};
use crate::model::Message;
use crate::testing::for_seeds;

/// A line that adds to the end of the history.
fn appending_line(rng: &mut Rng) -> Value {
    let id = rng.usize(..3).to_string();
    let output = "x".repeat(rng.usize(..400));
    let lines = [
        json!({"type": "user", "text": "Go"}),
        json!({"type": "reply", "text": ""}),
        json!({"type": "reply", "calls": [{"id": id, "name": "a"}, {"id": "1", "name": "b"}]}),
        json!({"type": "result", "id": id, "text": output, "card": {}}),
        json!({"type": "note", "text": "N"}),
        json!({"type": "nudge", "text": "N"}),
        json!({"type": "from a later release"}),
    ];
    rng.choice(lines).unwrap()
}

/// A line that may also change the history's past.
fn any_line(rng: &mut Rng) -> Value {
    if rng.usize(..3) > 0 {
        return appending_line(rng);
    }
    let line = rng.usize(..40);
    let lines = [
        json!({"type": "pruned", "before": line}),
        json!({"type": "summary", "text": "S", "keep_from": line}),
        json!({"type": "dropped", "line": line}),
        json!({"type": "cleared"}),
    ];
    rng.choice(lines).unwrap()
}

fn log_of(rng: &mut Rng, line: fn(&mut Rng) -> Value) -> Vec<Entry> {
    let text: String = (0..30).map(|_| format!("{}\n", line(rng))).collect();
    parse(text.as_bytes()).collect()
}

#[test]
fn any_log_gives_a_history_that_a_strict_template_accepts() {
    for_seeds(5000, |rng| {
        let mut is_users_turn = true;
        let mut open_calls = Vec::new();
        for message in transcript::to_answer(&log_of(rng, any_line)) {
            match message {
                Message::User { .. } => {
                    assert!(is_users_turn);
                    is_users_turn = false;
                }
                Message::Result { id, .. } => assert_eq!(open_calls.pop(), Some(id)),
                Message::Assistant(reply) => {
                    assert!(!is_users_turn);
                    assert!(open_calls.is_empty());
                    assert!(!reply.text.is_empty() || !reply.calls.is_empty());
                    open_calls = reply.calls.into_iter().rev().map(|call| call.id).collect();
                    is_users_turn = open_calls.is_empty();
                }
            }
        }
        assert!(!is_users_turn);
        assert!(open_calls.is_empty());
    });
}

#[test]
fn without_a_compaction_the_history_at_each_prompt_extends_the_last() {
    for_seeds(1000, |rng| {
        let log = log_of(rng, appending_line);
        let whole = transcript::messages(&log);
        for (line, entry) in log.iter().enumerate() {
            if let Entry::User(_) = entry {
                assert!(whole.starts_with(&transcript::to_answer(&log[..=line])));
            }
        }
    });
}
