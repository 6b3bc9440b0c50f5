//! Making a command's output short for the model.

use fastrand::Rng;

use super::{digest, shows_data};
use crate::testing::{for_seeds, random_text};

/// Checks that `noise` is folded before and after `kept`, which stays whole.
#[track_caller]
fn check(noise: &str, kept: &str) {
    let output = format!("{noise}{kept}{noise}");
    let digest = digest(output.as_bytes(), true, 10_000).unwrap();
    assert_eq!(digest.text, kept);
    assert_eq!(digest.left_out.is_none(), noise.is_empty());
}

#[test]
fn noise_from_cargo_is_folded() {
    check(
        "   Compiling a v1.0.0\ntest a::b ... ok\n",
        "test a::c ... FAILED\ntest result: FAILED. 1 passed\n",
    );
}

#[test]
fn noise_from_pytest_is_folded() {
    check(
        "tests/a.py::test_b PASSED [ 50%]\ntests/b.py ....   [100%]\n",
        "tests/c.py ..F.  [100%]\nE   assert 1 == 2\n",
    );
}

#[test]
fn a_passing_unittest_case_is_folded_with_its_own_output() {
    check(
        "test_a (m.T.test_a) ... DEBUG one\nDEBUG two\nok\n",
        "test_b (m.T.test_b) ... DEBUG three\nFAIL\nRan 2 tests\n",
    );
}

#[test]
fn noise_from_go_is_folded() {
    check(
        "=== RUN   TestA\n--- PASS: TestA (0.00s)\n",
        "--- FAIL: TestB (0.00s)\nok  \tpkg\t0.1s\n",
    );
}

#[test]
fn noise_from_javascript_runners_is_folded() {
    check(
        "  ✓ adds (2 ms)\nok 1 - subtracts\n",
        "  ✕ divides\nnot ok 2 - rounds\n",
    );
}

#[test]
fn build_progress_is_folded() {
    check(
        "[ 45%] Building C object a.o\n 10%|█   | 1/10\r100%|████| 10/10\n",
        "a.c:3: warning: unused\n",
    );
}

#[test]
fn data_that_looks_like_noise_stays() {
    check(
        "",
        concat!(
            "id,state\n1,ok\n1,ok\nok 1\nsrc/a.rs:3:test a ... ok\n",
            "@@ -1 +1 @@\n    Compiling a v1\n-x\n",
        ),
    );
}

#[test]
fn a_viewer_or_a_search_shows_data() {
    for command in ["cat test.log", "cd a && git diff", "cargo test | grep ok"] {
        assert!(shows_data(command), "{command}");
    }
}

#[test]
fn the_tail_of_a_test_run_is_not_data() {
    assert!(!shows_data("cargo test 2>&1 | tail"));
}

#[test]
fn any_digest_stays_near_its_limit() {
    for_seeds(2000, |rng| {
        let output = random_output(rng);
        let limit = rng.usize(600..4000);
        let length = digest(output.as_bytes(), false, limit).unwrap().text.len();
        assert!(length < limit + limit / 2, "{length} of {limit}");
    });
}

#[test]
fn any_digest_says_whether_it_is_whole() {
    for_seeds(2000, |rng| {
        let output = random_output(rng);
        let limit = rng.usize(600..4000);
        let digest = digest(output.as_bytes(), false, limit).unwrap();
        let is_whole = digest.text.trim_end_matches('\n') == output.trim_end_matches('\n');
        assert_eq!(digest.left_out.is_none(), is_whole);
    });
}

fn random_output(rng: &mut Rng) -> String {
    let long = "x".repeat(300);
    random_text(
        rng,
        &["a line\n", "error: é\n", "\n", "no end ", &long],
        400,
    )
}

#[test]
fn a_passing_test_in_tap_is_folded_with_its_details() {
    let output =
        "# Subtest: a\nok 1 - a\n  ---\n  duration_ms: 1\n  ...\nnot ok 2 - b\n  ---\n  error: x\n";
    let digest = super::digest(output.as_bytes(), true, 1000).unwrap();
    assert_eq!(digest.text, "not ok 2 - b\n  ---\n  error: x\n");
}
