//! The engine and the model file for a profile. Nothing is installed or downloaded without consent.

use std::path::PathBuf;

use anyhow::{Context, Result, ensure};
use do_something_launcher::engine::{self, Engine};
use do_something_launcher::install::Method;
use do_something_launcher::machine::Machine;
use do_something_launcher::models::hub::{self, Reference};
use do_something_launcher::models::{self, gguf, scan};
use do_something_launcher::plan::Spec;
use do_something_launcher::units::size;
use do_something_launcher::{fit, unix};

use crate::config::{Profile, Source, catalogue};
use crate::event::{Answer, Body, Card, Event, Frontend, Question, Status, Wait};
use crate::text;

pub async fn spec(profile: &Profile, wait: &Wait<'_>) -> Result<Spec> {
    // A mistyped path is no reason to install anything.
    if let Some(Source::Path(path)) = profile.server.source()
        && !path.exists()
    {
        gguf::read(path)?;
    }
    let engine = engine(profile, wait).await?;
    let model = match profile.server.source() {
        Some(Source::Path(path)) => path.clone(),
        Some(Source::Hub(reference)) => fetch(reference, wait).await?,
        None => {
            let machine = Machine::with(engine.devices().await);
            match best_on_disk(profile, &machine).await {
                Some(path) => path,
                None => fetch(&recommended(&machine)?.reference(), wait).await?,
            }
        }
    };
    Ok(profile.spec_for(model))
}

pub fn find_engine(profile: &Profile) -> Result<Engine, do_something_launcher::failure::Failure> {
    Engine::find(
        profile.spec.binary.as_deref(),
        &profile.spec_for(PathBuf::new()).env,
    )
}

/// This machine, with the GPUs that the profile's engine can use if there is an engine.
pub async fn machine(profile: &Profile) -> Machine {
    Machine::with(match find_engine(profile) {
        Ok(engine) => engine.devices().await,
        Err(_) => Vec::new(),
    })
}

pub fn recommended(machine: &Machine) -> Result<&'static catalogue::Entry> {
    catalogue::best_for(machine).with_context(|| {
        format!(
            "No built-in model fits in {} of memory. Name a smaller one with DO_SOMETHING_MODEL, or set `base_url`.",
            size(machine.ram)
        )
    })
}

pub async fn on_disk() -> Vec<scan::Model> {
    tokio::task::spawn_blocking(scan::everywhere)
        .await
        .unwrap_or_default()
}

/// The model that the profile names by its id; else a known one before an unknown, and a larger before a smaller.
pub async fn best_on_disk(profile: &Profile, machine: &Machine) -> Option<PathBuf> {
    let mut found = on_disk().await;
    let is_named =
        |model: &&scan::Model| profile.model.as_deref() == Some(models::name(&model.path));
    if let Some(named) = found.iter().find(is_named) {
        return Some(named.path.clone());
    }
    found.sort_by_key(|model| {
        (
            catalogue::rank(&model.path.to_string_lossy()).unwrap_or(usize::MAX),
            !model.shape.weights,
        )
    });
    let shapes: Vec<_> = found.iter().map(|model| model.shape).collect();
    fit::choose(machine, &shapes).map(|at| found.swap_remove(at).path)
}

pub async fn consent(frontend: &dyn Frontend, title: String, details: String, yes: &str) -> bool {
    let card = Card {
        id: text::new_id(),
        title,
        body: Some(Body::Markdown { text: details }),
        ..Card::default()
    };
    let question = Question {
        card: card.clone(),
        once: yes.into(),
        always: None,
        no: "Not now".into(),
        consent: true,
    };
    let agreed = frontend.ask(question).await != Answer::No;
    frontend.emit(Event::Card(Card {
        status: if agreed { Status::Done } else { Status::Failed },
        ..card
    }));
    agreed
}

async fn engine(profile: &Profile, wait: &Wait<'_>) -> Result<Engine> {
    let missing = match find_engine(profile) {
        Err(missing) if profile.spec.binary.is_none() => missing,
        found => return Ok(found?),
    };
    let method = Method::for_this_machine(&engine::current_env());
    ensure!(
        consent(
            wait.frontend,
            "Install llama.cpp?".into(),
            method.describe(),
            "Install"
        )
        .await,
        missing
    );
    method
        .install(&|line| wait.show(format!("Installing llama.cpp: {}", text::code(&line))))
        .await?;
    wait.finish(|| "Installed llama.cpp".into());
    Ok(find_engine(profile)?)
}

/// The model's first file. The hub hears nothing before the user agrees, unless only it can tell the size.
async fn fetch(reference: &Reference, wait: &Wait<'_>) -> Result<PathBuf> {
    if let Some(path) = reference.cached() {
        return Ok(path);
    }
    let declined = || {
        format!(
            "The model `{reference}` is not on this machine. Run `do-something models pull {reference}`, or name a GGUF file in DO_SOMETHING_MODEL."
        )
    };
    ensure!(wait.frontend.is_attended(), declined());
    let known = catalogue::ENTRIES
        .iter()
        .find(|entry| entry.reference() == *reference)
        .map(|entry| &entry.about);
    let bytes = match known {
        Some(about) => about.bytes,
        None => reference.list().await?.bytes(),
    };
    let free = unix::free_space(&hub::cache()).map_or_else(|| "unknown".into(), size);
    let about = known
        .map(|about| format!("{}. Licence: {}. ", about.summary, about.licence))
        .unwrap_or_default();
    let details = format!(
        "{about}It goes to {}.",
        text::code(&hub::cache().display().to_string())
    );
    let title = format!("Download `{reference}` ({}; {free} free)?", size(bytes));
    ensure!(
        consent(wait.frontend, title, details, "Download").await,
        declined()
    );
    download(reference, wait).await
}

pub async fn download(reference: &Reference, wait: &Wait<'_>) -> Result<PathBuf> {
    let path = reference
        .list()
        .await?
        .download(&|progress| wait.show(format!("Downloading: {progress}")))
        .await?;
    wait.finish(|| format!("Downloaded `{reference}`"));
    Ok(path)
}
