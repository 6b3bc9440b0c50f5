//! `setup --edit-prediction`, and the hidden command with which Zed then keeps the model loaded.

use std::net::TcpListener;
use std::process::ExitCode;

use anyhow::{Context, Result};
use do_something_launcher::api::Api;
use do_something_launcher::doorway::Doorway;
use do_something_launcher::lease;
use do_something_launcher::protocol::Door;
use serde_json::{Value, json};

use super::terminal::Terminal;
use super::{output, project};
use crate::app::App;
use crate::config::{self, Config, Source, users_file};
use crate::event::Wait;
use crate::setup::consent::Proposal;
use crate::setup::editor_settings::{EditorSettings, LaunchCommand, Prediction};
use crate::setup::prediction::{self, KEEP_PREDICTING};
use crate::setup::{self, KnownEditor, config_edit, provision};
use crate::workspace::blocking;

/// The first port to try. llama.cpp's own editor plugins use the one before it.
const FIRST_PORT: u16 = 8013;

/// Gets a model, sees it predict, and then writes the config and Zed's settings. `env` is what Zed must
/// pass on to us.
pub async fn set_up(
    app: &App,
    env: Vec<(String, String)>,
    terminal: &Terminal,
) -> Result<ExitCode> {
    let config = project::load_config(app)?;
    let wait = Wait::new(terminal);
    let model = find_model(app, &config, &wait).await?;
    let config_path = users_file(&app.host.paths);
    let is_free = |port: &u16| TcpListener::bind(("127.0.0.1", *port)).is_ok();
    let port = (FIRST_PORT..u16::MAX)
        .find(is_free)
        .context("No port is free.")?;
    let edited_config = config_edit::with_prediction(&config_path, &model, port)?;

    wait.show("Trying a prediction".into());
    lease::resume();
    let new_config = config::from_text_at(&app.host, &edited_config, &config_path)?;
    // Zed may be using the real port, so the trial has one of its own.
    let door = prediction::door(&new_config)?;
    let doorway = Doorway::open(Door {
        port: 0,
        ..door.clone()
    })
    .await?;
    let api = Api {
        url: doorway.url(),
        ..Api::default()
    };
    let format = prediction::format_of(&api).await?;
    let time = prediction::round_trip(&api, format).await?;
    wait.finish(|| format!("A short prediction took {} ms", time.as_millis()));

    let wanted = Prediction {
        url: format!("{}/completions", door.url()),
        format: format.name.into(),
    };
    let keeper = LaunchCommand {
        command: std::env::current_exe()?.display().to_string(),
        args: vec![KEEP_PREDICTING.into()],
        env,
    };
    let mut edits = Vec::new();
    let mut files = vec![config_path.display().to_string()];
    for path in KnownEditor::Zed.settings_paths(&app.host.paths) {
        let settings = EditorSettings::read(KnownEditor::Zed, path)?;
        if let Some(edited) = settings.with_prediction(&wanted, &keeper)? {
            files.push(settings.path.display().to_string());
            edits.push((settings, edited));
        }
    }
    let proposal = Proposal {
        title: "Have Zed predict edits with this model?".into(),
        details: format!(
            "This edits {}. Zed then asks {}, and keeps the model loaded while it has a project open.",
            files.join(" and "),
            wanted.url
        ),
        accept_label: "Set it up",
    };
    if !proposal.ask(terminal).await {
        return Ok(ExitCode::FAILURE);
    }
    config_edit::save(&config_path, &edited_config)?;
    // A Zed that is open gets the new model from now on.
    Doorway::open(door).await?;
    for (settings, edited) in edits {
        if let Some(backup) = settings.save(&edited)? {
            output::stdout_line(&format!(
                "Zed's earlier settings are in {}",
                backup.display()
            ));
        }
    }
    output::stdout_line(
        "Ready. Type in a file in Zed, which shows each prediction with the key that takes it.",
    );
    Ok(ExitCode::SUCCESS)
}

/// The model that `--model` names, the one from before, or the recommended one, as the config spells it.
async fn find_model(app: &App, config: &Config, wait: &Wait<'_>) -> Result<String> {
    let profile = config.edit_prediction.as_ref().unwrap_or(config.active());
    setup::engine::find_or_install(profile, wait).await?;
    let named = match app.overrides.model {
        Some(_) => Some(config.active()),
        None => config.edit_prediction.as_ref(),
    };
    let source = match named.and_then(|it| it.server.source()) {
        Some(source) => source.clone(),
        None => Source::Hub(prediction::recommended(&provision::machine(profile).await)),
    };
    match source {
        Source::Path(path) => Ok(path.display().to_string()),
        Source::Hub(reference) => {
            provision::find_or_download(profile, &reference, wait).await?;
            Ok(reference.to_string())
        }
    }
}

/// Holds the port open until stdin closes. To Zed it is an MCP server without tools.
pub async fn keep_predicting(app: &App) -> Result<()> {
    let config = app.config(&app.host.paths.home)?;
    let doorway = Doorway::open(prediction::door(&config)?).await?;
    tokio::select! {
        never = doorway.keep_open() => match never {},
        ended = blocking::run(answer_as_mcp_server) => ended,
    }
}

fn answer_as_mcp_server() -> Result<()> {
    for line in std::io::stdin().lines() {
        let request: Value = serde_json::from_str(&line?).unwrap_or_default();
        let (field, content) = match request["method"].as_str() {
            _ if request["id"].is_null() => continue,
            Some("initialize") => (
                "result",
                json!({
                    "protocolVersion": request["params"]["protocolVersion"],
                    "capabilities": {},
                    "serverInfo": {"name": "do-something", "version": env!("CARGO_PKG_VERSION")},
                }),
            ),
            Some("tools/list") => ("result", json!({"tools": []})),
            Some("ping") => ("result", json!({})),
            _ => (
                "error",
                json!({"code": -32601, "message": "Method not found"}),
            ),
        };
        output::stdout_line(
            &json!({"jsonrpc": "2.0", "id": request["id"], field: content}).to_string(),
        );
    }
    Ok(())
}
