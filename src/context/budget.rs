//! How full the window is: the server's last count, plus an estimate for what was added since.

use std::sync::Mutex;

use super::weight::{self, BYTES_PER_TOKEN};
use crate::history::{Entry, View, query, transcript};
use crate::model::Message;

/// The least room, in tokens, in which a model can still say something.
pub const LEAST_REPLY: u64 = 200;
const LARGEST_RESULT: usize = 64 << 10;
const SMALLEST_RESULT: usize = 600;

/// The most tokens that a prompt may take. The rest of the window is kept free for the reply.
pub fn prompt_limit(window: u64) -> u64 {
    window - reply_reserve(window)
}

pub fn reply_reserve(window: u64) -> u64 {
    (window / 5).clamp(512, 8192).min(window / 2)
}

/// What the server's counts have taught about this conversation.
#[derive(Clone, Copy)]
pub struct Calibration {
    last_count: Option<Count>,
    tokens_per_byte: f64,
}

/// A history that the server has counted.
#[derive(Clone, Copy)]
struct Count {
    epoch: usize,
    weight: usize,
    tokens: u64,
}

impl Default for Calibration {
    fn default() -> Self {
        Self {
            last_count: None,
            tokens_per_byte: 1.0 / BYTES_PER_TOKEN as f64,
        }
    }
}

/// The size of the next request, in tokens.
pub struct Estimate {
    pub likely: u64,
    /// What it comes to if every new byte is a token.
    pub at_most: u64,
}

/// Measures one state of a conversation.
pub struct Budget<'a> {
    pub entries: &'a [Entry],
    pub prefix_weight: usize,
    pub calibration: Calibration,
    /// Keeps the weight of the messages, which takes a pass over the whole history to find.
    pub cache: &'a WeightCache,
}

/// The length of the log when its messages were last weighed, and their weight.
#[derive(Default)]
pub struct WeightCache(Mutex<Option<(usize, usize)>>);

impl Budget<'_> {
    pub fn to_tokens(&self, weight: usize) -> u64 {
        (weight as f64 * self.calibration.tokens_per_byte) as u64
    }

    pub fn to_weight(&self, tokens: u64) -> usize {
        (tokens as f64 / self.calibration.tokens_per_byte) as usize
    }

    /// The weight of the next request.
    pub fn weight(&self) -> usize {
        let mut cached = self.cache.0.lock().unwrap();
        // The log only grows, so its length names its state.
        let messages = match *cached {
            Some((length, weight)) if length == self.entries.len() => weight,
            _ => weight::of_messages(&transcript::messages(self.entries)),
        };
        *cached = Some((self.entries.len(), messages));
        self.prefix_weight + messages
    }

    /// The weight of a request with these messages.
    pub fn weight_with(&self, messages: &[Message]) -> usize {
        self.prefix_weight + weight::of_messages(messages)
    }

    /// The tokens that the next request would take under another view of the log.
    pub fn tokens_in(&self, view: View) -> u64 {
        self.to_tokens(self.weight_with(&transcript::messages_in(view, self.entries)))
    }

    pub fn estimate(&self) -> Estimate {
        let weight = self.weight();
        let (counted, uncounted_weight) = match self.calibration.last_count {
            Some(count) if count.epoch == query::epoch(self.entries) && count.weight <= weight => {
                (count.tokens, weight - count.weight)
            }
            _ => (0, weight),
        };
        Estimate {
            likely: counted + self.to_tokens(uncounted_weight),
            at_most: counted + uncounted_weight as u64,
        }
    }

    /// The likely size of the next request, in tokens.
    pub fn used(&self) -> u64 {
        self.estimate().likely
    }

    /// The calibration that follows from the history, as it stands, being this many tokens.
    pub fn calibrated(&self, tokens: u64) -> Calibration {
        let weight = self.weight();
        Calibration {
            last_count: Some(Count {
                epoch: query::epoch(self.entries),
                weight,
                tokens,
            }),
            tokens_per_byte: (tokens as f64 / weight as f64).clamp(0.25, 1.0),
        }
    }

    /// The most bytes for the next tool result.
    /// It is half of the room that is left, but never too little to work with.
    pub fn result_limit(&self, window: Option<u64>) -> usize {
        let Some(window) = window else {
            return LARGEST_RESULT / 2;
        };
        let free_tokens = prompt_limit(window).saturating_sub(self.used());
        let half_of_free = free_tokens as usize * BYTES_PER_TOKEN / 2;
        // The results of one reply share a quarter of the window, as no compaction can part them.
        let quarter_window = window as usize * BYTES_PER_TOKEN / 4;
        let guaranteed = quarter_window.saturating_sub(self.weight_since_reply());
        half_of_free
            .max(guaranteed)
            .clamp(SMALLEST_RESULT, LARGEST_RESULT)
    }

    fn weight_since_reply(&self) -> usize {
        let newest_first = self.entries.iter().rev();
        newest_first
            .take_while(|entry| !matches!(entry, Entry::Reply(_)))
            .map(weight::of_entry)
            .sum()
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    fn note(bytes: usize) -> Entry {
        let text = "x".repeat(bytes);
        Entry::Nudge { text }
    }

    fn budget(entries: &[Entry], calibration: Calibration) -> Budget<'_> {
        Budget {
            entries,
            prefix_weight: 0,
            calibration,
            cache: Box::leak(Box::default()),
        }
    }

    #[test]
    fn the_reserve_is_a_fifth_within_its_bounds() {
        let table = [(512, 256), (2048, 512), (10_000, 2000), (262_144, 8192)];
        for (window, reserve) in table {
            assert_eq!(reply_reserve(window), reserve, "window {window}");
        }
    }

    #[test]
    fn the_servers_count_replaces_the_estimate() {
        let entries = [note(2970)];
        let uncounted = budget(&entries, Calibration::default());
        assert_eq!(uncounted.used(), 1000);
        assert_eq!(budget(&entries, uncounted.calibrated(1500)).used(), 1500);
    }

    #[test]
    fn a_count_from_before_a_rewrite_is_not_added_to() {
        let mut entries = vec![note(2970)];
        let calibration = budget(&entries, Calibration::default()).calibrated(9000);
        entries.push(Entry::Pruned { before: 0 });
        assert_eq!(budget(&entries, calibration).used(), 3000);
    }

    #[test]
    fn a_result_gets_some_room_even_in_a_full_window() {
        let entries = [note(100_000)];
        let full = budget(&entries, Calibration::default());
        assert_eq!(full.result_limit(Some(4096)), SMALLEST_RESULT);
    }
}
