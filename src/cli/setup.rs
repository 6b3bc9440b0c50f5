//! `setup`: gets the engine and the model and edits the editor's settings, asking before each.

use std::io::IsTerminal;
use std::path::PathBuf;
use std::process::ExitCode;

use anyhow::Result;
use do_something_launcher::engine::{self, Engine};

use super::terminal::{Consent, Terminal};
use super::{output, prediction, project};
use crate::app::App;
use crate::config::{Mode, PACKAGES, Profile, ServerChoice, Source, from_setup, users_file};
use crate::event::Wait;
use crate::host::{Host, Paths, system};
use crate::setup::consent::Proposal;
use crate::setup::editor_settings::{EditorSettings, LaunchCommand};
use crate::setup::{self, KnownEditor, Target, config_edit, neighbours};
use crate::text;
use crate::workspace::sandbox::Working;

const ENGINE_VARIABLE: &str = "DO_SOMETHING_LLAMA_SERVER";
const BASE_URL_VARIABLE: &str = "DO_SOMETHING_BASE_URL";
const CONFIG_VARIABLE: &str = "DO_SOMETHING_CONFIG";

#[derive(clap::Args)]
pub struct SetupArgs {
    /// The editor to register with [default: those that are installed, else Zed]
    #[arg(long)]
    editor: Option<KnownEditor>,
    /// Give Zed's edit prediction a small model, in place of setting the agent up
    #[arg(long, conflicts_with = "editor")]
    edit_prediction: bool,
    /// An editor runs this, and so has an entry. Its copy of the program may go with the next update.
    #[arg(long, hide = true)]
    from_editor: bool,
}

/// How one step of the setup went.
#[derive(Clone, Copy, PartialEq)]
enum SetupStep {
    Done,
    /// It failed or was declined, and the user knows.
    NotDone,
}

pub async fn run(args: SetupArgs, app: &App, consent: Consent) -> Result<ExitCode> {
    let terminal = Terminal::new(&app.host.env, consent);
    if args.edit_prediction {
        let config = app.config(&app.host.paths.home)?;
        return prediction::set_up(app, launch_env(&app.host, config.active()), &terminal).await;
    }
    offer_neighbour(app, &terminal).await?;
    let config = project::load_config(app)?;
    let profile = config.active();
    let paths = &app.host.paths;

    let mut steps = vec![prepare_server(app, profile, &terminal).await?];
    // The editor's entry is of use even without a server: the first prompt there offers the rest
    // again.
    let launch = launch_command(app, profile)?;
    let editors = match args.from_editor {
        true => Vec::new(),
        false => chosen_editors(args.editor, paths),
    };
    for editor in editors {
        for path in editor.settings_paths(paths) {
            steps.push(register(editor, path, &launch, &terminal).await?);
        }
    }
    offer_auto_mode(app, profile, consent, &terminal).await?;
    if let Err(error) = system::shell(&app.host.env) {
        output::stderr_line(&format!("The agent's {error}."));
        steps.push(SetupStep::NotDone);
    }
    if steps.contains(&SetupStep::NotDone) {
        return Ok(ExitCode::FAILURE);
    }
    output::stdout_line("Ready. Open the editor's agent panel and start a do-something thread.");
    Ok(ExitCode::SUCCESS)
}

/// Offers an Ollama or an LM Studio that is running, unless the user has chosen something else.
async fn offer_neighbour(app: &App, terminal: &Terminal) -> Result<()> {
    let host = &app.host;
    let config = project::load_config(app)?;
    let profile = config.active();
    let is_open = matches!(profile.server, ServerChoice::Automatic)
        && !config.pinned
        && profile.model.is_none()
        && setup::default_model::path(&host.paths).is_none();
    if !is_open || !matches!(setup::existing(host, profile, None).await, Ok(None)) {
        return Ok(());
    }
    let Some(neighbour) = neighbours::find(host).await else {
        return Ok(());
    };
    let path = users_file(&host.paths);
    let proposal = Proposal {
        title: neighbour.question(),
        details: format!(
            "This sets `base_url` to {} and `model` to {} in {}. Nothing is downloaded. \
             With llama.cpp instead, do-something would warm up each prompt and restart the \
             server after a crash.",
            neighbour.url,
            text::code(&neighbour.model),
            path.display()
        ),
        accept_label: "Use it",
    };
    if proposal.ask(terminal).await {
        config_edit::use_neighbour(&path, &profile.name, &neighbour)?;
    }
    Ok(())
}

/// Finds or fetches what the profile's server needs, and prints what will be used.
async fn prepare_server(app: &App, profile: &Profile, terminal: &Terminal) -> Result<SetupStep> {
    let host = &app.host;
    let wait = Wait::new(terminal);
    // This comes first, because the choice of a model depends on the GPUs that the engine sees.
    if !matches!(
        setup::existing(host, profile, None).await,
        Ok(Some(Target::Endpoint(_)))
    ) {
        setup::engine::offer_replacement(profile, &wait).await;
    }
    match setup::locate(host, profile, None, &wait).await {
        Ok(Target::Endpoint(api)) => output::stdout_line(&format!("Server: {}", api.url)),
        Ok(Target::Managed(spec)) => {
            let engine = Engine::find(spec.binary.as_deref(), &spec.env)?;
            output::stdout_line(&format!("Engine: {}", engine.program.display()));
            output::stdout_line(&format!("Model: {}", spec.model.display()));
            if app.overrides.model.is_some() {
                setup::default_model::remember(&host.paths, &spec.model).await?;
            }
        }
        Err(error) => {
            output::stderr_line(&format!("{error:#}"));
            return Ok(SetupStep::NotDone);
        }
    }
    Ok(SetupStep::Done)
}

/// Offers to make `auto` the default mode. `--yes` never agrees to that, so it is only mentioned.
async fn offer_auto_mode(
    app: &App,
    profile: &Profile,
    consent: Consent,
    terminal: &Terminal,
) -> Result<()> {
    if profile.mode != Mode::Agent {
        return Ok(());
    }
    let Ok(sandbox) = Working::find(app.host.clone(), None).await else {
        return Ok(());
    };
    let details = format!(
        "In `auto` mode the agent edits the project and runs commands in a sandbox ({}) without \
         asking. `permission_mode` in the config sets the mode.",
        sandbox.level.name()
    );
    if consent == Consent::Given || !std::io::stdin().is_terminal() {
        output::stdout_line(&details);
        return Ok(());
    }
    let proposal = Proposal {
        title: "Start new threads in `auto` mode?".into(),
        details,
        accept_label: "Use auto",
    };
    if !proposal.ask(terminal).await {
        return Ok(());
    }
    let paths = &app.host.paths;
    from_setup::default_mode(paths).write(&Mode::Auto).await?;
    let proposal = Proposal {
        title: "Let commands in the sandbox install packages without asking?".into(),
        details: "They may then reach the usual registries, such as npm's, PyPI and crates.io. \
                  Any other host is still a question."
            .into(),
        accept_label: "Allow the registries",
    };
    if proposal.ask(terminal).await {
        from_setup::hosts(paths).write(&[PACKAGES]).await?;
    }
    Ok(())
}

fn chosen_editors(named: Option<KnownEditor>, paths: &Paths) -> Vec<KnownEditor> {
    if let Some(editor) = named {
        return vec![editor];
    }
    let installed = KnownEditor::installed(paths);
    if installed.is_empty() {
        return vec![KnownEditor::Zed];
    }
    installed
}

async fn register(
    editor: KnownEditor,
    path: PathBuf,
    launch: &LaunchCommand,
    terminal: &Terminal,
) -> Result<SetupStep> {
    let settings = EditorSettings::read(editor, path)?;
    let name = editor.name();
    let path = settings.path.display();
    let Some(edited) = settings.with_entry(launch)? else {
        output::stdout_line(&format!("{name}: already registered in {path}"));
        return Ok(SetupStep::Done);
    };
    let proposal = Proposal {
        title: format!("Register do-something in {name}?"),
        details: format!("This edits {path} to start {}.", launch.command),
        accept_label: "Register",
    };
    if !proposal.ask(terminal).await {
        return Ok(SetupStep::NotDone);
    }
    let mut message = format!("{name}: registered in {path}");
    if let Some(backup) = settings.save(&edited)? {
        message += &format!(" (backup: {})", backup.display());
    }
    output::stdout_line(&message);
    Ok(SetupStep::Done)
}

/// Works out how the editor is to start us. An editor has neither this shell's variables nor its
/// PATH, so whatever those chose goes into the entry.
fn launch_command(app: &App, profile: &Profile) -> Result<LaunchCommand> {
    Ok(LaunchCommand {
        command: std::env::current_exe()?.display().to_string(),
        args: launch_args(app, profile),
        env: launch_env(&app.host, profile),
    })
}

fn launch_args(app: &App, profile: &Profile) -> Vec<String> {
    let env = &app.host.env;
    let mut args = Vec::new();
    let profile_flag = app.overrides.profile.clone();
    if let Some(name) = profile_flag.or_else(|| env.get("DO_SOMETHING_PROFILE")) {
        args.extend(["--profile".to_owned(), name]);
    }
    let model_flag = app.overrides.model.clone();
    if let Some(as_typed) = model_flag.or_else(|| env.get("DO_SOMETHING_MODEL")) {
        // A path is given in full, since the editor starts us in another folder.
        let model = match profile.server.source() {
            Some(Source::Path(path)) => path.display().to_string(),
            _ => as_typed,
        };
        args.extend(["--model".to_owned(), model]);
    }
    args
}

fn launch_env(host: &Host, profile: &Profile) -> Vec<(String, String)> {
    let mut env = Vec::new();
    if let Some(program) = engine_unknown_to_editor(host, profile) {
        env.push((ENGINE_VARIABLE.to_owned(), program.display().to_string()));
    }
    if let Some(url) = host.env.get(BASE_URL_VARIABLE) {
        env.push((BASE_URL_VARIABLE.to_owned(), url));
    }
    if let Some(path) = host.env.get(CONFIG_VARIABLE)
        && let Ok(path) = std::path::absolute(host.paths.expand(path))
    {
        env.push((CONFIG_VARIABLE.to_owned(), path.display().to_string()));
    }
    env
}

/// The profile's engine, if it was found only thanks to this shell's variables.
fn engine_unknown_to_editor(host: &Host, profile: &Profile) -> Option<PathBuf> {
    let is_named_in_config = profile.spec.binary.is_some() && !host.env.is_set(ENGINE_VARIABLE);
    if is_named_in_config {
        return None;
    }
    let program = setup::engine::find(profile).ok()?.program;
    if let Ok(found_without_variables) = Engine::find(None, &engine::Env::new())
        && found_without_variables.program == program
    {
        return None;
    }
    Some(program)
}
