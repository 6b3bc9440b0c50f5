//! One attempt: ask the model, run its calls, and ask again until it answers.

use std::time::Instant;

use super::guard::{Guard, Verdict};
use super::halt::{Limit, TurnResult};
use super::observer::{AttemptEnd, Next, Observers};
use super::turn::Turn;
use super::{ask, calls, usage};
use crate::config::Mode;
use crate::event::Event;
use crate::history::Entry;
use crate::model::{Call, Completion, shield};

const REQUESTS_OF_SMALL_MODEL: u32 = 100;

impl Turn<'_> {
    pub(super) async fn make_attempt(
        &mut self,
        observers: &mut Observers,
    ) -> TurnResult<AttemptEnd> {
        let steering = self.begin_attempt();
        for observer in observers.iter_mut() {
            if let Some(end) = observer.try_shortcut(self).await? {
                return Ok(end);
            }
        }
        for observer in observers.iter_mut() {
            observer.before_attempt(self).await?;
        }
        for text in steering {
            self.conversation.record(Entry::Steering {
                text,
                joins_result: true,
            })?;
        }
        self.take_steps(observers).await
    }

    pub(super) async fn make_side_attempt(&mut self, observers: &mut Observers) -> TurnResult {
        for observer in observers.iter_mut() {
            observer.before_attempt(self).await?;
        }
        self.take_steps(observers).await.map(drop)
    }

    /// A capable model goes on for as long as the guard sees progress, unless the user has set a limit.
    async fn take_steps(&mut self, observers: &mut Observers) -> TurnResult<AttemptEnd> {
        let mut guard = Guard::default();
        let usual = if self.model.is_assisted() {
            REQUESTS_OF_SMALL_MODEL
        } else {
            u32::MAX
        };
        let most_requests = self.model.profile().max_turn_requests.unwrap_or(usual);
        for _ in 0..most_requests {
            match self.step(&mut guard, observers).await? {
                Next::GoOn => {}
                Next::Tell(text) => self.conversation.record(Entry::Nudge { text })?,
                Next::End => return Ok(AttemptEnd::Finished),
                Next::Afresh => return Ok(AttemptEnd::GivenUp),
            }
        }
        Err(Limit::Requests(most_requests).into())
    }

    /// Gives what the user has added during earlier attempts. That holds for this one too.
    fn begin_attempt(&mut self) -> Vec<String> {
        self.first_attempt_began.get_or_insert_with(Instant::now);
        self.attempt.number += 1;
        self.attempt.first_line = self.conversation.entries().len();
        self.answer = None;
        if self.attempt.number > 1 {
            self.conversation
                .steering
                .extend(self.controls.steering.take());
        }
        self.conversation.steering.clone()
    }

    /// Asks the model once, and runs the calls in its reply.
    async fn step(&mut self, guard: &mut Guard, observers: &mut Observers) -> TurnResult<Next> {
        self.conversation.follow_mcp_changes(&self.controls).await?;
        let mut restriction = guard.take_restriction();
        restriction.seed = (self.attempt.number > 1).then(|| fastrand::u32(..1 << 31));
        for observer in observers.iter_mut() {
            observer.before_request(self, &mut restriction);
        }
        let asking = ask::next_reply(&restriction, self.conversation, self.model, &self.controls);
        let completion = asking.await?;
        if completion.reply.calls.is_empty() {
            self.take_answer(&completion, guard, observers).await
        } else {
            self.run_calls(&completion.reply.calls, guard, observers)
                .await
        }
    }

    async fn take_answer(
        &mut self,
        completion: &Completion,
        guard: &mut Guard,
        observers: &mut Observers,
    ) -> TurnResult<Next> {
        let filled_window = usage::filled_window(completion, self.model.window());
        let is_planning = self.controls.mode.get() == Mode::Plan;
        let text = shield::lower(&completion.reply.text).into_owned();
        match guard.judge_answer(completion, filled_window, is_planning) {
            Verdict::GoOn => {}
            Verdict::Nudge(text) => return Ok(Next::Tell(text.into())),
            Verdict::GiveUp(halt) => {
                self.answer = Some(text);
                return Err(halt);
            }
        }
        // What the model says to the check's result adds to its answer, and does not replace it.
        let earlier = self.answer.take().map(|earlier| earlier + "\n\n");
        self.answer = Some(earlier.unwrap_or_default() + &text);
        for observer in observers {
            match observer.before_end(self).await? {
                Next::GoOn => {}
                Next::Tell(told) => {
                    self.controls.frontend.emit(Event::Text {
                        text: "\n\n".into(),
                    });
                    return Ok(Next::Tell(told));
                }
                next => return Ok(next),
            }
        }
        Ok(Next::End)
    }

    async fn run_calls(
        &mut self,
        calls: &[Call],
        guard: &mut Guard,
        observers: &mut Observers,
    ) -> TurnResult<Next> {
        self.answer = None;
        let mut outcomes = Vec::new();
        for call in calls {
            let outcome = calls::answer(call, self, guard, observers).await?;
            self.take_as_check(call, &outcome);
            outcomes.push(outcome);
        }
        self.controls.check_cancel()?;
        if let Some(text) = self.controls.steering.take() {
            self.conversation.steering.push(text.clone());
            let joins_result = self.model.gets_results_as_text();
            self.conversation
                .record(Entry::Steering { text, joins_result })?;
            // The user has given the hint that a stuck model needs.
            *guard = Guard::default();
            return Ok(Next::GoOn);
        }
        for observer in observers {
            match observer.after_calls(self, &outcomes).await? {
                Next::GoOn => {}
                next => return Ok(next),
            }
        }
        guard.judge_calls()?;
        Ok(Next::GoOn)
    }
}
