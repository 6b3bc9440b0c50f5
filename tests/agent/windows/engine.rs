//! Where the engine comes from.

use std::fs;
use std::io::{Cursor, Write};

use sha2::{Digest, Sha256};
use zip::write::{SimpleFileOptions, ZipWriter};

use crate::managed::{managed, stand_in_path};
use crate::prelude::*;

/// A scratch home with a model, and no engine.
fn with_model() -> Scratch {
    let scratch = Scratch::new().with_env("PATH", "");
    let model = scratch.write("good.gguf", gguf_header("llama", &[]));
    scratch.with_env("DO_SOMETHING_MODEL", model.display())
}

#[test]
fn the_makers_archive_is_installed_and_used() {
    let mut zip = ZipWriter::new(Cursor::new(Vec::new()));
    let stored = SimpleFileOptions::default().compression_method(zip::CompressionMethod::Stored);
    zip.start_file("llama-server.exe", stored).unwrap();
    zip.write_all(&fs::read(stand_in_path()).unwrap()).unwrap();
    let archive = zip.finish().unwrap().into_inner();
    let mirror = http::serve(0, move |mut request| {
        let asset = json!({
            "name": "llama-b1-bin-win-cpu-x64.zip",
            "size": archive.len(),
            "browser_download_url": format!("http://{}/archive", request.headers["host"]),
            "digest": format!("sha256:{:x}", Sha256::digest(&archive)),
        });
        if request.path == "/archive" {
            request.write_head(200, "");
            request.write(&archive);
        } else {
            request.respond(200, &json!({"assets": [asset]}));
        }
    });
    let scratch = with_model().with_env("DO_SOMETHING_RELEASES_URL", mirror);
    let output = scratch.run(&["run", "--yes", "Go"]);
    assert_eq!(output.stdout, "I am good.\n", "{}", output.stderr);
    assert!(
        scratch
            .data_folder()
            .join("engine/release/llama-server.exe")
            .is_file()
    );
}

#[test]
fn an_engine_of_winget_scoop_or_lm_studio_is_found() {
    let winget = "../Microsoft/WinGet/Packages/ggml.llamacpp_Microsoft.Winget.Source_8wekyb3d8bbwe";
    let lm_studio = ".lmstudio/extensions/backends/llama.cpp-win-x86_64-vulkan-avx2-2.10.0";
    for (is_in_data, folder) in [(true, winget), (false, "scoop/shims"), (false, lm_studio)] {
        let scratch = with_model();
        let top = if is_in_data {
            scratch.data_folder()
        } else {
            scratch.home.clone()
        };
        scratch.write(
            top.join(folder).join("llama-server.exe"),
            fs::read(stand_in_path()).unwrap(),
        );
        let output = scratch.run(&["serve", "--dry-run"]);
        assert_contains(
            &(output.stdout + &output.stderr),
            folder.rsplit('/').next().unwrap(),
        );
    }
}

#[test]
fn a_model_in_another_letter_case_is_the_same_model() {
    let scratch = managed(&["good"], "");
    let output = scratch.run(&["run", "--model", "~/GOOD.GGUF", "Go"]);
    assert_eq!(output.stdout, "I am good.\n", "{}", output.stderr);
}
