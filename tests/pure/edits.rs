use do_something::history::Change;
use do_something::tools::matching::{Miss, apply, find};

use crate::{for_seeds, soup};

fn edit(file: &str, old: &str, new: &str) -> Option<String> {
    find(file, old, new, false).ok().map(|splices| apply(file, &splices))
}

#[test]
fn edits_match_leniently_and_write_exactly() {
    let table = [
        ("a\r\nb\r\nc\n", "a\nb", "x\ny\nz", Some("x\r\ny\r\nz\r\nc\n")),
        ("a\nb\n", "a\r\nb", "x\r\ny", Some("x\ny\n")),
        ("keep  \nold \nend", "keep\nold\n", "keep\nnew\n", Some("keep  \nnew\nend")),
        ("\u{feff}a \nb", "a\nb\n", "c\n", Some("\u{feff}c")),
        ("  if a:\n    b\n", "if a:\n  b", "if a:\n  c\n\n  d", Some("  if a:\n    c\n\n    d\n")),
        ("if a:\n  b\n", "    if a:\n      b", "    if z:\n      b", Some("if z:\n  b\n")),
        (
            "\tif a {\n\t\tb\n\t}\n",
            "    if a {\n        b",
            "    if a {\n        c\n            d",
            Some("\tif a {\n\t\tc\n\t\t\td\n\t}\n"),
        ),
        ("    a\n        b\n", "\ta\n\t\tb", "\ta\n\t\tc", Some("    a\n        c\n")),
        ("a\nb\n", "1: a\n2: b", "1: a\n2: c", Some("a\nc\n")),
        ("1\ta\n2\tb\n", "2\tb", "2\tc", Some("1\ta\n2\tc\n")),
        ("x \n  x\ny", "x\ny", "z", Some("x \n  z")),
        ("if a:\n    x\n", "  x\n", "  x\n  y\n", Some("if a:\n    x\n    y\n")),
        ("if a: \r\n  b + 1 \r\n", "a:\n  b", "c:\n  d", Some("if c:\r\n  d + 1 \r\n")),
        ("workers: 80\n", "8080:80", "8080:443", None),
        // Not a uniform shift, half-numbered, merely similar, ambiguous, overlapping, and left of the margin.
        ("a\n  b\n", "a\nb", "c", None),
        ("a\nb\n", "1: a\n2: b", "1: a\nc", None),
        ("let total = 1;", "let totl = 1;", "x", None),
        ("  a \n\ta \n", "a\n", "b\n", None),
        ("aaa", "aa", "b", None),
        ("a\nb", "  a\n  b", "c", None),
    ];
    for (file, old, new, wanted) in table {
        assert_eq!(edit(file, old, new).as_deref(), wanted, "{file:?} {old:?}");
    }
    assert_eq!(find("a\nb\na", "a", "c", false), Err(Miss::Ambiguous(vec![1, 3])));
    assert_eq!(apply("aaa a", &find("aaa a", "a", "aa", true).unwrap()), "aaaaaa aa");
}

const BITS: &[&str] = &["a", "b", "é", "ü", " ", "  ", "\t", "\n", "\n", "\r\n", "\r", "1: ", "\u{feff}"];

#[test]
fn an_edit_never_changes_a_byte_outside_its_match() {
    for_seeds(30_000, |rng| {
        let (file, old, new) = (soup(rng, BITS, 20), soup(rng, BITS, 4), soup(rng, BITS, 4));
        let Ok(splices) = find(&file, &old, &new, false) else { return };
        let ([(range, _)], after) = (&splices[..], apply(&file, &splices)) else { panic!("not one match") };
        assert!(after.starts_with(&file[..range.start]) && after.ends_with(&file[range.end..]));
        let ink = |text: &str| {
            text.replace("1: ", "").replace("1:", "").replace(|c: char| c.is_whitespace() || c == '\u{feff}', "")
        };
        assert_eq!(ink(&file[range.clone()]), ink(&old), "{file:?} {old:?}");
        assert_eq!(ink(&splices[0].1), ink(&new), "{file:?} {old:?} {new:?}");
    });
}

#[test]
fn any_change_can_be_reversed() {
    for_seeds(5000, |rng| {
        let (before, after) = (soup(rng, BITS, 8), soup(rng, BITS, 8));
        assert_eq!(Change::between("f".into(), Some(&before), &after).reverse(&after), Some(before));
    });
}
