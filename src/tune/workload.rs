//! An agent's kind of work: reading code, writing it again with small changes, and fresh prose.

use std::time::Duration;

use anyhow::{Context, Result, ensure};
use do_something_launcher::api::Api;
use serde::Serialize;
use serde_json::{Value, json};

/// The trial as a whole has a limit, so a request needs none of its own.
const NO_TIMEOUT: Duration = Duration::from_secs(24 * 60 * 60);
/// The prompt is sized to take about this long, within the bounds below.
const PREFILL_SECONDS: f64 = 6.0;
const MOST_PROMPT_TOKENS: u64 = 4096;
/// One made-up function is about this long.
const TOKENS_PER_FUNCTION: u64 = 40;
const COPIED_TOKENS: u64 = 96;
const FRESH_TOKENS: u64 = 32;
/// Plain text keeps a poor model from writing half a character, which the server takes for an error.
/// The text has no end, so the model cannot stop early. llama.cpp 1.0 refuses `ignore_eos` with it.
const PLAIN_TEXT: &str = "root ::= [\\t\\n -~] root";

// A typical step of an agent has this many tokens of each kind.
const STEP_PREFILLED: f64 = 400.0;
const STEP_COPIED: f64 = 80.0;
const STEP_FRESH: f64 = 60.0;

const CODE: &str = "\
def settle(orders, rates, today):
    totals = {}
    for order in sorted(orders, key=lambda order: order.due):
        if order.cancelled or order.due > today:
            continue
        rate = rates.get(order.currency)
        if rate is None:
            raise KeyError(f\"no rate for {order.currency}\")
        amount = round(order.quantity * order.price * rate, 2)
        totals[order.customer] = totals.get(order.customer, 0) + amount
    late = [name for name, owed in totals.items() if owed > 1000]
    return totals, sorted(late)
";
/// The reply begins with these words, so that any model goes on copying.
const COPY_START: &str = "def settle_due(orders, rates, today):\n    totals";
const FRESH_PROMPT: &str = "Why a slow test suite hurts a project, in one paragraph:\n";

/// Tokens a second, and what they come to for a typical step.
#[derive(Clone, Copy, Serialize)]
pub struct Speed {
    pub prefill: f64,
    pub copying: f64,
    pub fresh: f64,
    pub step_seconds: f64,
}

impl Speed {
    pub fn new(prefill: f64, copying: f64, fresh: f64) -> Self {
        let step_seconds = STEP_PREFILLED / prefill + STEP_COPIED / copying + STEP_FRESH / fresh;
        Self {
            prefill,
            copying,
            fresh,
            step_seconds,
        }
    }
}

pub struct Measurement {
    pub speed: Speed,
    /// Whether the model began its copy rightly. A broken kernel writes garbage instead.
    pub copies_rightly: bool,
}

pub struct Workload {
    /// About how many tokens of other code come before that which is copied.
    pub padding_tokens: u64,
}

impl Workload {
    /// Sizes the prompt so that it takes seconds on this server, and fits its context.
    pub async fn suiting(api: &Api, context: u64) -> Result<Self> {
        let reply = complete(api, CODE, 1).await?;
        let tokens = (rate(&reply, "prompt")? * PREFILL_SECONDS) as u64;
        let code_tokens = reply["timings"]["prompt_n"].as_u64().unwrap_or(0);
        let tokens = tokens.min(MOST_PROMPT_TOKENS).min(context / 2);
        Ok(Self {
            padding_tokens: tokens.saturating_sub(code_tokens),
        })
    }

    pub async fn run(&self, api: &Api) -> Result<Measurement> {
        let copy = complete(api, &self.copy_prompt(), COPIED_TOKENS).await?;
        let fresh = complete(api, FRESH_PROMPT, FRESH_TOKENS).await?;
        let written = copy["content"].as_str().unwrap_or_default();
        Ok(Measurement {
            speed: Speed::new(
                rate(&copy, "prompt")?,
                rate(&copy, "predicted")?,
                rate(&fresh, "predicted")?,
            ),
            copies_rightly: CODE
                .lines()
                .skip(2)
                .take(3)
                .all(|line| written.contains(line)),
        })
    }

    fn copy_prompt(&self) -> String {
        let function = |number: u64| {
            format!(
                "def fee_{number}(weight, zone):\n    base = {} if zone == {} else {}\n    \
                 return base + weight * {number}\n\n",
                number * 7 % 31,
                number % 5,
                number * 11 % 43
            )
        };
        let padding: String = (0..self.padding_tokens / TOKENS_PER_FUNCTION)
            .map(function)
            .collect();
        format!(
            "# billing.py\n{padding}{CODE}\n# The same function, renamed and otherwise unchanged:\n{COPY_START}"
        )
    }
}

async fn complete(api: &Api, prompt: &str, tokens: u64) -> Result<Value> {
    let request = json!({
        "prompt": prompt,
        "n_predict": tokens,
        "temperature": 0,
        "cache_prompt": false,
        "grammar": PLAIN_TEXT,
    });
    let answer = api.post("/completion", &request, NO_TIMEOUT).await?;
    ensure!(
        answer.status == 200,
        "the server answered {} {}",
        answer.status,
        answer.error()
    );
    Ok(answer.json)
}

fn rate(reply: &Value, phase: &str) -> Result<f64> {
    let rate = reply["timings"][format!("{phase}_per_second")].as_f64();
    rate.filter(|rate| *rate > 0.0)
        .context("the server reports no timings")
}
