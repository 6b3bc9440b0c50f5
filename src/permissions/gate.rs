//! Carries out the policy: gathers its facts, asks the user, and saves what is always allowed.

use std::path::{Path, PathBuf};

use tokio_util::sync::CancellationToken;

use super::approvals::Approvals;
use super::mode::SharedMode;
use super::need::Need;
use super::policy::{self, Decision, Facts, Refusal, Risk};
use super::rules::{self, Rule};
use crate::config::Mode;
use crate::event::{Answer, Body, Card, Event, Frontend, Kind, Question};
use crate::text;
use crate::workspace::{Place, Workspace};

/// An editor may cut a title that is longer than this.
const MAX_TITLE: usize = 70;
/// An editor may render a title as Markdown, in which these characters do not stand for themselves.
const MARKDOWN_CHARACTERS: &[char] = &['\n', '*', '_', '`', '[', '<', '\\', '~', '&'];

/// The parts of a path such as `/etc`, with its root.
const MAX_DEPTH_OF_SYSTEM_FOLDER: usize = 2;

pub struct Gate<'a> {
    pub workspace: &'a Workspace,
    pub frontend: &'a dyn Frontend,
    pub cancel: &'a CancellationToken,
    pub mode: &'a SharedMode,
    /// The folder where this session saves long output, which the model may always read.
    pub outputs: &'a Path,
}

#[derive(Clone, Copy, Debug, PartialEq)]
pub enum Permit {
    /// The mode or a saved rule allows it.
    Automatic,
    /// The user was asked. Time has passed, so files may have changed.
    Confirmed,
}

#[derive(Clone, Copy, Debug, PartialEq)]
pub enum Denial {
    /// The mode rules it out.
    Refused(Refusal),
    /// The user said no.
    Rejected,
    /// The user wants to go on planning.
    PlanRejected,
    Cancelled,
}

impl Gate<'_> {
    /// Gets leave for a need. The card shows the user what is at stake.
    pub async fn permit(&self, need: Need<'_>, card: &Card) -> Result<Permit, Denial> {
        if self.cancel.is_cancelled() {
            return Err(Denial::Cancelled);
        }
        let mode = self.mode.get();
        let facts = self.facts_about(need);
        let granted = Approvals::of(self.workspace).list();
        let decision = policy::decide(need, mode, &facts, &granted);
        tracing::debug!(%need, ?mode, %decision, "permission decided");
        match decision {
            Decision::Allow => return Ok(Permit::Automatic),
            Decision::Refuse(refusal) => return Err(Denial::Refused(refusal)),
            Decision::AskToApprovePlan => self.approve_plan(card).await?,
            Decision::Ask { missing, risk } => {
                let card = card_for_question(need, card, risk);
                self.confirm(need, card, missing).await?;
            }
        }
        // The user may have picked plan mode while the question was open.
        if self.mode.get() == Mode::Plan
            && let Decision::Refuse(refusal) = policy::decide(need, Mode::Plan, &facts, &granted)
        {
            tracing::debug!(%need, "permission withdrawn, since plan mode began");
            return Err(Denial::Refused(refusal));
        }
        Ok(Permit::Confirmed)
    }

    fn facts_about(&self, need: Need<'_>) -> Facts {
        let mut facts = Facts::default();
        match need {
            Need::Read(place) => {
                facts.is_own_output = self.is_own_output(place);
                facts.folder_to_offer = self.folder_to_offer(place);
            }
            Need::Write(place) => facts.runs_by_itself = self.workspace.runs_by_itself(place),
            Need::Command(line) => {
                facts.command_rules = rules::for_command(line, &|path| self.is_harmless(path));
            }
            Need::Mcp { .. } | Need::Plan => {}
        }
        facts
    }

    fn is_own_output(&self, place: &Place) -> bool {
        let outputs = self.outputs.canonicalize();
        outputs.is_ok_and(|folder| place.real.starts_with(folder))
    }

    /// The folder of a place outside the project, unless it holds far more than one library would.
    fn folder_to_offer(&self, place: &Place) -> Option<PathBuf> {
        let folder = place.real.ancestors().find(|path| path.is_dir())?;
        let workspace = self.workspace;
        let paths = &workspace.host.paths;
        let guarded = [
            "~".into(),
            paths.user_config(),
            paths.data.clone(),
            workspace.root.clone(),
        ];
        let is_too_wide = folder.components().count() <= MAX_DEPTH_OF_SYSTEM_FOLDER
            || guarded
                .iter()
                .any(|path| workspace.place(path).real.starts_with(folder));
        (!place.inside && !is_too_wide).then(|| folder.to_owned())
    }

    /// Whether a command's argument, taken as a path, leads to an ordinary file of the project.
    fn is_harmless(&self, path: &str) -> bool {
        let place = self.workspace.place(path);
        place.inside && !place.is_secret()
    }

    /// Asks the user about a need, and saves the missing rules if the answer is "always".
    async fn confirm(&self, need: Need<'_>, card: Card, missing: Vec<Rule>) -> Result<(), Denial> {
        let labels: Vec<String> = missing.iter().map(Rule::label).collect();
        let question = Question {
            card,
            once: "Allow once".into(),
            always: Some(format!("Always allow {}", labels.join(", "))),
            no: "Reject".into(),
            consent: false,
        };
        match self.ask(need, question).await? {
            Answer::No => return Err(Denial::Rejected),
            Answer::Once => {}
            Answer::Always => self.save(missing).await,
        }
        Ok(())
    }

    async fn save(&self, rules: Vec<Rule>) {
        if let Err(error) = Approvals::of(self.workspace).grant(rules).await {
            let notice = format!("The approval could not be saved: {error:#}.");
            self.frontend.notice(&notice);
        }
    }

    /// Asks the user about a plan. Approval ends plan mode, and says which mode follows.
    async fn approve_plan(&self, card: &Card) -> Result<(), Denial> {
        let question = Question {
            card: Card {
                title: "Approve this plan?".into(),
                kind: Kind::Approval,
                ..card.clone()
            },
            once: "Approve, and ask before edits".into(),
            always: Some("Approve, and accept edits".into()),
            no: "Keep planning".into(),
            consent: false,
        };
        let next_mode = match self.ask(Need::Plan, question).await? {
            Answer::Once => Mode::Agent,
            Answer::Always => Mode::Edits,
            Answer::No => return Err(Denial::PlanRejected),
        };
        self.mode.set(next_mode);
        self.frontend.emit(Event::Settings);
        Ok(())
    }

    /// Waits for the user's answer. One that arrives together with a cancel does not count.
    async fn ask(&self, need: Need<'_>, question: Question) -> Result<Answer, Denial> {
        let asking = self.frontend.ask(question);
        match self.cancel.run_until_cancelled(asking).await {
            Some(answer) if !self.cancel.is_cancelled() => {
                tracing::debug!(%need, ?answer, "permission answered");
                Ok(answer)
            }
            _ => {
                tracing::debug!(%need, "permission question cancelled");
                Err(Denial::Cancelled)
            }
        }
    }
}

/// The call's card, changed to show exactly what is asked for, and why.
fn card_for_question(need: Need<'_>, card: &Card, risk: Option<Risk>) -> Card {
    let mut card = card.clone();
    match need {
        Need::Command(line) if line.len() > MAX_TITLE || line.contains(MARKDOWN_CHARACTERS) => {
            card.body = Some(Body::code(line));
        }
        Need::Read(place) if card.kind == Kind::Edit => {
            card.title = format!("Read {} to change it", text::code(&place.name));
        }
        _ => {}
    }
    if let Some(risk) = risk {
        card.title += match risk {
            Risk::OutsideProject => " (outside the project)",
            Risk::RunsByItself => " (code here can run by itself)",
            Risk::Secret => " (may hold secrets)",
        };
    }
    card
}
