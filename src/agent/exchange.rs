//! One request to the server, watched: it shows what is being waited for, and ends if the server is lost.

use std::time::{Duration, Instant};

use do_something_launcher::api::{self, Api};
use do_something_launcher::lease::{Grant, Loss, Update};
use do_something_launcher::protocol::Report;
use do_something_launcher::units::{size, time};
use serde_json::Value;
use tokio::time::{Interval, MissedTickBehavior, interval_at};

use crate::event::Wait;
use crate::model::chat::assemble::Assembler;
use crate::model::chat::stream::Stream;
use crate::model::fault::Fault;
use crate::model::{Piece, Prefill};

const NOTICEABLE: Duration = Duration::from_secs(1);

pub struct Exchange<'a> {
    api: Api,
    grant: Option<Grant>,
    wait: &'a Wait<'a>,
    stall: Duration,
    ticks: Interval,
    phase: Phase,
    /// When the phase began, and when the server last showed life.
    since: Instant,
    heard: Instant,
}

enum Phase {
    Sent,
    /// The supervisor has said what the request waits for.
    Explained,
    Prefill(Prefill, Instant),
    Streaming,
    Calling(String, usize),
}

impl<'a> Exchange<'a> {
    pub fn new(api: Api, grant: Option<Grant>, wait: &'a Wait<'a>, stall: Duration) -> Self {
        let mut ticks = interval_at(tokio::time::Instant::now() + NOTICEABLE, NOTICEABLE);
        ticks.set_missed_tick_behavior(MissedTickBehavior::Delay);
        Self {
            api,
            grant,
            wait,
            stall,
            ticks,
            phase: Phase::Sent,
            since: Instant::now(),
            heard: Instant::now(),
        }
    }

    /// Streams the reply into the assembler. `show` gets its text and reasoning.
    pub async fn run(
        &mut self,
        route: &str,
        mut body: Value,
        assembler: &mut Assembler,
        show: &mut (impl FnMut(Piece) + Send),
    ) -> Result<(), Fault> {
        if let Some(slot) = self
            .grant
            .as_ref()
            .and_then(|grant| grant.slot.pin)
            .filter(|_| body.get("id_slot").is_none())
        {
            body["id_slot"] = slot.into();
        }
        let api = self.api.clone();
        let mut stream = self.watch(Stream::open(&api, route, &body)).await?;
        drop(body);
        loop {
            let mut pieces = Vec::new();
            let frames = self
                .watch(stream.advance(assembler, &mut |piece| pieces.push(piece)))
                .await;
            for piece in pieces {
                self.enter(&piece);
                show(piece);
            }
            match frames? {
                None => break,
                // A comment line shows that the server lives, not that the request moves.
                Some(0) => {}
                Some(_) => {
                    self.heard = Instant::now();
                    if let Some(grant) = &mut self.grant {
                        grant.beat().await;
                    }
                }
            }
        }
        self.close_phase();
        Ok(())
    }

    /// Tells the supervisor that the slot now holds this thread.
    pub async fn done(mut self, thread: String, cached: Option<u64>) {
        if let Some(grant) = &mut self.grant {
            grant.done(Report { thread, cached }).await;
        }
    }

    /// The supervisor knows why a connection broke, and the next request must not overtake that news.
    pub async fn explain(&mut self, fault: Fault) -> Fault {
        let (Fault::Broken(_), Some(grant)) = (&fault, &mut self.grant) else {
            return fault;
        };
        let lost = async {
            loop {
                match grant.news().await {
                    Ok(Update::Note(text)) => self.wait.frontend.notice(&text),
                    Ok(Update::Progress(_)) => {}
                    Err(loss) => return fault_of(loss),
                }
            }
        };
        tokio::time::timeout(NOTICEABLE, lost)
            .await
            .unwrap_or(fault)
    }

    async fn watch<T>(&mut self, step: impl Future<Output = Result<T, Fault>>) -> Result<T, Fault> {
        let mut step = std::pin::pin!(step);
        loop {
            let managed = self.grant.is_some();
            tokio::select! {
                biased;
                _ = self.ticks.tick() => self.show_wait(),
                outcome = &mut step => return outcome,
                Some(news) = futures::future::OptionFuture::from(self.grant.as_mut().map(Grant::news)) => match news {
                    Ok(Update::Note(text)) => self.wait.frontend.notice(&text),
                    Ok(Update::Progress(text)) => {
                        self.phase = Phase::Explained;
                        self.wait.show(text);
                    }
                    Err(loss) => {
                        self.grant = None;
                        return Err(fault_of(loss));
                    }
                },
            }
            // Someone else's server is never signalled, but one that answers nothing at all is not waited for.
            if !managed && self.heard.elapsed() > self.stall {
                tokio::select! {
                    outcome = &mut step => return outcome,
                    answer = self.api.get("models", self.stall.max(api::QUICK)) => match answer {
                        Ok(_) => self.heard = Instant::now(),
                        Err(_) => return Err(Fault::Broken("the server has stopped answering".into())),
                    },
                }
            }
        }
    }

    fn enter(&mut self, piece: &Piece) {
        let next = match piece {
            Piece::Prefill(progress) => Phase::Prefill(*progress, Instant::now()),
            Piece::Calling(name, bytes) => Phase::Calling(name.clone(), *bytes),
            Piece::Text(_) | Piece::Thought(_) => Phase::Streaming,
        };
        if !matches!(next, Phase::Prefill(..))
            && std::mem::discriminant(&next) != std::mem::discriminant(&self.phase)
        {
            self.close_phase();
        }
        self.phase = next;
        if matches!(self.phase, Phase::Prefill(..)) {
            self.show_wait();
        }
    }

    fn close_phase(&mut self) {
        let took = time(self.since.elapsed());
        self.wait.finish(|| match &self.phase {
            Phase::Prefill(progress, _) if self.since.elapsed() >= NOTICEABLE => {
                format!(
                    "Read {} tokens of prompt in {took}",
                    progress.total.saturating_sub(progress.cache)
                )
            }
            Phase::Calling(..) => format!("Wrote a tool call in {took}"),
            _ => "The model is ready".into(),
        });
        self.since = Instant::now();
    }

    fn show_wait(&self) {
        let waited = self.since.elapsed();
        self.wait.show(match &self.phase {
            Phase::Prefill(progress, at) if waited >= NOTICEABLE => {
                let [done, all] =
                    [progress.processed, progress.total].map(|tokens| tokens.saturating_sub(progress.cache));
                let left = progress.time_ms / 1000.0 * all.saturating_sub(done) as f64 / done as f64;
                let left = Duration::try_from_secs_f64(left)
                    .map(|left| format!(", about {} left", time(left.saturating_sub(at.elapsed()))));
                format!(
                    "Reading the prompt: {}% of {all} tokens{}",
                    done.saturating_mul(100) / all.max(1),
                    left.unwrap_or_default()
                )
            }
            Phase::Calling(name, bytes) if waited >= 2 * NOTICEABLE => {
                format!(
                    "Writing a call{} ({})",
                    if name.is_empty() { String::new() } else { format!(" to {}", crate::text::code(name)) },
                    size(*bytes as u64)
                )
            }
            Phase::Sent if waited >= 2 * NOTICEABLE => format!(
                "Waiting for the server, which is loading, reading or busy with another request ({})",
                time(waited)
            ),
            _ => return,
        });
    }
}

fn fault_of(loss: Loss) -> Fault {
    match loss {
        Loss::Passing(reason) => Fault::Broken(reason),
        Loss::Lasting(why) => Fault::Fatal(why),
    }
}
