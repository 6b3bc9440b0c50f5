//! Finding models on disk, and downloading them from a local hub.

use std::sync::{Arc, Mutex};

use sha2::{Digest, Sha256};

use crate::managed::{managed, with_stand_in};
use crate::prelude::*;

#[derive(Clone)]
struct HubRequest {
    path: String,
    range: Option<String>,
    authorization: Option<String>,
}

#[derive(Clone, Copy, PartialEq)]
enum Checksums {
    Right,
    Wrong,
}

/// Serves `acme/good:Q4_K_M` in two parts, and breaks off the first download of each halfway.
struct Hub {
    url: String,
    requests: Arc<Mutex<Vec<HubRequest>>>,
}

impl Hub {
    fn start(checksums: Checksums) -> Self {
        let requests = Arc::new(Mutex::new(Vec::new()));
        let log = requests.clone();
        let url = http::serve(0, move |request| {
            log.lock().unwrap().push(HubRequest {
                path: request.path.clone(),
                range: request.headers.get("range").cloned(),
                authorization: request.headers.get("authorization").cloned(),
            });
            respond_as_hub(request, checksums);
        });
        Self { url, requests }
    }

    fn requests(&self) -> Vec<HubRequest> {
        self.requests.lock().unwrap().clone()
    }

    /// A scratch home that downloads from this hub.
    fn scratch(&self) -> Scratch {
        with_stand_in().with_env("HF_ENDPOINT", &self.url)
    }

    /// Like [`Self::scratch`], with the hub's model selected and a token.
    fn scratch_with_its_model(&self) -> Scratch {
        self.scratch()
            .with_env("HF_TOKEN", "hf_x")
            .with_env("DO_SOMETHING_MODEL", "acme/good:Q4_K_M")
    }
}

fn respond_as_hub(mut request: http::Request, checksums: Checksums) {
    if request.path == "/api/models/acme/good/revision/main" {
        request.respond(200, &json!({"sha": "abc123"}));
    } else if request.path.starts_with("/api/models/acme/good/tree/") {
        request.respond(
            200,
            &json!([part_listing(1, checksums), part_listing(2, checksums)]),
        );
    } else if request.path.starts_with("/acme/good/resolve/abc123/") {
        send_part(request);
    } else {
        request.respond(404, &json!({}));
    }
}

fn part_bytes(number: u8) -> Vec<u8> {
    [gguf_header("llama", &[]), vec![7; 100_000], vec![number]].concat()
}

fn part_listing(number: u8, checksums: Checksums) -> Value {
    let hashed_part = if checksums == Checksums::Right {
        number
    } else {
        number + 1
    };
    json!({
        "path": format!("Q4_K_M/good-Q4_K_M-0000{number}-of-00002.gguf"),
        "size": part_bytes(number).len(),
        "oid": "00",
        "lfs": {"oid": format!("{:x}", Sha256::digest(part_bytes(hashed_part)))},
    })
}

fn send_part(mut request: http::Request) {
    let number = if request.path.contains("00001-of") {
        1
    } else {
        2
    };
    let bytes = part_bytes(number);
    let start: usize = request.headers["range"]
        .trim_start_matches("bytes=")
        .trim_end_matches('-')
        .parse()
        .unwrap();
    request.write_head(206, &format!("Content-Length: {}\r\n", bytes.len() - start));
    let end = if start == 0 { 50_000 } else { bytes.len() };
    request.write(&bytes[start..end]);
}

#[test]
fn a_download_needs_consent() {
    let hub = Hub::start(Checksums::Right);
    let scratch = hub.scratch_with_its_model();
    let mut editor = Editor::new(&scratch);
    editor.answers.push_back("reject_once");

    assert_eq!(editor.prompt("Go"), "error");

    let question = editor.questions()[0]["toolCall"]["title"].as_str().unwrap();
    assert_contains(question, "Download `acme/good:Q4_K_M` (201 kB;");
    for request in hub.requests() {
        assert!(request.path.starts_with("/api/"), "{}", request.path);
    }
}

#[test]
fn a_refused_download_is_offered_again() {
    let scratch = Hub::start(Checksums::Right).scratch_with_its_model();
    let mut editor = Editor::new(&scratch);
    editor.answers.push_back("reject_once");
    editor.prompt("Go");
    assert_contains(&editor.turn("Go"), "I am good");
}

/// Runs a turn that needs the hub's model, and agrees to the download.
fn download_in_a_turn() -> (Hub, Scratch, Editor) {
    let hub = Hub::start(Checksums::Right);
    let scratch = hub.scratch_with_its_model();
    let mut editor = Editor::new(&scratch);
    assert_contains(&editor.turn("Go"), "I am good");
    (hub, scratch, editor)
}

#[test]
fn a_download_shows_its_progress() {
    let (_hub, _scratch, editor) = download_in_a_turn();
    assert_contains(&editor.titles(), " left");
}

#[test]
fn a_broken_download_resumes() {
    let (hub, _scratch, _editor) = download_in_a_turn();
    let ranges: Vec<String> = hub
        .requests()
        .into_iter()
        .filter_map(|request| request.range)
        .collect();
    assert_eq!(ranges, ["bytes=0-", "bytes=50000-"].repeat(2));
}

/// A scratch home whose hub has `resume` answer each request for the rest of a file.
fn resuming_with(resume: fn(http::Request)) -> Scratch {
    let url = http::serve(0, move |request| {
        match request.headers.get("range").map(String::as_str) {
            None | Some("bytes=0-") => respond_as_hub(request, Checksums::Right),
            Some(_) => resume(request),
        }
    });
    with_stand_in().with_env("HF_ENDPOINT", url)
}

#[test]
fn a_login_page_leaves_the_partial_file_as_it_was() {
    let scratch = resuming_with(|mut request| {
        request.write_head(200, "Content-Type: text/html\r\n");
        request.write("<html>Log in</html>");
    });
    let output = scratch.run(&["models", "pull", "acme/good:Q4_K_M"]);
    assert_contains(&output.stderr, "login page");
    let size = scratch.shell("cat \"$XDG_CACHE_HOME\"/*/*/*/blobs/*.incomplete | wc -c");
    assert_eq!(size.trim(), "50000");
}

#[test]
fn a_server_that_ignores_the_range_still_completes_the_file() {
    let scratch = resuming_with(|mut request| {
        let number = 1 + u8::from(request.path.contains("00002-of"));
        request.write_head(200, "");
        request.write(part_bytes(number));
    });
    assert_eq!(scratch.run(&["models", "pull", "acme/good:Q4_K_M"]).code, 0);
}

#[test]
fn a_file_on_a_later_page_of_the_listing_is_found() {
    let url = http::serve(0, |mut request| {
        if request.path.contains("/tree/") && !request.path.contains("cursor") {
            request.write_head(200, "Link: <?cursor=2>; rel=\"next\"\r\n");
            request.write("[]");
        } else {
            respond_as_hub(request, Checksums::Right);
        }
    });
    let scratch = with_stand_in().with_env("HF_ENDPOINT", url);
    assert_eq!(scratch.run(&["models", "pull", "acme/good:Q4_K_M"]).code, 0);
}

/// A scratch home with a token that its hub refuses.
fn with_a_stale_token() -> Scratch {
    let url = http::serve(0, |mut request| {
        if request.headers.contains_key("authorization") {
            request.respond(401, &json!({}));
        } else {
            respond_as_hub(request, Checksums::Right);
        }
    });
    with_stand_in()
        .with_env("HF_ENDPOINT", url)
        .with_env("HF_TOKEN", "hf_stale")
}

#[test]
fn a_public_model_needs_no_valid_token() {
    let output = with_a_stale_token().run(&["models", "pull", "acme/good:Q4_K_M"]);
    assert_eq!(output.code, 0, "{}", output.stderr);
}

#[test]
fn a_stale_token_is_named_where_one_is_needed() {
    let output = with_a_stale_token().run(&["models", "pull", "acme/private"]);
    assert_contains(&output.stderr, "refuses your token");
}

#[test]
fn the_hub_is_sent_the_token() {
    let (hub, _scratch, _editor) = download_in_a_turn();
    for request in hub.requests() {
        assert_eq!(
            request.authorization.as_deref(),
            Some("Bearer hf_x"),
            "{}",
            request.path
        );
    }
}

#[test]
#[cfg_attr(windows, ignore = "a download is no link there")]
fn a_download_lands_in_the_shared_cache() {
    let (_hub, scratch, _editor) = download_in_a_turn();
    let repository = scratch
        .home
        .join("cache/huggingface/hub/models--acme--good");
    assert_eq!(scratch.read(repository.join("refs/main")), "abc123");
    let link = repository.join("snapshots/abc123/Q4_K_M/good-Q4_K_M-00002-of-00002.gguf");
    assert!(
        link.canonicalize()
            .unwrap()
            .starts_with(repository.join("blobs"))
    );
}

#[test]
fn a_corrupt_download_is_discarded() {
    let scratch = Hub::start(Checksums::Wrong).scratch();
    let output = scratch.run(&["models", "pull", "acme/good:Q4_K_M"]);
    assert_contains(&output.stderr, "does not match its checksum");
    assert_eq!(scratch.shell("find \"$XDG_CACHE_HOME\" -type f"), "");
}

#[test]
fn an_unknown_quantization_gets_the_known_ones() {
    let scratch = Hub::start(Checksums::Right).scratch();
    assert_contains(
        &scratch.run(&["models", "pull", "acme/good:Q9"]).stderr,
        "[good-Q4_K_M]",
    );
}

#[test]
fn an_unknown_repository_gets_a_hint_at_the_token() {
    let scratch = Hub::start(Checksums::Right).scratch();
    assert_contains(
        &scratch.run(&["models", "pull", "acme/nope"]).stderr,
        "HF_TOKEN",
    );
}

#[test]
fn with_no_model_one_is_offered_before_any_request_to_the_hub() {
    let hub = Hub::start(Checksums::Right);
    let output = hub.scratch().run(&["run", "Go"]);
    assert_contains_all(&output.stderr, &["Download `", " free)?", "--yes"]);
    assert_eq!(output.code, 1);
    assert_eq!(hub.requests().len(), 0);
}

fn chat_model() -> Vec<u8> {
    gguf_header("llama", &[("context_length", 8192)])
}

/// The name, size and fit of each model that `models` finds on disk.
fn models_on_disk(scratch: &Scratch) -> Vec<Value> {
    let listing = scratch.run(&["models", "--json"]).json();
    let models = listing["models"].as_array().unwrap();
    models
        .iter()
        .filter(|model| model["path"].is_string())
        .map(|model| json!([model["name"], model["bytes"], model["fits"]]))
        .collect()
}

#[test]
#[cfg_attr(windows, ignore = "it names a folder as Unix does")]
fn models_in_other_programs_folders_are_found() {
    let scratch = with_stand_in();
    scratch.write_in_home("cache/llama.cpp/old.gguf", chat_model());
    scratch.write_in_home(
        ".lmstudio/models/a/b/split-00001-of-00002.gguf",
        chat_model(),
    );
    scratch.write_in_home(
        ".lmstudio/models/a/b/split-00002-of-00002.gguf",
        chat_model(),
    );
    let size = chat_model().len();
    assert_eq!(
        models_on_disk(&scratch),
        [json!(["old", size, true]), json!(["split", 2 * size, true])]
    );
}

#[test]
fn files_that_cannot_chat_are_not_listed_as_models() {
    let scratch = with_stand_in();
    let projector = gguf_header("clip", &[]);
    let embedder = gguf_header("qwen3", &[("pooling_type", 3)]);
    scratch.write_in_home(
        ".lmstudio/models/a/b/half-00001-of-00002.gguf",
        chat_model(),
    );
    scratch.write_in_home(".lmstudio/models/a/b/vision.gguf", projector);
    scratch.write_in_home(
        "cache/huggingface/hub/models--a--b/snapshots/1/embed.gguf",
        embedder,
    );
    assert_eq!(models_on_disk(&scratch), Vec::<Value>::new());
}

#[test]
fn a_model_is_listed_with_the_context_that_its_profile_sets() {
    let scratch = managed(&["good"], "server.context = 5000");
    let listing = scratch.run(&["models", "--json"]).json();
    assert_eq!(listing["models"][0]["name"], "good");
    assert_eq!(listing["models"][0]["context"], 5000);
}

#[test]
fn built_in_models_are_listed_before_they_are_downloaded() {
    let listing = with_stand_in().run(&["models", "--json"]).json();
    assert_contains(&listing.to_string(), r#"{"name":"qwen3.8-27b","path":null"#);
}
