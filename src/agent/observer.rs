//! The points at which the jobs, the check and the help for a weak model take part in a turn.

use async_trait::async_trait;

use super::calls::CallOutcome;
use super::guard::Restriction;
use super::halt::TurnResult;
use super::turn::Turn;

/// They are asked in order, and the first that does not say [`Next::GoOn`] decides.
pub type Observers = Vec<Box<dyn Observer>>;

pub enum Next {
    GoOn,
    /// The model is told this, and goes on.
    Tell(String),
    /// The work is done, and the model need not say so.
    End,
    /// The attempt has failed. A new one is more likely to succeed than a repair.
    Afresh,
}

#[derive(Clone, Copy, PartialEq)]
pub enum AttemptEnd {
    Finished,
    GivenUp,
}

#[async_trait]
pub trait Observer: Send {
    /// The prompt is not yet in the log. Only an observer that serves every model is there by now.
    async fn before_turn(&mut self, _turn: &mut Turn<'_>) -> TurnResult {
        Ok(())
    }

    /// A chance to end the attempt before the model is asked for a reply.
    async fn try_shortcut(&mut self, _turn: &mut Turn<'_>) -> TurnResult<Option<AttemptEnd>> {
        Ok(None)
    }

    /// The conversation ends in the user's prompt, and the files are as they were then.
    async fn before_attempt(&mut self, _turn: &mut Turn<'_>) -> TurnResult {
        Ok(())
    }

    fn before_request(&mut self, _turn: &Turn<'_>, _restriction: &mut Restriction) {}

    /// The call's result is not yet in the log, so a note goes to the model with it.
    async fn after_call(&mut self, _turn: &mut Turn<'_>, _call: &CallOutcome) -> TurnResult {
        Ok(())
    }

    /// All the calls of one reply have their results.
    async fn after_calls(
        &mut self,
        _turn: &mut Turn<'_>,
        _calls: &[CallOutcome],
    ) -> TurnResult<Next> {
        Ok(Next::GoOn)
    }

    /// The model has answered.
    async fn before_end(&mut self, _turn: &mut Turn<'_>) -> TurnResult<Next> {
        Ok(Next::GoOn)
    }

    /// This comes however the turn has ended.
    async fn after_turn(&mut self, _turn: &mut Turn<'_>) {}
}
