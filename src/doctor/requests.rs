//! Sends the probes' requests. This is the only part of `doctor` that knows the wire format.

use std::time::Duration;

use do_something_launcher::api;
use serde_json::{Value, json};

use crate::config::{Profile, Thinking, WireFormat};
pub use crate::model::Completion;
use crate::model::backend::{Backend, Dialect};
use crate::model::fault::Fault;
use crate::model::retry::{self, Attempts, Recovery, ServerFacts};
use crate::model::wire::stream::{Advance, Stream};
use crate::model::wire::{Options, Outgoing, chat};
use crate::model::{Message, Prefix, Request, Usage};

pub const REQUEST_TIMEOUT: Duration = Duration::from_secs(90);

/// What a probe asks of the model.
pub struct ProbeRequest<'a> {
    pub messages: &'a [Message],
    pub thinking: Thinking,
    pub max_tokens: u64,
    pub tools: ToolOffer,
    pub reply: WantedReply,
}

#[derive(Clone, Copy, PartialEq)]
pub enum ToolOffer {
    Offered,
    /// The request has no fields for tools, so that a server which refuses those still answers.
    Withheld,
}

#[derive(Clone, Copy, PartialEq)]
pub enum WantedReply {
    Real,
    /// The reply does not matter. llama-server is steered to a plain token, because a reply
    /// that is cut in the middle of a character is an error there.
    Filler,
}

/// Builds requests just as the agent would.
pub struct ProbeClient<'a> {
    pub backend: &'a Backend,
    pub profile: &'a Profile,
    pub prefix: Prefix,
}

impl ProbeClient<'_> {
    /// Sends the request and reads the reply to its end. It is sent again only where the server
    /// asks for the other wire format, or refuses a field that the agent would leave out.
    pub async fn complete(&self, request: &ProbeRequest<'_>) -> Result<Completion, Fault> {
        let mut backend = self.backend.clone();
        let mut attempts = Attempts::default();
        loop {
            let fault = match self.send(request, &backend).await {
                Ok(completion) => return Ok(completion),
                Err(fault) => fault,
            };
            let facts = ServerFacts::of(&backend, self.profile, false);
            match retry::decide(&fault, &mut attempts, &facts) {
                Recovery::UseResponses => backend.wire_format = WireFormat::Responses,
                Recovery::DropField(name) => backend.refused.push(name),
                _ => return Err(fault),
            }
        }
    }

    async fn send(
        &self,
        request: &ProbeRequest<'_>,
        backend: &Backend,
    ) -> Result<Completion, Fault> {
        let Outgoing {
            route,
            body,
            mut reader,
        } = self.build(request, backend, Outgoing::new);
        let mut stream = Stream::open(&backend.api, route, &body).await?;
        while stream.advance(&mut reader, &mut |_| {}).await? != Advance::Ended {}
        reader.finish(&mut |_| {})
    }

    /// Has llama-server read the request's prompt, and gives its counts.
    /// The rendered prompt goes past the server's parser, which for some templates refuses a
    /// reply that is cut short, and then tells no counts.
    pub async fn prefill(&self, request: &ProbeRequest<'_>) -> Result<Usage, Fault> {
        let Some(prompt) = self.render(request).await else {
            return Ok(self.complete(request).await?.usage);
        };
        let body = json!({
            "model": self.backend.model,
            "prompt": prompt,
            "n_predict": request.max_tokens,
            "logit_bias": api::filler_bias(),
        });
        let engine = self.backend.engine_api();
        let sent = engine.post("/completion", &body, REQUEST_TIMEOUT);
        let answer = sent
            .await
            .map_err(|error| Fault::Broken(api::cause(&error)))?;
        match answer.json["tokens_evaluated"].as_u64() {
            Some(total) => Ok(usage_of_completion(total, &answer.json["timings"])),
            None => Err(Fault::of(answer.status, &answer.json, None)),
        }
    }

    /// The prompt that the server's chat template makes of the request, if the server shows it.
    pub async fn render(&self, request: &ProbeRequest<'_>) -> Option<String> {
        let body = self.build(request, self.backend, chat::encode);
        self.backend.engine_api().render(&body).await
    }

    /// Gives `finish` the request and the options that the agent would have for this probe.
    fn build<T>(
        &self,
        request: &ProbeRequest<'_>,
        backend: &Backend,
        finish: impl FnOnce(&Request, &Options) -> T,
    ) -> T {
        let mut profile = self.profile.clone();
        if request.reply == WantedReply::Filler && self.backend.dialect == Dialect::Llama {
            profile
                .extra_body
                .insert("logit_bias".into(), api::filler_bias());
        }
        let mut prefix = self.prefix.clone();
        if request.tools == ToolOffer::Withheld {
            prefix.tools.clear();
            profile.extra_body.shift_remove("tool_choice");
        }
        let options = Options {
            backend,
            profile: &profile,
            thinking: request.thinking,
            thinking_budget: None,
            slot: None,
        };
        let request = Request {
            output_limit: Some(request.max_tokens),
            ..Request::new(&prefix, request.messages)
        };
        finish(&request, &options)
    }
}

/// The counts of a `/completion` request whose prompt had `total` tokens.
fn usage_of_completion(total: u64, timings: &Value) -> Usage {
    let prefilled = timings["prompt_n"].as_u64().unwrap_or(total);
    Usage {
        prompt: Some(total),
        cached: Some(total.saturating_sub(prefilled)),
        prefill_rate: timings["prompt_per_second"].as_f64(),
        ..Usage::default()
    }
}
