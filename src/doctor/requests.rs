//! Sends the probes' requests. This is the only part of `doctor` that knows the wire format.

use do_something_launcher::api;
use serde_json::Value;

use crate::config::{Profile, Thinking};
use crate::model::backend::{Backend, Dialect};
pub use crate::model::chat::assemble::Completion;
use crate::model::chat::reader::ReplyReader;
use crate::model::chat::request::ChatFormat;
use crate::model::chat::stream::{Advance, CHAT, Stream};
use crate::model::fault::Fault;
use crate::model::{Message, Prefix, Request};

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
    /// Sends the request once, with no retry, and reads the reply to its end.
    pub async fn complete(&self, request: &ProbeRequest<'_>) -> Result<Completion, Fault> {
        let mut stream = Stream::open(&self.backend.api, CHAT, &self.body(request)).await?;
        let mut reader = ReplyReader::new(&self.prefix, self.backend.uses_steps);
        while stream.advance(&mut reader, &mut |_| {}).await? != Advance::Ended {}
        reader.finish(&mut |_| {})
    }

    /// The prompt that the server's chat template makes of the request, if the server shows it.
    pub async fn render(&self, request: &ProbeRequest<'_>) -> Option<String> {
        self.backend.api.render(&self.body(request)).await
    }

    fn body(&self, request: &ProbeRequest<'_>) -> Value {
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
        let format = ChatFormat {
            backend: self.backend,
            profile: &profile,
            thinking: request.thinking,
            thinking_budget: None,
        };
        let request = Request {
            output_limit: Some(request.max_tokens),
            ..Request::new(&prefix, request.messages)
        };
        format.body(&request, None)
    }
}
