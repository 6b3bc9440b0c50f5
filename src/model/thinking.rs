//! How long the model may reason before a reply, given how fast this machine generates.

use crate::config::Thinking;

/// The server ends the reasoning with these words when the budget is spent. A model that is cut
/// off without them does worse than one that did not reason at all.
pub const CLOSING_SENTENCE: &str = "\n\nI have thought enough. Now I take the next step.\n";

/// The budget before the model's speed has ever been measured.
const UNMEASURED: u64 = 256;
const SMALLEST: u64 = 48;

/// The most tokens of reasoning for one reply. `rate` is in tokens a second.
///
/// A slow machine gets a quarter of a minute. A faster one gets more time as well, up to a minute
/// and a half, because it runs the larger models that make good use of it.
pub fn budget(level: Thinking, rate: Option<f64>) -> Option<u64> {
    let usual = match rate {
        Some(rate) => (rate * (3.0 * rate).clamp(15.0, 90.0)) as u64,
        None => UNMEASURED,
    };
    let tokens = match level {
        Thinking::Off | Thinking::High => return None,
        Thinking::Low => usual / 2,
        Thinking::Default => usual,
        Thinking::Medium => usual * 3,
    };
    Some(tokens.max(SMALLEST))
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn the_budget_grows_faster_than_the_speed() {
        for (rate, tokens) in [(0.8, 48), (6.0, 108), (30.0, 2700), (100.0, 9000)] {
            assert_eq!(
                budget(Thinking::Default, Some(rate)),
                Some(tokens),
                "{rate}"
            );
        }
    }

    #[test]
    fn the_highest_level_has_no_budget() {
        assert_eq!(budget(Thinking::High, Some(6.0)), None);
    }
}
