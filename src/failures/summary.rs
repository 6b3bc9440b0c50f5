//! Words a report: alike failures once, with their count, the assertion and the place.

use super::{Failure, TestReport};
use crate::text;

const MAX_LINE_BYTES: usize = 240;
const MAX_MESSAGE_LINES: usize = 12;
const MAX_FRAMES: usize = 4;
const MAX_OTHER_NAMES: usize = 4;

impl TestReport {
    /// The failures in groups that fail at the same place and with the same kind of message.
    pub fn groups(&self) -> Vec<Vec<&Failure>> {
        let mut groups: Vec<Vec<&Failure>> = Vec::new();
        for failure in &self.failures {
            match groups.iter_mut().find(|group| is_alike(group[0], failure)) {
                Some(group) => group.push(failure),
                None => groups.push(vec![failure]),
            }
        }
        groups
    }

    /// As many groups as fit in about this many bytes, and the counts.
    pub fn summary(&self, bytes: usize) -> String {
        let mut summary = String::new();
        let mut unshown = Vec::new();
        for group in self.groups() {
            let described = describe(&group);
            if summary.is_empty() || summary.len() + described.len() <= bytes {
                summary += &described;
            } else {
                unshown.push(group[0].function().to_owned());
            }
        }
        if !unshown.is_empty() {
            summary += &format!(
                "Also failing: {}\n",
                text::some_of(unshown, MAX_OTHER_NAMES)
            );
        }
        summary += &format!("{} failed", self.failed_count());
        if let Some(passed) = self.passed {
            summary += &format!(", {passed} passed");
        }
        summary + ".\n"
    }
}

fn is_alike(one: &Failure, other: &Failure) -> bool {
    let kind = |failure: &Failure| {
        let mut words = failure.message[0].split(|it: char| !it.is_alphabetic());
        words.next().map(str::to_owned)
    };
    let is_assertion =
        |it: &Failure| kind(it).is_some_and(|it| it.to_lowercase().starts_with("assert"));
    let is_same_kind = kind(one) == kind(other) || (is_assertion(one) && is_assertion(other));
    match (one.frames.first(), other.frames.first()) {
        (None, None) => one.message == other.message,
        (place, other_place) => place == other_place && is_same_kind,
    }
}

fn describe(group: &[&Failure]) -> String {
    let first = group[0];
    let mut heading = format!("FAILED {}", text::clip(&first.test, MAX_LINE_BYTES));
    if group.len() > 1 {
        heading += &format!(" and {} alike", group.len() - 1);
        let mut others: Vec<String> = group.iter().map(|it| it.function().into()).collect();
        others.dedup();
        if others.len() > 1 {
            heading += &format!(" ({})", text::some_of(others.split_off(1), MAX_OTHER_NAMES));
        }
    }
    let mut lines = vec![heading];
    let frames = first.frames.iter().take(MAX_FRAMES);
    let places: Vec<String> = frames
        .map(|it| format!("{}:{}", it.path, it.line))
        .collect();
    if !places.is_empty() {
        lines.push(format!("at {}", places.join(", from ")));
    }
    lines.extend(first.statement.iter().map(|line| format!("> {line}")));
    lines.extend(first.message.iter().take(MAX_MESSAGE_LINES).cloned());
    lines.extend(first.printed.iter().map(|line| format!("printed: {line}")));
    let clipped: Vec<_> = lines
        .iter()
        .map(|it| text::clip_middle(it, 2 * MAX_LINE_BYTES))
        .collect();
    clipped.join("\n  ") + "\n"
}
