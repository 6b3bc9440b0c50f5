//! Reads the chunks of a chat completion. Any field of one may be absent or null.

use serde_json::Value;

use crate::json::one_or_many;
use crate::model::fault::Fault;
use crate::model::message::SERVER_ITEMS;
use crate::model::reply::{CallFragment, Delta, Finish, UsageReport};
use crate::model::wire::{Decoder, gave_up, progress_in};

pub struct ChunkDecoder;

impl Decoder for ChunkDecoder {
    fn decode(&mut self, chunk: &Value) -> Result<Vec<Delta>, Fault> {
        if let Some(fault) = Fault::in_stream(chunk) {
            return Err(fault);
        }
        let choice = &chunk["choices"][0];
        // A server that does not stream sends the whole message in place of a delta.
        let delta = choice.get("delta").unwrap_or(&choice["message"]);
        let items = delta[SERVER_ITEMS].as_array().into_iter().flatten();
        let calls = one_or_many(&delta["tool_calls"]).iter();

        let mut deltas = Vec::from_iter(progress_in(chunk).map(Delta::Prefill));
        deltas.push(Delta::Usage(usage(chunk)));
        deltas.extend(reasoning(delta));
        deltas.extend(items.cloned().map(Delta::ServerItem));
        deltas.extend(content_texts(delta).map(|text| Delta::Text(text.into())));
        deltas.extend(calls.filter(|call| call.is_object()).map(call_fragment));
        deltas.extend(finish_reason(choice)?.map(Delta::Finish));
        Ok(deltas)
    }
}

fn usage(chunk: &Value) -> UsageReport {
    let usage = &chunk["usage"];
    UsageReport {
        prompt: usage["prompt_tokens"].as_u64(),
        generated: usage["completion_tokens"].as_u64(),
        cached: usage["prompt_tokens_details"]["cached_tokens"].as_u64(),
        ..UsageReport::of_timings(&chunk["timings"])
    }
}

fn reasoning(delta: &Value) -> Option<Delta> {
    let usual = non_empty_text(&delta["reasoning_content"]).map(|text| (text, None));
    let other = non_empty_text(&delta["reasoning"]).map(|text| (text, Some("reasoning")));
    let (text, field) = usual.or(other)?;
    let text = text.to_owned();
    Some(Delta::Reasoning { text, field })
}

/// The texts that a delta adds to the content, which may be a string, a refusal or a list of parts.
fn content_texts(delta: &Value) -> impl Iterator<Item = &str> {
    let content = &delta["content"];
    let parts = content.as_array().into_iter().flatten();
    [content, &delta["refusal"]]
        .into_iter()
        .chain(parts.map(|part| &part["text"]))
        .filter_map(Value::as_str)
}

fn call_fragment(item: &Value) -> Delta {
    let function = &item["function"];
    Delta::Call(CallFragment {
        index: item["index"].as_u64(),
        id: item["id"].as_str().unwrap_or_default().into(),
        name: function["name"].as_str().unwrap_or_default().into(),
        arguments: match &function["arguments"] {
            Value::String(text) => text.clone(),
            Value::Null => String::new(),
            parsed => parsed.to_string(),
        },
        extra: item.get("extra_content").cloned(),
    })
}

/// Reads a choice's `finish_reason`, which is absent until the reply ends.
fn finish_reason(choice: &Value) -> Result<Option<Finish>, Fault> {
    match non_empty_text(&choice["finish_reason"]) {
        None => Ok(None),
        Some("length" | "max_tokens" | "model_length") => Ok(Some(Finish::Length)),
        Some("content_filter") => Ok(Some(Finish::Filtered)),
        Some("error" | "abort") => Err(gave_up()),
        Some(_) => Ok(Some(Finish::Stop)),
    }
}

fn non_empty_text(value: &Value) -> Option<&str> {
    value.as_str().filter(|text| !text.is_empty())
}
