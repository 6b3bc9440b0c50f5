//! What a request is waiting for, shown on a card when the wait is long enough to notice.

use std::mem::discriminant;
use std::time::{Duration, Instant};

use do_something_launcher::units::{size, time};

use crate::event::Wait;
use crate::model::message::{Piece, Prefill};
use crate::text;

pub const NOTICEABLE: Duration = Duration::from_secs(1);
/// Waits that are usually short get a card only after this long.
const UNUSUAL: Duration = Duration::from_secs(2);

const LONG_THOUGHT: Duration = Duration::from_secs(8);

enum Phase {
    Sent,
    /// The supervisor has said what the request waits for.
    Explained,
    Prefill {
        progress: Prefill,
        reported: Instant,
    },
    /// A server sends about one token in each piece.
    Thinking {
        tokens: u64,
    },
    Streaming,
    Calling {
        tool: String,
        bytes: usize,
    },
}

pub struct PhaseCard<'a> {
    wait: &'a Wait<'a>,
    phase: Phase,
    began: Instant,
    pub thinking_budget: Option<u64>,
    /// Tokens a second, as last measured.
    pub prefill_rate: Option<f64>,
}

impl<'a> PhaseCard<'a> {
    pub fn new(wait: &'a Wait<'a>) -> Self {
        Self {
            wait,
            phase: Phase::Sent,
            began: Instant::now(),
            thinking_budget: None,
            prefill_rate: None,
        }
    }

    /// Shows the supervisor's own account of the wait.
    pub fn explain(&mut self, text: String) {
        self.phase = Phase::Explained;
        self.wait.show(text);
    }

    /// Moves to the phase that a piece of the reply belongs to.
    pub fn note(&mut self, piece: &Piece) {
        match piece {
            Piece::Prefill(progress) => {
                self.phase = Phase::Prefill {
                    progress: *progress,
                    reported: Instant::now(),
                };
                self.refresh();
            }
            Piece::Calling(tool, bytes) => self.enter(Phase::Calling {
                tool: tool.clone(),
                bytes: *bytes,
            }),
            Piece::Thought(_) => match &mut self.phase {
                Phase::Thinking { tokens } => *tokens += 1,
                _ => self.enter(Phase::Thinking { tokens: 1 }),
            },
            Piece::Text(_) => self.enter(Phase::Streaming),
        }
    }

    fn enter(&mut self, next: Phase) {
        if discriminant(&next) != discriminant(&self.phase) {
            self.close();
        }
        self.phase = next;
    }

    /// Closes the card, if one is open, with what was waited for.
    pub fn close(&mut self) {
        let waited = self.began.elapsed();
        self.wait.finish(|| match &self.phase {
            Phase::Prefill { progress, .. } if waited >= NOTICEABLE => {
                let tokens = progress.total.saturating_sub(progress.cache);
                format!("Read {tokens} tokens of prompt in {}", time(waited))
            }
            Phase::Calling { .. } => format!("Wrote a tool call in {}", time(waited)),
            Phase::Thinking { .. } => format!("Thought for {}", time(waited)),
            _ => "The model is ready".into(),
        });
        self.began = Instant::now();
    }

    /// Opens or updates the card.
    pub fn refresh(&self) {
        let waited = self.began.elapsed();
        let title = match &self.phase {
            Phase::Prefill { progress, reported } if waited >= NOTICEABLE => {
                prefill_title(progress, reported.elapsed(), self.prefill_rate)
            }
            Phase::Calling { tool, bytes } if waited >= UNUSUAL => calling_title(tool, *bytes),
            Phase::Thinking { tokens } if waited >= LONG_THOUGHT => match self.thinking_budget {
                Some(budget) => thinking_title(*tokens, budget),
                None => return,
            },
            Phase::Sent if waited >= UNUSUAL => format!(
                "Waiting for the server, which is loading, reading or busy with another \
                 request ({})",
                time(waited)
            ),
            _ => return,
        };
        self.wait.show(title);
    }
}

/// `age` is the time since the server reported this progress. It does so only after each batch,
/// which can take half a minute, so the progress in between is worked out from the rate.
fn prefill_title(progress: &Prefill, age: Duration, known_rate: Option<f64>) -> String {
    let reported = progress.processed.saturating_sub(progress.cache) as f64;
    let total = progress.total.saturating_sub(progress.cache);
    let measured_rate = reported * 1000.0 / progress.time_ms;
    let mut rates = [Some(measured_rate), known_rate].into_iter().flatten();
    let Some(rate) = rates.find(|rate| rate.is_normal()) else {
        return format!(
            "Reading the prompt: 0% of {total} tokens, for {}",
            time(age)
        );
    };
    let done = (reported + rate * age.as_secs_f64()).min(total as f64);
    // An estimate must not claim that the wait is over.
    let percent = ((done * 100.0) as u64 / total.max(1)).min(99);
    let left = Duration::try_from_secs_f64((total as f64 - done) / rate).unwrap_or_default();
    format!(
        "Reading the prompt: {percent}% of {total} tokens, about {} left",
        time(left)
    )
}

/// It moves in quarters, because each change interrupts the streaming text in a terminal.
fn thinking_title(tokens: u64, budget: u64) -> String {
    let percent = (tokens * 4 / budget).min(4) * 25;
    format!("Thinking: {percent}% of at most {budget} tokens")
}

fn calling_title(tool: &str, bytes: usize) -> String {
    let written = size(bytes as u64);
    if tool.is_empty() {
        format!("Writing a call ({written})")
    } else {
        format!("Writing a call to {} ({written})", text::code(tool))
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    fn title_after_ten_seconds(processed: u64, time_ms: f64, known_rate: Option<f64>) -> String {
        let progress = Prefill {
            total: 1000,
            cache: 0,
            processed,
            time_ms,
        };
        prefill_title(&progress, Duration::from_secs(10), known_rate)
    }

    #[test]
    fn progress_moves_by_the_known_rate_before_the_first_batch_ends() {
        let expected = "Reading the prompt: 20% of 1000 tokens, about 40 s left";
        assert_eq!(title_after_ten_seconds(0, 0.0, Some(20.0)), expected);
    }

    #[test]
    fn this_requests_own_rate_comes_first() {
        let expected = "Reading the prompt: 60% of 1000 tokens, about 40 s left";
        assert_eq!(title_after_ten_seconds(500, 50_000.0, Some(20.0)), expected);
    }

    #[test]
    fn without_any_rate_the_time_moves() {
        let expected = "Reading the prompt: 0% of 1000 tokens, for 10 s";
        assert_eq!(title_after_ten_seconds(0, 0.0, None), expected);
    }
}
