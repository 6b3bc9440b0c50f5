//! Matching an edit's old text, writing its new text, and reversing the change.

use std::sync::atomic::{AtomicUsize, Ordering};

use super::{Miss, apply, find};
use crate::history::Change;
use crate::testing::{for_seeds, random_text};

/// The parts that random files and edits are made of.
const TEXT_PARTS: &[&str] = &[
    "a", "b", "é", "ü", " ", "  ", "\t", "\n", "\n", "\r\n", "\r", "1: ", "\u{feff}",
];

/// Checks the file that replacing `old` with `new` gives. `None` means that the edit is refused.
#[track_caller]
fn check(file: &str, old: &str, new: &str, expected: Option<&str>) {
    let splices = find(file, old, new, false).ok();
    let edited = splices.map(|splices| apply(file, &splices));
    assert_eq!(edited.as_deref(), expected);
}

#[test]
fn crlf_is_kept_in_a_file_of_mixed_endings() {
    check(
        "a\r\nb\r\nc\n",
        "a\nb",
        "x\ny\nz",
        Some("x\r\ny\r\nz\r\nc\n"),
    );
}

#[test]
fn crlf_in_the_edit_does_not_reach_an_lf_file() {
    check("a\nb\n", "a\r\nb", "x\r\ny", Some("x\ny\n"));
}

#[test]
fn an_unchanged_line_keeps_its_trailing_space() {
    check(
        "keep  \nold \nend",
        "keep\nold\n",
        "keep\nnew\n",
        Some("keep  \nnew\nend"),
    );
}

#[test]
fn a_file_with_a_byte_order_mark_gains_no_last_newline() {
    check("\u{feff}a \nb", "a\nb\n", "c\n", Some("\u{feff}c"));
}

#[test]
fn dropped_indentation_is_restored() {
    check(
        "  if a:\n    b\n",
        "if a:\n  b",
        "if a:\n  c\n\n  d",
        Some("  if a:\n    c\n\n    d\n"),
    );
}

#[test]
fn added_indentation_is_removed() {
    check(
        "if a:\n  b\n",
        "    if a:\n      b",
        "    if z:\n      b",
        Some("if z:\n  b\n"),
    );
}

#[test]
fn spaces_become_tabs_in_a_file_of_tabs() {
    check(
        "\tif a {\n\t\tb\n\t}\n",
        "    if a {\n        b",
        "    if a {\n        c\n            d",
        Some("\tif a {\n\t\tc\n\t\t\td\n\t}\n"),
    );
}

#[test]
fn tabs_become_spaces_in_a_file_of_spaces() {
    check(
        "    a\n        b\n",
        "\ta\n\t\tb",
        "\ta\n\t\tc",
        Some("    a\n        c\n"),
    );
}

#[test]
fn copied_line_numbers_are_dropped() {
    check("a\nb\n", "1: a\n2: b", "1: a\n2: c", Some("a\nc\n"));
}

#[test]
fn numbers_that_the_file_has_are_kept() {
    check("1\ta\n2\tb\n", "2\tb", "2\tc", Some("1\ta\n2\tc\n"));
}

#[test]
fn an_exact_match_comes_before_a_lenient_one() {
    check("x \n  x\ny", "x\ny", "z", Some("x \n  z"));
}

#[test]
fn lines_added_by_an_edit_that_is_indented_too_little_are_shifted() {
    check(
        "if a:\n    x\n",
        "  x\n",
        "  x\n  y\n",
        Some("if a:\n    x\n    y\n"),
    );
}

#[test]
fn parts_of_lines_match_across_trailing_space() {
    check(
        "if a: \r\n  b + 1 \r\n",
        "a:\n  b",
        "c:\n  d",
        Some("if c:\r\n  d + 1 \r\n"),
    );
}

#[test]
fn a_first_space_that_the_server_ate_shifts_no_other_line() {
    for (file, old, new, edited) in [
        ("    a\n", "   a", "   a\n    b", "    a\n    b\n"),
        (
            "    a\n",
            "   a",
            "   if b:\n        a",
            "    if b:\n        a\n",
        ),
        ("  a: 1\n", " a: 1", " a: 1\nb: 2", "  a: 1\nb: 2\n"),
    ] {
        check(file, old, new, Some(edited));
    }
}

#[test]
fn lines_that_are_all_a_space_short_are_shifted() {
    check("    a\n", "   a", "   a\n   b", Some("    a\n    b\n"));
}

#[test]
fn lookalike_characters_match_without_being_changed() {
    for (file, old, new, edited) in [
        (
            "“a”\r\nb\r\n",
            "\"a\"\nb",
            "c\n\"a\"\nb",
            "c\r\n“a”\r\nb\r\n",
        ),
        (
            "x('it’s 5 – ok')",
            "it's 5 - ok",
            "it's 9 - ok",
            "x('it’s 9 – ok')",
        ),
        ("5\u{a0}kg", "5 kg", "6 kg", "6\u{a0}kg"),
        ("it's a", "it’s a", "it’s b", "it's b"),
    ] {
        check(file, old, new, Some(edited));
    }
}

#[test]
fn two_matches_by_lookalikes_are_refused() {
    check("a–b a—b", "a-b", "c", None);
}

#[test]
fn a_port_is_not_taken_for_a_line_number() {
    check("workers: 80\n", "8080:80", "8080:443", None);
}

#[test]
fn an_uneven_shift_is_refused() {
    check("a\n  b\n", "a\nb", "c", None);
}

#[test]
fn a_partly_numbered_new_text_is_refused() {
    check("a\nb\n", "1: a\n2: b", "1: a\nc", None);
}

#[test]
fn a_merely_similar_text_is_refused() {
    check("let total = 1;", "let totl = 1;", "x", None);
}

#[test]
fn two_lenient_matches_are_refused() {
    check("  a \n\ta \n", "a\n", "b\n", None);
}

#[test]
fn overlapping_matches_are_refused() {
    check("aaa", "aa", "b", None);
}

#[test]
fn a_line_that_would_land_left_of_the_margin_is_refused() {
    check("a\nb", "  a\n  b", "c", None);
}

#[test]
fn an_ambiguous_edit_names_the_lines_that_match() {
    let found = find("a\nb\na", "a", "c", false);
    assert_eq!(found, Err(Miss::Ambiguous(vec![1, 3])));
}

#[test]
fn replacing_all_does_not_match_its_own_new_text() {
    let splices = find("aaa a", "a", "aa", true).unwrap();
    assert_eq!(apply("aaa a", &splices), "aaaaaa aa");
}

#[test]
fn an_edit_never_changes_a_byte_outside_its_match() {
    let hits = AtomicUsize::new(0);
    for_seeds(30_000, |rng| {
        let file = random_text(rng, TEXT_PARTS, 20);
        let old = random_text(rng, TEXT_PARTS, 4);
        let new = random_text(rng, TEXT_PARTS, 4);
        let Ok(splices) = find(&file, &old, &new, false) else {
            return;
        };
        hits.fetch_add(1, Ordering::Relaxed);
        let [(range, replacement)] = splices.as_slice() else {
            panic!("not one match");
        };
        let edited = apply(&file, &splices);
        assert!(edited.starts_with(&file[..range.start]));
        assert!(edited.ends_with(&file[range.end..]));

        let matched = &file[range.clone()];
        let case = format!("{file:?} {old:?} {new:?}");
        assert_eq!(without_layout(matched), without_layout(&old), "{case}");
        assert_eq!(without_layout(replacement), without_layout(&new), "{case}");
    });
    assert!(hits.into_inner() > 1000, "hardly any edit matched");
}

/// Takes out what lenient matching may ignore: line numbers, white space and byte order marks.
fn without_layout(text: &str) -> String {
    text.replace("1: ", "")
        .replace("1:", "")
        .replace(|c: char| c.is_whitespace() || c == '\u{feff}', "")
}

#[test]
fn any_change_can_be_reversed() {
    for_seeds(5000, |rng| {
        let before = random_text(rng, TEXT_PARTS, 8);
        let after = random_text(rng, TEXT_PARTS, 8);
        let change = Change::between("f".into(), Some(&before), &after);
        assert_eq!(change.reverse(&after), Some(before));
    });
}
