//! Getting one reply out of the model, through every fault that can pass.

use std::collections::HashSet;
use std::time::Duration;

use anyhow::anyhow;
use do_something_launcher::{router, units};
use serde_json::Value;

use super::exchange::Exchange;
use super::turn::Turn;
use super::{Halt, Step, instructions};
use crate::event::{Event, Frontend};
use crate::llm::assemble::{Assembler, Completion, Finish};
use crate::llm::backend::{self, Dialect};
use crate::llm::client::CHAT;
use crate::llm::fault::Fault;
use crate::llm::request::Request;
use crate::llm::{Message, Piece, Reply};
use crate::session::{Entry, context};
use crate::text;

/// The supervisor ends a crash loop sooner, unless other threads' requests succeed in between.
const RESENDS: u32 = 12;
const RETRIES: u32 = 4;
const LONGEST_RETRY_AFTER: Duration = Duration::from_secs(300);
/// With `skip_narration`, a reply that is longer than this is an answer.
const NARRATION: usize = 400;

#[derive(Clone, Copy)]
pub enum Purpose<'a> {
    Step,
    Summary(&'a [Message]),
}

#[derive(Default)]
struct Tries {
    broken: u32,
    busy: u32,
    unparsable: u32,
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
        self.held.take().filter(|held| !held.is_empty()).into_iter().for_each(|held| self.show(Piece::Text(held)));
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
                    output_limit = self.after_overflow(overflow, overflows, output_limit).await?;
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
            (reply.text, reply.reasoning) =
                (text::clip(&reply.text, 500).into(), text::clip(&reply.reasoning, 500).into());
            self.frontend.notice("The reply was stopped because it repeated itself.");
        }
        if !reply.calls.is_empty() {
            let results = self
                .entries()
                .iter()
                .filter_map(|entry| if let Entry::Reply(reply) = entry { Some(&reply.calls) } else { None });
            let mut used: HashSet<String> = results.flatten().map(|call| call.id.clone()).collect();
            for call in &mut reply.calls {
                if !(9..=256).contains(&call.id.len()) || !used.insert(call.id.clone()) {
                    call.id = text::new_id();
                }
            }
        }
        if *reply == Reply::default() { Ok(()) } else { self.record(Entry::Reply(reply.clone())) }
    }

    pub fn request(&self) -> Request<'_> {
        let prefix = context::prefix(self.entries()).expect("the prefix is settled before any request");
        Request { backend: self.state.link.backend(), profile: &self.profile, thinking: self.settings.thinking, prefix }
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
        output_limit.into_iter().for_each(|tokens| request.limit_output(&mut body, tokens));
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
            let mut narrator =
                Narrator { frontend: matches!(purpose, Purpose::Step).then_some(self.frontend), held, spoke: false };
            match self.send(self.body(purpose, output_limit), &mut narrator).await? {
                Ok(completion) => return Ok(Ok(completion)),
                Err(overflow @ Fault::Overflow { .. }) => return Ok(Err(overflow)),
                Err(fault) => self.recover(fault, &mut tries, narrator.spoke).await?,
            }
        }
    }

    async fn send(&mut self, body: Value, narrator: &mut Narrator<'_>) -> Step<Result<Completion, Fault>> {
        let mut assembler = Assembler::new(self.request().prefix.tools.iter().map(|tool| tool.name.clone()).collect());
        let (api, grant) = (self.state.link.backend().api.clone(), self.state.link.grant.take());
        let mut exchange = Exchange::new(api, grant, &self.wait, self.profile.spec.stall());
        let mut show = |piece| narrator.show(piece);
        let Some(outcome) = self.cancel.run_until_cancelled(exchange.run(CHAT, body, &mut assembler, &mut show)).await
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

    /// Prepares another try, or fails the turn. `spoke` says that part of a reply is on the screen.
    async fn recover(&mut self, fault: Fault, tries: &mut Tries, spoke: bool) -> Step {
        let managed = self.state.link.is_managed();
        let backend = self.state.link.backend_mut();
        let (url, message) = (backend.api.url.clone(), fault.message().trim_end_matches('.').to_owned());
        let again =
            if spoke { "The reply above is discarded and starts again below." } else { "The request is sent again." };
        let pause = |tries: u32| Duration::from_millis(500) * 2u32.pow(tries);
        match fault {
            Fault::Broken(_) if tries.broken < if managed { RESENDS } else { RETRIES - 1 } => {
                let said = if message.starts_with("llama-server") {
                    message
                } else {
                    format!("The connection to the server broke: {message}")
                };
                self.frontend.notice(&format!("{said}. {again}"));
                if backend.found.router {
                    // It still lists a dead child as loaded. If the router itself is gone, connecting will say so.
                    let _ = self.cancel.run_until_cancelled(router::unload(&backend.api, &backend.model)).await;
                    self.state.link.doubt();
                } else if !managed {
                    self.pause("Trying again", pause(tries.broken)).await?;
                }
                tries.broken += 1;
            }
            Fault::Broken(_) => {
                return Err(anyhow!(
                    "The server at {url} keeps failing: {message}. See its log, or run `do-something doctor`."
                )
                .into());
            }
            Fault::Busy { after, loading, .. }
                if (loading || tries.busy < RETRIES) && after < Some(LONGEST_RETRY_AFTER) =>
            {
                if spoke {
                    self.frontend.notice(&format!("The server failed: {message}. {again}"));
                }
                let delay = after.unwrap_or(pause(tries.busy)).max(pause(0) * u32::from(loading));
                self.pause(&format!("The server says {}; trying again", text::code(&text::clip(&message, 100))), delay)
                    .await?;
                tries.busy += u32::from(!loading);
            }
            Fault::Busy { .. } => {
                return Err(anyhow!(
                    "The server at {url} cannot serve the request: {message}. Try again later, or see its log."
                )
                .into());
            }
            Fault::Unparsable(_) if tries.unparsable < 2 => {
                if spoke {
                    self.frontend.notice(&format!("The server could not parse the model's reply. {again}"));
                }
                tries.unparsable += 1;
                if tries.unparsable == 2 {
                    self.record(Entry::Nudge { text: instructions::UNPARSABLE.into() })?;
                }
            }
            Fault::Unparsable(_) => {
                let quoted = text::code(&text::clip(&message, 200));
                return Err(anyhow!("The server could not parse the model's reply, three times: {quoted}. Update the server, or try another model.").into());
            }
            Fault::Parameter { name, .. }
                if !backend.refused.contains(&name) && !["model", "messages", "stream", "tools"].contains(&&*name) =>
            {
                tracing::warn!("The server refuses `{name}`; going on without it");
                backend.refused.push(name);
            }
            Fault::Schema(_) if !backend.bare_schemas => backend.bare_schemas = true,
            Fault::NoTools(_) | Fault::Schema(_) if !backend.prompted_tools => {
                backend.prompted_tools = true;
                self.warn_of_prompted_tools(&format!("The server takes no tools. {message}."));
            }
            Fault::UnknownModel(_) => {
                let (asked, there) = (backend.model.clone(), backend.found.model_ids());
                let other = backend::preferred(&backend.found)
                    .filter(|_| backend.dialect == Dialect::Llama && backend.found.router && !backend.lists_model());
                let Some(other) = other else {
                    let there = text::clip(&there.join(", "), 1500).into_owned();
                    return Err(
                        anyhow!("{url} has no model `{asked}` ({message}). Set `model` to one of: [{there}].").into()
                    );
                };
                self.frontend.notice(&format!("The router has no model `{asked}`, so `{other}` answers."));
                backend.model = other;
                backend.learn(&self.profile).await;
            }
            fault => {
                // An image that the server cannot take would fail every later request too.
                let has_images =
                    |line: &usize| matches!(&self.entries()[*line], Entry::User(prompt) if !prompt.images.is_empty());
                let Some(line) = self.fresh_prompt().filter(has_images) else {
                    return Err(anyhow!("{}", fault.message()).into());
                };
                self.rewrite(Entry::Dropped { line })?;
                return Err(
                    anyhow!("{} The prompt and its image were left out of the history.", fault.message()).into()
                );
            }
        }
        Ok(())
    }

    async fn pause(&self, why: &str, delay: Duration) -> Step {
        self.wait.show(format!("{why} in {}", units::time(delay.max(Duration::from_secs(1)))));
        self.unless_cancelled(tokio::time::sleep(delay)).await
    }
}
