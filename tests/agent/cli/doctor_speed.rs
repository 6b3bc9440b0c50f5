//! What `doctor` finds on hardware that only the stand-in can claim to have.

use crate::managed::managed;
use crate::prelude::*;

/// A scratch home with a GPU of this size, and a model of 32 layers.
fn with_gpu(mib: u64, keys: &str) -> Scratch {
    let scratch = managed(&["good"], keys);
    scratch.write_in_home("good.gguf", gguf_header("llama", &[("block_count", 32)]));
    scratch.with_env(
        "STAND_IN_DEVICES",
        format!("  CUDA0: Card ({mib} MiB, {mib} MiB free)"),
    )
}

#[track_caller]
fn assert_warns(scratch: &Scratch, id: &str, words: &str) {
    let report = scratch.run(&["doctor", "--json"]).json();
    let checks = report["checks"].as_array().unwrap();
    let check = checks.iter().find(|check| check["id"] == id).unwrap();
    assert_eq!(check["status"], "warn", "{report:#}");
    assert_contains(check["detail"].as_str().unwrap(), words);
    assert!(check["fix"].is_string());
}

#[test]
fn a_build_without_vector_instructions_is_named() {
    let scratch = managed(&["good"], "").with_env("STAND_IN_INSTRUCTIONS", "SSE3 = 1");
    assert_warns(&scratch, "engine", "was built without");
}

#[test]
fn a_flag_that_turns_the_gpu_off_is_named() {
    assert_warns(
        &with_gpu(8000, "server.args = ['-ngl', '0']"),
        "gpu",
        "`-ngl 0`",
    );
}

#[test]
fn layers_that_a_flag_keeps_off_the_gpu_are_counted() {
    assert_warns(
        &with_gpu(8000, "server.args = ['-ngl', '10']"),
        "fit",
        "10 of 32 layers",
    );
}

#[test]
fn a_model_too_large_for_the_gpu_spills() {
    assert_warns(&with_gpu(1100, ""), "fit", "spill");
}
