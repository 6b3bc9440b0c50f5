//! Chooses how to make room. Each way loses the server's prompt cache, so room is made rarely
//! and in bulk: old results become stubs first, and a summary comes second.

use super::budget::{Budget, LEAST_REPLY};
use super::weight;
use crate::history::{Entry, View};

#[derive(Clone, Copy, Debug, PartialEq)]
pub enum Trigger {
    /// By our own count, the prompt reaches into the room kept for the reply.
    NearlyFull,
    /// The server has refused the request.
    Refused,
}

#[derive(Clone, Copy, Debug, PartialEq)]
pub enum Compaction {
    PruneOldResults,
    Summarise,
}

/// The size of the next request in tokens, as it is and after each kind of compaction.
#[derive(Debug)]
pub struct Sizes {
    pub current: u64,
    pub pruned: u64,
    pub recent_only: u64,
}

impl Sizes {
    /// `keep_from` is the first line that stays word for word.
    pub fn measure(budget: &Budget, keep_from: usize) -> Self {
        let view = View::of(budget.entries);
        Self {
            current: budget.tokens_in(view),
            pruned: budget.tokens_in(view.pruned_up_to(keep_from)),
            recent_only: budget.tokens_in(View {
                from: keep_from,
                ..view
            }),
        }
    }
}

/// Picks the cheapest way to make room.
/// A small gain is worth the cache only after the server has refused the request.
pub fn choose(sizes: &Sizes, window: u64, trigger: Trigger) -> Option<Compaction> {
    // Stubs cost no request, so they are chosen unless a summary would free much more.
    let frees_nearly_as_much = sizes.pruned.saturating_sub(sizes.recent_only) <= window / 6;
    let is_worth_the_cache = sizes.current.saturating_sub(sizes.pruned) > window / 8;
    let frees_half = sizes.pruned < sizes.current && sizes.pruned <= window / 2;
    if frees_half || (frees_nearly_as_much && is_worth_the_cache) {
        return Some(Compaction::PruneOldResults);
    }
    let least_gain = match trigger {
        Trigger::NearlyFull => window / 8,
        Trigger::Refused => 0,
    };
    let gain = sizes.current.saturating_sub(sizes.recent_only);
    (gain > least_gain).then_some(Compaction::Summarise)
}

/// Whether even the newest results must become stubs, unread. It is the last resort.
/// `done` is the compaction that has just been made, if any.
pub fn must_prune_all(
    budget: &Budget,
    window: u64,
    trigger: Trigger,
    done: Option<Compaction>,
) -> bool {
    let is_refused_as_it_is = trigger == Trigger::Refused && done.is_none();
    let leaves_no_room = budget.used() + LEAST_REPLY > window;
    if !is_refused_as_it_is && !leaves_no_room {
        return false;
    }
    let view = View::of(budget.entries);
    budget.tokens_in(view.pruned_up_to(budget.entries.len())) < budget.tokens_in(view)
}

/// The first line of the part that stays word for word.
///
/// An unanswered prompt always stays, and the last step stays if it fits half of the window.
/// Earlier steps stay while all of them fit a sixteenth, since they must be prefilled again. No call is parted from its result, and no
/// note from its prompt.
pub fn start_of_recent(budget: &Budget, window: u64) -> usize {
    let entries = budget.entries;
    let mut keep_from = entries.len();
    let mut kept_weight = 0;
    for (line, entry) in entries
        .iter()
        .enumerate()
        .skip(View::of(entries).from)
        .rev()
    {
        kept_weight += weight::of_entry(entry);
        let is_newest = keep_from == entries.len();
        let room = if is_newest { window / 2 } else { window / 16 };
        let fits = budget.to_tokens(kept_weight) <= room;
        let precedes_kept = line + 1 == keep_from;
        match entry {
            Entry::User(_) if is_newest => keep_from = line,
            Entry::User(_) | Entry::Reply(_) if fits => keep_from = line,
            Entry::User(_) | Entry::Reply(_) => break,
            Entry::Note { .. }
            | Entry::Settings(_)
            | Entry::Seen { .. }
            | Entry::TurnBegan { .. }
                if precedes_kept =>
            {
                keep_from = line;
            }
            _ => {}
        }
    }
    keep_from
}

#[cfg(test)]
mod tests {
    use super::Compaction::*;
    use super::Trigger::*;
    use super::*;
    use crate::context::budget::Calibration;
    use crate::event::Card;
    use crate::history::Prompt;
    use crate::model::Reply;

    const WINDOW: u64 = 8000;

    #[track_caller]
    fn check([current, pruned, recent_only]: [u64; 3], trigger: Trigger, want: Option<Compaction>) {
        let sizes = Sizes {
            current,
            pruned,
            recent_only,
        };
        assert_eq!(choose(&sizes, WINDOW, trigger), want);
    }

    #[test]
    fn stubs_come_first_if_they_free_half_of_the_window() {
        check([7000, 4000, 1000], NearlyFull, Some(PruneOldResults));
    }

    #[test]
    fn a_summary_is_made_if_stubs_free_too_little() {
        check([7000, 4001, 1000], NearlyFull, Some(Summarise));
    }

    #[test]
    fn stubs_are_chosen_if_a_summary_would_free_little_more() {
        check([7000, 5000, 4000], NearlyFull, Some(PruneOldResults));
    }

    #[test]
    fn a_small_gain_is_not_worth_the_cache() {
        check([7000, 7000, 6000], NearlyFull, None);
    }

    #[test]
    fn any_gain_is_taken_after_a_refusal() {
        check([7000, 7000, 6999], Refused, Some(Summarise));
    }

    #[test]
    fn nothing_is_done_where_nothing_can_be_gained() {
        check([3000, 3000, 3000], Refused, None);
    }

    fn prompt(tokens: usize) -> Entry {
        Entry::User(Prompt {
            text: "abc".repeat(tokens),
            ..Prompt::default()
        })
    }

    fn reply() -> Entry {
        Entry::Reply(Reply::default())
    }

    fn result(tokens: usize) -> Entry {
        Entry::Result {
            id: String::new(),
            text: "abc".repeat(tokens),
            card: Card::default(),
        }
    }

    fn first_kept(entries: &[Entry]) -> usize {
        let budget = Budget {
            entries,
            prefix_weight: 0,
            calibration: Calibration::default(),
            cache: &Default::default(),
        };
        start_of_recent(&budget, WINDOW)
    }

    #[test]
    fn a_kept_result_keeps_its_call() {
        let entries = [prompt(10), reply(), result(3000), reply(), result(3000)];
        assert_eq!(first_kept(&entries), 3);
    }

    #[test]
    fn an_unanswered_prompt_stays_whatever_its_size() {
        assert_eq!(first_kept(&[prompt(10), reply(), prompt(7000)]), 2);
    }

    #[test]
    fn a_note_stays_with_its_prompt() {
        let note = Entry::Note { text: "x".into() };
        assert_eq!(first_kept(&[prompt(10), reply(), note, prompt(7000)]), 2);
    }

    #[test]
    fn a_step_larger_than_half_of_the_window_is_not_kept() {
        assert_eq!(first_kept(&[prompt(10), reply(), result(5000)]), 3);
    }
}
