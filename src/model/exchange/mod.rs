//! One attempt at a request. It shows what is being waited for, and ends if the server is lost.

mod phase;

use std::time::{Duration, Instant};

use do_something_launcher::api::{self, Api};
use do_something_launcher::lease::{Grant, Loss, Update};
use do_something_launcher::protocol::Report;
use do_something_launcher::units::time;
use serde_json::Value;
use tokio::time::{Interval, MissedTickBehavior, interval_at, timeout};

use self::phase::{NOTICEABLE, PhaseCard};
use super::fault::Fault;
use super::message::Piece;
use super::wire::stream::{Advance, FrameReader, Stream};
use crate::event::Wait;

/// Some servers send a call only once it is whole, so a long silence may still be work.
const STALLS_IN_A_REPLY: u32 = 10;

pub struct Exchange<'a> {
    api: Api,
    grant: Option<Grant>,
    wait: &'a Wait<'a>,
    card: PhaseCard<'a>,
    ticks: Interval,
    /// How long someone else's server may be silent before it is checked.
    stall: Duration,
    /// When the server last showed life.
    heard: Instant,
    /// When the reply last grew, once it has begun.
    last_piece: Option<Instant>,
}

impl<'a> Exchange<'a> {
    pub fn new(api: Api, grant: Option<Grant>, wait: &'a Wait<'a>, stall: Duration) -> Self {
        let mut ticks = interval_at(tokio::time::Instant::now() + NOTICEABLE, NOTICEABLE);
        ticks.set_missed_tick_behavior(MissedTickBehavior::Delay);
        Self {
            api,
            grant,
            wait,
            card: PhaseCard::new(wait),
            ticks,
            stall,
            heard: Instant::now(),
            last_piece: None,
        }
    }

    /// Has the card show how much of a thinking budget is spent.
    pub fn show_thinking(&mut self, budget: Option<u64>) {
        self.card.thinking_budget = budget;
    }

    /// Has the card's progress move from the start, at this many tokens a second.
    pub fn expect_prefill_rate(&mut self, rate: Option<f64>) {
        self.card.prefill_rate = rate;
    }

    /// The slot that the supervisor wants the request to name.
    pub fn pinned_slot(&self) -> Option<u64> {
        self.grant.as_ref()?.slot.pin.map(Into::into)
    }

    /// Sends the body, and streams the reply into the reader. `show` gets each piece of it.
    pub async fn run(
        &mut self,
        route: &str,
        body: Value,
        reader: &mut impl FrameReader,
        show: &mut (impl FnMut(Piece) + Send),
    ) -> Result<(), Fault> {
        let api = self.api.clone();
        let mut stream = self.watch(Stream::open(&api, route, &body)).await?;
        // A body with an image is large, and the reply may take minutes.
        drop(body);
        loop {
            let mut pieces = Vec::new();
            let mut collect = |piece| pieces.push(piece);
            let advance = self.watch(stream.advance(reader, &mut collect)).await;
            for piece in pieces {
                if !matches!(piece, Piece::Prefill(_)) {
                    self.last_piece = Some(Instant::now());
                }
                self.card.note(&piece);
                show(piece);
            }
            match advance? {
                Advance::Ended => break,
                Advance::KeptAlive => {}
                Advance::Moved => self.note_progress().await,
            }
        }
        self.card.close();
        Ok(())
    }

    async fn note_progress(&mut self) {
        self.heard = Instant::now();
        self.last_piece = self.last_piece.and(Some(self.heard));
        if let Some(grant) = &mut self.grant {
            grant.beat().await;
        }
    }

    /// Tells the supervisor that the slot now holds this thread's prompt.
    pub async fn done(mut self, thread: &str, cached: Option<u64>) {
        if let Some(grant) = &mut self.grant {
            let thread = thread.to_owned();
            grant.done(Report { thread, cached }).await;
        }
    }

    /// Waits briefly for the supervisor to say why a connection broke.
    /// The next request must not overtake that news.
    pub async fn explain(&mut self, fault: Fault) -> Fault {
        let (Fault::Broken(_), Some(grant)) = (&fault, &mut self.grant) else {
            return fault;
        };
        timeout(NOTICEABLE, await_loss(grant, self.wait))
            .await
            .unwrap_or(fault)
    }

    /// Runs one step of the request, and meanwhile keeps the card fresh and hears the supervisor.
    async fn watch<T>(&mut self, step: impl Future<Output = Result<T, Fault>>) -> Result<T, Fault> {
        let mut step = std::pin::pin!(step);
        loop {
            tokio::select! {
                biased;
                _ = self.ticks.tick() => self.card.refresh(),
                result = &mut step => return result,
                news = news_from(&mut self.grant) => self.take_news(news)?,
            }
            // The supervisor watches the managed server. Someone else's is ours to check.
            if self.grant.is_none() && self.heard.elapsed() > self.stall {
                tokio::select! {
                    result = &mut step => return result,
                    alive = self.check_alive() => alive?,
                }
            }
        }
    }

    fn take_news(&mut self, news: Result<Update, Loss>) -> Result<(), Fault> {
        match news {
            Ok(Update::Note(text)) => self.wait.frontend.notice(&text),
            Ok(Update::Progress(text)) => self.card.explain(text),
            Err(loss) => {
                self.grant = None;
                return Err(fault_of(loss));
            }
        }
        Ok(())
    }

    /// A slow server is waited for. One that answers nothing at all is not, and neither is a reply
    /// that has stopped for good.
    async fn check_alive(&mut self) -> Result<(), Fault> {
        if let Some(silence) = self.last_piece.map(|last| last.elapsed()) {
            let news = format!("sent nothing for {}", time(silence));
            if silence > self.stall * STALLS_IN_A_REPLY {
                return Err(Fault::Broken(format!(
                    "the server {news} in the middle of a reply"
                )));
            }
            self.card.explain(format!("The server has {news}"));
        }
        let patience = self.stall.max(api::QUICK);
        if self.api.get("models", patience).await.is_err() {
            return Err(Fault::Broken("the server has stopped answering".into()));
        }
        self.heard = Instant::now();
        Ok(())
    }
}

/// The supervisor's next word. With no grant, none ever comes.
async fn news_from(grant: &mut Option<Grant>) -> Result<Update, Loss> {
    match grant {
        Some(grant) => grant.news().await,
        None => std::future::pending().await,
    }
}

async fn await_loss(grant: &mut Grant, wait: &Wait<'_>) -> Fault {
    loop {
        match grant.news().await {
            Ok(Update::Note(text)) => wait.frontend.notice(&text),
            Ok(Update::Progress(_)) => {}
            Err(loss) => return fault_of(loss),
        }
    }
}

fn fault_of(loss: Loss) -> Fault {
    match loss {
        Loss::Passing(reason) => Fault::SlotLost(reason),
        Loss::Lasting(why) => Fault::Fatal(why),
    }
}
