//! Each fault that can be staged here gets the right cause, and a healthy setup no alarm.

use crate::prelude::*;

/// The checks that are not `ok` or `skipped`.
fn findings(sandbox: &Sandbox, args: &[&str]) -> Vec<Value> {
    let ran = sandbox.run(&[&["doctor", "--json"], args].concat());
    let mut checks = ran.json()["checks"].as_array().unwrap().clone();
    assert_eq!(
        (checks.len(), ran.code),
        (19, i32::from(checks.iter().any(|check| check["status"] == "fail"))),
        "{}",
        ran.out
    );
    checks.retain(|check| check["status"] == "warn" || check["status"] == "fail");
    assert!(checks.iter().all(|check| check["fix"].is_string()));
    checks
}

/// A failure must be the only one; beside a warning there must be none.
#[track_caller]
fn finds(sandbox: &Sandbox, args: &[&str], id: &str, status: &str, words: &str) {
    let found = findings(sandbox, args);
    let check = found
        .iter()
        .find(|check| check["id"] == id && check["status"] == status)
        .unwrap_or_else(|| panic!("{found:#?}"));
    has(&check.to_string(), words);
    assert_eq!(
        found.iter().filter(|check| check["status"] == "fail").count(),
        usize::from(status == "fail"),
        "{found:#?}"
    );
}

#[track_caller]
fn finds_at(flags: &[&str], id: &str, status: &str, words: &str) {
    let (_server, url) = foreign(NEW, &[&["-m", &model("micro")], flags].concat());
    finds(&Sandbox::new(), &["--url", &url], id, status, words);
}

fn with_model(change: impl FnOnce(&mut Vec<u8>)) -> Sandbox {
    let (sandbox, mut bytes) = (managed("micro", ""), std::fs::read(model("micro")).unwrap());
    change(&mut bytes);
    let path = sandbox.write("changed.gguf", bytes);
    sandbox.with("DO_SOMETHING_MODEL", path.display())
}

#[test]
fn a_healthy_setup_warns_only_of_the_toy_model_and_is_left_as_it_was() {
    let sandbox = managed("smol-tools", "");
    let before = sandbox.shell("find ~");
    let found = findings(&sandbox, &[]);
    // Speed is the machine's own, and the toy model calls a tool now and then.
    let expected = |check: &Value| {
        check["status"] == "warn" && ["context", "tool_call", "speed"].iter().any(|id| check["id"] == *id)
    };
    assert!(found.iter().all(expected), "{found:#?}");
    assert_eq!((sandbox.shell("find ~"), &sandbox.status()["state"]), (before, &json!("stopped")));
    has(&Editor::bare(&managed("hybrid", "")).turn("/doctor"), "- ok `cache`");
    let (_server, url) = foreign(OLD, &["-m", &model("micro"), "--jinja"]);
    finds(&Sandbox::new(), &["--url", &url], "context", "warn", "8192");
}

#[test]
fn nothing_at_all() {
    let sandbox = Sandbox::new().with("DO_SOMETHING_SEARCH_PATH", "/nowhere").with("PATH", "/nowhere");
    assert_eq!(findings(&sandbox, &[]).iter().map(|check| &check["id"]).collect::<Vec<_>>(), ["engine", "model"]);
}

#[test]
fn a_broken_config() {
    finds(&managed("micro", "\ntemprature = 1"), &[], "config", "fail", "line 3");
}

#[test]
fn an_engine_apart_from_its_libraries() {
    let sandbox = managed("micro", "");
    let alone = sandbox.home.join("llama-server");
    sandbox.shell(&format!("cp '{}' ~", testbed(NEW).display()));
    finds(&sandbox.with("DO_SOMETHING_LLAMA_SERVER", alone.display()), &[], "engine", "fail", "cannot load a library");
}

#[test]
fn a_missing_model() {
    finds(&managed("micro", "").with("DO_SOMETHING_MODEL", "/nowhere.gguf"), &[], "model", "fail", "does not exist");
}

#[test]
fn a_truncated_model() {
    finds(&with_model(|bytes| bytes.truncate(bytes.len() - 5000)), &[], "model", "fail", "is truncated");
}

#[test]
fn a_file_that_is_no_model() {
    finds(&with_model(|bytes| *bytes = b"<html>Not found</html>".into()), &[], "model", "fail", "not a GGUF");
}

#[test]
fn a_model_that_the_engine_does_not_know() {
    let sandbox = with_model(|bytes| {
        let at = bytes.windows(5).position(|word| word == b"llama").unwrap();
        bytes[at] = b'x';
    });
    finds(&sandbox, &[], "server", "fail", "unknown model architecture");
}

#[test]
fn a_context_that_cannot_fit() {
    finds(&managed("smol-tools", "server.context = 2000000000"), &[], "fit", "fail", "does not fit");
}

#[test]
fn a_bad_flag() {
    finds(&managed("micro", "server.args = ['--nope']"), &[], "server", "fail", "--nope");
}

#[test]
fn a_port_that_is_taken() {
    let other = http::serve(0, |mut request| request.answer(404, &json!({})));
    let sandbox = managed("micro", &format!("base_url = '{other}'\nserver.model = '{}'", model("micro")));
    finds(&sandbox, &[], "port", "fail", &format!("pid {}", std::process::id()));
}

#[test]
fn a_proxy_that_catches_loopback() {
    finds(&managed("micro", "").with("http_proxy", http::serve(0, drop)), &[], "proxy", "warn", "NO_PROXY");
}

#[test]
fn an_editor_entry_that_leads_nowhere() {
    let sandbox = managed("micro", "");
    sandbox.write(
        sandbox.home.join(".config/zed/settings.json"),
        r#"{"agent_servers": {"x": {"command": "/gone/do-something"}}}"#,
    );
    finds(&sandbox, &[], "editor", "fail", "setup --editor zed");
}

#[test]
fn nothing_listens() {
    finds(&Sandbox::new(), &["--url", &format!("127.0.0.1:{}", free_port())], "server", "fail", "cannot be reached");
}

#[test]
fn a_frozen_server() {
    let (server, url) = foreign(NEW, &["-m", &model("micro")]);
    signal(server.0.id().into(), Signal::SIGSTOP);
    finds(&Sandbox::new(), &["--url", &url], "server", "fail", "frozen");
}

#[test]
fn a_wrong_key() {
    let (_server, url) = foreign(NEW, &["-m", &model("micro"), "--api-key", "the-right-key"]);
    finds(&Sandbox::new().with("DO_SOMETHING_API_KEY", "the-wrong-key"), &["--url", &url], "key", "fail", "refuses");
}

#[test]
fn open_to_the_network() {
    finds_at(&["--host", "0.0.0.0"], "network", "warn", "without a key");
}

#[test]
fn jinja_off() {
    finds_at(&["--no-jinja"], "jinja", "fail", "--jinja");
}

#[test]
fn a_template_without_tools() {
    finds_at(&["--chat-template", "chatml"], "template", "warn", "no tool support");
}

#[test]
fn slots_that_divide_the_context() {
    finds_at(&["-np", "8"], "context", "fail", "1024 tokens");
}

#[test]
fn no_prompt_cache() {
    finds_at(&["--no-cache-prompt"], "cache", "warn", "reused 0");
}

#[test]
fn a_template_that_drops_reasoning() {
    let sandbox = Sandbox::new();
    let template = sandbox
        .read(concat!(env!("CARGO_MANIFEST_DIR"), "/testbed/chatml-tools.jinja"))
        .replace("preserve_thinking or ", "");
    finds_at(
        &["--chat-template-file", sandbox.write("t.jinja", template).to_str().unwrap()],
        "cache",
        "warn",
        "drops earlier reasoning",
    );
}
