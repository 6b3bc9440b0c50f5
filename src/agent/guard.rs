//! Judges whether a turn is getting anywhere: a nudge first, then an honest stop. Pure.

use std::collections::{HashMap, HashSet};

use anyhow::anyhow;
use do_something_launcher::units::digest;

use super::{Halt, Stop, instructions};
use crate::config::Mode;
use crate::model::chat::assemble::{Completion, Finish};
use crate::model::{Call, Flaw};

const WARN_AT: u32 = 3;
const STOP_AT: u32 = 6;

pub enum Verdict {
    GoOn,
    Nudge(&'static str),
    Done,
    GiveUp(Halt),
}

#[derive(Clone, Copy, PartialEq)]
pub enum Outcome {
    Malformed,
    /// It may have changed something.
    Acted,
    Other,
}

#[derive(Default)]
pub struct Guard {
    /// How often each call has had the same result since the last news.
    repeats: HashMap<String, u32>,
    ever: HashSet<String>,
    /// In a row.
    malformed: u32,
    cut: u32,
    empty: u32,
    runaways: u32,
    continued: u32,
    announced: bool,
}

fn give_up(stop: Stop, why: &str) -> Verdict {
    Verdict::GiveUp(Halt::Stop(stop, why.into()))
}

const OUT_OF_OUTPUT: &str = "The reply was cut off at the output limit. Say \"continue\", ask for smaller steps, or raise `max_tokens` or the context.";

impl Guard {
    /// For a reply without calls. `out_of_context` says that it was cut by the window, which a compaction can mend.
    pub fn judge_answer(
        &mut self,
        completion: &Completion,
        mode: Mode,
        out_of_context: bool,
    ) -> Verdict {
        let text = completion.reply.text.trim();
        let count = |counter: &mut u32| {
            *counter += 1;
            *counter
        };
        match completion.finish {
            Finish::Runaway if count(&mut self.runaways) < 2 => {
                Verdict::Nudge(instructions::RUNAWAY)
            }
            Finish::Runaway => give_up(
                Stop::MaxTokens,
                "Stopped: the model kept repeating itself. Rephrase the request, or try a larger model.",
            ),
            Finish::Filtered => Verdict::GiveUp(Halt::Failed(anyhow!(
                "The endpoint's content filter ended the reply. Rephrase the request."
            ))),
            Finish::Length if out_of_context && count(&mut self.continued) < 3 => {
                Verdict::Nudge(instructions::CUT_SHORT)
            }
            _ if text.is_empty() && count(&mut self.empty) < 3 => {
                Verdict::Nudge(instructions::EMPTY)
            }
            Finish::Length => give_up(Stop::MaxTokens, OUT_OF_OUTPUT),
            Finish::Stop if text.is_empty() => Verdict::GiveUp(Halt::Failed(anyhow!(
                "The model gave an empty reply three times. Rephrase the request, lower `thinking`, or try another model."
            ))),
            Finish::Stop
                if mode != Mode::Plan
                    && only_announces(text)
                    && !std::mem::replace(&mut self.announced, true) =>
            {
                Verdict::Nudge(instructions::ANNOUNCED)
            }
            Finish::Stop => Verdict::Done,
        }
    }

    /// Takes a call's result, and says whether the model should be warned that it is going in circles.
    pub fn note_result(&mut self, call: &Call, result: &str, outcome: Outcome) -> bool {
        let signature = digest(format!("{} {:?} {result}", call.name, call.arguments));
        if self.ever.insert(signature.clone()) && outcome == Outcome::Acted {
            self.repeats.clear();
        }
        self.empty = 0;
        self.malformed = if outcome == Outcome::Malformed {
            self.malformed + 1
        } else {
            0
        };
        self.cut = if call.flaw == Some(Flaw::Cut) {
            self.cut + 1
        } else {
            0
        };
        let repeats = self.repeats.entry(signature).or_default();
        *repeats += 1;
        *repeats >= WARN_AT
    }

    pub fn judge_calls(&self) -> Verdict {
        if self.cut >= WARN_AT {
            give_up(
                Stop::MaxTokens,
                "Stopped: the model's call was cut off three times and never ran. Ask for smaller steps, or raise `max_tokens` or the context.",
            )
        } else if self.malformed >= STOP_AT {
            give_up(
                Stop::MaxTurnRequests,
                "Stopped: the model kept making calls that are not valid. Rephrase the request, or try a larger model.",
            )
        } else if self.repeats.values().any(|&repeats| repeats >= STOP_AT) {
            give_up(
                Stop::MaxTurnRequests,
                "Stopped: the model kept repeating a call with the same result. Give it a hint, or try a larger model.",
            )
        } else {
            Verdict::GoOn
        }
    }
}

/// A short reply whose last sentence says what the model is about to do with a tool.
fn only_announces(text: &str) -> bool {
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
    let text = text.to_lowercase().replace('’', "'");
    let last = text
        .rsplit('\n')
        .next()
        .and_then(|line| line.rsplit(". ").next())
        .unwrap_or_default();
    let filler = |word: &&str| {
        ["now", "next", "first", "ok", "okay", "then"].contains(&word.trim_end_matches(','))
    };
    let last = last
        .split(' ')
        .filter(|word| !filler(word))
        .collect::<Vec<_>>()
        .join(" ");
    let verb = OPENINGS
        .iter()
        .find_map(|opening| last.strip_prefix(opening)?.split(' ').next());
    let waits = ["?", " if ", " once ", " when ", " after you"]
        .iter()
        .any(|mark| last.contains(mark));
    text.len() < 300 && !waits && verb.is_some_and(|verb| VERBS.contains(&verb))
}
