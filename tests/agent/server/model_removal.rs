//! `models rm`.

use super::side_files::{downloaded, with_hub};
use crate::prelude::*;

fn having_pulled(quants: &[&str]) -> Scratch {
    let scratch = with_hub();
    for quant in quants {
        scratch.run(&["models", "pull", &format!("acme/good:{quant}"), "--yes"]);
    }
    scratch
}

#[test]
fn nothing_is_deleted_without_consent() {
    let scratch = having_pulled(&["Q4_0"]);
    assert_eq!(scratch.run(&["models", "rm", "good-model-Q4_0"]).code, 1);
    assert_contains(&downloaded(&scratch), "good-model-Q4_0");
}

#[test]
fn the_last_model_takes_its_side_files_along() {
    let scratch = having_pulled(&["Q4_0"]);
    assert_eq!(
        scratch.run(&["models", "rm", "good-model-Q4_0", "-y"]).code,
        0
    );
    assert_eq!(scratch.shell("find ~ -path '*/blobs/*' -o -type l"), "");
}

#[test]
fn what_another_model_needs_is_kept() {
    let scratch = having_pulled(&["Q4_0", "Q8_0"]);
    scratch.run(&["models", "rm", "acme/good:Q4_0", "-y"]);
    let expected = "good-model-Q8_0.gguf mmproj-F16.gguf mtp-g-Q4_0.gguf";
    assert_eq!(downloaded(&scratch), expected);
}

#[test]
fn a_name_that_fits_several_models_deletes_none() {
    let scratch = having_pulled(&["Q4_0", "Q8_0"]);
    for name in ["acme/good", "acme/good:"] {
        let output = scratch.run(&["models", "rm", name, "-y"]);
        assert_contains(&output.stderr, "Several models");
    }
    assert_contains_all(&downloaded(&scratch), &["model-Q4_0", "model-Q8_0"]);
}

#[test]
fn a_running_model_is_not_deleted() {
    let scratch = having_pulled(&["Q4_0"]);
    scratch.run(&["run", "Go"]);
    let output = scratch.run(&["models", "rm", "good-model-Q4_0", "-y"]);
    assert_contains(&output.stderr, "do-something stop");
}

#[test]
fn another_programs_model_is_not_deleted() {
    let scratch = with_hub();
    let path = scratch.write_in_home(
        ".lmstudio/models/a/b/theirs.gguf",
        gguf_header("llama", &[]),
    );
    assert_contains(
        &scratch.run(&["models", "rm", "theirs", "-y"]).stderr,
        "Delete it there",
    );
    assert!(path.exists());
}

#[test]
fn an_unknown_name_points_to_the_list() {
    let output = with_hub().run(&["models", "rm", "nothing", "-y"]);
    assert_contains(&output.stderr, "`do-something models` lists them");
}
