use do_something::tools::output::{digest, shows_data};
use do_something::tools::schema::reduce;
use serde_json::json;

use crate::{for_seeds, soup};

#[test]
fn noise_is_folded_and_all_else_stays() {
    let table = [
        ("   Compiling a v1.0.0\ntest a::b ... ok\n", "test a::c ... FAILED\ntest result: FAILED. 1 passed\n"),
        (
            "tests/a.py::test_b PASSED [ 50%]\ntests/b.py ....   [100%]\n",
            "tests/c.py ..F.  [100%]\nE   assert 1 == 2\n",
        ),
        (
            "test_a (m.T.test_a) ... DEBUG one\nDEBUG two\nok\n",
            "test_b (m.T.test_b) ... DEBUG three\nFAIL\nRan 2 tests\n",
        ),
        ("=== RUN   TestA\n--- PASS: TestA (0.00s)\n", "--- FAIL: TestB (0.00s)\nok  \tpkg\t0.1s\n"),
        ("  ✓ adds (2 ms)\nok 1 - subtracts\n", "  ✕ divides\nnot ok 2 - rounds\n"),
        ("[ 45%] Building C object a.o\n 10%|█   | 1/10\r100%|████| 10/10\n", "a.c:3: warning: unused\n"),
        ("", "id,state\n1,ok\n1,ok\nok 1\nsrc/a.rs:3:test a ... ok\n@@ -1 +1 @@\n    Compiling a v1\n-x\n"),
    ];
    for (noise, kept) in table {
        let digest = digest(format!("{noise}{kept}{noise}").as_bytes(), true, 10_000).unwrap();
        assert_eq!((digest.text.as_str(), digest.left_out.is_some()), (kept, !noise.is_empty()));
    }
    assert_eq!(
        ["cat test.log", "cd a && git diff", "cargo test | grep ok", "cargo test 2>&1 | tail"].map(shows_data),
        [true, true, true, false]
    );
}

#[test]
fn any_output_is_bounded_and_says_if_it_is_not_whole() {
    for_seeds(2000, |rng| {
        let (output, limit) =
            (soup(rng, &["a line\n", "error: é\n", "\n", "no end ", &"x".repeat(300)], 400), rng.usize(600..4000));
        let digest = digest(output.as_bytes(), false, limit).unwrap();
        assert!(digest.text.len() < limit + limit / 2, "{} of {limit}", digest.text.len());
        assert_eq!(digest.left_out.is_none(), digest.text.trim_end_matches('\n') == output.trim_end_matches('\n'));
    });
}

#[test]
fn schemas_are_reduced_to_what_llama_server_accepts() {
    let schema = json!({
        "$defs": {"Kind": {"const": "a", "type": "string"}},
        "required": ["id", "gone"],
        "properties": {
            "id": {"type": "string", "pattern": "\\d+", "maxLength": 5000},
            "pattern": {"anyOf": [{"$ref": "#/$defs/Kind"}, {"type": "null"}]},
            "list": {"type": ["array", "null"], "items": true, "maxItems": 5000},
            "any": true,
            "odd": {"type": "date", "$ref": "#/nowhere"},
        },
    });
    let any = json!({"description": "Any JSON value"});
    let properties = json!({"id": {"type": "string"}, "pattern": {"type": "string", "enum": ["a"]}, "list": {"type": "array", "items": any}, "any": any, "odd": any});
    assert_eq!(reduce(&schema), json!({"type": "object", "properties": properties, "required": ["id"]}));
    let recursive = reduce(&json!({"properties": {"a": {"$ref": "#"}, "b": {"$ref": "#"}, "c": {"allOf": [{"$ref": "#"}, {"$ref": "#"}]}}})).to_string();
    assert!(!recursive.contains("$ref") && recursive.len() < 30_000);
}
