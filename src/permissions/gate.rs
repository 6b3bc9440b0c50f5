//! Carries out the policy: gathers its facts, asks the user, and saves what is always allowed.

use crate::host::system::Spelling;
use std::path::{Path, PathBuf};
use std::sync::Mutex;
use std::sync::atomic::{AtomicBool, Ordering};

use tokio_util::sync::CancellationToken;

use super::approvals::Approvals;
use super::mode::SharedMode;
use super::need::Need;
use super::policy::{self, Decision, Facts, Refusal, Risk};
use super::rules::{self, Rule};
use crate::config::{CommandPattern, CommandRules, HostPattern, Mode, PACKAGES, SandboxSettings};
use crate::event::{Answer, Body, Card, Event, Frontend, Kind, Question};
use crate::host::system;
use crate::text;
use crate::workspace::git::hooks;
use crate::workspace::instructions::prompts;
use crate::workspace::sandbox::{Access, HostRules};
use crate::workspace::{Place, Workspace};

/// An editor may cut a title that is longer than this.
const MAX_TITLE: usize = 70;
/// An editor may render a title as Markdown, in which these characters do not stand for themselves.
const MARKDOWN_CHARACTERS: &[char] = &['\n', '*', '_', '`', '[', '<', '\\', '~', '&'];

const OUTSIDE_SANDBOX: &str =
    "The model asks to run this outside the sandbox, where it can do all that you can.";

/// A folder such as `/etc` or `C:\Windows`, and those above it.
const MAX_DEPTH_OF_SYSTEM_FOLDER: usize = 2;

pub struct Gate<'a> {
    pub workspace: &'a Workspace,
    pub frontend: &'a dyn Frontend,
    pub cancel: &'a CancellationToken,
    pub mode: &'a SharedMode,
    pub rules: &'a CommandRules,
    /// The folder where this session saves long output, which the model may always read.
    pub outputs: &'a Path,
    /// Some need of this call was not allowed.
    pub has_refused: AtomicBool,
    /// What the user has refused in this call, as words for the model to remember.
    pub refusals: Mutex<Vec<String>>,
}

#[derive(Clone, Copy, Debug, PartialEq)]
pub enum Permit {
    /// The mode or a saved rule allows it.
    Automatic,
    /// The user was asked. Time has passed, so files may have changed.
    Confirmed,
    /// The command must run in the sandbox, with this access to the project.
    Confined(Access),
}

#[derive(Clone, Debug, PartialEq)]
pub enum Denial {
    /// The mode rules it out.
    Refused(Refusal),
    /// The user said no.
    Rejected,
    /// It needs a question, and nobody is there.
    Unattended,
    /// The user said no, to a call or a plan, and gave this reason.
    RejectedBecause(String),
    /// The user wants to go on planning.
    PlanRejected,
    Cancelled,
}

impl Gate<'_> {
    /// Gets leave for a need. The card shows the user what is at stake.
    pub async fn permit(&self, need: Need<'_>, card: &Card) -> Result<Permit, Denial> {
        let outcome = self.decide(need, card).await;
        if outcome
            .as_ref()
            .is_err_and(|denial| *denial != Denial::Cancelled)
        {
            self.has_refused.store(true, Ordering::Relaxed);
        }
        let refusal = match &outcome {
            Err(Denial::Rejected) => format!("(refused) {}", card.title),
            Err(Denial::RejectedBecause(reason)) => format!("(refused) {}: {reason}", card.title),
            _ => return outcome,
        };
        self.refusals.lock().unwrap().push(refusal);
        outcome
    }

    async fn decide(&self, need: Need<'_>, card: &Card) -> Result<Permit, Denial> {
        if self.cancel.is_cancelled() {
            return Err(Denial::Cancelled);
        }
        let mode = self.mode.get();
        // Only in these modes is there a sandbox to leave.
        let need = match need {
            Need::Unconfined(line) if !self.has_sandbox(mode).await && mode != Mode::Plan => {
                Need::Command(line)
            }
            other => other,
        };
        let mut facts = self.facts_about(need, mode);
        if matches!(need, Need::Command(_)) && matches!(mode, Mode::Auto | Mode::Plan) {
            facts.can_confine = self.can_confine(mode).await;
        }
        let granted = Approvals::of(self.workspace).list();
        let decision = policy::decide(need, mode, &facts, &granted);
        tracing::debug!(%need, ?mode, %decision, "permission decided");
        match decision {
            Decision::Allow => return Ok(Permit::Automatic),
            Decision::Confine(access) => return Ok(Permit::Confined(access)),
            Decision::Refuse(refusal) => return Err(Denial::Refused(refusal)),
            Decision::AskToApprovePlan => self.approve_plan(card).await?,
            Decision::Ask { missing, risk } => {
                let card = card_for_question(need, card, risk);
                let offer = self.wider_offer(need, mode, risk).await;
                let flags = self.flags_that_allow(need, risk).await;
                let answer = self.confirm(need, card, missing, offer, flags).await?;
                if answer == Answer::Auto && matches!(need, Need::Command(_)) {
                    return Ok(Permit::Confined(Access::Write));
                }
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

    /// Whether a sandbox works. A user who counts on one is told if it does not.
    async fn can_confine(&self, mode: Mode) -> bool {
        let level = self.workspace.sandbox.working().await;
        if let (Err(why), Mode::Auto) = (&level, mode) {
            let warning = format!("There is no sandbox, so commands are asked about: {why}.");
            self.frontend.warn_once(&warning);
        }
        level.is_ok()
    }

    /// Whether commands run in a sandbox in this mode.
    pub async fn has_sandbox(&self, mode: Mode) -> bool {
        matches!(mode, Mode::Auto | Mode::Plan) && self.workspace.sandbox.working().await.is_ok()
    }

    /// What the config and the stored approvals say of the hosts that confined commands reach.
    pub fn host_rules(&self, settings: &SandboxSettings) -> HostRules {
        let hosts_in = |rules: &[CommandPattern]| -> Vec<HostPattern> {
            rules
                .iter()
                .filter_map(CommandPattern::host)
                .cloned()
                .collect()
        };
        let mut allowed = [settings.hosts.clone(), hosts_in(&self.rules.allow)].concat();
        for rule in Approvals::of(self.workspace).list() {
            if let Rule::Reach(host) = rule {
                allowed.extend(host.parse());
            }
        }
        let denied = hosts_in(&self.rules.deny);
        HostRules { allowed, denied }
    }

    /// The label of an answer that spares most later questions, if there is one.
    async fn wider_offer(&self, need: Need<'_>, mode: Mode, risk: Option<Risk>) -> Option<String> {
        if let Need::Reach { has_packages, .. } = need {
            return has_packages.then(|| "Always allow the usual package registries".into());
        }
        let offers_auto = risk.is_none() && self.may_offer_auto(need, mode).await;
        offers_auto.then(|| "Stop asking: edit, and run commands in a sandbox".into())
    }

    async fn flags_that_allow(&self, need: Need<'_>, risk: Option<Risk>) -> Option<&'static str> {
        Some(match (need, risk) {
            (_, Some(Risk::OutsideProject)) => return None,
            (Need::Write(_), None) => "`--permission-mode edits`",
            (Need::Read(_) | Need::Write(_), _) => "`--permission-mode client`",
            (Need::Command(_), _) if self.workspace.sandbox.working().await.is_ok() => {
                "`--permission-mode auto` or `--allow RULE`"
            }
            _ => "`--allow RULE` or `--permission-mode client`",
        })
    }

    /// Whether this is the session's first question that `auto` mode would have spared.
    async fn may_offer_auto(&self, need: Need<'_>, mode: Mode) -> bool {
        matches!(need, Need::Write(_) | Need::Command(_))
            && matches!(mode, Mode::Agent | Mode::Edits)
            && self.mode.take_offer_of_auto()
            && self.workspace.sandbox.working().await.is_ok()
    }

    fn facts_about(&self, need: Need<'_>, mode: Mode) -> Facts {
        let mut facts = Facts::default();
        if let Need::Read(place) | Need::Write(place) = need {
            facts.is_in_other_folder = self.workspace.is_in_other_folder(place);
        }
        match need {
            Need::Read(place) => {
                facts.is_meant_for_model = self.is_own_output(place) || self.is_skill(place);
                facts.folder_to_offer = self.folder_to_offer(place);
            }
            Need::Write(place) => {
                facts.runs_by_itself = self.workspace.runs_by_itself(place);
                let file = place.real.metadata().ok().filter(|_| mode != Mode::Agent);
                facts.is_hard_linked =
                    file.is_some_and(|it| system::Marks::of(&place.real, &it).is_hard_linked);
            }
            Need::Command(line) | Need::Unconfined(line) => {
                let is_harmless = |path: &str| self.is_harmless(path);
                facts.command_rules = rules::for_command(line, &is_harmless);
                facts.is_allowed = rules::is_allowed(line, &self.rules.allow, &is_harmless);
                facts.is_denied = rules::is_denied(line, &self.rules.deny);
                // A hook may run the project's code, which the model may have edited.
                if matches!(need, Need::Unconfined(_)) && rules::runs_git(line) {
                    facts.is_allowed &=
                        !hooks::are_any(&self.workspace.real_root, &self.workspace.host.paths);
                }
            }
            Need::Fetch(_) | Need::Reach { .. } | Need::Mcp { .. } => {
                facts.is_allowed = rules::names(need, &self.rules.allow);
                facts.is_denied = rules::names(need, &self.rules.deny);
            }
            Need::Plan => {}
        }
        facts
    }

    fn is_own_output(&self, place: &Place) -> bool {
        let outputs = self.outputs.real_path();
        outputs.is_ok_and(|folder| place.real.starts_with(folder))
    }

    fn is_skill(&self, place: &Place) -> bool {
        !place.inside
            && !place.is_secret()
            && prompts::is_part_of_skill(self.workspace, &place.real)
    }

    /// The folder of a place outside the project, unless it holds far more than one library would.
    fn folder_to_offer(&self, place: &Place) -> Option<PathBuf> {
        if place.inside {
            return None;
        }
        let folder = place.real.ancestors().find(|path| path.is_dir())?;
        let workspace = self.workspace;
        let paths = &workspace.host.paths;
        let guarded = [
            "~".into(),
            paths.user_config(),
            paths.data.clone(),
            workspace.root.clone(),
        ];
        let is_too_wide = folder.ancestors().count() <= MAX_DEPTH_OF_SYSTEM_FOLDER
            || guarded
                .iter()
                .any(|path| workspace.place(path).real.starts_with(folder));
        (!is_too_wide).then(|| folder.to_owned())
    }

    /// Whether a command's argument, taken as a path, leads to an ordinary file of the project.
    fn is_harmless(&self, path: &str) -> bool {
        let place = self.workspace.place(path);
        place.inside && !place.is_secret()
    }

    /// Asks the user about a need, and saves the missing rules if the answer is "always".
    async fn confirm(
        &self,
        need: Need<'_>,
        card: Card,
        missing: Vec<Rule>,
        wider_offer: Option<String>,
        flags: Option<&'static str>,
    ) -> Result<Answer, Denial> {
        let labels: Vec<String> = missing.iter().map(Rule::label).collect();
        let question = Question {
            card,
            once: match need {
                Need::Reach { .. } => "Allow in this thread".into(),
                _ => "Allow once".into(),
            },
            always: Some(format!("Always allow {}", labels.join(", "))),
            auto: wider_offer,
            no: "Reject".into(),
            consent: false,
            flags,
        };
        let answer = self.ask(need, question).await?;
        match answer {
            Answer::No if !self.frontend.can_ask() => return Err(Denial::Unattended),
            Answer::No => return Err(Denial::Rejected),
            Answer::NoBecause(reason) => return Err(Denial::RejectedBecause(reason)),
            Answer::Once => {}
            Answer::Always => self.save(missing).await,
            Answer::Auto if matches!(need, Need::Reach { .. }) => {
                self.save(vec![Rule::Reach(PACKAGES.into())]).await;
            }
            Answer::Auto => self.switch_to(Mode::Auto),
        }
        Ok(answer)
    }

    fn switch_to(&self, mode: Mode) {
        self.mode.set(mode);
        self.frontend.emit(Event::Settings);
    }

    async fn save(&self, rules: Vec<Rule>) {
        if let Err(error) = Approvals::of(self.workspace).grant(rules).await {
            let notice = format!("The approval could not be saved: {error:#}.");
            self.frontend.notice(&notice);
        }
    }

    /// Asks the user about a plan. Approval ends plan mode, and says which mode follows.
    async fn approve_plan(&self, card: &Card) -> Result<(), Denial> {
        let has_sandbox = self.workspace.sandbox.working().await.is_ok();
        let question = Question {
            card: Card {
                title: "Approve this plan?".into(),
                kind: Kind::Approval,
                ..card.clone()
            },
            once: "Approve, and ask before edits".into(),
            always: Some("Approve, and accept edits".into()),
            auto: has_sandbox.then(|| "Approve, and work unasked in a sandbox".into()),
            no: "Keep planning".into(),
            consent: false,
            flags: Some("`--permission-mode edits`"),
        };
        let next_mode = match self.ask(Need::Plan, question).await? {
            Answer::Once => Mode::Agent,
            Answer::Always => Mode::Edits,
            Answer::Auto => Mode::Auto,
            Answer::No => return Err(Denial::PlanRejected),
            Answer::NoBecause(reason) => return Err(Denial::RejectedBecause(reason)),
        };
        self.switch_to(next_mode);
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
        Need::Unconfined(line) => {
            let text = format!("{OUTSIDE_SANDBOX}\n\n{}", text::fence(&text::visible(line)));
            card.body = Some(Body::Markdown { text });
        }
        Need::Read(place) if card.kind == Kind::Edit => {
            card.title = format!("Read {} to change it", text::code(&place.name));
        }
        _ => {}
    }
    if let Some(risk) = risk {
        card.title += match risk {
            Risk::OutsideProject => " (outside the project)",
            Risk::RunsByItself => " (other programs execute this automatically)",
            Risk::HardLinked => " (a hard link, so its other names change too)",
            Risk::Unconfined => " (outside the sandbox)",
            Risk::Secret => " (may hold secrets)",
        };
    }
    card
}
