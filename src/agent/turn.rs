//! The turn: ask the model, run its calls, and ask again until it answers.

use super::compactor::Compactor;
use super::controls::Controls;
use super::conversation::Conversation;
use super::guard::{Guard, Verdict};
use super::halt::{Limit, TurnResult};
use super::warm_up::BackgroundWarmUp;
use super::{ask, calls, usage};
use crate::event::Event;
use crate::history::{Entry, Prompt};
use crate::model::ModelClient;

pub struct Turn<'a> {
    conversation: &'a mut Conversation,
    model: &'a mut ModelClient,
    controls: &'a Controls<'a>,
    warm_up: &'a BackgroundWarmUp,
}

impl<'a> Turn<'a> {
    pub fn new(
        conversation: &'a mut Conversation,
        model: &'a mut ModelClient,
        controls: &'a Controls<'a>,
        warm_up: &'a BackgroundWarmUp,
    ) -> Self {
        Self {
            conversation,
            model,
            controls,
            warm_up,
        }
    }

    pub async fn run(mut self, prompt: Prompt) -> TurnResult {
        self.begin(prompt).await?;
        let mut guard = Guard::default();
        let most_requests = self.model.profile().max_turn_requests;
        for _ in 0..most_requests {
            match self.step(&mut guard).await? {
                Verdict::GoOn => {}
                Verdict::Nudge(text) => {
                    self.conversation
                        .record(Entry::Nudge { text: text.into() })?;
                }
                Verdict::Done => return Ok(()),
                Verdict::GiveUp(halt) => return Err(halt),
            }
        }
        Err(Limit::Requests(most_requests).into())
    }

    /// Has the model summarise the whole conversation, as `/compact` asks.
    pub async fn compact(mut self) -> TurnResult {
        self.get_ready().await?;
        Compactor::new(self.conversation, self.model, self.controls)
            .summarise_all()
            .await
    }

    /// Asks the model once, and runs the calls in its reply.
    async fn step(&mut self, guard: &mut Guard) -> TurnResult<Verdict> {
        let completion = ask::next_reply(self.conversation, self.model, self.controls).await?;
        if completion.reply.calls.is_empty() {
            let filled_window = usage::filled_window(&completion, self.model.window());
            return Ok(guard.judge_answer(&completion, self.controls.mode.get(), filled_window));
        }
        for call in &completion.reply.calls {
            calls::answer(call, self.conversation, self.model, self.controls, guard).await?;
        }
        self.controls.check_cancel()?;
        Ok(guard.judge_calls())
    }

    /// Logs the prompt before anything can go wrong with the server, and then connects.
    async fn begin(&mut self, prompt: Prompt) -> TurnResult {
        let entries = self.conversation.entries();
        if !entries.iter().any(|entry| matches!(entry, Entry::User(_))) {
            let text = prompt.title();
            self.controls.frontend.emit(Event::Title { text });
        }
        let has_images = !prompt.images.is_empty();
        self.conversation
            .record_settings(self.controls.mode.get())?;
        self.conversation.record(Entry::User(prompt))?;
        self.get_ready().await?;
        if has_images && !self.model.sees_images() {
            self.controls.frontend.notice(
                "This model takes no images, so it was only told that there is one. \
                 If it does, set `supports_vision`.",
            );
        }
        Ok(())
    }

    async fn get_ready(&mut self) -> TurnResult {
        self.model.allow_server_start();
        self.conversation.settle_prefix(self.controls).await?;
        self.warm_up.join(self.controls).await?;
        let caller = self.controls.caller(self.conversation.thread());
        Ok(self.model.connect(&caller).await?)
    }
}
