//! Assertions about text, which show the text when they fail.

#[track_caller]
pub fn assert_contains(text: &str, part: &str) {
    assert!(!part.is_empty(), "every text contains the empty string");
    assert!(text.contains(part), "{part:?} is not in:\n{text:.3000}");
}

#[track_caller]
pub fn assert_lacks(text: &str, part: &str) {
    assert!(!text.contains(part), "{part:?} is in:\n{text:.3000}");
}

#[track_caller]
pub fn assert_contains_all(text: &str, parts: &[&str]) {
    for part in parts {
        assert_contains(text, part);
    }
}

#[track_caller]
pub fn assert_lacks_all(text: &str, parts: &[&str]) {
    for part in parts {
        assert_lacks(text, part);
    }
}
