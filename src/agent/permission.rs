//! What may happen without asking, what is asked, and what is refused.

use async_trait::async_trait;
use tokio_util::sync::CancellationToken;

use super::Session;
use crate::config::Mode;
use crate::event::{Answer, Body, Card, Event, Kind, Question};
use crate::history::store;
use crate::permissions::approvals::Approvals;
use crate::permissions::rules::{self, Rule};
use crate::text;
use crate::tools::{Error, Gate, Need, Result};
use crate::workspace::Place;

pub struct Doorkeeper<'a> {
    pub session: &'a Session,
    pub cancel: &'a CancellationToken,
}

enum Policy {
    Allow,
    Refuse(&'static str),
    /// With the rules that "always" would add, and why the question is asked if that is not plain.
    Ask(Vec<Rule>, Option<&'static str>),
}

const OUTSIDE: &str = "outside the project";

impl Doorkeeper<'_> {
    fn is_own_output(&self, place: &Place) -> bool {
        store::outputs(&self.session.workspace.host.paths, &self.session.id)
            .canonicalize()
            .is_ok_and(|folder| place.real.starts_with(folder))
    }

    fn policy(&self, need: &Need<'_>, mode: Mode) -> Policy {
        let workspace = &self.session.workspace;
        match (need, mode) {
            (Need::Plan, _) => Policy::Allow,
            (Need::Read(place), _) if !place.inside && self.is_own_output(place) => Policy::Allow,
            (Need::Read(place) | Need::Write(place), Mode::Client) if !place.inside => {
                Policy::Refuse(
                    "the path is outside the project, which is not allowed in this mode.",
                )
            }
            (_, Mode::Client) => Policy::Allow,
            (Need::Read(place), _) if !place.inside => {
                Policy::Ask(vec![Rule::Read(place.real.clone())], Some(OUTSIDE))
            }
            (Need::Read(place), _) if place.is_secret() => Policy::Ask(
                vec![Rule::Read(place.real.clone())],
                Some("may hold secrets"),
            ),
            (Need::Read(_), _) => Policy::Allow,
            (
                Need::Write(_)
                | Need::Command(_)
                | Need::Mcp {
                    read_only: false, ..
                },
                Mode::Plan,
            ) => Policy::Refuse(
                "plan mode changes nothing and runs no commands. Submit your plan with update_plan.",
            ),
            (Need::Write(place), _) => {
                let care = [
                    (!place.inside, OUTSIDE),
                    (
                        place.runs_by_itself(&workspace.root),
                        "code here can run by itself",
                    ),
                    (place.is_secret(), "may hold secrets"),
                ];
                match care.into_iter().find(|(applies, _)| *applies) {
                    Some((_, why)) => Policy::Ask(vec![Rule::Write(place.real.clone())], Some(why)),
                    None if mode == Mode::Edits => Policy::Allow,
                    None => Policy::Ask(vec![Rule::Edits], None),
                }
            }
            (Need::Command(line), _) => {
                let harmless = |word: &str| {
                    Some(workspace.place(word))
                        .is_some_and(|place| place.inside && !place.is_secret())
                };
                Policy::Ask(rules::for_command(line, &harmless), None)
            }
            (Need::Mcp { name, .. }, _) => Policy::Ask(vec![Rule::Mcp((*name).to_owned())], None),
        }
    }

    async fn ask(&self, question: Question) -> Result<Answer> {
        let answer = self
            .cancel
            .run_until_cancelled(self.session.frontend.ask(question))
            .await;
        answer
            .filter(|_| !self.cancel.is_cancelled())
            .ok_or(Error::Cancelled)
    }

    async fn approve_plan(&self, card: &Card) -> Result<bool> {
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
        self.session.choices.lock().unwrap().settings.mode = match self.ask(question).await? {
            Answer::Once => Mode::Agent,
            Answer::Always => Mode::Edits,
            Answer::No => {
                return Err(Error::Failed(
                    "The user did not approve the plan. Ask what should change.".into(),
                ));
            }
        };
        self.session.frontend.emit(Event::Settings);
        Ok(true)
    }
}

#[async_trait]
impl Gate for Doorkeeper<'_> {
    async fn permit(&self, need: Need<'_>, card: &Card) -> Result<bool> {
        let refusal = |why| Error::Failed(format!("Error: {why}"));
        let (rules, why) = match self.policy(&need, self.session.mode()) {
            _ if self.cancel.is_cancelled() => return Err(Error::Cancelled),
            _ if matches!(need, Need::Plan) && self.session.mode() == Mode::Plan => {
                return self.approve_plan(card).await;
            }
            Policy::Allow => return Ok(false),
            Policy::Refuse(why) => return Err(refusal(why)),
            Policy::Ask(rules, why) => (rules, why),
        };
        let approvals = Approvals::of(&self.session.workspace.real_root);
        let granted = approvals.list();
        let missing: Vec<Rule> = rules
            .into_iter()
            .filter(|rule| !granted.contains(rule))
            .collect();
        if missing.is_empty() {
            return Ok(false);
        }
        let mut card = card.clone();
        match need {
            // An editor may cut a long title, or render it as Markdown.
            Need::Command(line)
                if line.len() > 70 || line.contains(|c| "\n*_`[<\\~&".contains(c)) =>
            {
                card.body = Some(Body::code(line))
            }
            Need::Read(place) if card.kind == Kind::Edit => {
                card.title = format!("Read {} to change it", text::code(&place.name))
            }
            _ => {}
        }
        card.title += &why.map(|why| format!(" ({why})")).unwrap_or_default();
        let always = format!(
            "Always allow {}",
            missing
                .iter()
                .map(Rule::label)
                .collect::<Vec<_>>()
                .join(", ")
        );
        match self
            .ask(Question {
                card,
                once: "Allow once".into(),
                always: Some(always),
                no: "Reject".into(),
                consent: false,
            })
            .await?
        {
            Answer::No => {
                return Err(Error::Failed(
                    "This was rejected.\nDo not try it another way; ask the user what they want."
                        .into(),
                ));
            }
            Answer::Once => {}
            Answer::Always => {
                if let Err(error) = approvals.change(|rules| rules.extend(missing)) {
                    self.session
                        .frontend
                        .notice(&format!("The approval could not be saved: {error:#}."));
                }
            }
        }
        // The mode may have changed while the question was open.
        match self.policy(&need, self.session.mode()) {
            Policy::Refuse(why) if self.session.mode() == Mode::Plan => Err(refusal(why)),
            _ => Ok(true),
        }
    }
}
