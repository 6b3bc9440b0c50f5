//! A mended call means what was written.

use fastrand::Rng;
use serde_json::json;

use crate::model::mend::json;
use crate::testing::{for_seeds, random_text};

/// Text that JSON can hold as it is, but for the backslashes, which begin no escape of JSON's.
const PARTS: &[&str] = &[
    "a", "é", " ", ",", ":", "}", "{", "//", r"\d", r"\.", r"\ ", r"\s+",
];

/// An object with one string, in one of the ways that models write it.
fn sloppy_object(rng: &mut Rng, text: &str) -> String {
    let key = rng.choice(["\"text\"", "'text'", "text"]).unwrap();
    let quote = rng.choice(['"', '\'']).unwrap();
    let comma = rng.choice(["", ","]).unwrap();
    format!("{{{key}: {quote}{text}{quote}{comma}}}")
}

#[test]
fn a_string_keeps_every_character_that_was_written() {
    for_seeds(2000, |rng| {
        let text = random_text(rng, PARTS, 8);
        let written = sloppy_object(rng, &text);
        let (value, _) = json::leading(&written).unwrap();
        assert_eq!(value, json!({"text": text}), "{written}");
    });
}

#[test]
fn an_unfinished_object_is_never_completed() {
    for_seeds(2000, |rng| {
        let text = random_text(rng, PARTS, 8);
        let written = sloppy_object(rng, &text);
        let cut = &written[..written.floor_char_boundary(rng.usize(..written.len()))];
        assert!(json::leading(cut).is_err(), "{cut}");
    });
}
