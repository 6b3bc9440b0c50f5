//! Getting one reply out of the model.

use std::collections::HashSet;

use serde_json::Value;

use super::exchange::Exchange;
use super::recovery::Tries;
use super::turn::Turn;
use super::{Halt, Step};
use crate::event::{Event, Frontend};
use crate::history::{Entry, context};
use crate::model::chat::assemble::{Assembler, Completion, Finish};
use crate::model::chat::request::Request;
use crate::model::chat::stream::CHAT;
use crate::model::fault::Fault;
use crate::model::{Message, Piece, Reply};
use crate::text;

/// With `skip_narration`, a reply that is longer than this is an answer.
const NARRATION: usize = 400;

#[derive(Clone, Copy)]
pub enum Purpose<'a> {
    Step,
    Summary(&'a [Message]),
}

/// Shows a reply as it comes, or holds back its opening until it is clear that no call follows.
struct Narrator<'a> {
    frontend: Option<&'a dyn Frontend>,
    held: Option<String>,
    spoke: bool,
}

impl Narrator<'_> {
    fn show(&mut self, piece: Piece) {
        let event = match (piece, &mut self.held) {
            (Piece::Text(text), Some(held)) => {
                *held += &text;
                return if held.len() > NARRATION {
                    self.release()
                };
            }
            (Piece::Text(text), None) => Event::Text { text },
            (Piece::Thought(text), _) => Event::Thought { text },
            _ => return,
        };
        if let Some(frontend) = self.frontend {
            self.spoke = true;
            frontend.emit(event);
        }
    }

    fn release(&mut self) {
        self.held
            .take()
            .filter(|held| !held.is_empty())
            .into_iter()
            .for_each(|held| self.show(Piece::Text(held)));
    }
}

impl Turn<'_> {
    /// Makes room, asks, and records the reply.
    pub async fn ask_model(&mut self) -> Step<Completion> {
        let (mut overflows, mut output_limit) = (0, None);
        let mut completion = loop {
            self.connect().await?;
            self.make_room().await?;
            match self.complete(Purpose::Step, output_limit).await? {
                Ok(completion) => break completion,
                Err(overflow) => {
                    overflows += 1;
                    output_limit = self
                        .after_overflow(overflow, overflows, output_limit)
                        .await?;
                }
            }
        };
        let sent = self.weight();
        self.keep(&mut completion.reply, completion.finish)?;
        self.account(sent, &completion.usage).await;
        Ok(completion)
    }

    fn keep(&mut self, reply: &mut Reply, finish: Finish) -> Step {
        if finish == Finish::Runaway {
            // The model would only copy its own repetition.
            (reply.text, reply.reasoning) = (
                text::clip(&reply.text, 500).into(),
                text::clip(&reply.reasoning, 500).into(),
            );
            self.frontend
                .notice("The reply was stopped because it repeated itself.");
        }
        if !reply.calls.is_empty() {
            let results = self.entries().iter().filter_map(|entry| {
                if let Entry::Reply(reply) = entry {
                    Some(&reply.calls)
                } else {
                    None
                }
            });
            let mut used: HashSet<String> = results.flatten().map(|call| call.id.clone()).collect();
            for call in &mut reply.calls {
                if !(9..=256).contains(&call.id.len()) || !used.insert(call.id.clone()) {
                    call.id = text::new_id();
                }
            }
        }
        if *reply == Reply::default() {
            Ok(())
        } else {
            self.record(Entry::Reply(reply.clone()))
        }
    }

    pub fn request(&self) -> Request<'_> {
        let prefix =
            context::prefix(self.entries()).expect("the prefix is settled before any request");
        Request {
            backend: self.state.link.backend(),
            profile: &self.profile,
            thinking: self.settings.thinking,
            prefix,
        }
    }

    fn body(&self, purpose: Purpose<'_>, output_limit: Option<u64>) -> Value {
        let request = self.request();
        let mut body = match purpose {
            Purpose::Step => request.body(&context::to_answer(self.entries())),
            Purpose::Summary(messages) => request.body(messages),
        };
        if matches!(purpose, Purpose::Summary(_)) && body.get("tools").is_some() {
            body["tool_choice"] = "none".into();
        }
        output_limit
            .into_iter()
            .for_each(|tokens| request.limit_output(&mut body, tokens));
        body
    }

    /// Sends the request until it succeeds. The inner error is an overflow, which only the caller can mend.
    pub async fn complete(
        &mut self,
        purpose: Purpose<'_>,
        output_limit: Option<u64>,
    ) -> Step<Result<Completion, Fault>> {
        let mut tries = Tries::default();
        loop {
            self.connect().await?;
            let held = self.profile.skip_narration.then(String::new);
            let mut narrator = Narrator {
                frontend: matches!(purpose, Purpose::Step).then_some(self.frontend),
                held,
                spoke: false,
            };
            match self
                .send(self.body(purpose, output_limit), &mut narrator)
                .await?
            {
                Ok(completion) => return Ok(Ok(completion)),
                Err(overflow @ Fault::Overflow { .. }) => return Ok(Err(overflow)),
                Err(fault) => self.recover(fault, &mut tries, narrator.spoke).await?,
            }
        }
    }

    async fn send(
        &mut self,
        body: Value,
        narrator: &mut Narrator<'_>,
    ) -> Step<Result<Completion, Fault>> {
        let mut assembler = Assembler::new(
            self.request()
                .prefix
                .tools
                .iter()
                .map(|tool| tool.name.clone())
                .collect(),
        );
        let (api, grant) = (
            self.state.link.backend().api.clone(),
            self.state.link.grant.take(),
        );
        let mut exchange = Exchange::new(api, grant, &self.wait, self.profile.spec.stall());
        let mut show = |piece| narrator.show(piece);
        let Some(outcome) = self
            .cancel
            .run_until_cancelled(exchange.run(CHAT, body, &mut assembler, &mut show))
            .await
        else {
            drop(exchange);
            // What the user has seen stays in the history, so that "no, not that" has something to refer to.
            if narrator.spoke {
                self.keep(&mut assembler.abandon(), Finish::Stop)?;
            }
            return Err(Halt::Cancelled);
        };
        Ok(match outcome.and_then(|()| assembler.finish(&mut show)) {
            Ok(completion) => {
                if completion.reply.calls.is_empty() {
                    narrator.release();
                }
                exchange.done(self.thread(), completion.usage.cached).await;
                Ok(completion)
            }
            Err(fault) => Err(self.unless_cancelled(exchange.explain(fault)).await?),
        })
    }
}
