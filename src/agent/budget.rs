//! How full the window is: the server's last count, plus an estimate for what has been added since.

use serde_json::json;

use super::turn::Turn;
use crate::event::Event;
use crate::history::context;
use crate::model::backend::Dialect;
use crate::model::chat::assemble::{Completion, Finish, Usage};
use crate::model::{Message, Reply};

/// Code and JSON run to about this many bytes a token; prose to more.
pub const BYTES_PER_TOKEN: usize = 3;
const MESSAGE: usize = 30;
pub const IMAGE: usize = 1000 * BYTES_PER_TOKEN;

const SILENTLY_CUT: &str = "The server seems to cut the prompt without saying so. For Ollama, raise \
`OLLAMA_CONTEXT_LENGTH`; or set `context_window` to its real size.";

pub struct Gauge {
    /// The epoch, weight and tokens of the last history that was counted.
    counted: Option<(usize, usize, u64)>,
    tokens_per_byte: f64,
}

impl Default for Gauge {
    fn default() -> Self {
        Self {
            counted: None,
            tokens_per_byte: 1.0 / BYTES_PER_TOKEN as f64,
        }
    }
}

impl Gauge {
    pub fn tokens(&self, weight: usize) -> u64 {
        (weight as f64 * self.tokens_per_byte) as u64
    }

    pub fn weight(&self, tokens: u64) -> usize {
        (tokens as f64 / self.tokens_per_byte) as usize
    }

    /// The known tokens, and the weight that has not been counted.
    fn split(&self, epoch: usize, weight: usize) -> (u64, usize) {
        let counted = self
            .counted
            .filter(|counted| counted.0 == epoch && counted.1 <= weight);
        counted.map_or((0, weight), |(_, known, tokens)| (tokens, weight - known))
    }
}

/// The tokens kept free for the reply.
pub fn reserve(window: u64) -> u64 {
    (window / 5).clamp(512, 8192).min(window / 2)
}

pub fn weigh_reply(reply: &Reply) -> usize {
    let calls = reply
        .calls
        .iter()
        .map(|call| MESSAGE + call.name.len() + json!(call.arguments).to_string().len());
    reply.text.len() + reply.reasoning.len() + calls.sum::<usize>()
}

/// The bytes that a history comes to in the prompt, roughly.
pub fn weigh(messages: &[Message]) -> usize {
    let one = |message: &Message| match message {
        Message::User { text, images } => text.len() + images.len() * IMAGE,
        Message::Assistant(reply) => weigh_reply(reply),
        Message::Result { text, .. } => text.len(),
    };
    messages.iter().map(|message| MESSAGE + one(message)).sum()
}

impl Turn<'_> {
    pub fn prefix_weight(&self) -> usize {
        let weigh = |prefix| json!(prefix).to_string().len();
        context::prefix(self.entries())
            .map_or_else(|| weigh(self.prefix(true)), |prefix| weigh(prefix.clone()))
    }

    pub fn weight(&self) -> usize {
        self.prefix_weight() + weigh(&context::messages(self.entries()))
    }

    /// The best estimate of the next request, and the most that it can be.
    fn estimates(&self) -> (u64, u64) {
        let (known, new) = self
            .state
            .gauge
            .split(context::epoch(self.entries()), self.weight());
        (known + self.state.gauge.tokens(new), known + new as u64)
    }

    pub fn used(&self) -> u64 {
        self.estimates().0
    }

    /// Like [`Turn::used`], but counted by the server where that could change the answer to "is it over `limit`?".
    pub async fn used_near(&mut self, limit: u64) -> u64 {
        let (likely, most) = self.estimates();
        let counted = if most > limit && likely > limit / 2 {
            self.count(&context::to_answer(self.entries())).await
        } else {
            None
        };
        counted
            .inspect(|&tokens| self.calibrate(self.weight(), tokens))
            .unwrap_or(likely)
    }

    /// The exact size of a request, where the server can tell. It cannot count images.
    pub async fn count(&self, messages: &[Message]) -> Option<u64> {
        let backend = self.state.link.backend();
        let has_images = messages
            .iter()
            .any(|message| matches!(message, Message::User { images, .. } if !images.is_empty()));
        if backend.dialect != Dialect::Llama || (has_images && self.request().sees_images()) {
            return None;
        }
        self.cancel
            .run_until_cancelled(backend.api.count(&self.request().body(messages)))
            .await?
    }

    pub fn calibrate(&mut self, weight: usize, tokens: u64) {
        let counted = Some((context::epoch(self.entries()), weight, tokens));
        self.state.gauge = Gauge {
            counted,
            tokens_per_byte: (tokens as f64 / weight as f64).clamp(0.25, 1.0),
        };
    }

    /// Takes in the counts for a request that weighed `sent`, whose reply has been recorded.
    pub async fn account(&mut self, sent: usize, usage: &Usage) {
        let epoch = context::epoch(self.entries());
        let link = &mut self.state.link;
        self.state
            .stats
            .note(usage, epoch, link.pid, &link.backend().model);
        if link.backend().learns_late() {
            link.backend_mut().learn(&self.profile).await;
        }
        // No tokenizer is this thrifty, so the server has not counted, or not read, all that it was sent.
        let implausible = usage.prompt < Some(sent as u64 / 7)
            && self.state.link.backend().dialect != Dialect::Llama;
        match usage.prompt {
            Some(1000..) if implausible => self.warn_once(SILENTLY_CUT),
            Some(_) if implausible => {}
            Some(tokens) => {
                let weight = self.weight();
                let generated = usage
                    .generated
                    .unwrap_or(self.state.gauge.tokens(weight.saturating_sub(sent)));
                self.calibrate(weight, tokens + generated);
            }
            None => {}
        }
        self.show_usage();
        self.warn_of_costly_tools();
    }

    pub fn show_usage(&self) {
        if let Some(size) = self.state.link.window() {
            self.frontend.emit(Event::Usage {
                used: self.used().min(size),
                size,
            });
        }
    }

    pub fn warn_of_costly_tools(&mut self) {
        let Some((prefix, window)) = context::prefix(self.entries()).zip(self.state.link.window())
        else {
            return;
        };
        let from_mcp: Vec<_> = prefix
            .tools
            .iter()
            .filter(|tool| tool.name.contains("__"))
            .collect();
        let tokens =
            (json!(from_mcp).to_string().len() / BYTES_PER_TOKEN).next_multiple_of(100) as u64;
        if !from_mcp.is_empty() && tokens > window / 8 {
            self.warn_once(&format!(
                "{} MCP tools take about {tokens} of the {window} tokens of context, in every request. Switch off the servers that you do not need.",
                from_mcp.len()
            ));
        }
    }

    pub fn ran_out_of_context(&self, completion: &Completion) -> bool {
        let total = completion
            .usage
            .prompt
            .zip(completion.usage.generated)
            .map(|(prompt, generated)| prompt + generated);
        completion.finish == Finish::Length
            && total
                .zip(self.state.link.window())
                .is_some_and(|(total, window)| total + 2 >= window)
    }

    /// The most bytes for the next tool result: half of the room that is left, and never too little to work with.
    pub fn result_limit(&self) -> usize {
        const MOST: usize = 64 << 10;
        let Some(window) = self.state.link.window() else {
            return MOST / 2;
        };
        let free = (window - reserve(window)).saturating_sub(self.used());
        // Results of the same reply share the room, because a compaction cannot part them.
        let this_round = self
            .entries()
            .iter()
            .rev()
            .take_while(|entry| !matches!(entry, crate::history::Entry::Reply(_)));
        let taken: usize = this_round.map(super::compaction::weigh_entry).sum();
        let least = (window as usize * BYTES_PER_TOKEN / 4)
            .saturating_sub(taken)
            .max(600);
        (free as usize * BYTES_PER_TOKEN / 2).max(least).min(MOST)
    }
}
