//! The turn: it logs the prompt, makes one attempt or several, and says what came of them.

use std::collections::BTreeSet;
use std::time::Instant;

use super::check::Check;
use super::compactor::Compactor;
use super::controls::Controls;
use super::conversation::Conversation;
use super::halt::TurnResult;
use super::input::Input;
use super::jobs::JobWatch;
use super::observer::Observers;
use super::outcome::Outcome;
use super::surroundings::Surroundings;
use super::warm_up::{BackgroundWarmUp, warm_prefix_now};
use super::{attempts, goal, hooks, project_servers};
use crate::event::Event;
use crate::history::{Entry, Goal, query};
use crate::model::ModelClient;
use crate::tools::EditRule;

/// Picks the further observers, once it is known what model answers.
pub type ChooseObservers = fn(&Turn<'_>) -> Observers;

pub struct Turn<'a> {
    pub conversation: &'a mut Conversation,
    pub model: &'a mut ModelClient,
    pub controls: Controls<'a>,
    pub(super) warm_up: &'a BackgroundWarmUp,
    /// The user's own words, unless they are a command's or come with attachments.
    pub words: Option<String>,
    pub goal: Option<Goal>,
    pub check: Check,
    pub edit_rules: &'static [EditRule],
    pub attempt: Attempt,
    /// The line of the log at which the turn began.
    pub first_line: usize,
    /// The wait for the server comes before this.
    pub(super) first_attempt_began: Option<Instant>,
    pub(super) answer: Option<String>,
    /// The files that were to be taken back, and were not.
    pub(super) left_alone: BTreeSet<String>,
}

/// One try at the user's request. A turn may take it back, and make another.
#[derive(Default)]
pub struct Attempt {
    /// Counted from 1.
    pub number: u32,
    /// The line of the log at which it began.
    pub first_line: usize,
    /// Another attempt would follow, if this one were given up.
    pub has_successor: bool,
    /// Why the attempt before it did not count.
    pub last_setback: Option<String>,
}

impl<'a> Turn<'a> {
    pub fn new(
        conversation: &'a mut Conversation,
        model: &'a mut ModelClient,
        controls: &Controls<'a>,
        warm_up: &'a BackgroundWarmUp,
    ) -> Self {
        Self {
            check: Check::of(&model.profile().check, conversation),
            first_line: conversation.entries().len(),
            controls: controls.for_part_of_work(),
            conversation,
            model,
            warm_up,
            words: None,
            goal: None,
            edit_rules: &[],
            attempt: Attempt::default(),
            first_attempt_began: None,
            answer: None,
            left_alone: BTreeSet::new(),
        }
    }

    /// What the model has last answered in this attempt.
    pub fn answer(&self) -> &str {
        self.answer.as_deref().unwrap_or_default()
    }

    /// The outcome holds however the turn has ended.
    pub async fn run(mut self, input: Input, choose: ChooseObservers) -> (TurnResult, Outcome) {
        let mut observers: Observers = vec![Box::new(JobWatch), Box::new(Surroundings)];
        let ending = self.work(input, &mut observers, choose).await;
        for observer in &mut observers {
            observer.after_turn(&mut self).await;
        }
        let outcome = Outcome::of(&self, &ending);
        // A turn that never reached the model has said why, and has nothing else to report.
        if outcome.attempts > 0 {
            self.controls
                .frontend
                .emit(Event::Card(outcome.card(&self.check)));
        }
        (ending, outcome)
    }

    async fn work(
        &mut self,
        mut input: Input,
        observers: &mut Observers,
        choose: ChooseObservers,
    ) -> TurnResult {
        for observer in observers.iter_mut() {
            observer.before_turn(self).await?;
        }
        if !hooks::admit_prompt(self, &input.prompt.text).await? {
            return Ok(());
        }
        let tasks = std::mem::take(&mut input.tasks);
        self.begin(input)?;
        match self.goal {
            None if !tasks.is_empty() => {
                self.get_ready().await?;
                self.answer_by_tasks(tasks).await
            }
            Some(limits) => goal::pursue(self, limits, observers, choose).await,
            None => {
                self.get_ready().await?;
                observers.extend(choose(self));
                attempts::keep_the_best(self, observers).await
            }
        }
    }

    /// Has the model summarise the whole conversation, as `/compact` asks.
    pub async fn compact(mut self, focus: &str) -> TurnResult {
        self.get_ready().await?;
        Compactor::new(self.conversation, self.model, &self.controls)
            .summarise_all(focus)
            .await
    }

    /// Logs the prompt before anything can go wrong with the server.
    fn begin(&mut self, input: Input) -> TurnResult {
        let entries = self.conversation.entries();
        if !entries.iter().any(|entry| matches!(entry, Entry::User(_))) {
            let text = input.prompt.title();
            self.controls.frontend.emit(Event::Title { text });
        }
        let cwd = self.conversation.workspace.root.clone();
        if !query::folders(entries).any(|folder| folder == cwd) {
            self.conversation.record(Entry::Moved { cwd })?;
        }
        self.conversation
            .record_settings(self.controls.mode.get())?;

        (self.words, self.goal) = (input.words, input.goal);
        self.first_line = self.conversation.entries().len();
        self.conversation
            .record(Entry::TurnBegan { goal: self.goal })?;
        for sighting in input.sightings {
            self.conversation
                .record_sighting(sighting, self.model.window())?;
        }
        Ok(self.conversation.record(Entry::User(input.prompt))?)
    }

    pub(super) async fn get_ready(&mut self) -> TurnResult {
        self.model.allow_server_start();
        project_servers::offer(self.conversation, &self.controls).await?;
        self.conversation.await_tools(&self.controls).await?;
        self.warm_up.join(&self.controls).await?;
        let caller = self.controls.caller(self.conversation.thread());
        self.model.connect(&caller).await?;
        self.conversation.settle_prefix(self.model)?;
        warm_prefix_now(self.conversation, self.model, &self.controls).await?;
        let caller = self.controls.caller(self.conversation.thread());
        self.model.connect(&caller).await?;

        let prompt = query::unanswered_prompt(self.conversation.entries());
        if prompt.is_some_and(|(_, prompt)| !prompt.images.is_empty()) && !self.model.sees_images()
        {
            self.controls.frontend.notice(
                "This model takes no images, so it was only told that there is one. \
                 If it does, set `supports_vision`.",
            );
        }
        Ok(())
    }
}
