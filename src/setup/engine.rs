//! Installs the engine, or replaces a poor one, if the user agrees.

use anyhow::{Result, ensure};
use do_something_launcher::engine::{Engine, Flaw};
use do_something_launcher::failure::Failure;
use do_something_launcher::install::Installer;

use super::consent::Proposal;
use crate::config::Profile;
use crate::event::Wait;
use crate::text;

pub fn find(profile: &Profile) -> Result<Engine, Failure> {
    Engine::find(profile.spec.binary.as_deref(), &profile.spec.env)
}

pub async fn find_or_install(profile: &Profile, wait: &Wait<'_>) -> Result<Engine> {
    let not_found = match find(profile) {
        Ok(engine) => return Ok(engine),
        // Installing another engine would not help a profile that names its own.
        Err(failure) if profile.spec.binary.is_some() => return Err(failure.into()),
        Err(failure) => failure,
    };
    let installer = Installer::new(&profile.spec.env);
    let proposal = Proposal {
        title: "Install llama.cpp?".into(),
        details: installer.describe(),
        accept_label: "Install",
    };
    let agreed = proposal.ask(wait.frontend).await;
    ensure!(agreed, not_found);
    install(&installer, wait).await?;
    Ok(find(profile)?)
}

/// Offers the makers' build in place of an engine that is slow or outdated. The old engine still
/// works, so neither a refusal nor a failure is an error.
pub async fn offer_replacement(profile: &Profile, wait: &Wait<'_>) {
    let Ok(engine) = find(profile) else { return };
    let flaws = engine.flaws().await.unwrap_or_default();
    if flaws.is_empty() {
        return;
    }
    let program = text::code(&engine.program.to_string_lossy());
    let finding = format!("{program} {}.", describe(&flaws));
    if profile.spec.binary.is_some() {
        wait.frontend.notice(&format!(
            "{finding} To get a better one, remove `server.binary` or \
             DO_SOMETHING_LLAMA_SERVER, and run `do-something setup` again."
        ));
        return;
    }
    let installer = Installer::replacing(&engine, &profile.spec.env, &flaws).await;
    let proposal = Proposal {
        title: "Replace llama.cpp with its makers' build?".into(),
        details: format!("{finding}\n{}", installer.describe()),
        accept_label: "Replace",
    };
    if !proposal.ask(wait.frontend).await {
        return;
    }
    let outcome = match install(&installer, wait).await {
        Ok(()) => "It is no longer used, from the server's next start on.".to_owned(),
        Err(error) => {
            wait.fail();
            format!("It stays in use. {error:#}")
        }
    };
    wait.frontend.notice(&format!("{finding} {outcome}"));
}

/// The flaws in words that go on from a name for the engine.
pub fn describe(flaws: &[Flaw]) -> String {
    let flaws: Vec<String> = flaws.iter().map(Flaw::to_string).collect();
    flaws.join(". It also ")
}

async fn install(installer: &Installer, wait: &Wait<'_>) -> Result<()> {
    let installed = installer
        .install(&|line| wait.show(format!("Installing llama.cpp: {}", text::code(&line))))
        .await?;
    wait.finish(|| "Installed llama.cpp".into());
    for why in &installed.passed_over {
        wait.frontend.notice(&format!("Passed over {why}"));
    }
    if !installed.flaws.is_empty() {
        wait.frontend.notice(&format!(
            "The best llama.cpp that could be installed {}. Building it yourself can mend that.",
            describe(&installed.flaws)
        ));
    }
    Ok(())
}
