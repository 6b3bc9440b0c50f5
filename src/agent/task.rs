//! A side conversation, of which only the answer comes back.
//!
//! It lies in the thread's own log, so that what it does to files is undone with the turn. It has the
//! thread's prefix and a name of its own, so the server keeps the thread's cache.

use async_trait::async_trait;

use super::controls::Controls;
use super::halt::{Halt, TurnResult};
use super::jobs::JobWatch;
use super::observer::Observers;
use super::surroundings::Surroundings;
use super::turn::Turn;
use super::usage;
use crate::config::Mode;
use crate::context::summary::Summary;
use crate::event::{Answer, Body, Card, Event, Frontend, Kind, Question, Status};
use crate::history::query;
use crate::model::{Call, Reply};
use crate::text;
use crate::tools::{self, Error};
use crate::undo::standing;

const OPENING: &str = "You are a helper. Do only the task at the end. Your last message is all that \
    goes back, so make it complete and short.";
/// The most bytes of the user's messages that a helper gets.
const USERS_WORDS: usize = 1600;
const TITLE_BYTES: usize = 80;
const MAX_NAMED: usize = 20;

impl Turn<'_> {
    /// Runs a call of `task`. A halt that is no fault of the helper's ends the whole turn.
    pub(super) async fn run_task_call(&mut self, call: &Call) -> TurnResult<(tools::Result, Card)> {
        let mut card = Card {
            id: call.id.clone(),
            title: text::code(&call.name),
            kind: Kind::Other,
            ..Card::default()
        };
        let prompt = match tools::task::prompt_of(call) {
            Ok(_) if query::open_task(self.conversation.entries()).is_some() => {
                let advice = "Error: a helper cannot start another. Do the work yourself.";
                return Ok((Err(Error::Failed(advice.into())), card));
            }
            Ok(prompt) => prompt,
            Err(error) => return Ok((Err(error), card)),
        };
        let first_words = text::one_line(prompt.lines().next().unwrap_or_default());
        card.title = format!(
            "Task: {}",
            text::code(&text::clip(&first_words, TITLE_BYTES))
        );
        card.status = Status::Running;
        self.controls.frontend.emit(Event::Card(card.clone()));

        let first_line = self.conversation.entries().len();
        let jobs_before = tools::describe_running_jobs(&self.conversation.workspace);
        let ending = self.run_task(&prompt).await;
        let mut changed = self.describe_changes_since(first_line);
        let jobs = tools::describe_running_jobs(&self.conversation.workspace);
        if !jobs.is_empty() && jobs != jobs_before {
            changed += &format!("\n[These jobs are running:\n{jobs}]");
        }
        let limit = self.conversation.budget().result_limit(self.model.window());
        let result = match ending {
            Ok(answer) => {
                card.body = Some(Body::Markdown {
                    text: answer.clone(),
                });
                Ok(text::clip_middle(&answer, limit).into_owned() + &changed)
            }
            Err(Halt::Cancelled) => Err(Error::Failed(format!(
                "Cancelled by the user while it ran.{changed}"
            ))),
            Err(Halt::Limit(limit)) => Err(Error::Failed(format!(
                "The helper did not finish. {limit}{changed}"
            ))),
            Err(halt @ Halt::Failed(_)) => {
                card.status = Status::Failed;
                self.controls.frontend.emit(Event::Card(card));
                return Err(halt);
            }
        };
        Ok((result, card))
    }

    /// Answers the prompt with what these side conversations say, one after another.
    pub(super) async fn answer_by_tasks(&mut self, prompts: Vec<String>) -> TurnResult {
        self.attempt.number = 1;
        let (mut text, mut ending) = (String::new(), Ok(()));
        for (number, prompt) in (1..).zip(&prompts) {
            if prompts.len() > 1 {
                self.controls
                    .frontend
                    .notice(&format!("Part {number} of {}.", prompts.len()));
            }
            match self.run_task(prompt).await {
                Ok(answer) => {
                    let gap = if text.is_empty() { "" } else { "\n\n" };
                    text += &format!("{gap}{answer}");
                    self.controls.frontend.emit(Event::Text {
                        text: format!("{gap}{answer}"),
                    });
                }
                Err(halt) => {
                    ending = Err(halt);
                    break;
                }
            }
        }
        self.answer = Some(text.clone());
        self.conversation.record_reply(&mut Reply {
            text,
            ..Reply::default()
        })?;
        ending
    }

    async fn run_task(&mut self, prompt: &str) -> TurnResult<String> {
        let prompt = self.brief_for(prompt);
        let calibration = self.conversation.begin_task(prompt)?;
        let frontend = Aside(self.controls.frontend);
        let controls = Controls::new(&frontend, self.controls.mode, self.controls.cancel.clone());
        let mut side = Turn::new(self.conversation, self.model, &controls, self.warm_up);
        side.edit_rules = self.edit_rules;
        let mut observers: Observers = vec![Box::new(JobWatch), Box::new(Surroundings)];
        let ending = Box::pin(side.make_side_attempt(&mut observers)).await;
        let answer = side.answer().to_owned();
        drop(side);

        self.conversation
            .end_task(calibration, self.controls.mode.get())?;
        usage::show(self.conversation, self.model, self.controls.frontend);
        ending.map(|()| answer)
    }

    /// What the user has ordered or refused binds the helper too.
    fn brief_for(&self, prompt: &str) -> String {
        let entries = self.conversation.entries();
        let summary = Summary {
            entries,
            keep_from: entries.len(),
            account: "",
            mode_note: "",
            jobs: String::new(),
            project: &self.conversation.workspace.real_root,
            share: USERS_WORDS,
        };
        let mode = match self.controls.mode.get() {
            Mode::Plan => " Change nothing.",
            _ => "",
        };
        let (words, _) = summary.users_words();
        format!(
            "{OPENING}{mode}\n\nWhat the user has said, whose limits hold for you too:\n{words}\nYour task:\n{prompt}"
        )
    }

    fn describe_changes_since(&self, line: usize) -> String {
        let paths = standing::changed_since(self.conversation.entries(), line);
        let names: Vec<String> = paths
            .iter()
            .map(|it| self.conversation.workspace.name_of(it))
            .collect();
        match names.is_empty() {
            true => String::new(),
            false => format!(
                "\n[The helper changed {}.]",
                text::some_of(names, MAX_NAMED)
            ),
        }
    }
}

/// Shows a helper's calls and questions. Its words count as thought, and its plan is its own.
struct Aside<'a>(&'a dyn Frontend);

#[async_trait]
impl Frontend for Aside<'_> {
    fn emit(&self, event: Event) {
        match event {
            Event::Text { text } => self.0.emit(Event::Thought { text }),
            Event::Plan { .. } | Event::Usage { .. } => {}
            other => self.0.emit(other),
        }
    }

    async fn ask(&self, question: Question) -> Answer {
        self.0.ask(question).await
    }

    fn can_ask(&self) -> bool {
        self.0.can_ask()
    }

    fn warn_once(&self, text: &str) {
        self.0.warn_once(text);
    }
}
