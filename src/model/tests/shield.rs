//! Marking control tokens in what the model reads, and unmarking them in what it writes.

use super::markup::MARKUP_PARTS;
use crate::model::shield::{lower, raise};
use crate::testing::{for_seeds, random_text};

#[test]
fn raising_hides_every_token() {
    for_seeds(5000, |rng| {
        let text = random_text(rng, MARKUP_PARTS, 12);
        let raised = raise(&text);
        for token in ["<|end|>", "<tool_call|>", "</think>", "[TOOL_CALLS]"] {
            assert!(!raised.contains(token), "{raised}");
        }
    });
}

#[test]
fn lowering_undoes_raising() {
    for_seeds(5000, |rng| {
        let text = random_text(rng, MARKUP_PARTS, 12);
        assert_eq!(lower(&raise(&text)), text);
    });
}
