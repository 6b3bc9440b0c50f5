use do_something::history::{Entry, context, parse};
use do_something::model::Message;
use serde_json::json;

use crate::for_seeds;

fn any_log(rng: &mut fastrand::Rng, rewrites: bool) -> Vec<Entry> {
    let mut line = || {
        let (id, at) = (rng.usize(..3).to_string(), rng.usize(..40));
        let lines = [
            json!({"type": "user", "text": "Go"}),
            json!({"type": "reply", "text": ""}),
            json!({"type": "reply", "calls": [{"id": id, "name": "a"}, {"id": "1", "name": "b"}]}),
            json!({"type": "result", "id": id, "text": "x".repeat(at * 10), "card": {}}),
            json!({"type": "note", "text": "N"}),
            json!({"type": "nudge", "text": "N"}),
            json!({"type": "from a later release"}),
            json!({"type": "pruned", "before": at}),
            json!({"type": "summary", "text": "S", "keep_from": at}),
            json!({"type": "dropped", "line": at}),
            json!({"type": "cleared"}),
        ];
        format!("{}\n", lines[rng.usize(..if rewrites { 11 } else { 7 })])
    };
    parse((0..30).map(|_| line()).collect::<String>().as_bytes()).collect()
}

#[test]
fn any_log_gives_a_history_that_a_strict_template_accepts() {
    for_seeds(5000, |rng| {
        let (mut users_turn, mut open) = (true, Vec::new());
        for message in context::to_answer(&any_log(rng, true)) {
            match message {
                Message::User { .. } => assert!(std::mem::take(&mut users_turn)),
                Message::Result { id, .. } => assert_eq!(open.pop(), Some(id)),
                Message::Assistant(reply) => {
                    assert!(!users_turn && open.is_empty() && !(reply.text.is_empty() && reply.calls.is_empty()));
                    open = reply.calls.into_iter().rev().map(|call| call.id).collect();
                    users_turn = open.is_empty();
                }
            }
        }
        assert!(!users_turn && open.is_empty());
    });
}

#[test]
fn without_a_compaction_the_history_at_each_prompt_extends_the_last() {
    for_seeds(1000, |rng| {
        let log = any_log(rng, false);
        let whole = context::messages(&log);
        for end in (1..log.len()).filter(|end| matches!(log[end - 1], Entry::User(_))) {
            assert!(whole.starts_with(&context::to_answer(&log[..end])));
        }
    });
}
