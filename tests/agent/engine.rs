//! Finding llama.cpp on this machine, and installing it from a local mirror of its releases.

use sha2::{Digest, Sha256};

use crate::managed::stand_in_path;
use crate::prelude::*;

/// A release whose `llama-server` runs the stand-in, but only if its library lies beside it.
fn release_archive() -> Vec<u8> {
    let scratch = Scratch::new();
    let stand_in = stand_in_path();
    let script = format!(
        "test -f \"${{0%/*}}/libggml.so\" && exec '{}' \"$@\"",
        stand_in.display()
    );
    scratch.write_script("llama-b1/llama-server", &script);
    scratch.shell("cd; touch llama-b1/libggml.so; tar czf release.tar.gz llama-b1");
    std::fs::read(scratch.home.join("release.tar.gz")).unwrap()
}

/// Offers the same archive for every platform.
fn respond_as_mirror(mut request: http::Request, archive: &[u8]) {
    if request.path != "/latest" {
        request.write_head(200, "");
        request.write(archive);
        return;
    }
    let mut assets = Vec::new();
    for platform in [
        "ubuntu-x64",
        "ubuntu-arm64",
        "ubuntu-vulkan-x64",
        "macos-arm64",
        "macos-x64",
    ] {
        assets.push(json!({
            "name": format!("llama-b1-bin-{platform}.tar.gz"),
            "size": archive.len(),
            "browser_download_url": format!("http://{}/archive", request.headers["host"]),
            "digest": format!("sha256:{:x}", Sha256::digest(archive)),
        }));
    }
    request.respond(200, &json!({"assets": assets}));
}

/// A scratch home with a model and a mirror, whose only programs are `tar` and `gzip`.
fn without_an_engine() -> Scratch {
    let archive = release_archive();
    let mirror = http::serve(0, move |request| respond_as_mirror(request, &archive));
    let scratch = Scratch::new();
    scratch.shell("mkdir bin; ln -s $(command -v tar) $(command -v gzip) bin");
    let programs = scratch.project.join("bin");
    let model = scratch.write("good.gguf", gguf_header("llama", &[]));
    scratch
        .with_env("DO_SOMETHING_RELEASES_URL", mirror)
        .with_env("DO_SOMETHING_MODEL", model.display())
        .with_env("DO_SOMETHING_SEARCH_PATH", programs.display())
        .with_env("PATH", programs.display())
}

#[test]
fn installing_the_engine_needs_consent() {
    assert_contains(
        &without_an_engine().run(&["run", "Go"]).stderr,
        "Install llama.cpp?",
    );
}

#[test]
fn a_release_archive_is_unpacked_whole() {
    assert_eq!(
        without_an_engine().run(&["run", "--yes", "Go"]).stdout,
        "I am good.\n"
    );
}

#[test]
fn an_engine_in_a_usual_folder_is_found_from_a_very_long_home() {
    let scratch = Scratch::new();
    let long_name = "long ".repeat(40);
    let home = scratch.home.join(&long_name);
    let script = format!("exec '{}' \"$@\"", stand_in_path().display());
    scratch.write_script(&format!("{long_name}/.local/bin/llama"), &script);
    let model = scratch.write(
        home.join(".lmstudio/models/a/b/good.gguf"),
        gguf_header("llama", &[]),
    );
    let scratch = scratch
        .with_env("HOME", home.display())
        .with_env("XDG_DATA_HOME", home.display())
        .with_env("PATH", "/nowhere");

    assert_eq!(scratch.run(&["run", "Go"]).stdout, "I am good.\n");
    assert!(
        scratch
            .read(model.with_extension("starts"))
            .starts_with("serve -m")
    );
}

#[test]
fn a_server_that_tells_nothing_without_its_key_is_still_found() {
    let url = http::serve(0, |mut request| {
        let error = json!({"message": "Invalid API Key", "type": "authentication_error"});
        request.respond(401, &json!({"error": error}));
    });
    let (_, port) = url.rsplit_once(':').unwrap();
    let scratch = Scratch::new().with_env("DO_SOMETHING_LOCAL_PORTS", port);
    assert_contains(&scratch.run(&["run", "Go"]).stderr, "wants a key");
}

#[test]
fn another_program_called_llama_is_passed_over() {
    let scratch = Scratch::new();
    let other = scratch.write_script("first/llama", "echo 'usage: llama {stack,model}'");
    let script = format!("exec '{}' \"$@\"", stand_in_path().display());
    let real = scratch.write_script("second/llama", &script);
    let folders = [&other, &real].map(|program| program.parent().unwrap());
    let model = scratch.write("good.gguf", gguf_header("llama", &[]));
    let scratch = scratch
        .with_env("PATH", std::env::join_paths(folders).unwrap().display())
        .with_env("DO_SOMETHING_SEARCH_PATH", "/nowhere")
        .with_env("DO_SOMETHING_MODEL", model.display());
    assert_eq!(scratch.run(&["run", "Go"]).stdout, "I am good.\n");
}
