//! From nothing to a first answer: a local hub, a local release, and the editor's settings.

use std::sync::{Arc, Mutex};

use sha2::{Digest, Sha256};

use crate::prelude::*;
use crate::supervisor::stand_in;

/// The path, range and key of each request.
type Seen = Arc<Mutex<Vec<(String, Option<String>, Option<String>)>>>;

/// Serves one model in two parts, and breaks off the first download of each halfway.
fn hub(corrupt: bool) -> (String, Seen) {
    let (part, seen) = ([gguf("llama", &[]), vec![7; 100_000]].concat(), Seen::default());
    let log = seen.clone();
    let url = http::serve(0, move |mut request| {
        let [range, key] = ["range", "authorization"].map(|name| request.headers.get(name).cloned());
        log.lock().unwrap().push((request.path.clone(), range.clone(), key));
        let content = |number: u8| [&part[..], &[number]].concat();
        let file = |number| {
            let oid = format!("{:x}", Sha256::digest(content(number + u8::from(corrupt))));
            json!({"path": format!("Q4_K_M/good-Q4_K_M-0000{number}-of-00002.gguf"), "size": part.len() + 1, "oid": "00", "lfs": {"oid": oid}})
        };
        match request.path.clone().as_str() {
            "/api/models/acme/good/revision/main" => request.answer(200, &json!({"sha": "abc123"})),
            path if path.starts_with("/api/models/acme/good/tree/") => request.answer(200, &json!([file(1), file(2)])),
            path if path.starts_with("/acme/good/resolve/abc123/") => {
                let whole = content(if path.contains("00001-of") { 1 } else { 2 });
                let from: Option<usize> = range.map(|range| range[6..range.len() - 1].parse().unwrap());
                request.begin(
                    if from.is_some() { 206 } else { 200 },
                    &format!("Content-Length: {}\r\n", whole.len() - from.unwrap_or(0)),
                );
                request.write(from.map_or(&whole[..50_000], |from| &whole[from..]));
            }
            _ => request.answer(404, &json!({})),
        }
    });
    (url, seen)
}

fn with_engine() -> Sandbox {
    Sandbox::new().with("DO_SOMETHING_LLAMA_SERVER", stand_in().display())
}

#[test]
fn a_download_needs_consent_resumes_and_lands_in_the_shared_cache() {
    let (url, seen) = hub(false);
    let sandbox =
        with_engine().with("HF_ENDPOINT", url).with("HF_TOKEN", "hf_x").with("DO_SOMETHING_MODEL", "acme/good:Q4_K_M");
    let mut editor = Editor::new(&sandbox);
    editor.answers.push_back("reject_once");
    assert_eq!(editor.prompt("Go"), "error");
    assert!(seen.lock().unwrap().iter().all(|(path, ..)| path.starts_with("/api/")));
    has(editor.questions()[0]["toolCall"]["title"].as_str().unwrap(), "Download `acme/good:Q4_K_M` (201 kB;");
    has(&editor.turn("Go"), "I am good");
    has(&editor.titles(), " left");
    let seen = seen.lock().unwrap();
    assert_eq!(seen.iter().filter(|(_, range, _)| range.as_deref() == Some("bytes=50000-")).count(), 2);
    assert!(seen.iter().all(|(.., key)| key.as_deref() == Some("Bearer hf_x")));
    let repo = sandbox.home.join("cache/huggingface/hub/models--acme--good");
    assert_eq!(sandbox.read(repo.join("refs/main")), "abc123");
    assert!(
        repo.join("snapshots/abc123/Q4_K_M/good-Q4_K_M-00002-of-00002.gguf")
            .canonicalize()
            .unwrap()
            .starts_with(repo.join("blobs"))
    );
}

#[test]
fn a_corrupt_download_is_discarded_and_a_wrong_name_explained() {
    let sandbox = with_engine().with("HF_ENDPOINT", hub(true).0);
    has(&sandbox.run(&["models", "pull", "acme/good:Q4_K_M"]).err, "does not match its checksum");
    assert_eq!(sandbox.shell("find \"$XDG_CACHE_HOME\" -type f"), "");
    has(&sandbox.run(&["models", "pull", "acme/good:Q9"]).err, "[good-Q4_K_M]");
    has(&sandbox.run(&["models", "pull", "acme/nope"]).err, "HF_TOKEN");
}

#[test]
fn with_no_model_one_is_offered_and_nothing_is_fetched_unasked() {
    let (url, seen) = hub(false);
    let ran = with_engine().with("HF_ENDPOINT", url).run(&["run", "Go"]);
    ["Download `", " free)?", "--yes"].iter().for_each(|part| has(&ran.err, part));
    assert_eq!((ran.code, seen.lock().unwrap().len()), (1, 0));
}

#[test]
fn models_on_disk_are_found_but_not_projectors_embedders_or_half_a_split() {
    let sandbox = with_engine();
    let chat = gguf("llama", &[("context_length", 8192)]);
    let files = [
        ("cache/llama.cpp/old.gguf", chat.clone()),
        (".lmstudio/models/a/b/split-00001-of-00002.gguf", chat.clone()),
        (".lmstudio/models/a/b/split-00002-of-00002.gguf", chat.clone()),
        (".lmstudio/models/a/b/half-00001-of-00002.gguf", chat.clone()),
        (".lmstudio/models/a/b/vision.gguf", gguf("clip", &[])),
        ("cache/huggingface/hub/models--a--b/snapshots/1/embed.gguf", gguf("qwen3", &[("pooling_type", 3)])),
    ];
    files.iter().for_each(|(path, bytes)| drop(sandbox.write(sandbox.home.join(path), bytes)));
    let listed = sandbox.run(&["models", "--json"]).json();
    let here = listed["models"].as_array().unwrap().iter().filter(|model| model["path"].is_string());
    let here: Vec<Value> = here.map(|model| json!([model["name"], model["bytes"], model["fits"]])).collect();
    assert_eq!(here, [json!(["old", chat.len(), true]), json!(["split", 2 * chat.len(), true])]);
    has(&listed.to_string(), r#"{"name":"qwen3.8-27b","path":null"#);
}

#[test]
fn a_release_archive_is_unpacked_whole() {
    let sandbox = Sandbox::new();
    sandbox.shell("mkdir bin; ln -s $(command -v tar) $(command -v gzip) bin");
    sandbox.script(
        "llama-b1/llama-server",
        &format!("test -f \"${{0%/*}}/libggml.so\" && exec '{}' \"$@\"", stand_in().display()),
    );
    sandbox.shell("cd; touch llama-b1/libggml.so; tar czf release.tar.gz llama-b1");
    let archive = std::fs::read(sandbox.home.join("release.tar.gz")).unwrap();
    let url = http::serve(0, move |mut request| {
        let link = format!("http://{}/archive", request.headers["host"]);
        let names = ["ubuntu-x64", "ubuntu-arm64", "ubuntu-vulkan-x64", "macos-arm64", "macos-x64"]
            .map(|name| format!("llama-b1-bin-{name}.tar.gz"));
        let assets = names.map(|name| json!({"name": name, "size": archive.len(), "browser_download_url": link, "digest": format!("sha256:{:x}", Sha256::digest(&archive))}));
        request.begin(200, "");
        request.write(if request.path == "/latest" {
            json!({"assets": assets}).to_string().into_bytes()
        } else {
            archive.clone()
        });
    });
    let (model, bin) =
        (sandbox.write("good.gguf", gguf("llama", &[])), sandbox.project.join("bin").display().to_string());
    let sandbox = sandbox
        .with("DO_SOMETHING_RELEASES_URL", url)
        .with("DO_SOMETHING_MODEL", model.display())
        .with("DO_SOMETHING_SEARCH_PATH", &bin)
        .with("PATH", &bin);
    has(&sandbox.run(&["run", "Go"]).err, "Install llama.cpp?");
    assert_eq!(sandbox.run(&["run", "--yes", "Go"]).out, "I am good.\n");
}

#[test]
fn setup_keeps_every_other_byte_makes_a_backup_and_changes_nothing_the_second_time() {
    let table = [
        "// Zed\n{\n  \"theme\": \"Één\", // mine\n  /* c */\n}\n",
        "\u{feff}{\r\n\t\"agent_servers\": {\r\n\t\t\"other\": {\"command\": \"x\"}\r\n\t}\r\n}",
        "// only a comment\n",
        "",
    ];
    for before in table {
        let sandbox = Sandbox::on(&Model::new([]));
        let path = sandbox.write(sandbox.home.join(".config/zed/settings.json"), before);
        assert_eq!((sandbox.run(&["setup"]).code, sandbox.read(&path).as_str()), (1, before));
        assert_eq!(sandbox.run(&["setup", "--yes"]).code, 0);
        let after = sandbox.read(&path);
        let mut kept = after.chars();
        assert!(before.chars().all(|c| kept.any(|other| other == c)), "{after}");
        assert_eq!(before.contains('\r'), after.matches("\r\n").count() == after.matches('\n').count(), "{after:?}");
        let settings: Value =
            jsonc_parser::parse_to_serde_value(after.trim_start_matches('\u{feff}'), &Default::default()).unwrap();
        assert_eq!(
            json!([
                settings["agent_servers"]["do-something"]["type"],
                settings["agent_servers"]["do-something"]["command"]
            ]),
            json!(["custom", BINARY])
        );
        has(&sandbox.run(&["setup", "--yes"]).out, "already registered");
        assert_eq!((sandbox.read(&path), sandbox.read(path.with_extension("json.bak"))), (after, before.into()));
        assert_eq!(std::fs::read_dir(path.parent().unwrap()).unwrap().count(), 2);
    }
}

#[test]
fn setup_leaves_broken_settings_alone_and_knows_jetbrains() {
    let sandbox = Sandbox::on(&Model::new([]));
    for broken in ["{ \"a\": ", "[]", "{\"agent_servers\": 3}"] {
        let path = sandbox.write(sandbox.home.join(".config/zed/settings.json"), broken);
        has(&sandbox.run(&["setup", "--yes"]).err, "left alone");
        assert_eq!(sandbox.read(path), broken);
    }
    assert_eq!(sandbox.run(&["setup", "--yes", "--editor", "jetbrains"]).code, 0);
    has(&sandbox.read(sandbox.home.join(".jetbrains/acp.json")), BINARY);
}
