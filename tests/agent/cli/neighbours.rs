//! `setup` and `doctor` for someone who runs Ollama or LM Studio.

use crate::prelude::*;

const CONFIG: &str = ".config/do-something/config.toml";

/// An LM Studio whose last model is the loaded one, and a scratch home that looks at its port.
fn beside_lm_studio() -> (Model, Scratch) {
    let model = Model::new([]);
    let listed = json!({"id": "in \"use\"", "owned_by": "organization_owner"});
    model.set_route("/v1/models", json!({"data": [listed]}));
    let models = json!([
        {"id": "vectors", "type": "embeddings", "state": "loaded"},
        {"id": "idle", "type": "llm", "state": "not-loaded"},
        {"id": "in \"use\"", "type": "llm", "state": "loaded", "loaded_context_length": 4096},
    ]);
    model.set_route("/api/v0/models", json!({"data": models}));
    let port = model
        .url
        .rsplit(':')
        .next()
        .unwrap()
        .trim_end_matches("/v1");
    let scratch = Scratch::new().with_env("DO_SOMETHING_LOCAL_PORTS", port);
    (model, scratch)
}

/// An Ollama with nothing loaded, and a scratch home whose variable names it.
fn beside_ollama() -> (Model, Scratch) {
    let model = Model::new([]);
    model.set_route("/api/ps", json!({"models": []}));
    let scratch = Scratch::new().with_env("OLLAMA_HOST", model.url.trim_end_matches("/v1"));
    (model, scratch)
}

#[test]
fn the_loaded_model_answers_once_the_offer_is_taken() {
    let (model, scratch) = beside_lm_studio();
    let output = scratch.run(&["setup", "--yes"]);
    assert_eq!(output.code, 0, "{}", output.stderr);
    assert_contains(&scratch.run(&["run", "Go"]).stdout, "Done.");
    assert_eq!(model.last_request()["model"], "in \"use\"");
}

#[test]
fn nothing_is_written_without_consent() {
    let (_model, scratch) = beside_lm_studio();
    let output = scratch.run(&["setup"]);
    assert_contains(&output.stderr, "Use LM Studio");
    assert!(!scratch.home.join(CONFIG).exists());
}

#[test]
fn the_rest_of_the_config_stays_as_it_was() {
    let (_model, scratch) = beside_lm_studio();
    let before = "\u{feff}# Café\r\n[profiles.mine]\r\ntemperature = 0.5 # Calm\r\n";
    let scratch = scratch.with_config(before);
    scratch.run(&["setup", "--yes"]);
    let after = scratch.read(scratch.home.join(CONFIG));
    assert!(
        after.starts_with(&format!("{before}base_url = ")),
        "{after}"
    );
}

#[test]
fn a_profile_that_names_a_server_gets_no_offer() {
    let (_model, scratch) = beside_lm_studio();
    let other = Model::new([]);
    let scratch = scratch.with_profile(&format!("base_url = '{}'", other.url));
    assert_contains(&scratch.run(&["setup", "--yes"]).stdout, &other.url);
}

#[test]
fn ollama_is_found_by_its_own_variable() {
    let (model, scratch) = beside_ollama();
    model.set_route("/api/show", json!({"capabilities": ["completion"]}));
    assert_contains(&scratch.run(&["setup", "--yes"]).stdout, &model.url);
}

#[test]
fn doctor_speaks_in_lm_studios_terms() {
    let (model, scratch) = beside_lm_studio();
    let report = scratch.run(&["doctor", "--url", &model.url]).stdout;
    assert_contains_all(&report, &["LM Studio at", "--context-length"]);
    assert_lacks(&report, "-np 1");
}

#[test]
fn a_model_of_ollamas_cloud_is_never_offered() {
    let (model, scratch) = beside_ollama();
    model.set_route("/api/show", json!({"remote_host": "https://cloud.example"}));
    assert_lacks(&scratch.run(&["setup"]).stderr, "Use Ollama");
}

#[test]
fn a_model_that_ollama_does_not_describe_is_not_offered() {
    let (_model, scratch) = beside_ollama();
    assert_lacks(&scratch.run(&["setup"]).stderr, "Use Ollama");
}
