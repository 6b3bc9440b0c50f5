//! Builds and tests work inside the sandbox, with the toolchains of whoever runs these tests.

use super::machine::{LEVELS, Level, Machine, scratch_for};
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

#[test]
fn a_command_can_write_to_its_own_pipes_by_name() {
    for level in LEVELS {
        let result =
            Machine::new(level).command("echo one > /dev/stderr; echo two | tee /dev/stdout");
        assert_contains(&result, "one\ntwo\ntwo");
        assert_lacks(&result, "sandbox");
    }
}

#[test]
fn folders_can_be_made_side_by_side() {
    let script = "import os, concurrent.futures as f\n\
        def make(path):\n try: os.mkdir(path)\n except FileExistsError: pass\n \
        except FileNotFoundError: make(os.path.dirname(path)); make(path)\n\
        list(f.ThreadPoolExecutor(8).map(make, [f'o{n // 8}/a/b/{n}' for n in range(800)]))\n\
        print('all made')";
    let machine = Machine::new(Level::Landlock);
    machine.scratch.write("make.py", script);
    assert_contains(&machine.command("python3 make.py"), "all made");
}

#[test]
fn pnpms_record_names_the_store_of_whoever_reads_it() {
    let machine = Machine::new(Level::Landlock);
    machine.configure("[sandbox]\nhosts = ['packages']");
    let (record, text) = (
        "node_modules/.modules.yaml",
        "a: 1\nstoreDir: /users/store/v10\n",
    );
    machine.scratch.write(record, text);
    machine.scratch.write("pnpm-lock.yaml", "");
    let result = machine.command(&format!(
        "grep -c \"storeDir: $pnpm_config_store_dir/v10\" {record}"
    ));
    assert_eq!(result.lines().next(), Some("1"), "{result}");
    assert_eq!(machine.scratch.read(record), text);
}
