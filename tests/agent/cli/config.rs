//! Finding and reading the config.

use std::path::Path;

use crate::prelude::*;

/// Writes a config as an editor on Windows saves it, with a profile whose name is not ASCII.
fn write_config(scratch: &Scratch, path: impl AsRef<Path>, model: &Model, model_id: &str) {
    let url = &model.url;
    let text =
        format!("\u{feff}[profiles.\"é\"]\r\nbase_url = '{url}'\r\nmodel = '{model_id}'\r\n");
    scratch.write(path, text);
}

/// Runs a turn that must end well, and returns the model id that was sent.
#[track_caller]
fn model_id_in_use(scratch: &Scratch, model: &Model) -> Value {
    assert_eq!(scratch.run(&["run", "Go"]).code, 0);
    model.last_request()["model"].take()
}

#[test]
fn the_first_config_file_that_exists_wins() {
    let model = Model::new([]);
    let scratch = Scratch::new();
    let home = scratch.home.clone();
    let scratch = scratch.with_env("XDG_CONFIG_HOME", home.join("xdg").display());

    write_config(&scratch, "do-something/config.toml", &model, "project");
    assert_eq!(model_id_in_use(&scratch, &model), "project");

    write_config(
        &scratch,
        home.join(".config/do-something/config.toml"),
        &model,
        "home",
    );
    assert_eq!(model_id_in_use(&scratch, &model), "home");

    write_config(
        &scratch,
        home.join("xdg/do-something/config.toml"),
        &model,
        "xdg",
    );
    assert_eq!(model_id_in_use(&scratch, &model), "xdg");

    write_config(&scratch, home.join("named.toml"), &model, "named");
    let scratch = scratch.with_env("DO_SOMETHING_CONFIG", "~/named.toml");
    assert_eq!(model_id_in_use(&scratch, &model), "named");
}

#[test]
fn a_named_config_file_that_is_missing_is_an_error() {
    let (_model, scratch) = scripted([]);
    let scratch = scratch
        .with_config("")
        .with_env("DO_SOMETHING_CONFIG", "/nowhere");
    assert_contains(
        &scratch.run(&["run", "Go"]).stderr,
        "DO_SOMETHING_CONFIG names `/nowhere`",
    );
}

/// A scratch home whose active profile sets every key that shapes a request.
fn with_request_keys(model: &Model) -> Scratch {
    let config = format!(
        "[profiles.a]
         [profiles.b]
         base_url = '{}'
         model = 'm'
         api_key_env = 'MY_KEY'
         temperature = 0.5
         max_tokens = 77
         system_prompt = 'BE BRIEF'
         extra_body = {{ seed = 1 }}",
        model.url
    );
    Scratch::new()
        .with_config(&config)
        .with_env("DO_SOMETHING_PROFILE", "b")
        .with_env("MY_KEY", "one")
}

#[test]
fn every_key_reaches_the_request() {
    let model = Model::new([]);
    with_request_keys(&model).run(&["run", "Go"]);
    let request = model.last_request();
    assert_eq!(request["model"], "m");
    assert_eq!(request["temperature"], 0.5);
    assert_eq!(request["max_tokens"], 77);
    assert_eq!(request["seed"], 1);
    assert!(
        request["messages"][0]["content"]
            .as_str()
            .unwrap()
            .starts_with("BE BRIEF\n")
    );
    assert_eq!(model.authorizations(), [Some("Bearer one".into())]);
}

#[test]
fn an_empty_key_is_not_sent() {
    let model = Model::new([]);
    with_request_keys(&model)
        .with_env("MY_KEY", "")
        .run(&["run", "Go"]);
    assert_eq!(model.authorizations(), [None]);
}

#[test]
fn the_environment_wins_over_the_file() {
    let model = Model::new([]);
    with_request_keys(&model)
        .with_env("DO_SOMETHING_API_KEY", "two")
        .with_env("DO_SOMETHING_MODEL", "org/n:Q4")
        .with_env("DO_SOMETHING_SYSTEM_PROMPT", "BE LONG")
        .run(&["run", "Go"]);
    assert_eq!(model.authorizations(), [Some("Bearer two".into())]);
    assert_eq!(model.last_request()["model"], "org/n:Q4");
    assert_contains(&model.last_text(), "BE LONG");
}

fn spellings_of_the_address(model: &Model) -> [String; 5] {
    let root = model.url.trim_end_matches("/v1");
    [
        root.to_owned(),
        format!("{root}/"),
        format!("{root}/v1/"),
        format!("{root}/v1/chat/completions"),
        root.replace("http://127.0.0.1", "localhost"),
    ]
}

#[test]
fn base_url_may_be_spelled_any_way() {
    let model = Model::new([]);
    for url in spellings_of_the_address(&model) {
        let scratch = Scratch::for_model(&model).with_env("DO_SOMETHING_BASE_URL", &url);
        assert_eq!(scratch.run(&["run", "Go"]).stdout, "Done.\n", "{url}");
    }
}

#[test]
fn a_loopback_address_skips_the_proxy() {
    let model = Model::new([]);
    let proxy = Model::new([]);
    for url in spellings_of_the_address(&model) {
        let scratch = Scratch::for_model(&model)
            .with_env("DO_SOMETHING_BASE_URL", &url)
            .with_env("http_proxy", &proxy.url)
            .with_env("ALL_PROXY", &proxy.url);
        assert_eq!(scratch.run(&["run", "Go"]).stdout, "Done.\n", "{url}");
    }
    assert_eq!(proxy.requests().len(), 0);
    assert_eq!(proxy.other_requests().len(), 0);
}

/// Checks what a thread says of a faulty config, and that it works once the config is mended.
#[track_caller]
fn check_mistake(config: &str, said: &str) {
    let (_model, scratch) = scripted([]);
    let scratch = scratch.with_config(config);
    let mut editor = Editor::new(&scratch);
    assert_eq!(editor.prompt("Go"), "error");
    assert_contains(&editor.text(), said);

    let _mended = scratch.with_config("");
    editor.turn("Go");
}

#[test]
fn a_misspelt_key_gets_a_suggestion() {
    check_mistake(
        "[profiles.a]\n\ntemprature = 1",
        "line 3: unknown field `temprature`. Did you mean `temperature`?",
    );
    check_mistake("[profiles.a]\nserver.contxt = 1", "Did you mean `context`?");
}

#[test]
fn a_misspelt_value_gets_a_suggestion() {
    check_mistake(
        "[profiles.a]\npermission_mode = 'edit'",
        "line 2: unknown variant `edit`. Did you mean `edits`?",
    );
    check_mistake("default_profile = 'locl'", "Did you mean `local`?");
}

#[test]
fn an_invalid_value_gets_its_line() {
    check_mistake("[profiles.a]\nmax_tokens = 'many'", "line 2: invalid type");
    check_mistake(
        "[profiles.a]\nbase_url = 'ftp://x'",
        "line 2: `ftp://x` is not an HTTP address",
    );
}

#[test]
fn a_syntax_error_gets_its_place() {
    check_mistake("[profiles.a", "config.toml`, line 1");
}

#[test]
fn the_example_config_is_valid() {
    let example = repository_path("examples/config.toml");
    let scratch = Scratch::new().with_env("DO_SOMETHING_CONFIG", example.display());
    assert_contains_all(
        &scratch.run(&["run", "/profiles"]).stdout,
        &[
            "`openai`",
            "`vllm`",
            "`tgi`",
            "`ollama`",
            "`lm-studio`",
            "`gemini`",
        ],
    );
}

#[test]
fn an_unset_home_works() {
    let (_model, mut scratch) = scripted([]);
    scratch.env.remove("HOME");
    let config = scratch.write("empty.toml", "");
    let scratch = scratch.with_env("DO_SOMETHING_CONFIG", config.display());
    assert_eq!(scratch.run(&["run", "Go"]).stdout, "Done.\n");
}

#[test]
fn a_path_with_backslashes_in_double_quotes_gets_the_way_to_write_it() {
    for path in [r"C:\Users\a.gguf", r"C:\models\a.gguf", r"C:\temp\new.gguf"] {
        let config = format!("[profiles.local]\nserver.model = \"{path}\"\n");
        let scratch = crate::managed::with_stand_in().with_config(&config);
        assert_contains(&scratch.run(&["run", "Go"]).stderr, "in single quotes");
    }
}

#[test]
fn a_wrong_key_or_value_is_not_taken_for_an_escape() {
    for line in ["unicode = true", "max_tokens = 'escape'"] {
        let scratch = Scratch::new().with_config(&format!("[profiles.local]\n{line}\n"));
        let error = scratch.run(&["run", "Go"]).stderr;
        assert_contains(&error, "line 2");
        assert_lacks(&error, "in single quotes");
    }
}
