//! Runs a command in the sandbox, asks about the hosts that it wants, and tells what it was refused.

use tokio_util::sync::CancellationToken;

use super::file_changes::Recording;
use super::running::{Finished, Run};
use super::{obstacles, protected_files};
use crate::config::{Destination, PACKAGES, SandboxSettings};
use crate::event::{Body, Card, Event, Status};
use crate::permissions::{Denial, Gate, Need, rules};
use crate::text;
use crate::tools::context::Context;
use crate::tools::error::{Error, Result};
use crate::tools::output::saving;
use crate::workspace::instructions::prompts;
use crate::workspace::process::jobs;
use crate::workspace::sandbox::{Access, Confined, Doorkeeper, HostQuestion, Terms};
use crate::workspace::{Ending, TimeLimit, kept_in_group};

/// If the command can write, what it changes is logged.
pub async fn run(run: Run<'_>, access: Access, context: &mut Context<'_>) -> Result<Finished> {
    let recording = match access {
        Access::Write => Some(Recording::begin(context).await?),
        _ => None,
    };
    let confined = confine(run.command, access, recording.as_ref(), context).await?;
    let time_limit = TimeLimit::from_now(run.timeout);
    let ended = CancellationToken::new();
    let mut hosts = Hosts {
        gate: context.gate,
        settings: context.sandbox,
        refused: Vec::new(),
        remarks: Vec::new(),
    };
    let asking = hosts.ask_about_new(confined.doorkeeper(), &time_limit, &ended);
    let running = async {
        let _ends = ended.drop_guard_ref();
        run.confined(&confined, &time_limit, context).await
    };
    let ((), finished) = tokio::join!(asking, running);

    let mut deeds = confined.deeds().await;
    let mut remarks = hosts.remarks;
    if let Some(recording) = recording {
        let newcomers = confined.newcomers(deeds.clone()).await;
        for path in &newcomers.planted {
            deeds.add_held(path);
        }
        let is_wanted = rules::is_allowed(run.command, &context.gate.rules.allow, &|_| false);
        let review = protected_files::Review {
            workspace: context.workspace,
            frontend: context.gate.frontend,
            cancel: context.cancel,
        };
        remarks.extend(review.after_command(newcomers, is_wanted).await);
        recording.end(Some(deeds.clone()), context).await?;
    }
    let mut finished = finished?;
    if finished.ending != Ending::Cancelled {
        let has_failed = !matches!(finished.ending, Ending::Exited(0) | Ending::StillRunning);
        let text = format!("{}\n{}", run.command, finished.report);
        let met = confined.obstacles(&deeds, &text, has_failed);
        let is_doubtful = has_failed && !confined.is_watched();
        remarks.splice(
            0..0,
            obstacles::describe(&met, is_doubtful, access, context.workspace),
        );
    }
    for remark in remarks {
        finished.report += &format!("\n{remark}");
    }
    Ok(finished)
}

async fn confine(
    command: &str,
    access: Access,
    recording: Option<&Recording>,
    context: &Context<'_>,
) -> Result<Confined> {
    let workspace = context.workspace;
    let mut settings = context.sandbox.clone();
    settings.readable.push(jobs::logs_folder(context.outputs));
    settings.readable.push(saving::folder_in(context.outputs));
    settings.readable.push(workspace.root.clone());
    settings.other_folders.clone_from(&workspace.other_folders);
    settings.readable.extend(prompts::users_skills(workspace));
    let terms = Terms {
        access,
        hosts: context.gate.host_rules(&settings),
        settings,
        read_only: recording.map(|it| it.uncopied.clone()).unwrap_or_default(),
        can_ask: context.gate.frontend.can_ask(),
    };
    let line = kept_in_group(command);
    let confining = workspace.sandbox.confine(&line, terms);
    let confined = context.unless_cancelled(confining).await?;
    confined.map_err(|error| {
        Error::Failed(format!(
            "Error: the sandbox could not be prepared, so nothing was run: {error:#}."
        ))
    })
}

/// The questions about hosts during one command.
struct Hosts<'a> {
    gate: &'a Gate<'a>,
    settings: &'a SandboxSettings,
    /// A tool tries again and again, and the user is asked once.
    refused: Vec<Destination>,
    /// The user's reasons, for the model.
    remarks: Vec<String>,
}

impl Hosts<'_> {
    /// A question that is open when the command ends is still waited for.
    async fn ask_about_new(
        &mut self,
        doorkeeper: Option<&Doorkeeper>,
        time_limit: &TimeLimit,
        ended: &CancellationToken,
    ) {
        let Some(doorkeeper) = doorkeeper else {
            return;
        };
        let mut questions = doorkeeper.take_questions();
        while let Some(Some(question)) = ended.run_until_cancelled(questions.recv()).await {
            let HostQuestion { destination, agree } = question;
            if !doorkeeper.allows(&destination) && !self.refused.contains(&destination) {
                time_limit
                    .excluding(self.ask(&destination, doorkeeper))
                    .await;
            }
            if doorkeeper.allows(&destination) {
                let _ = agree.send(());
            }
        }
    }

    async fn ask(&mut self, destination: &Destination, doorkeeper: &Doorkeeper) {
        let (rule, has_packages) = (
            destination.rule_to_offer(),
            doorkeeper.has_packages(destination),
        );
        let named = match has_packages {
            true => PACKAGES.to_owned(),
            false => rule.to_string(),
        };
        let mut card = Card {
            id: text::new_id(),
            title: format!("Let commands reach {}", text::code(&rule.to_string())),
            body: Some(Body::Markdown {
                text: format!(
                    "A command in the sandbox waits for this. It could send that host whatever it can \
                     read. The rule for it is {}.",
                    text::code(&format!("host:{named}"))
                ),
            }),
            ..Card::default()
        };
        let need = Need::Reach {
            destination,
            has_packages,
        };
        let outcome = self.gate.permit(need, &card).await;
        doorkeeper.set_rules(self.gate.host_rules(self.settings));
        card.status = Status::Failed;
        match outcome {
            Ok(_) => {
                card.status = Status::Done;
                if !doorkeeper.allows(destination) {
                    doorkeeper.allow_for_thread(rule);
                }
            }
            Err(denial) => {
                self.refused.push(destination.clone());
                if let Denial::RejectedBecause(reason) = denial {
                    self.remarks
                        .push(format!("The user refused {rule}, and said: {reason}"));
                }
            }
        }
        self.gate.frontend.emit(Event::Card(card));
    }
}
