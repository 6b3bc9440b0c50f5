//! `setup`: the engine, the model and the editor's settings, asking before each.

use anyhow::Result;
use do_something_launcher::engine::{Engine, Env};

use super::terminal::{Terminal, err, out};
use crate::config::{Profile, Source};
use crate::event::Wait;
use crate::secrets::variable;
use crate::setup::editor::{Editor, Launch};
use crate::setup::{self, Target, provision};

#[derive(clap::Args)]
pub struct Arguments {
    /// The editor to register with [default: those that are installed, else Zed]
    #[arg(long)]
    editor: Option<Editor>,
}

pub async fn run(arguments: Arguments, app: &crate::app::App, yes: bool) -> Result<bool> {
    let config = super::load_config(app)?;
    let (profile, terminal) = (config.active(), Terminal::new(false, yes));
    // The editor's entry is of use even so: the first prompt there offers the rest again.
    let mut complete = match setup::locate(profile, None, &Wait::new(&terminal)).await {
        Ok(Target::Endpoint(api)) => Some(format!("Server: {}\n", api.url)),
        Ok(Target::Managed(spec)) => {
            let engine = Engine::find(spec.binary.as_deref(), &spec.env)?;
            Some(format!(
                "Engine: {}\nModel: {}\n",
                engine.program.display(),
                spec.model.display()
            ))
        }
        Err(error) => {
            err(&format!("{error:#}\n"));
            None
        }
    }
    .inspect(|found| out(found))
    .is_some();

    let mut editors: Vec<Editor> = Editor::ALL
        .into_iter()
        .filter(|editor| {
            arguments
                .editor
                .map_or(editor.is_installed(), |named| named == *editor)
        })
        .collect();
    if editors.is_empty() {
        editors.push(Editor::Zed);
    }
    let launch = launch(profile, app)?;
    for editor in editors {
        let (name, path) = (editor.name(), editor.settings());
        let Some(settings) = editor.with_entry(&launch)? else {
            out(&format!(
                "{name}: already registered in {}\n",
                path.display()
            ));
            continue;
        };
        let details = format!("This edits {} to start {}.", path.display(), launch.command);
        if !provision::consent(
            &terminal,
            format!("Register do-something in {name}?"),
            details,
            "Register",
        )
        .await
        {
            complete = false;
            continue;
        }
        let backup = editor
            .save(&settings)?
            .map(|backup| format!(" (backup: {})", backup.display()));
        out(&format!(
            "{name}: registered in {}{}\n",
            path.display(),
            backup.unwrap_or_default()
        ));
    }
    if complete {
        out("Ready. Open the editor's agent panel and start a do-something thread.\n");
    }
    Ok(complete)
}

/// An editor has neither this shell's variables nor its PATH, so what they chose goes into the entry.
fn launch(profile: &Profile, app: &crate::app::App) -> Result<Launch> {
    let model = app
        .overrides
        .model
        .clone()
        .or_else(|| variable("DO_SOMETHING_MODEL"))
        .map(|model| match profile.server.source() {
            Some(Source::Path(path)) => path.display().to_string(),
            _ => model,
        });
    let flags = [
        (
            "--profile",
            app.overrides
                .profile
                .clone()
                .or_else(|| variable("DO_SOMETHING_PROFILE")),
        ),
        ("--model", model),
    ];
    let args = flags
        .into_iter()
        .filter_map(|(flag, value)| Some([flag.to_owned(), value?]))
        .flatten()
        .collect();
    let found_anyway = Engine::find(None, &Env::new())
        .ok()
        .map(|engine| engine.program);
    let engine = provision::find_engine(profile)
        .ok()
        .map(|engine| engine.program)
        .filter(|program| Some(program) != found_anyway.as_ref());
    let from_config =
        profile.spec.binary.is_some() && variable("DO_SOMETHING_LLAMA_SERVER").is_none();
    let env = [
        (
            "DO_SOMETHING_LLAMA_SERVER",
            engine
                .filter(|_| !from_config)
                .map(|program| program.display().to_string()),
        ),
        ("DO_SOMETHING_BASE_URL", variable("DO_SOMETHING_BASE_URL")),
        (
            "DO_SOMETHING_CONFIG",
            variable("DO_SOMETHING_CONFIG").and_then(|path| {
                Some(
                    std::path::absolute(do_something_launcher::paths::expand(path))
                        .ok()?
                        .display()
                        .to_string(),
                )
            }),
        ),
    ];
    let env = env
        .into_iter()
        .filter_map(|(name, value)| Some((name.to_owned(), value?)))
        .collect();
    Ok(Launch {
        command: std::env::current_exe()?.display().to_string(),
        args,
        env,
    })
}
