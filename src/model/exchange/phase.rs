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
}

impl<'a> PhaseCard<'a> {
    pub fn new(wait: &'a Wait<'a>) -> Self {
        Self {
            wait,
            phase: Phase::Sent,
            began: Instant::now(),
            thinking_budget: None,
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
                prefill_title(progress, reported.elapsed())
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

/// `age` is the time since the server reported this progress.
fn prefill_title(progress: &Prefill, age: Duration) -> String {
    let done = progress.processed.saturating_sub(progress.cache);
    let total = progress.total.saturating_sub(progress.cache);
    let percent = done.saturating_mul(100) / total.max(1);
    let mut title = format!("Reading the prompt: {percent}% of {total} tokens");
    let seconds_per_token = progress.time_ms / 1000.0 / done as f64;
    let seconds_left = seconds_per_token * total.saturating_sub(done) as f64;
    // Before the first token there is no rate, and so no estimate.
    if let Ok(left) = Duration::try_from_secs_f64(seconds_left) {
        title += &format!(", about {} left", time(left.saturating_sub(age)));
    }
    title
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
