//! The turn: ask the model, run its calls, and ask again until it answers.

use super::check::{self, Checker};
use super::compactor::Compactor;
use super::controls::Controls;
use super::conversation::Conversation;
use super::guard::{Guard, Situation, Verdict};
use super::halt::{Limit, TurnResult};
use super::intent::{self, Intent};
use super::warm_up::{BackgroundWarmUp, warm_prefix_now};
use super::{ask, calls, jobs, usage, work};
use crate::config::Mode;
use crate::event::{Card, Event, Status};
use crate::history::{Entry, Prompt, query};
use crate::model::ModelClient;
use crate::text;

/// How many of the changed files the last card names.
const MAX_CHANGED_NAMES: usize = 12;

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
        // A slash command means what it expands to. Otherwise attachments are not the user's words.
        let is_command = prompt.text.starts_with('/');
        let intent = intent::of(if is_command {
            prompt.for_model()
        } else {
            &prompt.text
        });
        let checker = Checker::for_prompt(&prompt.text, intent);
        self.begin(prompt).await?;
        let ending = self.work_on(intent, checker).await;
        jobs::review_new_files(&self.conversation.workspace, None, self.controls).await;
        self.show_changed_files();
        ending
    }

    /// Takes steps until the model has answered and its edits are checked.
    async fn work_on(&mut self, intent: Intent, mut checker: Checker) -> TurnResult {
        let mut guard = Guard::default();
        let most_requests = self.model.profile().max_turn_requests;
        for _ in 0..most_requests {
            let nudge = match self.step(intent, &mut guard).await? {
                Verdict::GoOn => continue,
                Verdict::Nudge(text) => text.into(),
                Verdict::Done => match checker
                    .review(self.conversation, self.model, self.controls)
                    .await?
                {
                    Some(failure) => failure,
                    None => return Ok(()),
                },
                Verdict::FalseClaim => {
                    self.controls
                        .frontend
                        .notice("No file was changed in this turn.");
                    return Ok(());
                }
                Verdict::GiveUp(halt) => return Err(halt),
            };
            self.conversation.record(Entry::Nudge { text: nudge })?;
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
    async fn step(&mut self, intent: Intent, guard: &mut Guard) -> TurnResult<Verdict> {
        self.conversation.follow_mcp_changes(self.controls).await?;
        let restriction = guard.take_restriction();
        let completion =
            ask::next_reply(&restriction, self.conversation, self.model, self.controls).await?;
        if completion.reply.calls.is_empty() {
            let entries = self.conversation.entries();
            let situation = Situation {
                intent,
                tools: &self.conversation.prefix().tools,
                mode: self.controls.mode.get(),
                is_guided: self.model.is_guided(),
                filled_window: usage::filled_window(&completion, self.model.window()),
                has_made_calls: query::calls(&entries[work::start_of_turn(entries)..])
                    .next()
                    .is_some(),
                may_have_changed_files: work::may_have_changed_files(entries),
                has_changed_files: work::has_changed_files(entries),
            };
            return Ok(guard.judge_answer(&completion, &situation));
        }
        for call in &completion.reply.calls {
            calls::answer(call, self.conversation, self.model, self.controls, guard).await?;
        }
        self.controls.check_cancel()?;
        if let Some(text) = self.controls.steering.take() {
            let joins_result = self.model.is_guided();
            self.conversation
                .record(Entry::Steering { text, joins_result })?;
            // The user has given the hint that a stuck model needs.
            *guard = Guard::default();
            return Ok(Verdict::GoOn);
        }
        Ok(guard.judge_calls())
    }

    /// Names the files that the turn really changed, whatever the model says.
    fn show_changed_files(&self) {
        let workspace = &self.conversation.workspace;
        let names: Vec<String> = work::changed_files(self.conversation.entries())
            .into_iter()
            .map(|path| text::code(&workspace.name_of(path)))
            .collect();
        if !names.is_empty() {
            self.controls.frontend.emit(Event::Card(Card {
                id: text::new_id(),
                title: format!("Changed {}", text::some_of(names, MAX_CHANGED_NAMES)),
                status: Status::Done,
                ..Card::default()
            }));
        }
    }

    /// Logs the prompt before anything can go wrong with the server, and then connects.
    async fn begin(&mut self, prompt: Prompt) -> TurnResult {
        let entries = self.conversation.entries();
        if !entries.iter().any(|entry| matches!(entry, Entry::User(_))) {
            let text = prompt.title();
            self.controls.frontend.emit(Event::Title { text });
        }
        let cwd = self.conversation.workspace.root.clone();
        if !query::folders(entries).any(|folder| folder == cwd) {
            self.conversation.record(Entry::Moved { cwd })?;
        }
        let has_images = !prompt.images.is_empty();
        self.conversation
            .record_settings(self.controls.mode.get())?;
        let project = &self.conversation.workspace.root;
        if self.controls.mode.get() != Mode::Plan
            && let Some(advice) =
                check::advice_for(&prompt.text, &self.model.profile().check, project)
        {
            self.conversation.record_note(&advice)?;
        }
        jobs::tell_of_ended(self.conversation, self.controls.frontend)?;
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
        self.model.connect(&caller).await?;
        warm_prefix_now(self.conversation, self.model, self.controls).await?;
        Ok(self.model.connect(&caller).await?)
    }
}
