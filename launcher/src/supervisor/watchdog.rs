//! When to doubt the server: a request without progress, a wake from sleep, or a stall that only other tools meet.

use std::sync::Arc;
use std::sync::atomic::{AtomicBool, Ordering};
use std::time::{Duration, Instant, SystemTime};

use super::board::Board;
use crate::probe::{Probe, Verdict};
use crate::protocol::Reply;

const TICK: Duration = Duration::from_secs(1);
/// A tick that the wall clock saw take this long means that the machine slept.
const SLEPT: Duration = Duration::from_secs(10);

/// Ends, saying how, only when the server is dead. Sets `disturbed` when a probe has replaced a slot's prompt.
pub async fn watch(
    board: Arc<Board>,
    mut probe: Probe,
    router: bool,
    disturbed: Arc<AtomicBool>,
) -> &'static str {
    let (mut checked, mut work, mut work_since) =
        (Instant::now(), Some(Vec::new()), Instant::now());
    loop {
        let before = SystemTime::now();
        tokio::time::sleep(TICK).await;
        let woke = before.elapsed().is_ok_and(|gap| gap > SLEPT);
        if !woke && checked.elapsed() < probe.stall {
            continue;
        }
        let oldest = board
            .lock()
            .granted
            .iter()
            .min_by_key(|ticket| ticket.beat)
            .map(|ticket| (ticket.beat, ticket.need.model.clone()));
        let silence = match oldest {
            Some((beat, _)) if beat.elapsed() < probe.stall => continue,
            Some((beat, model)) => {
                probe.model = model.filter(|_| router);
                beat.elapsed()
            }
            None => {
                // Nobody told us of a request, but `serve` has other users: look without touching the slot.
                let (seen, started) = (
                    std::mem::replace(&mut work, probe.work().await),
                    Instant::now(),
                );
                checked = started;
                if work
                    .as_ref()
                    .is_some_and(|busy| busy.is_empty() || work != seen)
                {
                    work_since = started;
                    if !woke {
                        continue;
                    }
                }
                probe.model = None;
                work_since.elapsed()
            }
        };
        let started = Instant::now();
        let verdict = probe.examine(silence).await;
        checked = Instant::now();
        let mut state = board.lock();
        let stalled = |beat: Instant| started.saturating_duration_since(beat) >= probe.stall;
        match verdict {
            Verdict::Dead(_) if state.granted.iter().any(|ticket| ticket.beat > started) => {}
            Verdict::Dead(how) => return how,
            Verdict::Busy => {
                let waiting = state
                    .granted
                    .iter_mut()
                    .filter(|ticket| stalled(ticket.beat));
                waiting.for_each(|ticket| {
                    ticket.tell("llama-server is slow, not stuck: it is still computing")
                });
            }
            Verdict::Answers => {
                disturbed.store(true, Ordering::Relaxed);
                // The server is free, so the request went astray or its agent is suspended.
                state.revoke(
                    &Reply::Lost {
                        reason: "The request made no progress".into(),
                    },
                    |ticket| stalled(ticket.beat),
                );
                drop(state);
                board.change(|_| {});
            }
        }
    }
}
