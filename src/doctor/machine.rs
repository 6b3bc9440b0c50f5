//! The checks that need no running server.

use do_something_launcher::engine::{self, Engine};
use do_something_launcher::machine::{Gpu, Machine, gpu_hardware};
use do_something_launcher::models::{self, gguf, hub};
use do_something_launcher::plan::{Plan, Spec};
use do_something_launcher::units::{GIB, size};
use do_something_launcher::{fit, paths, unix};

use super::{Grade, Report};
use crate::config::{Profile, Source, catalogue};
use crate::secrets::variable;
use crate::setup::editor::Editor;
use crate::setup::provision;

pub fn editor(report: &Report<'_>) {
    let mut absent = None;
    for editor in Editor::ALL
        .into_iter()
        .filter(|editor| editor.is_installed())
    {
        let (name, fix) = (
            editor.name(),
            format!(
                "do-something setup --editor {}",
                editor.name().to_lowercase()
            ),
        );
        let runs = |command: &str| match command.contains('/') {
            true => std::path::Path::new(command).is_file(),
            false => engine::find_program(&[command], &engine::current_env()).is_some(),
        };
        match editor.registered() {
            Ok(Some(command)) if runs(&command) => {
                return report.ok("editor", &format!("{name} starts {command}"));
            }
            Ok(Some(command)) => {
                return report.fail(
                    "editor",
                    &format!("{name} starts `{command}`, which does not exist"),
                    &fix,
                );
            }
            Ok(None) => absent = Some((format!("{name} has no entry for do-something"), fix)),
            Err(error) => absent = Some((format!("{error:#}"), fix)),
        }
    }
    match absent {
        Some((detail, fix)) => report.warn("editor", &detail, &fix),
        None => report.add(
            "editor",
            Grade::Skipped,
            "No settings of Zed or JetBrains were found",
            None,
        ),
    }
}

pub fn proxy(report: &Report<'_>) {
    let set = ["http_proxy", "HTTP_PROXY", "all_proxy", "ALL_PROXY"]
        .into_iter()
        .find(|name| variable(name).is_some());
    let exempt = ["no_proxy", "NO_PROXY"]
        .into_iter()
        .filter_map(variable)
        .any(|hosts| hosts.trim() == "*" || hosts.contains("127.0.0."));
    match set.filter(|_| !exempt) {
        Some(name) => {
            let detail = format!(
                "{name} catches loopback. do-something goes around the proxy, but other clients will not"
            );
            report.warn(
                "proxy",
                &detail,
                "export NO_PROXY=127.0.0.1,localhost no_proxy=127.0.0.1,localhost",
            );
        }
        None => report.ok("proxy", "No proxy catches loopback"),
    }
}

/// Engine, GPU, model, fit and disk. Gives the plan if a server can be started; `running` is what runs already.
pub async fn examine(
    profile: &Profile,
    running: Option<Spec>,
    report: &Report<'_>,
) -> Option<Plan> {
    report.wait.show("Running the engine".into());
    let found = running.as_ref().map_or_else(
        || provision::find_engine(profile),
        |spec| Engine::find(spec.binary.as_deref(), &spec.env),
    );
    let engine = match found {
        Ok(engine) => engine.flags().await.map(|_| engine),
        Err(failure) => Err(failure),
    };
    let machine = Machine::with(match &engine {
        Ok(engine) => engine.devices().await,
        Err(_) => Vec::new(),
    });
    match &engine {
        Ok(engine) => {
            report.ok("engine", &engine.program.display().to_string());
            gpu(&machine, report);
        }
        Err(failure) => {
            report.failure("engine", failure);
            report.skip("model", "There is no engine to ask");
        }
    }
    let path = match (&running, profile.server.source()) {
        (Some(spec), _) => Some(spec.model.clone()),
        (None, Some(Source::Path(path))) => Some(path.clone()),
        (None, Some(Source::Hub(reference))) => reference.cached(),
        (None, None) => provision::best_on_disk(profile, &machine).await,
    };
    let Some(path) = path else {
        return no_model(profile, &machine, report);
    };
    if path.is_dir() {
        report.ok("model", &format!("A folder of models, {}", path.display()));
    } else {
        let header = gguf::read(&path)
            .inspect_err(|failure| report.failure("model", failure))
            .ok()?;
        let needs = catalogue::matching(models::name(&path))
            .filter(|entry| entry.about.architecture == header.architecture);
        let needs = needs
            .map(|entry| format!("; needs llama.cpp b{} or later", entry.about.least_build))
            .unwrap_or_default();
        match header.chat {
            true => report.ok(
                "model",
                &format!(
                    "{} ({}, {}){needs}",
                    path.display(),
                    header.architecture,
                    size(header.shape.weights)
                ),
            ),
            false => report.fail(
                "model",
                &format!(
                    "{} is a projector, an adapter or an embedding model",
                    path.display()
                ),
                "do-something models",
            ),
        }
        header.chat.then_some(())?;
    }
    engine.ok()?;
    let plan = Plan::new(running.unwrap_or_else(|| profile.spec_for(path)))
        .await
        .inspect_err(|failure| report.failure("fit", failure))
        .ok()?;
    let fits = format!(
        "About {} with {} tokens of context",
        size(plan.fit.memory),
        plan.fit.context
    );
    let smaller = "Lower `server.context`, or choose a model that `do-something models` says fits.";
    match &plan.fit.why {
        Some(why) if !plan.fit.fits => {
            report.fail("fit", &format!("It does not fit: {why}"), smaller)
        }
        Some(why)
            if plan.spec.context.is_none() && plan.fit.context < plan.shape.trained_context =>
        {
            report.warn("fit", why, smaller)
        }
        _ if !plan.fit.fast && plan.fit.context >= fit::ENOUGH => report.warn(
            "fit",
            &format!("{fits}, partly outside the GPU and so slower"),
            smaller,
        ),
        _ => report.ok("fit", &fits),
    }
    disk(GIB, &paths::data(), report);
    plan.fit.fits.then_some(plan)
}

fn gpu(machine: &Machine, report: &Report<'_>) {
    match (machine.devices.as_slice(), gpu_hardware()) {
        ([], Some(gpu)) if gpu != Gpu::Intel => {
            let fix = "Install a GPU build of llama.cpp (CUDA, Vulkan or Metal), and check the driver and CUDA_VISIBLE_DEVICES.";
            report.warn(
                "gpu",
                &format!("This machine has a GPU ({gpu:?}) that this llama.cpp does not use"),
                fix,
            );
        }
        ([], _) => report.ok("gpu", "No GPU; the CPU does the work"),
        (devices, _) => report.ok(
            "gpu",
            &devices
                .iter()
                .map(|gpu| format!("{} ({})", gpu.name, size(gpu.bytes)))
                .collect::<Vec<_>>()
                .join(", "),
        ),
    }
}

fn no_model(profile: &Profile, machine: &Machine, report: &Report<'_>) -> Option<Plan> {
    let wanted = match profile.server.source() {
        Some(Source::Hub(reference)) => {
            report.fail(
                "model",
                &format!("`{reference}` has not been downloaded"),
                &format!("do-something models pull {reference}"),
            );
            catalogue::ENTRIES
                .iter()
                .find(|entry| entry.reference() == *reference)
        }
        _ => {
            report.fail(
                "model",
                "No model that fits was found on this machine",
                "do-something setup",
            );
            catalogue::best_for(machine)
        }
    };
    report.skip("disk", "There is no model");
    disk(
        wanted.map_or(GIB, |entry| entry.about.bytes),
        &hub::cache(),
        report,
    );
    None
}

fn disk(needed: u64, folder: &std::path::Path, report: &Report<'_>) {
    let free = unix::free_space(folder).unwrap_or(u64::MAX);
    let detail = format!("{} free for {}", size(free), folder.display());
    if free >= needed {
        report.ok("disk", &detail)
    } else {
        report.warn(
            "disk",
            &detail,
            &format!("Free at least {} there.", size(needed)),
        )
    }
}
