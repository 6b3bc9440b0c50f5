//! From a stream's chunks to one reply. Any field may be absent or null, and what arrived counts for more than
//! `finish_reason`.

use serde::Deserialize;
use serde_json::Value;

use super::sse::Frame;
use crate::model::fault::Fault;
use crate::model::mend::runaway::Runaway;
use crate::model::mend::split::Splitter;
use crate::model::{Call, Flaw, Piece, Prefill, Reply, mend::json};

const MAX_REPLY: usize = 8 << 20;
const MAX_CALLS: usize = 128;

#[derive(Clone, Copy, Debug, PartialEq)]
pub enum Finish {
    Stop,
    Length,
    Filtered,
    /// We stopped reading.
    Runaway,
}

#[derive(Clone, Copy, Debug, Default, PartialEq)]
pub struct Usage {
    pub prompt: Option<u64>,
    pub generated: Option<u64>,
    pub cached: Option<u64>,
    /// Tokens a second.
    pub prefill_rate: Option<f64>,
    pub generation_rate: Option<f64>,
}

#[derive(Debug, PartialEq)]
pub struct Completion {
    pub reply: Reply,
    pub finish: Finish,
    pub usage: Usage,
}

#[derive(Default)]
struct Draft {
    id: String,
    index: Option<u64>,
    name: String,
    arguments: String,
    extra: Option<Value>,
}

pub struct Assembler {
    splitter: Splitter,
    drafts: Vec<Draft>,
    reasoning_field: Option<String>,
    finish: Option<Finish>,
    usage: Usage,
    prose: Runaway,
    arguments: Runaway,
    bytes: usize,
    slot: Option<u64>,
}

impl Assembler {
    pub fn new(tools: Vec<String>) -> Self {
        Self {
            splitter: Splitter::new(tools),
            drafts: Vec::new(),
            reasoning_field: None,
            finish: None,
            usage: Usage::default(),
            prose: Runaway::after(2048),
            arguments: Runaway::after(65536),
            bytes: 0,
            slot: None,
        }
    }

    /// Takes a frame, and says whether to read on.
    pub fn push(&mut self, frame: Frame, show: &mut impl FnMut(Piece)) -> Result<bool, Fault> {
        let Frame::Json(chunk) = frame else {
            self.finish.get_or_insert(Finish::Stop);
            return Ok(false);
        };
        if let Some(fault) = Fault::in_stream(&chunk) {
            return Err(fault);
        }
        if let Some(progress) = chunk
            .get("prompt_progress")
            .and_then(|progress| Prefill::deserialize(progress).ok())
        {
            show(Piece::Prefill(progress));
        }
        self.usage.update(&chunk);
        self.slot = chunk["id_slot"].as_u64().or(self.slot);
        let choice = &chunk["choices"][0];
        if self.delta(choice.get("delta").unwrap_or(&choice["message"]), show) {
            self.finish = Some(Finish::Runaway);
            return Ok(false);
        }
        self.finish = match choice["finish_reason"].as_str() {
            None | Some("") => self.finish,
            Some("length" | "max_tokens" | "model_length") => Some(Finish::Length),
            Some("content_filter") => Some(Finish::Filtered),
            Some("error" | "abort") => {
                return Err(Fault::Broken(
                    "the server gave up in the middle of the reply".into(),
                ));
            }
            Some(_) => Some(Finish::Stop),
        };
        Ok(true)
    }

    /// Says whether the reply has run away.
    fn delta(&mut self, delta: &Value, show: &mut impl FnMut(Piece)) -> bool {
        let mut runaway = false;
        let filled = |field: &'static str| {
            Some((
                field,
                delta[field].as_str().filter(|text| !text.is_empty())?,
            ))
        };
        if let Some((field, text)) = filled("reasoning_content").or_else(|| filled("reasoning")) {
            self.reasoning_field = (field == "reasoning").then(|| field.to_owned());
            self.splitter.think(text, show);
            self.bytes += text.len();
            runaway |= self.prose.push(text);
        }
        let parts = delta["content"]
            .as_array()
            .into_iter()
            .flatten()
            .map(|part| &part["text"]);
        for text in [&delta["content"], &delta["refusal"]]
            .into_iter()
            .chain(parts)
            .filter_map(Value::as_str)
        {
            self.splitter.push(text, show);
            self.bytes += text.len();
            match self.splitter.held() {
                0 => runaway |= self.prose.push(text),
                held => {
                    runaway |= self.arguments.push(text);
                    show(Piece::Calling(String::new(), held));
                }
            }
        }
        let calls = &delta["tool_calls"];
        for call in calls
            .as_array()
            .map_or(std::slice::from_ref(calls), Vec::as_slice)
            .iter()
            .filter(|call| call.is_object())
        {
            runaway |= self.call(call, show);
        }
        runaway || self.bytes > MAX_REPLY || self.drafts.len() > MAX_CALLS
    }

    fn call(&mut self, delta: &Value, show: &mut impl FnMut(Piece)) -> bool {
        let (id, index) = (
            delta["id"].as_str().unwrap_or_default(),
            delta["index"].as_u64(),
        );
        let name = delta["function"]["name"].as_str().unwrap_or_default();
        let fragment = match &delta["function"]["arguments"] {
            Value::String(text) => text.clone(),
            Value::Null => String::new(),
            other => other.to_string(),
        };
        let continues = |draft: &Draft| {
            let unfinished = || json::extent(draft.arguments.trim_start()).is_err();
            match (index.zip(draft.index), id.is_empty() || draft.id.is_empty()) {
                (Some((new, old)), _) if new != old => false,
                // Some servers give every fragment a new id, but only a new call has a name.
                _ if name.is_empty() || draft.name.is_empty() => true,
                (_, false) if id != draft.id => false,
                _ => name == draft.name && (fragment.is_empty() || unfinished()),
            }
        };
        let known = self
            .drafts
            .iter()
            .rposition(|draft| !id.is_empty() && draft.id == id && continues(draft));
        let latest = self
            .drafts
            .iter()
            .rposition(|draft| index.is_none() || draft.index.is_none() || draft.index == index);
        let at = known
            .or(latest.filter(|&at| continues(&self.drafts[at])))
            .unwrap_or_else(|| {
                self.drafts.push(Draft {
                    index,
                    ..Draft::default()
                });
                self.drafts.len() - 1
            });
        let draft = &mut self.drafts[at];
        for (field, value) in [(&mut draft.id, id), (&mut draft.name, name)] {
            if field.is_empty() {
                *field = value.to_owned();
            }
        }
        draft.arguments += &fragment;
        draft.extra = draft
            .extra
            .take()
            .or_else(|| delta.get("extra_content").cloned());
        show(Piece::Calling(draft.name.clone(), draft.arguments.len()));
        self.bytes += fragment.len();
        self.arguments.push(&fragment)
    }

    /// What the user has seen of a reply that will not be finished.
    pub fn abandon(self) -> Reply {
        Reply {
            reasoning_field: self.reasoning_field,
            ..self.splitter.abandon()
        }
    }

    /// The slot that served the request, which only llama-server's own routes name.
    pub fn slot(&self) -> Option<u64> {
        self.slot
    }

    pub fn has_finished(&self) -> bool {
        self.finish.is_some()
    }

    pub fn finish(mut self, show: &mut impl FnMut(Piece)) -> Result<Completion, Fault> {
        let finish = self
            .finish
            .ok_or_else(|| Fault::Broken("the reply ended before it was complete".into()))?;
        let usage = self.usage;
        if finish == Finish::Runaway {
            return Ok(Completion {
                reply: self.abandon(),
                finish,
                usage,
            });
        }
        self.drafts
            .retain(|draft| !(draft.name.is_empty() && draft.arguments.is_empty()));
        let mut reply = self.splitter.finish(!self.drafts.is_empty(), show);
        reply.reasoning_field = self.reasoning_field;
        for draft in self.drafts {
            let not_begun = finish == Finish::Length && draft.arguments.trim().is_empty();
            let arguments = if not_begun {
                Err(Flaw::Cut)
            } else {
                json::arguments(draft.arguments.into())
            };
            let name = if draft.name.is_empty() {
                "unknown"
            } else {
                &draft.name
            };
            reply.calls.push(Call {
                id: draft.id,
                extra: draft.extra,
                ..Call::new(name, arguments)
            });
        }
        Ok(Completion {
            reply,
            finish,
            usage,
        })
    }
}

impl Usage {
    fn update(&mut self, chunk: &Value) {
        let (usage, timings) = (&chunk["usage"], &chunk["timings"]);
        // Counts beyond any model's window would overflow the budget's arithmetic.
        let count = |value: &Value| value.as_u64().filter(|&tokens| tokens < 1 << 32);
        self.prompt = count(&usage["prompt_tokens"])
            .filter(|&tokens| tokens > 0)
            .or(self.prompt);
        self.generated = count(&usage["completion_tokens"]).or(self.generated);
        let prefilled = count(&timings["prompt_n"]);
        let reused = self
            .prompt
            .zip(prefilled)
            .map(|(all, new)| all.saturating_sub(new));
        self.cached = count(&timings["cache_n"])
            .or(count(&usage["prompt_tokens_details"]["cached_tokens"]))
            .or(reused)
            .or(self.cached);
        // A rate over a token or two means nothing.
        let rate = |tokens: Option<u64>, key: &str| {
            timings[key]
                .as_f64()
                .filter(|_| tokens.is_some_and(|tokens| tokens > 2))
        };
        self.prefill_rate = rate(prefilled, "prompt_per_second").or(self.prefill_rate);
        self.generation_rate =
            rate(count(&timings["predicted_n"]), "predicted_per_second").or(self.generation_rate);
    }
}
