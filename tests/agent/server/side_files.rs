//! A repository that holds a projector and a draft head beside its models.

use sha2::{Digest, Sha256};

use crate::managed::with_stand_in;
use crate::prelude::*;

const FILES: [&str; 5] = [
    "MTP/mtp-g-Q4_0.gguf",
    "good-model-Q4_0.gguf",
    "good-model-Q8_0.gguf",
    "imatrix.gguf",
    "mmproj-F16.gguf",
];

fn content(path: &str) -> Vec<u8> {
    [&gguf_header("llama", &[]), path.as_bytes()].concat()
}

fn respond_as_hub(mut request: http::Request) {
    if let Some((_, path)) = request.path.clone().split_once("/resolve/abc/") {
        request.write_head(200, "");
        request.write(content(path));
    } else if request.path.contains("/tree/") {
        let tree = FILES.map(|path| {
            let oid = format!("{:x}", Sha256::digest(path));
            json!({"path": path, "size": content(path).len(), "oid": oid})
        });
        request.respond(200, &json!(tree));
    } else {
        request.respond(200, &json!({"sha": "abc"}));
    }
}

pub fn with_hub() -> Scratch {
    with_stand_in().with_env("HF_ENDPOINT", http::serve(0, respond_as_hub))
}

/// The names of the downloaded files, in order and with spaces between them.
pub fn downloaded(scratch: &Scratch) -> String {
    let names = scratch.shell("find -L ~ -type f -name '*.gguf' | sed 's|.*/||' | sort | xargs");
    names.trim().to_owned()
}

#[test]
fn a_side_file_is_not_taken_for_the_model() {
    let scratch = with_hub();
    let output = scratch.run(&["models", "pull", "acme/good:Q4_0"]);
    assert_contains_all(&output.stderr, &["Also download", "mmproj-F16", "mtp-g"]);
    assert_eq!(downloaded(&scratch), "good-model-Q4_0.gguf");
}

#[test]
fn side_files_are_downloaded_with_consent() {
    let scratch = with_hub();
    scratch.run(&["models", "pull", "acme/good:Q4_0", "--yes"]);
    let expected = "good-model-Q4_0.gguf mmproj-F16.gguf mtp-g-Q4_0.gguf";
    assert_eq!(downloaded(&scratch), expected);
    assert_lacks(&scratch.run(&["models"]).stdout, "mtp-g");
}

#[test]
fn a_downloaded_projector_is_used_unless_a_flag_says_no() {
    let scratch = with_hub().with_env("DO_SOMETHING_MODEL", "acme/good:Q4_0");
    scratch.run(&["models", "pull", "acme/good:Q4_0", "--yes"]);
    assert_contains(&scratch.run(&["serve", "--dry-run"]).stdout, "mmproj-F16");
    let scratch = scratch.with_profile("server.args = ['--no-mmproj']");
    assert_lacks(&scratch.run(&["serve", "--dry-run"]).stdout, "mmproj-F16");
}
