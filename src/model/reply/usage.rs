//! The token counts and speeds of a request.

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

/// What one event says of a request. Only llama-server tells more than the first three.
#[derive(Default)]
pub struct UsageReport {
    pub prompt: Option<u64>,
    pub generated: Option<u64>,
    pub cached: Option<u64>,
    /// The engine's own count, which wins over `cached`.
    pub reused: Option<u64>,
    pub prefilled: Option<u64>,
    pub prefill_rate: Option<f64>,
    pub generation_rate: Option<f64>,
}

impl UsageReport {
    /// Reads llama-server's `timings`.
    pub fn of_timings(timings: &Value) -> Self {
        let prefilled = timings["prompt_n"].as_u64();
        let predicted = timings["predicted_n"].as_u64();
        Self {
            reused: timings["cache_n"].as_u64(),
            prefilled,
            prefill_rate: rate(&timings["prompt_per_second"], prefilled),
            generation_rate: rate(&timings["predicted_per_second"], predicted),
            ..Self::default()
        }
    }
}

impl Usage {
    /// Takes the figures that a report has, and keeps the earlier ones where it has none.
    pub(super) fn update(&mut self, report: &UsageReport) {
        let prompt = plausible(report.prompt).filter(|tokens| *tokens > 0);
        self.prompt = prompt.or(self.prompt);
        self.generated = plausible(report.generated).or(self.generated);
        self.cached = plausible(report.reused)
            .or(plausible(report.cached))
            .or(self.prompt_less(plausible(report.prefilled)))
            .or(self.cached);
        self.prefill_rate = report.prefill_rate.or(self.prefill_rate);
        self.generation_rate = report.generation_rate.or(self.generation_rate);
    }

    /// The tokens of the prompt that were not prefilled, and so must have been cached.
    fn prompt_less(&self, prefilled: Option<u64>) -> Option<u64> {
        Some(self.prompt?.saturating_sub(prefilled?))
    }
}

fn plausible(tokens: Option<u64>) -> Option<u64> {
    tokens.filter(|&tokens| tokens < IMPLAUSIBLE_TOKENS)
}

/// Reads a rate that was measured over this many tokens.
fn rate(value: &Value, tokens: Option<u64>) -> Option<f64> {
    if plausible(tokens)? < MIN_TOKENS_FOR_RATE {
        return None;
    }
    value.as_f64()
}
