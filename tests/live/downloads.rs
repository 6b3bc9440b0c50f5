//! Downloads from the real hub, and into the cache that llama.cpp reads.

use std::fs;
use std::path::Path;

use crate::prelude::*;

/// A scratch home that reaches the hub as the caller does.
fn with_the_callers_network() -> Scratch {
    let mut scratch = Scratch::new();
    scratch.env.remove("HF_ENDPOINT");
    scratch
        .env
        .extend(std::env::vars().filter(|(name, _)| is_network_setting(name)));
    scratch
}

fn is_network_setting(variable: &str) -> bool {
    let variable = variable.to_uppercase();
    ["HF_ENDPOINT", "SSL_", "_PROXY"]
        .iter()
        .any(|part| variable.contains(part))
}

fn has_file_larger_than(folder: &Path, bytes: u64) -> bool {
    let Ok(entries) = fs::read_dir(folder) else {
        return false;
    };
    entries.flatten().any(|entry| {
        entry
            .metadata()
            .is_ok_and(|metadata| metadata.len() > bytes)
    })
}

#[test]
fn an_interrupted_download_from_the_real_hub_resumes() {
    let scratch = with_the_callers_network();
    let pull = ["models", "pull", "distilbert/distilgpt2:model.safetensors"];
    let repository = "cache/huggingface/hub/models--distilbert--distilgpt2";
    let blobs = scratch.home.join(repository).join("blobs");
    let log = scratch.home.join("first-attempt.log");
    let stderr = fs::File::create(&log).unwrap();
    let mut first_attempt = KillOnDrop::spawn(scratch.command(&pull).stderr(stderr));
    wait_until("some has arrived", || {
        if first_attempt.0.try_wait().unwrap().is_some() {
            panic!("it ended early: {}", fs::read_to_string(&log).unwrap());
        }
        has_file_larger_than(&blobs, 5_000_000)
    });
    drop(first_attempt);

    let output = scratch.run(&pull);

    // Progress is shown, and it does not start from nothing.
    assert_contains(&output.stderr, "% of");
    assert_lacks(&output.stderr, " 0% of");
    let file = fs::metadata(output.stdout.trim()).expect(&output.stderr);
    assert_eq!(file.len(), 352_824_413);
}

fn respond_as_hub(mut request: http::Request, model: &[u8]) {
    if request.path.contains("/revision/") {
        request.respond(200, &json!({"sha": "a".repeat(40)}));
    } else if request.path.contains("/tree/") {
        let file = json!({"path": "micro-Q8_0.gguf", "size": model.len(), "oid": "b".repeat(40)});
        request.respond(200, &json!([file]));
    } else {
        request.write_head(200, "");
        request.write(model);
    }
}

#[test]
fn llama_cpp_finds_what_we_download() {
    let model = fs::read(model_path("micro")).unwrap();
    let hub = http::serve(0, move |request| respond_as_hub(request, &model));
    let scratch = managed("micro", SAYS_FINE)
        .with_env("HF_ENDPOINT", hub)
        .with_env("DO_SOMETHING_MODEL", "acme/micro-GGUF:Q8_0");
    assert_eq!(scratch.run(&["run", "--yes", "Go"]).stdout, "Fine.\n");
    let cached = scratch.shell("\"$DO_SOMETHING_LLAMA_SERVER\" --cache-list");
    assert_contains(&cached, "acme/micro-GGUF:Q8_0");
}
