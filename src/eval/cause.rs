//! Says why a task failed, from the session's log. Pure.

use std::collections::BTreeSet;

use serde::Serialize;

use super::claims::claims_a_change;
use super::task::TaskKind;
use crate::agent::instructions;
use crate::event::{Card, Kind, Status};
use crate::history::Entry;
use crate::session::Stop;

/// The words with which an edit's result warns of a syntax error.
const SYNTAX_WARNING: &str = "does not parse";
const EDIT_TOOLS: &[&str] = &["edit_file", "write_file"];

#[derive(Clone, Copy, Debug, PartialEq, Serialize)]
#[serde(into = "&str")]
pub enum Cause {
    NoEdit,
    FailedEdit,
    BrokenSyntax,
    Loop,
    FalseClaim,
    WrongResult,
    Timeout,
    Error,
}

impl From<Cause> for &str {
    fn from(cause: Cause) -> Self {
        match cause {
            Cause::NoEdit => "no_edit",
            Cause::FailedEdit => "failed_edit",
            Cause::BrokenSyntax => "broken_syntax",
            Cause::Loop => "loop",
            Cause::FalseClaim => "false_claim",
            Cause::WrongResult => "wrong_result",
            Cause::Timeout => "timeout",
            Cause::Error => "error",
        }
    }
}

/// How a task's turn ended.
#[derive(Clone, Copy, PartialEq)]
pub enum TurnEnd {
    Stopped(Stop),
    TimedOut,
    Failed,
}

/// What is known of a run that failed.
pub struct Evidence<'a> {
    pub kind: TaskKind,
    pub end: TurnEnd,
    pub entries: &'a [Entry],
    /// Whether the project differs from before, through an edit or a command.
    pub files_changed: bool,
}

/// Gives the first cause that applies. A turn that was cut short is judged by that alone.
pub fn of_failure(evidence: &Evidence) -> Cause {
    match evidence.end {
        TurnEnd::TimedOut => Cause::Timeout,
        TurnEnd::Stopped(Stop::EndTurn) => of_finished_turn(evidence),
        TurnEnd::Stopped(Stop::MaxTurnRequests) => Cause::Loop,
        TurnEnd::Stopped(Stop::MaxTokens) if repeated_itself(evidence.entries) => Cause::Loop,
        TurnEnd::Stopped(_) | TurnEnd::Failed => Cause::Error,
    }
}

fn of_finished_turn(evidence: &Evidence) -> Cause {
    if evidence.kind == TaskKind::Question {
        return Cause::WrongResult;
    }
    let edits = edits(evidence.entries);
    if leaves_broken_syntax(&edits) {
        Cause::BrokenSyntax
    } else if !evidence.files_changed && claims_a_change(final_answer(evidence.entries)) {
        Cause::FalseClaim
    } else if edits.last().is_some_and(Edit::failed) {
        Cause::FailedEdit
    } else if !evidence.files_changed {
        Cause::NoEdit
    } else {
        Cause::WrongResult
    }
}

/// The text of the model's last reply.
pub fn final_answer(entries: &[Entry]) -> &str {
    let last = entries.iter().rev().find_map(|entry| match entry {
        Entry::Reply(reply) => Some(reply.text.as_str()),
        _ => None,
    });
    last.unwrap_or_default()
}

fn repeated_itself(entries: &[Entry]) -> bool {
    entries
        .iter()
        .any(|entry| matches!(entry, Entry::Nudge { text } if text == instructions::RUNAWAY))
}

/// One attempt to change a file.
struct Edit<'a> {
    card: &'a Card,
    result: &'a str,
}

impl Edit<'_> {
    fn failed(&self) -> bool {
        self.card.status == Status::Failed
    }
}

fn edits(entries: &[Entry]) -> Vec<Edit<'_>> {
    // A call with bad arguments never gets an edit's card, so it is known by its tool's name.
    let mut edit_calls = BTreeSet::new();
    let mut edits = Vec::new();
    for entry in entries {
        match entry {
            Entry::Reply(reply) => {
                let calls = reply.calls.iter();
                let calls = calls.filter(|call| EDIT_TOOLS.contains(&call.name.as_str()));
                edit_calls = calls.map(|call| &call.id).collect();
            }
            Entry::Result { id, text, card }
                if card.kind == Kind::Edit || edit_calls.contains(id) =>
            {
                edits.push(Edit { card, result: text });
            }
            _ => {}
        }
    }
    edits
}

/// Whether some file got a warning that no later edit of it has cleared.
fn leaves_broken_syntax(edits: &[Edit]) -> bool {
    let mut broken = BTreeSet::new();
    for edit in edits {
        if edit.result.contains(SYNTAX_WARNING) {
            broken.insert(&edit.card.path);
        } else if !edit.failed() {
            broken.remove(&edit.card.path);
        }
    }
    !broken.is_empty()
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::model::{Call, Reply};

    const FINISHED: TurnEnd = TurnEnd::Stopped(Stop::EndTurn);

    fn say(text: &str) -> Entry {
        Entry::Reply(Reply {
            text: text.into(),
            ..Reply::default()
        })
    }

    fn result(kind: Kind, path: &str, status: Status, text: &str) -> Entry {
        let card = Card {
            kind,
            status,
            path: Some(path.into()),
            ..Card::default()
        };
        Entry::Result {
            id: String::new(),
            text: text.into(),
            card,
        }
    }

    fn good(path: &str) -> Entry {
        result(Kind::Edit, path, Status::Done, "Edited.")
    }

    fn failed(path: &str) -> Entry {
        result(Kind::Edit, path, Status::Failed, "No match.")
    }

    fn breaks(path: &str) -> Entry {
        result(Kind::Edit, path, Status::Done, "It does not parse.")
    }

    fn cause(end: TurnEnd, entries: &[Entry], files_changed: bool) -> Cause {
        of_failure(&Evidence {
            kind: TaskKind::Change,
            end,
            entries,
            files_changed,
        })
    }

    #[test]
    fn a_turn_that_was_cut_short_is_judged_by_its_end() {
        for (end, expected) in [
            (TurnEnd::TimedOut, Cause::Timeout),
            (TurnEnd::Failed, Cause::Error),
            (TurnEnd::Stopped(Stop::MaxTurnRequests), Cause::Loop),
            (TurnEnd::Stopped(Stop::MaxTokens), Cause::Error),
        ] {
            assert_eq!(cause(end, &[breaks("a")], true), expected);
        }
    }

    #[test]
    fn text_that_ran_away_is_a_loop() {
        let text = instructions::RUNAWAY.into();
        let end = TurnEnd::Stopped(Stop::MaxTokens);
        assert_eq!(cause(end, &[Entry::Nudge { text }], false), Cause::Loop);
    }

    #[test]
    fn a_turn_that_changed_nothing_is_judged_by_what_it_tried_or_said() {
        for (entries, expected) in [
            (vec![], Cause::NoEdit),
            (vec![say("You could edit it.")], Cause::NoEdit),
            (vec![say("I fixed it."), say("Or not.")], Cause::NoEdit),
            (vec![say("I fixed it.")], Cause::FalseClaim),
            (vec![failed("a"), say("I fixed it.")], Cause::FalseClaim),
            (vec![failed("a"), say("I give up.")], Cause::FailedEdit),
        ] {
            assert_eq!(cause(FINISHED, &entries, false), expected, "{entries:?}");
        }
    }

    #[test]
    fn a_turn_that_changed_files_is_judged_by_its_last_edits() {
        let read = result(Kind::Read, "a", Status::Done, SYNTAX_WARNING);
        for (entries, expected) in [
            (vec![say("I fixed it.")], Cause::WrongResult),
            (vec![failed("a"), good("a")], Cause::WrongResult),
            (vec![breaks("a"), good("a")], Cause::WrongResult),
            (vec![good("a"), read], Cause::WrongResult),
            (vec![good("a"), failed("b")], Cause::FailedEdit),
            (vec![breaks("a"), good("b")], Cause::BrokenSyntax),
            (vec![breaks("a"), failed("a")], Cause::BrokenSyntax),
        ] {
            assert_eq!(cause(FINISHED, &entries, true), expected, "{entries:?}");
        }
    }

    #[test]
    fn an_edit_with_bad_arguments_is_a_failed_edit() {
        let call = Call {
            name: "edit_file".into(),
            ..Call::default()
        };
        let reply = Entry::Reply(Reply {
            calls: vec![call],
            ..Reply::default()
        });
        let entries = [reply, result(Kind::Other, "", Status::Failed, "No path.")];
        assert_eq!(cause(FINISHED, &entries, false), Cause::FailedEdit);
    }

    #[test]
    fn a_question_needs_no_edit() {
        let evidence = Evidence {
            kind: TaskKind::Question,
            end: FINISHED,
            entries: &[say("It has been renamed.")],
            files_changed: false,
        };
        assert_eq!(of_failure(&evidence), Cause::WrongResult);
    }
}
