//! Builds and tests work inside the sandbox, with the toolchains of whoever runs these tests.

use super::machine::scratch_for;
use crate::prelude::*;
use crate::support::model::replies::shell;

/// Runs a command twice in a project of these files, and checks what it prints each time.
#[track_caller]
fn check(files: &[(&str, &str)], command: &str, expected: &str) {
    let model = Model::new([shell(command), shell(&format!("{command} "))]);
    let home = std::env::var("HOME").unwrap();
    let folders = ["sandbox/bin", "venv/bin", "misc/bin"]
        .map(testbed_path)
        .join(":");
    let mut scratch = scratch_for(&model).with_env(
        "PATH",
        format!("{folders}:{}", std::env::var("PATH").unwrap()),
    );
    for (variable, usual) in [("CARGO_HOME", ".cargo"), ("RUSTUP_HOME", ".rustup")] {
        let folder = std::env::var(variable).unwrap_or(format!("{home}/{usual}"));
        scratch = scratch.with_env(variable, folder);
    }
    for (name, text) in files {
        scratch.write(name, text);
    }
    scratch.run(&["run", "--permission-mode", "auto", "Go"]);
    let results = model.tool_results();
    assert_eq!(results.len(), 2);
    for result in results {
        assert_contains(&result, expected);
        assert_lacks(&result, "sandbox");
    }
}

#[test]
fn cargo_builds_with_a_crate_from_its_cache() {
    let manifest = "[package]\nname = 'demo'\nedition = '2021'\n[dependencies]\nfastrand = '2'";
    let code = "#[test] fn works() { assert!(fastrand::u8(..1) == 0); }";
    check(
        &[("Cargo.toml", manifest), ("src/lib.rs", code)],
        "cargo test --lib",
        "1 passed",
    );
}

#[test]
fn pytest_runs_from_an_environment_outside_the_project() {
    let test = "def test_it(tmp_path):\n    (tmp_path / 'a').write_text('x')\n";
    check(&[("test_it.py", test)], "pytest -q", "1 passed");
}

#[test]
fn npm_runs_a_script() {
    let manifest = r#"{"scripts": {"test": "node -p 6*7"}}"#;
    check(&[("package.json", manifest)], "npm test", "42");
}

#[test]
fn make_compiles_a_program() {
    let code = "#include <stdio.h>\nint main(void) { printf(\"%d\", 6 * 7); }";
    check(
        &[("Makefile", "test: main\n\t./main\n"), ("main.c", code)],
        "make test",
        "42",
    );
}

#[test]
fn git_compares_a_project_that_tracks_a_tests_key() {
    let model = Model::new([shell("git diff --exit-code && cat tests/key.pem")]);
    let scratch = scratch_for(&model);
    scratch.write("tests/key.pem", "sample");
    scratch.shell("git add .");
    scratch.run(&["run", "--permission-mode", "plan", "Go"]);
    assert_eq!(model.tool_results(), ["sample"]);
}
