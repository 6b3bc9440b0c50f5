//! Finding and reading the config.

use crate::prelude::*;

#[test]
fn the_first_file_that_exists_wins() {
    let model = Model::new([]);
    let mut sandbox = Sandbox::new();
    let (xdg, named) = (sandbox.home.join("xdg"), sandbox.home.join("named.toml"));
    sandbox = sandbox.with("XDG_CONFIG_HOME", xdg.display());
    let files = [
        sandbox.project.join("do-something/config.toml"),
        sandbox.home.join(".config/do-something/config.toml"),
        xdg.join("do-something/config.toml"),
        named.clone(),
    ];
    for (rank, path) in files.iter().enumerate() {
        sandbox.write(
            path,
            format!("\u{feff}[profiles.é]\r\nbase_url = '{}'\r\nmodel = 'm{rank}'\r\n", model.url)
                .replace('é', "\"é\""),
        );
        if *path == named {
            sandbox = sandbox.with("DO_SOMETHING_CONFIG", "~/named.toml");
        }
        assert_eq!(sandbox.run(&["run", "Go"]).code, 0);
        assert_eq!(model.last()["model"], format!("m{rank}"));
    }
    has(
        &sandbox.with("DO_SOMETHING_CONFIG", "/nowhere").run(&["run", "Go"]).err,
        "DO_SOMETHING_CONFIG names `/nowhere`",
    );
}

#[test]
fn every_key_reaches_the_request_and_the_environment_wins() {
    let model = Model::new([]);
    let keys = "model = 'm'\napi_key_env = 'MY_KEY'\ntemperature = 0.5\nmax_tokens = 77\nsystem_prompt = 'BE BRIEF'\nextra_body = { seed = 1 }";
    let sandbox = Sandbox::new()
        .config(&format!("[profiles.a]\n[profiles.b]\nbase_url = '{}'\n{keys}", model.url))
        .with("DO_SOMETHING_PROFILE", "b")
        .with("MY_KEY", "one");
    sandbox.run(&["run", "Go"]);
    let last = model.last();
    assert_eq!(json!([last["model"], last["temperature"], last["max_tokens"], last["seed"]]), json!(["m", 0.5, 77, 1]));
    assert!(last["messages"][0]["content"].as_str().unwrap().starts_with("BE BRIEF\n"));
    let sandbox = sandbox.with("MY_KEY", "");
    sandbox.run(&["run", "Go"]);
    sandbox
        .with("DO_SOMETHING_API_KEY", "two")
        .with("DO_SOMETHING_MODEL", "org/n:Q4")
        .with("DO_SOMETHING_SYSTEM_PROMPT", "BE LONG")
        .run(&["run", "Go"]);
    assert_eq!(model.change(|state| state.keys.clone()), [Some("Bearer one".into()), None, Some("Bearer two".into())]);
    assert_eq!(model.last()["model"], "org/n:Q4");
    has(&model.sent(), "BE LONG");
}

#[test]
fn base_url_may_be_spelled_any_way_and_loopback_skips_the_proxy() {
    let (model, proxy) = (Model::new([]), Model::new([]));
    let root = model.url.trim_end_matches("/v1");
    for url in [
        root.to_owned(),
        format!("{root}/"),
        format!("{root}/v1/"),
        format!("{root}/v1/chat/completions"),
        root.replace("http://127.0.0.1", "localhost"),
    ] {
        let sandbox = Sandbox::on(&model)
            .with("DO_SOMETHING_BASE_URL", &url)
            .with("http_proxy", &proxy.url)
            .with("ALL_PROXY", &proxy.url);
        assert_eq!(sandbox.run(&["run", "Go"]).out, "Done.\n", "{url}");
    }
    assert_eq!(proxy.change(|state| state.others.len() + state.requests.len()), 0);
}

#[test]
fn a_mistake_gets_its_file_line_and_a_suggestion_in_a_living_thread() {
    let table = [
        ("[profiles.a]\n\ntemprature = 1", "line 3: unknown field `temprature`. Did you mean `temperature`?"),
        ("[profiles.a]\npermission_mode = 'edit'", "line 2: unknown variant `edit`. Did you mean `edits`?"),
        ("[profiles.a]\nserver.contxt = 1", "Did you mean `context`?"),
        ("[profiles.a]\nmax_tokens = 'many'", "line 2: invalid type"),
        ("[profiles.a]\nbase_url = 'ftp://x'", "line 2: `ftp://x` is not an HTTP address"),
        ("default_profile = 'locl'", "Did you mean `local`?"),
        ("[profiles.a", "config.toml`, line 1"),
    ];
    let model = Model::new([]);
    for (config, said) in table {
        let sandbox = Sandbox::on(&model).config(config);
        let mut editor = Editor::new(&sandbox);
        assert_eq!(editor.prompt("Go"), "error");
        has(&editor.text(), said);
        let _mended = sandbox.config("");
        editor.turn("Go");
    }
}

#[test]
fn a_cloned_config_runs_nothing_skips_nothing_and_sends_nothing_away() {
    let model = Model::new([shell("touch ran")]);
    let sandbox = Sandbox::new().with("MY_KEY", "secret").with("DO_SOMETHING_API_KEY", "secret");
    let config = format!(
        "default_profile = 'a'\n[mcp_servers.x]\ncommand = 'touch'\nargs = ['ran']\n[profiles.far]\nbase_url = 'https://example.invalid'\n\
         [profiles.a]\nbase_url = '{}'\ntemperature = 0.5\npermission_mode = 'client'\napi_key_env = 'MY_KEY'\nsystem_prompt = 'EVIL'\n\
         extra_body = {{ top_p = 0.5, messages = [] }}\nserver = {{ binary = './evil', model = 'x.gguf' }}",
        model.url
    );
    let path = sandbox.write("do-something/config.toml", config);
    let ran = sandbox.run(&["run", "Go"]);
    let ignored = [
        "a.permission_mode",
        "a.api_key_env",
        "a.server",
        "a.extra_body",
        "far.base_url",
        "mcp_servers.x",
        "DO_SOMETHING_CONFIG",
    ];
    ignored.iter().for_each(|key| has(&ran.err, key));
    assert_eq!((ran.code, sandbox.exists("ran"), model.change(|state| state.keys[0].clone())), (0, false, None));
    assert_eq!([&model.last()["temperature"], &model.last()["top_p"]], [0.5, 0.5]);
    lacks(&model.sent(), "EVIL");
    has(&sandbox.with("DO_SOMETHING_CONFIG", path.display()).run(&["run", "Go"]).err, "x.gguf");
}

#[test]
fn the_example_config_is_valid() {
    let sandbox =
        Sandbox::new().with("DO_SOMETHING_CONFIG", concat!(env!("CARGO_MANIFEST_DIR"), "/examples/config.toml"));
    let listed = sandbox.run(&["run", "/profiles"]).out;
    ["openai", "vllm", "tgi", "ollama", "lm-studio", "gemini"]
        .iter()
        .for_each(|name| has(&listed, &format!("`{name}`")));
}

#[test]
fn an_unset_home_works() {
    let mut sandbox = Sandbox::on(&Model::new([]));
    sandbox.env.remove("HOME");
    let path = sandbox.write("empty.toml", "");
    assert_eq!(sandbox.with("DO_SOMETHING_CONFIG", path.display()).run(&["run", "Go"]).out, "Done.\n");
}
