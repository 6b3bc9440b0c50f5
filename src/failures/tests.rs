use std::path::Path;

use super::{TestReport, read};

fn output_of(runner: &str) -> String {
    let folder = Path::new(env!("CARGO_MANIFEST_DIR")).join("tests/data/test-output");
    let output = std::fs::read_to_string(folder.join(format!("{runner}.txt"))).unwrap();
    let lines: Vec<String> = output
        .lines()
        .map(|it| crate::text::as_on_screen(it.as_bytes()))
        .collect();
    lines.join("\n")
}

fn report_of(runner: &str) -> TestReport {
    read(&output_of(runner), Path::new("/project")).expect(runner)
}

#[test]
fn alike_failures_come_once_with_the_assertion_and_the_place() {
    for (runner, assertion, error, place) in [
        ("pytest", "assert 2 == 1", "IndexError", "shop/cart.py:10"),
        (
            "pytest-short",
            "assert 2 == 1",
            "IndexError",
            "shop/cart.py:10",
        ),
        ("unittest", "2 != 1", "IndexError", "shop/cart.py:10"),
        ("cargo", "left: 1", "out of bounds", "src/lib.rs:6"),
        (
            "cargo-backtrace",
            "left: 1",
            "out of bounds",
            "src/lib.rs:6",
        ),
        ("go", "got 2, want 1", "out of range", "cart.go:12"),
        ("node-tap", "2 !== 1", "Cannot read", "cart.js:6"),
        ("node-spec", "2 !== 1", "Cannot read", "cart.js:6"),
        ("jest", "Received: 2", "Cannot read", "cart.js:6"),
        ("vitest", "expected 2 to be 1", "Cannot read", "cart.js:6"),
    ] {
        let report = report_of(runner);
        let summary = report.summary(2000);
        assert_eq!(report.groups().len(), 2, "{runner}: {summary}");
        let place = format!("at {place}");
        for part in [assertion, error, &place, "and 3 alike", "5 failed"] {
            assert!(summary.contains(part), "{runner} lacks {part}: {summary}");
        }
        assert!(summary.len() < 600, "{runner}: {summary}");
    }
}

#[test]
fn the_count_of_passing_tests_is_read() {
    for runner in [
        "pytest",
        "unittest",
        "cargo",
        "node-tap",
        "node-spec",
        "jest",
        "vitest",
    ] {
        assert_eq!(report_of(runner).passed, Some(1), "{runner}");
    }
}

#[test]
fn a_test_is_known_by_its_own_name() {
    for (runner, name) in [
        ("pytest", "test_total"),
        ("unittest", "test_first"),
        ("cargo", "first_price"),
        ("go", "TestTotal"),
        ("jest", "totals 1"),
        ("vitest", "totals 1"),
    ] {
        assert_eq!(report_of(runner).failures[0].function(), name);
    }
}

#[test]
fn a_run_without_failures_is_clean() {
    for output in [
        "593 passed, 2 skipped in 3.10s",
        "# pass 78\n# fail 0",
        "Tests:       6 passed, 6 total",
    ] {
        assert!(read(output, Path::new("/")).unwrap().is_clean(), "{output}");
    }
}

#[test]
fn other_output_gives_no_report() {
    assert_eq!(
        read("error: FAIL: it broke\nmake: *** Error 1", Path::new("/")),
        None
    );
}

#[test]
fn pytests_output_is_read_even_if_its_end_was_cut_off() {
    let output = output_of("pytest");
    let (start, _) = output.split_once("short test summary").unwrap();
    let report = read(start, Path::new("/project")).unwrap();
    assert_eq!(report.failed, None);
    assert_eq!(report.failures.len(), report_of("pytest").failures.len());
}
