//! Judges whether a turn is getting anywhere. The model gets a nudge first, and then the user
//! gets an honest stop. Pure.

use std::collections::HashMap;

use do_something_launcher::units::digest;

use super::halt::{Halt, Limit, TurnError};
use super::intent::Intent;
use super::{claims, instructions};
use crate::config::Mode;
use crate::model::{Call, Completion, Finish, Flaw, ToolSpec};

/// The model is warned when a call has had the same result this often.
const WARN_AT_REPEATS: u32 = 3;
const STOP_AT_REPEATS: u32 = 6;
/// The same for a round of two or three calls, each of which costs that many steps.
const WARN_AT_ROUNDS: usize = 2;
const STOP_AT_ROUNDS: usize = 3;
const STOP_AT_MALFORMED: u32 = 6;
const STOP_AT_CUT_CALLS: u32 = 3;
/// How many nudges each kind of bad answer gets.
const NUDGES_FOR_RUNAWAY: u32 = 1;
const NUDGES_FOR_FULL_WINDOW: u32 = 2;
const NUDGES_FOR_EMPTY: u32 = 2;
const NUDGES_FOR_ANNOUNCEMENT: u32 = 1;

#[derive(Debug)]
pub enum Verdict {
    GoOn,
    Nudge(&'static str),
    Done,
    /// The model has answered, and claims a change that was not made.
    FalseClaim,
    GiveUp(Halt),
}

/// What a call did to the project.
#[derive(Clone, Copy, PartialEq)]
pub enum Effect {
    /// The call was not valid, so it did not run.
    Malformed,
    /// The user or the mode did not allow it.
    Denied,
    MayHaveChanged,
    Unchanged,
}

/// What an answer is judged against.
pub struct Situation<'a> {
    pub intent: Intent,
    pub tools: &'a [ToolSpec],
    pub mode: Mode,
    /// The reply was cut by the window, which a compaction can mend.
    pub filled_window: bool,
    /// The model is led step by step, in our own protocol.
    pub is_guided: bool,
    pub has_made_calls: bool,
    pub may_have_changed_files: bool,
    /// The log shows a changed file, by an edit or by a command.
    pub has_changed_files: bool,
}

/// What the model is held to in its next step.
#[derive(Default)]
pub struct Restriction {
    pub must_call: bool,
    pub withheld_tools: Vec<String>,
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
    /// Some call of this turn may have changed a file.
    has_acted: bool,
    was_denied: bool,
    malformed_in_a_row: u32,
    cut_in_a_row: u32,
    empty: Nudges,
    runaway: Nudges,
    full_window: Nudges,
    announcement: Nudges,
    described_call: Nudges,
    nothing_changed: Nudges,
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
    pub fn judge_answer(&mut self, completion: &Completion, situation: &Situation) -> Verdict {
        let text = completion.reply.text.trim();
        match completion.finish {
            Finish::Filtered => give_up(TurnError::Filtered),
            Finish::Runaway => self.judge_runaway(),
            Finish::Length => self.judge_cut_answer(text, situation.filled_window),
            Finish::Stop if text.is_empty() => self.judge_empty_answer(),
            Finish::Stop => self.judge_whole_answer(text, situation),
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

    fn judge_whole_answer(&mut self, text: &str, situation: &Situation) -> Verdict {
        // In plan mode, saying what it will do is the model's job.
        if situation.mode == Mode::Plan {
            return Verdict::Done;
        }
        if claims::only_announces(text) && self.announcement.take(NUDGES_FOR_ANNOUNCEMENT) {
            return Verdict::Nudge(instructions::ANNOUNCED);
        }
        // A small model takes a command's success for a change, as with `sed` and no `-i`.
        // The command may have changed something else, so it is only told, and is not contradicted.
        let is_misled = situation.is_guided
            && situation.intent == Intent::Change
            && situation.may_have_changed_files
            && !situation.has_changed_files
            && claims::claims_a_change(text);
        if is_misled && self.nothing_changed.take(1) {
            return Verdict::Nudge(instructions::NOTHING_CHANGED);
        }
        // An answer to a question may well speak of changes: those of an earlier turn, or a diff's.
        if situation.may_have_changed_files || situation.intent == Intent::Words {
            return Verdict::Done;
        }
        // After a no from the user, doing nothing is right.
        let is_ordered = situation.intent == Intent::Change && !self.was_denied;
        if is_ordered && describes_any_call(text, situation.tools) && self.described_call.take(1) {
            self.next_step.must_call = true;
            return Verdict::Nudge(instructions::DESCRIBED_CALL);
        }
        // Even a command that failed may have changed a file.
        let is_false_claim = !self.has_acted && claims::claims_a_change(text);
        // A capable model that has looked and changes nothing has its reasons. A weak one has not.
        let may_decline = situation.has_made_calls && !situation.is_guided;
        let ignores_order = is_ordered && !may_decline && !text.ends_with('?');
        let is_worth_a_nudge = (is_false_claim && !self.was_denied) || ignores_order;
        if is_worth_a_nudge && self.nothing_changed.take(1) {
            self.next_step.must_call = situation.is_guided && is_ordered;
            return Verdict::Nudge(instructions::NOTHING_CHANGED);
        }
        if is_false_claim {
            Verdict::FalseClaim
        } else {
            Verdict::Done
        }
    }

    pub fn note_result(&mut self, call: &Call, result: &str, effect: Effect) {
        let signature = digest(format!("{} {:?} {result}", call.name, call.arguments));
        let is_new = !self.sequence.contains(&signature);
        self.sequence.push(signature.clone());
        if is_new && effect == Effect::MayHaveChanged {
            // After a change it is fair to run the same test or read the same file again.
            self.repeats.clear();
        }
        let repeats = self.repeats.entry(signature).or_default();
        *repeats += 1;
        self.latest_repeats = *repeats;
        if *repeats > 1 {
            self.next_step.withheld_tools.push(call.name.clone());
        }
        self.has_acted |= effect == Effect::MayHaveChanged;
        self.was_denied |= effect == Effect::Denied;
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

    /// Whether the latest result should carry a warning.
    pub fn is_going_in_circles(&self) -> bool {
        self.latest_repeats >= WARN_AT_REPEATS || self.rounds() >= WARN_AT_ROUNDS
    }

    /// Judges the turn once every call of a reply has its result.
    pub fn judge_calls(&self) -> Verdict {
        if self.cut_in_a_row >= STOP_AT_CUT_CALLS {
            give_up(Limit::CallsCut)
        } else if self.malformed_in_a_row >= STOP_AT_MALFORMED {
            give_up(Limit::InvalidCalls)
        } else if self.repeats.values().any(|&count| count >= STOP_AT_REPEATS)
            || self.rounds() >= STOP_AT_ROUNDS
        {
            give_up(Limit::RepeatedCall)
        } else {
            Verdict::GoOn
        }
    }
}

fn give_up(why: impl Into<Halt>) -> Verdict {
    Verdict::GiveUp(why.into())
}

fn describes_any_call(text: &str, tools: &[ToolSpec]) -> bool {
    tools
        .iter()
        .any(|tool| claims::describes_a_call(text, &tool.name))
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
            assert!(matches!(guard.judge_calls(), Verdict::GoOn));
            note(&mut guard, "read_file", "same", Effect::Unchanged);
        }
        let verdict = guard.judge_calls();
        assert!(matches!(
            verdict,
            Verdict::GiveUp(Halt::Limit(Limit::RepeatedCall))
        ));
    }

    #[test]
    fn the_third_round_of_two_calls_ends_the_turn() {
        let mut guard = Guard::default();
        for _ in 0..STOP_AT_ROUNDS {
            assert!(matches!(guard.judge_calls(), Verdict::GoOn));
            note(&mut guard, "edit_file", "forth", Effect::MayHaveChanged);
            note(&mut guard, "edit_file", "back", Effect::MayHaveChanged);
        }
        assert!(matches!(guard.judge_calls(), Verdict::GiveUp(_)));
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
