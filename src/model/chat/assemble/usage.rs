//! Reads token counts and speeds from a chunk's `usage`, and from llama-server's `timings`.

use serde_json::Value;

/// Counts from here up are ignored. They are beyond any model's window, and would overflow the
/// budget's arithmetic.
const IMPLAUSIBLE_TOKENS: u64 = 1 << 32;
/// The fewest tokens whose rate is believed. A rate over a token or two means nothing.
const MIN_TOKENS_FOR_RATE: u64 = 3;

/// What the server has reported about one request. The counts are in tokens.
#[derive(Clone, Copy, Debug, Default, PartialEq)]
pub struct Usage {
    pub prompt: Option<u64>,
    pub generated: Option<u64>,
    /// The part of the prompt that the server already held.
    pub cached: Option<u64>,
    /// Tokens a second.
    pub prefill_rate: Option<f64>,
    /// Tokens a second.
    pub generation_rate: Option<f64>,
}

impl Usage {
    /// Takes the figures that a chunk has, and keeps the earlier ones where it has none.
    pub(super) fn update(&mut self, chunk: &Value) {
        let usage = &chunk["usage"];
        let timings = &chunk["timings"];
        let prefilled = token_count(&timings["prompt_n"]);
        let predicted = token_count(&timings["predicted_n"]);

        if let Some(prompt) = token_count(&usage["prompt_tokens"])
            && prompt > 0
        {
            self.prompt = Some(prompt);
        }
        self.generated = token_count(&usage["completion_tokens"]).or(self.generated);
        self.cached = token_count(&timings["cache_n"])
            .or(token_count(
                &usage["prompt_tokens_details"]["cached_tokens"],
            ))
            .or(self.prompt_less(prefilled))
            .or(self.cached);
        self.prefill_rate = rate(&timings["prompt_per_second"], prefilled).or(self.prefill_rate);
        self.generation_rate =
            rate(&timings["predicted_per_second"], predicted).or(self.generation_rate);
    }

    /// The tokens of the prompt that were not prefilled, and so must have been cached.
    fn prompt_less(&self, prefilled: Option<u64>) -> Option<u64> {
        Some(self.prompt?.saturating_sub(prefilled?))
    }
}

fn token_count(value: &Value) -> Option<u64> {
    value.as_u64().filter(|&tokens| tokens < IMPLAUSIBLE_TOKENS)
}

/// Reads a rate that was measured over this many tokens.
fn rate(value: &Value, tokens: Option<u64>) -> Option<f64> {
    if tokens? < MIN_TOKENS_FOR_RATE {
        return None;
    }
    value.as_f64()
}
