//! Runs a reply's calls in order. Each gets exactly one result, also after a cancel.

use super::guard::{Guard, Outcome, Verdict};
use super::turn::Turn;
use super::{Halt, Step, instructions};
use crate::event::{Body, Card, Event, Kind, Status};
use crate::history::{Entry, Ledger, context, store};
use crate::model::Call;
use crate::permissions::Gate;
use crate::tools::{self, CallCard, Context, Error};
use crate::{secrets, text};

const CANCELLED: &str = "Cancelled by the user; this did not run.";

impl Turn<'_> {
    pub async fn answer_all(&mut self, calls: &[Call], guard: &mut Guard) -> Step<Verdict> {
        for call in calls {
            let (result, mut card) = self.execute(call).await;
            card.status = if result.is_ok() {
                Status::Done
            } else {
                Status::Failed
            };
            let acts = matches!(card.kind, Kind::Execute | Kind::Other)
                || (card.kind == Kind::Edit && result.is_ok());
            let (text, outcome) = match result {
                Ok(text) | Err(Error::Failed(text)) => {
                    (text, if acts { Outcome::Acted } else { Outcome::Other })
                }
                Err(Error::Malformed(text)) => (text, Outcome::Malformed),
                Err(Error::Cancelled) => (CANCELLED.into(), Outcome::Other),
                Err(Error::Fatal(error)) => {
                    self.frontend.emit(Event::Card(card));
                    return Err(error.into());
                }
            };
            let text = secrets::redact(&text).into_owned();
            let shows_output =
                matches!(card.body, Some(Body::Terminal { .. } | Body::Local { .. }));
            if !shows_output && (card.status == Status::Failed || card.kind == Kind::Search) {
                card.body = Some(Body::code(&text::clip(&text, 2000)));
            }
            if guard.note_result(call, &text, outcome) {
                self.record(Entry::Note {
                    text: instructions::REPEATED.into(),
                })?;
            }
            self.note_settings()?;
            let recorded = self.record(Entry::Result {
                id: call.id.clone(),
                card: for_replay(&card, &text),
                text,
            });
            self.frontend.emit(Event::Card(card));
            recorded?;
        }
        if self.cancel.is_cancelled() {
            Err(Halt::Cancelled)
        } else {
            Ok(guard.judge_calls())
        }
    }

    async fn execute(&mut self, call: &Call) -> (tools::Result, Card) {
        let card = Card {
            id: call.id.clone(),
            title: text::code(&call.name),
            ..Card::default()
        };
        if self.cancel.is_cancelled() {
            return (Err(Error::Cancelled), card);
        }
        let offered = context::prefix(self.entries())
            .map(|prefix| prefix.tools.clone())
            .unwrap_or_default();
        let workspace = &self.session.workspace;
        let outputs = store::outputs(&workspace.host.paths, &self.session.id);
        let mode = self.session.choices.lock().unwrap().mode.clone();
        let mut context = Context {
            limit: self.result_limit(),
            workspace,
            gate: &Gate {
                workspace,
                frontend: &*self.session.frontend,
                cancel: &self.cancel,
                mode: &mode,
                outputs: &outputs,
            },
            cancel: &self.cancel,
            ledger: Ledger::new(&mut self.state.log),
            card: CallCard::new(self.frontend, card),
            outputs: &outputs,
            editor_search: self.profile.editor_search,
        };
        let result = self.state.tools.run(call, &offered, &mut context).await;
        (result, context.card.into_card())
    }
}

/// A card that stands on its own and is small: a terminal is gone by then, and a diff needs only its changed lines.
fn for_replay(card: &Card, result: &str) -> Card {
    let body = match &card.body {
        Some(Body::Terminal { .. } | Body::Local { .. }) => {
            Some(Body::code(&text::clip_middle(result, 2000)))
        }
        Some(Body::Diff { old, new }) => {
            let (before, after): (Vec<_>, Vec<_>) = (
                old.as_deref()
                    .unwrap_or_default()
                    .split_inclusive('\n')
                    .collect(),
                new.split_inclusive('\n').collect(),
            );
            let head = before
                .iter()
                .zip(&after)
                .take_while(|(a, b)| a == b)
                .count();
            let tail = before[head..]
                .iter()
                .rev()
                .zip(after[head..].iter().rev())
                .take_while(|(a, b)| a == b)
                .count();
            let changed = |lines: &[&str]| {
                text::clip_middle(
                    &lines[head.saturating_sub(3)..lines.len() - tail.saturating_sub(3)].concat(),
                    16 << 10,
                )
                .into_owned()
            };
            Some(Body::Diff {
                old: old.as_ref().map(|_| changed(&before)),
                new: changed(&after),
            })
        }
        body => body.clone(),
    };
    Card {
        body,
        id: card.id.clone(),
        title: card.title.clone(),
        path: card.path.clone(),
        ..*card
    }
}
