//! Judges whether a turn is getting anywhere. The model gets a nudge first, and then the user
//! gets an honest stop. Pure.

use std::collections::HashMap;

use do_something_launcher::units::digest;

use super::halt::{Halt, Limit, TurnError};
use super::instructions;
use crate::model::plain::Form;
use crate::model::{Call, Completion, Finish, Flaw};

/// The model is warned when a call has had the same result this often.
const WARN_AT_REPEATS: u32 = 3;
const STOP_AT_REPEATS: u32 = 6;
/// The same for a round of two or three calls, each of which costs that many steps.
const WARN_AT_ROUNDS: usize = 2;
const STOP_AT_ROUNDS: usize = 3;
/// After this many waits with no new result, they count like any other call.
const MOST_WAITS: u32 = 50;
const STOP_AT_MALFORMED: u32 = 6;
const STOP_AT_CUT_CALLS: u32 = 3;
/// How many nudges each kind of bad answer gets.
const NUDGES_FOR_RUNAWAY: u32 = 1;
const NUDGES_FOR_FULL_WINDOW: u32 = 2;
const NUDGES_FOR_EMPTY: u32 = 2;
const NUDGES_FOR_ANNOUNCEMENT: u32 = 1;

/// What follows from a reply that has no calls.
#[derive(Debug)]
pub enum Verdict {
    /// It is an answer.
    GoOn,
    Nudge(&'static str),
    GiveUp(Halt),
}

/// What the model is held to in its next step.
#[derive(Default)]
pub struct Restriction {
    pub withheld_tools: Vec<String>,
    pub form: Option<Form>,
    pub output_limit: Option<u64>,
    /// It is there if the reply should differ from an earlier attempt's.
    pub seed: Option<u32>,
}

/// What a call did to the project.
#[derive(Clone, Copy, PartialEq)]
pub enum Effect {
    /// The call was not valid, so it did not run.
    Malformed,
    /// The user or the mode did not allow it.
    Denied,
    /// Its code was of no use.
    BadEdit,
    /// It was an edit that would have changed nothing.
    NoChange,
    MayHaveChanged,
    Unchanged,
}

#[derive(Default)]
pub struct Guard {
    next_step: Restriction,
    /// Each pair of call and result in this turn, in order.
    sequence: Vec<String>,
    /// How often each call has had the same result since something new last happened.
    repeats: HashMap<String, u32>,
    /// The count in `repeats` of the latest call.
    latest_repeats: u32,
    malformed_in_a_row: u32,
    cut_in_a_row: u32,
    empty: Nudges,
    runaway: Nudges,
    full_window: Nudges,
    announcement: Nudges,
    waits: Nudges,
}

/// Counts the nudges of one kind.
#[derive(Default)]
struct Nudges(u32);

impl Nudges {
    /// Uses up one nudge, if fewer than `most` were given.
    fn take(&mut self, most: u32) -> bool {
        self.0 += 1;
        self.0 <= most
    }
}

impl Guard {
    /// Judges a reply that has no calls.
    pub fn judge_answer(
        &mut self,
        completion: &Completion,
        filled_window: bool,
        is_planning: bool,
    ) -> Verdict {
        let text = completion.reply.text.trim();
        match completion.finish {
            Finish::Filtered => give_up(TurnError::Filtered),
            Finish::Runaway => self.judge_runaway(),
            Finish::Length => self.judge_cut_answer(text, filled_window),
            Finish::Stop if text.is_empty() => self.judge_empty_answer(),
            // A reply that ends in a colon has announced a call, and not made it.
            Finish::Stop
                if text.ends_with([':', '：'])
                    && !is_planning
                    && self.announcement.take(NUDGES_FOR_ANNOUNCEMENT) =>
            {
                Verdict::Nudge(instructions::ANNOUNCED)
            }
            Finish::Stop => Verdict::GoOn,
        }
    }

    fn judge_runaway(&mut self) -> Verdict {
        if self.runaway.take(NUDGES_FOR_RUNAWAY) {
            return Verdict::Nudge(instructions::RUNAWAY);
        }
        give_up(Limit::RepeatedText)
    }

    fn judge_cut_answer(&mut self, text: &str, filled_window: bool) -> Verdict {
        if filled_window && self.full_window.take(NUDGES_FOR_FULL_WINDOW) {
            return Verdict::Nudge(instructions::CUT_SHORT);
        }
        if text.is_empty() && self.empty.take(NUDGES_FOR_EMPTY) {
            return Verdict::Nudge(instructions::EMPTY);
        }
        give_up(Limit::ReplyCut)
    }

    fn judge_empty_answer(&mut self) -> Verdict {
        if self.empty.take(NUDGES_FOR_EMPTY) {
            return Verdict::Nudge(instructions::EMPTY);
        }
        give_up(TurnError::EmptyReplies)
    }

    /// Counts a call that has waited for a job, and says whether that is still no loop.
    pub fn may_wait(&mut self) -> bool {
        self.latest_repeats = 0;
        self.waits.take(MOST_WAITS)
    }

    pub fn note_result(&mut self, call: &Call, result: &str, effect: Effect) {
        let signature = digest(format!("{} {:?} {result}", call.name, call.arguments));
        let is_new = !self.sequence.contains(&signature);
        self.sequence.push(signature.clone());
        if is_new && effect == Effect::MayHaveChanged {
            // After a change it is fair to run the same test or read the same file again.
            self.repeats.clear();
            self.waits = Nudges::default();
        }
        let repeats = self.repeats.entry(signature).or_default();
        *repeats += 1;
        self.latest_repeats = *repeats;
        if *repeats > 1 {
            self.next_step.withheld_tools.push(call.name.clone());
        }
        self.empty = Nudges::default();
        count_in_a_row(&mut self.malformed_in_a_row, effect == Effect::Malformed);
        count_in_a_row(&mut self.cut_in_a_row, call.flaw == Some(Flaw::Cut));
    }

    /// Gives the limits for the next step. They hold for that one step only.
    pub fn take_restriction(&mut self) -> Restriction {
        std::mem::take(&mut self.next_step)
    }

    /// How often the same two or three calls have just followed each other, with the same results.
    fn rounds(&self) -> usize {
        let mut most = 0;
        for length in [2, 3] {
            let mut rounds = self.sequence.rchunks_exact(length);
            if let Some(last) = rounds.next()
                && last.iter().any(|signature| *signature != last[0])
            {
                most = most.max(1 + rounds.take_while(|round| *round == last).count());
            }
        }
        most
    }

    /// Whether the latest call had the same result as an earlier one, with nothing new in between.
    pub fn has_repeated(&self) -> bool {
        self.latest_repeats > 1
    }

    /// Whether the latest result should carry a warning.
    pub fn is_going_in_circles(&self) -> bool {
        self.latest_repeats >= WARN_AT_REPEATS || self.rounds() >= WARN_AT_ROUNDS
    }

    /// Judges the turn once every call of a reply has its result.
    pub fn judge_calls(&self) -> Result<(), Limit> {
        if self.cut_in_a_row >= STOP_AT_CUT_CALLS {
            Err(Limit::CallsCut)
        } else if self.malformed_in_a_row >= STOP_AT_MALFORMED {
            Err(Limit::InvalidCalls)
        } else if self.repeats.values().any(|&count| count >= STOP_AT_REPEATS)
            || self.rounds() >= STOP_AT_ROUNDS
        {
            Err(Limit::RepeatedCall)
        } else {
            Ok(())
        }
    }
}

fn give_up(why: impl Into<Halt>) -> Verdict {
    Verdict::GiveUp(why.into())
}

fn count_in_a_row(count: &mut u32, happened: bool) {
    *count = if happened { *count + 1 } else { 0 };
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::model::Arguments;

    fn note(guard: &mut Guard, tool: &str, result: &str, effect: Effect) {
        guard.note_result(&Call::new(tool, Ok(Arguments::new())), result, effect);
    }

    #[test]
    fn the_third_identical_result_carries_a_warning() {
        let mut guard = Guard::default();
        for is_warned in [false, false, true] {
            note(&mut guard, "read_file", "same", Effect::Unchanged);
            assert_eq!(guard.is_going_in_circles(), is_warned);
        }
    }

    #[test]
    fn the_sixth_identical_result_ends_the_turn() {
        let mut guard = Guard::default();
        for _ in 0..STOP_AT_REPEATS {
            assert!(guard.judge_calls().is_ok());
            note(&mut guard, "read_file", "same", Effect::Unchanged);
        }
        let verdict = guard.judge_calls();
        assert!(matches!(verdict, Err(Limit::RepeatedCall)));
    }

    #[test]
    fn the_third_round_of_two_calls_ends_the_turn() {
        let mut guard = Guard::default();
        for _ in 0..STOP_AT_ROUNDS {
            assert!(guard.judge_calls().is_ok());
            note(&mut guard, "edit_file", "forth", Effect::MayHaveChanged);
            note(&mut guard, "edit_file", "back", Effect::MayHaveChanged);
        }
        assert!(guard.judge_calls().is_err());
    }

    #[test]
    fn a_repeated_tool_is_withheld_for_one_step() {
        let mut guard = Guard::default();
        note(&mut guard, "search", "No matches.", Effect::Unchanged);
        note(&mut guard, "search", "No matches.", Effect::Unchanged);
        assert_eq!(guard.take_restriction().withheld_tools, ["search"]);
        assert!(guard.take_restriction().withheld_tools.is_empty());
    }

    #[test]
    fn a_test_may_fail_the_same_way_after_each_new_edit() {
        let mut guard = Guard::default();
        for line in 0..20 {
            note(
                &mut guard,
                "edit_file",
                &format!("Edited {line}"),
                Effect::MayHaveChanged,
            );
            note(&mut guard, "run_shell", "Exit 1.", Effect::MayHaveChanged);
            assert!(!guard.is_going_in_circles());
        }
    }
}
