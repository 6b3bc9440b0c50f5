//! `models` and `models pull`.

use std::path::PathBuf;

use anyhow::{Context, Result};
use do_something_launcher::fit::{self, Shape};
use do_something_launcher::models::hub::Reference;
use do_something_launcher::models::{self, gguf};
use do_something_launcher::units::size;
use serde::Serialize;

use super::terminal::{Terminal, out};
use crate::config::{Source, catalogue};
use crate::event::Wait;
use crate::setup::provision;
use crate::text;

#[derive(clap::Args)]
pub struct Arguments {
    #[command(subcommand)]
    command: Option<Command>,
    /// Print JSON
    #[arg(long)]
    json: bool,
}

#[derive(clap::Subcommand)]
enum Command {
    /// Download a model into the Hugging Face cache
    Pull {
        /// A built-in profile's name, or owner/repo:QUANT
        name: String,
    },
}

#[derive(Serialize)]
struct Row {
    name: String,
    path: Option<PathBuf>,
    bytes: u64,
    fits: bool,
    /// The context that it would get here.
    context: Option<u64>,
}

pub async fn run(arguments: Arguments, app: &crate::app::App) -> Result<()> {
    if let Some(Command::Pull { name }) = arguments.command {
        return pull(&name).await;
    }
    let config = super::load_config(app)?;
    let machine = provision::machine(config.active()).await;
    let row = |name: &str, path, shape: Shape| {
        let fit = fit::fit(&machine, &shape, 1, None);
        Row {
            name: name.to_owned(),
            path,
            bytes: shape.weights,
            fits: fit.fits,
            context: fit.fits.then_some(fit.context),
        }
    };
    let mut rows: Vec<Row> = catalogue::ENTRIES
        .iter()
        .map(|entry| row(entry.name, entry.reference().cached(), entry.shape()))
        .collect();
    let configured = config
        .profiles
        .iter()
        .filter_map(|profile| match profile.server.source() {
            Some(Source::Path(path)) => Some((path.clone(), gguf::read(path).ok()?.shape)),
            _ => None,
        });
    for (path, shape) in provision::on_disk()
        .await
        .into_iter()
        .map(|model| (model.path, model.shape))
        .chain(configured)
    {
        if !rows.iter().any(|row| row.path.as_ref() == Some(&path)) {
            rows.push(row(models::name(&path), Some(path.clone()), shape));
        }
    }
    rows.sort_by_key(|row| row.path.is_none());
    if arguments.json {
        out(&format!("{}\n", serde_json::json!({"models": rows})));
        return Ok(());
    }
    let width = rows
        .iter()
        .map(|row| row.name.chars().count())
        .max()
        .unwrap_or(0);
    let best = catalogue::best_for(&machine).map(|entry| entry.name);
    for Row {
        name,
        path,
        bytes,
        context,
        ..
    } in &rows
    {
        let fits = context.map_or_else(
            || "does not fit".into(),
            |tokens| format!("fits, {}K context", tokens / 1024),
        );
        let place = path.as_ref().map_or_else(
            || format!("do-something models pull {name}"),
            |path| path.display().to_string(),
        );
        let mark = if best == Some(name) {
            "  (recommended)"
        } else {
            ""
        };
        out(&text::visible(&format!(
            "{name:width$}  {:>8}  {fits:17}  {place}{mark}\n",
            size(*bytes)
        )));
    }
    Ok(())
}

/// Naming the model is the consent.
async fn pull(name: &str) -> Result<()> {
    let known = catalogue::ENTRIES
        .iter()
        .find(|entry| entry.name == name)
        .map(catalogue::Entry::reference);
    let reference = known.or_else(|| Reference::parse(name)).with_context(|| {
        format!("`{name}` is neither a name that `do-something models` offers nor of the form owner/repo:QUANT.")
    })?;
    let path = provision::download(&reference, &Wait::new(&Terminal::default())).await?;
    out(&format!("{}\n", path.display()));
    Ok(())
}
