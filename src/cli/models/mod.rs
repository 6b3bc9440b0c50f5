//! `models` and `models pull`.

mod remove;

use std::iter;
use std::path::{Path, PathBuf};

use anyhow::{Context, Result};
use do_something_launcher::fit::{self, Pace, Shape, Wish};
use do_something_launcher::machine::Machine;
use do_something_launcher::models::hub::Reference;
use do_something_launcher::models::{self, gguf, scan};
use do_something_launcher::units::size;
use serde::Serialize;
use serde_json::json;

use super::eval::describe_score;
use super::terminal::{Consent, Terminal};
use super::{output, project};
use crate::app::App;
use crate::config::{Config, Profile, Source, catalogue};
use crate::eval::scores::{self, Score, Scores};
use crate::event::Wait;
use crate::setup::{default_model, provision};
use crate::text;

const TOKENS_PER_K: u64 = 1024;

#[derive(clap::Args)]
pub struct ModelsArgs {
    #[command(subcommand)]
    command: Option<ModelsCommand>,
    /// Print JSON
    #[arg(long)]
    json: bool,
}

#[derive(clap::Subcommand)]
enum ModelsCommand {
    /// Download a model into the Hugging Face cache
    Pull {
        /// A built-in profile's name, or owner/repo:QUANT
        name: String,
    },
    /// Delete a downloaded model, after asking
    Rm {
        /// A name from the list, or owner/repo:QUANT
        name: String,
    },
}

pub async fn run(args: ModelsArgs, app: &App, consent: Consent) -> Result<()> {
    let terminal = Terminal::new(&app.host.env, consent);
    match &args.command {
        Some(ModelsCommand::Pull { name }) => return pull(name, app, &terminal).await,
        Some(ModelsCommand::Rm { name }) => return remove::run(name, &terminal).await,
        None => {}
    }
    let config = project::load_config(app)?;
    let machine = provision::machine(config.active()).await;
    let mut rows = list(app, &config, &machine).await;
    let others = add_scores(&mut rows, scores::read(&app.host.paths));
    if args.json {
        output::stdout_line(&json!({"models": rows, "other_models": others}).to_string());
    } else {
        let recommended = catalogue::best_for(&machine).map(|entry| entry.name);
        output::stdout(&text::visible(&table(&rows, recommended)));
        output::stdout(&text::visible(&table_of_others(&others)));
    }
    Ok(())
}

/// Downloads a model without asking, since naming it is the consent.
async fn pull(name: &str, app: &App, terminal: &Terminal) -> Result<()> {
    let reference = match catalogue::named(name) {
        Some(entry) => entry.reference(),
        None => Reference::parse(name).with_context(|| {
            format!(
                "`{name}` is neither a name that `do-something models` offers \
                 nor of the form owner/repo:QUANT."
            )
        })?,
    };
    if let Ok(config) = project::load_config(app)
        && let Some(outlook) = provision::outlook(config.active(), &reference).await
    {
        output::stderr_line(&outlook);
    }
    let path = provision::download(&reference, &Wait::new(terminal)).await?;
    output::stdout_line(&path.display().to_string());
    Ok(())
}

#[derive(Serialize)]
struct ModelRow {
    name: String,
    /// There is none until the model is downloaded.
    path: Option<PathBuf>,
    bytes: u64,
    fits: bool,
    /// The context that the model would get on this machine, if it fits.
    context: Option<u64>,
    /// An estimate of the seconds that one of the agent's steps takes, if it fits.
    step_seconds: Option<u64>,
    /// The last result of `eval`.
    score: Option<Score>,
}

/// A model that has a score but no file here, such as an endpoint's.
#[derive(Serialize)]
struct OtherModel {
    name: String,
    score: Score,
}

impl ModelRow {
    fn new(name: &str, path: Option<PathBuf>, wish: &Wish, machine: &Machine) -> Self {
        let (fit, shape) = (fit::fit(machine, wish), wish.shape);
        Self {
            name: name.to_owned(),
            path,
            bytes: shape.weights,
            fits: fit.fits,
            context: fit.fits.then_some(fit.context),
            step_seconds: fit.fits.then(|| Pace::of(machine, shape).step().as_secs()),
            score: None,
        }
    }
}

/// Lists the built-in models and the other ones on disk. Those that are here come first.
async fn list(app: &App, config: &Config, machine: &Machine) -> Vec<ModelRow> {
    let mut rows = Vec::new();
    for entry in catalogue::ENTRIES.iter() {
        let path = entry.reference().cached();
        let shape = entry.shape();
        let wish = wish_for(path.as_deref(), &shape, config);
        rows.push(ModelRow::new(entry.name, path, &wish, machine));
    }
    let mut on_disk = provision::models_on_disk().await;
    on_disk.extend(configured_models(config));
    on_disk.extend(default_model::listed(&app.host.paths));
    for scan::Model { path, shape } in on_disk {
        let is_listed = rows.iter().any(|row| row.path.as_ref() == Some(&path));
        if !is_listed {
            let name = models::name(&path);
            let wish = wish_for(Some(&path), &shape, config);
            rows.push(ModelRow::new(name, Some(path.clone()), &wish, machine));
        }
    }
    rows.sort_by_key(|row| row.path.is_none());
    rows
}

/// A model runs with the context and the slots of the first profile that names it.
fn wish_for<'a>(model: Option<&Path>, shape: &'a Shape, config: &Config) -> Wish<'a> {
    let mut wish = Wish::plain(shape);
    let mut profiles = iter::once(config.active()).chain(&config.profiles);
    let names_it = |profile: &&Profile| {
        let file = profile.server.source().and_then(Source::on_disk);
        file.is_some_and(|file| Some(&*file) == model)
    };
    if let Some(profile) = profiles.find(names_it) {
        wish.fixed_context = profile.spec.context;
        wish.slots = profile.spec.slots.unwrap_or(1);
    }
    wish
}

/// Gives each model on disk its score, and returns the scores that belong to none of them.
fn add_scores(rows: &mut [ModelRow], scores: Scores) -> Vec<OtherModel> {
    let mut unclaimed = scores.clone();
    for row in rows {
        if let Some(path) = &row.path {
            let name = models::name(path);
            row.score = scores.get(name).cloned();
            unclaimed.remove(name);
        }
    }
    unclaimed
        .into_iter()
        .map(|(name, score)| OtherModel { name, score })
        .collect()
}

/// The readable model files that the profiles name.
fn configured_models(config: &Config) -> Vec<scan::Model> {
    let mut models = Vec::new();
    for profile in &config.profiles {
        if let Some(Source::Path(path)) = profile.server.source()
            && let Ok(header) = gguf::read(path)
        {
            models.push(scan::Model {
                path: path.clone(),
                shape: header.shape,
            });
        }
    }
    models
}

fn table(rows: &[ModelRow], recommended: Option<&str>) -> String {
    let name_lengths = rows.iter().map(|row| row.name.chars().count());
    let name_width = name_lengths.max().unwrap_or(0);
    let mut table = String::new();
    for row in rows {
        let name = row.name.as_str();
        let size = size(row.bytes);
        let fit = match row.context.zip(row.step_seconds) {
            Some((tokens, seconds)) => {
                format!(
                    "fits, {}K context, about {seconds} s a step",
                    tokens / TOKENS_PER_K
                )
            }
            None => "does not fit".to_owned(),
        };
        let place = match &row.path {
            Some(path) => path.display().to_string(),
            None => format!("do-something models pull {name}"),
        };
        table += &format!("{name:name_width$}  {size:>8}  {fit:37}  {place}");
        if recommended == Some(name) {
            table += "  (recommended)";
        }
        table.push('\n');
        if let Some(score) = &row.score {
            table += &format!("  {}\n", describe_score(score));
        }
    }
    table
}

fn table_of_others(others: &[OtherModel]) -> String {
    if others.is_empty() {
        return String::new();
    }
    let mut table = String::from("\nOn an endpoint, or no longer here:\n");
    for OtherModel { name, score } in others {
        table += &format!("{name}\n  {}\n", describe_score(score));
    }
    table
}
