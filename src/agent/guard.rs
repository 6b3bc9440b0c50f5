//! Judges whether a turn is getting anywhere. The model gets a nudge first, and then the user
//! gets an honest stop. Pure.

use std::collections::{HashMap, HashSet};

use do_something_launcher::units::digest;

use super::halt::{Halt, Limit, TurnError};
use super::instructions;
use crate::config::Mode;
use crate::model::{Call, Completion, Finish, Flaw};

/// The model is warned when a call has had the same result this often.
const WARN_AT_REPEATS: u32 = 3;
const STOP_AT_REPEATS: u32 = 6;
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
    GiveUp(Halt),
}

/// What a call did to the project.
#[derive(Clone, Copy, PartialEq)]
pub enum Effect {
    /// The call was not valid, so it did not run.
    Malformed,
    MayHaveChanged,
    Unchanged,
}

#[derive(Default)]
pub struct Guard {
    /// How often each call has had the same result since something new last happened.
    repeats: HashMap<String, u32>,
    /// The count in `repeats` of the latest call.
    latest_repeats: u32,
    /// Every pair of call and result in this turn.
    ever_seen: HashSet<String>,
    malformed_in_a_row: u32,
    cut_in_a_row: u32,
    empty: Nudges,
    runaway: Nudges,
    full_window: Nudges,
    announcement: Nudges,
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
    /// `filled_window` says that it was cut by the window, which a compaction can mend.
    pub fn judge_answer(
        &mut self,
        completion: &Completion,
        mode: Mode,
        filled_window: bool,
    ) -> Verdict {
        let text = completion.reply.text.trim();
        match completion.finish {
            Finish::Filtered => give_up(TurnError::Filtered),
            Finish::Runaway => self.judge_runaway(),
            Finish::Length => self.judge_cut_answer(text, filled_window),
            Finish::Stop if text.is_empty() => self.judge_empty_answer(),
            Finish::Stop => self.judge_whole_answer(text, mode),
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

    fn judge_whole_answer(&mut self, text: &str, mode: Mode) -> Verdict {
        // In plan mode, saying what it will do is the model's job.
        let should_have_acted = mode != Mode::Plan && only_announces(text);
        if should_have_acted && self.announcement.take(NUDGES_FOR_ANNOUNCEMENT) {
            return Verdict::Nudge(instructions::ANNOUNCED);
        }
        Verdict::Done
    }

    pub fn note_result(&mut self, call: &Call, result: &str, effect: Effect) {
        let signature = digest(format!("{} {:?} {result}", call.name, call.arguments));
        let is_new = self.ever_seen.insert(signature.clone());
        if is_new && effect == Effect::MayHaveChanged {
            // After a change it is fair to run the same test or read the same file again.
            self.repeats.clear();
        }
        let repeats = self.repeats.entry(signature).or_default();
        *repeats += 1;
        self.latest_repeats = *repeats;
        self.empty = Nudges::default();
        count_in_a_row(&mut self.malformed_in_a_row, effect == Effect::Malformed);
        count_in_a_row(&mut self.cut_in_a_row, call.flaw == Some(Flaw::Cut));
    }

    /// Whether the latest result should carry a warning.
    pub fn is_going_in_circles(&self) -> bool {
        self.latest_repeats >= WARN_AT_REPEATS
    }

    /// Judges the turn once every call of a reply has its result.
    pub fn judge_calls(&self) -> Verdict {
        if self.cut_in_a_row >= STOP_AT_CUT_CALLS {
            give_up(Limit::CallsCut)
        } else if self.malformed_in_a_row >= STOP_AT_MALFORMED {
            give_up(Limit::InvalidCalls)
        } else if self.repeats.values().any(|&count| count >= STOP_AT_REPEATS) {
            give_up(Limit::RepeatedCall)
        } else {
            Verdict::GoOn
        }
    }
}

fn give_up(why: impl Into<Halt>) -> Verdict {
    Verdict::GiveUp(why.into())
}

fn count_in_a_row(count: &mut u32, happened: bool) {
    *count = if happened { *count + 1 } else { 0 };
}

/// Whether a reply is short, and its last sentence says what the model is about to do with a tool.
fn only_announces(text: &str) -> bool {
    const LONGEST: usize = 300;
    const OPENINGS: &[&str] = &[
        "let me ",
        "let's ",
        "i'll ",
        "i will ",
        "i'm going to ",
        "i need to ",
    ];
    const VERBS: &[&str] = &[
        "read", "open", "look", "check", "search", "list", "run", "edit", "update", "fix",
        "create", "write", "add", "start",
    ];
    const WAITS_FOR_USER: &[&str] = &["?", " if ", " once ", " when ", " after you"];

    let text = text.to_lowercase().replace('’', "'");
    let sentence = without_filler_words(last_sentence(&text));
    if text.len() >= LONGEST || WAITS_FOR_USER.iter().any(|mark| sentence.contains(mark)) {
        return false;
    }
    let Some(intent) = OPENINGS
        .iter()
        .find_map(|opening| sentence.strip_prefix(opening))
    else {
        return false;
    };
    intent
        .split(' ')
        .next()
        .is_some_and(|verb| VERBS.contains(&verb))
}

fn last_sentence(text: &str) -> &str {
    let line = text.rsplit('\n').next().unwrap_or_default();
    line.rsplit(". ").next().unwrap_or_default()
}

fn without_filler_words(sentence: &str) -> String {
    const FILLERS: &[&str] = &["now", "next", "first", "ok", "okay", "then"];
    let words: Vec<&str> = sentence
        .split(' ')
        .filter(|word| !FILLERS.contains(&word.trim_end_matches(',')))
        .collect();
    words.join(" ")
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::model::Arguments;

    fn note(guard: &mut Guard, tool: &str, result: &str, effect: Effect) {
        guard.note_result(&Call::new(tool, Ok(Arguments::new())), result, effect);
    }

    #[test]
    fn an_intent_to_use_a_tool_is_an_announcement() {
        for text in ["Let me read the file.", "Found it. Now, I’ll fix the bug:"] {
            assert!(only_announces(text), "{text}");
        }
    }

    #[test]
    fn an_answer_or_an_offer_is_no_announcement() {
        for text in [
            "The port is 80.",
            "Let me know more.",
            "I'll run it if you agree.",
        ] {
            assert!(!only_announces(text), "{text}");
        }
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
