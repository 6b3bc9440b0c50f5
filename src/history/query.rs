//! Questions about a log. Pure.

use std::path::Path;

use super::entry::{Entry, Prompt, Settings};
use super::view::{View, after_last_clear};
use crate::event::Step;
use crate::model::{Call, Prefix};

/// What requests begin with at present.
pub fn prefix(entries: &[Entry]) -> Option<&Prefix> {
    entries.iter().rev().find_map(|entry| match entry {
        Entry::Prefix(prefix) => Some(prefix),
        _ => None,
    })
}

/// The user's picks, as they were last logged.
pub fn settings(entries: &[Entry]) -> Option<&Settings> {
    entries.iter().rev().find_map(|entry| match entry {
        Entry::Settings(settings) => Some(settings),
        _ => None,
    })
}

/// Every folder in which the session has worked.
pub fn folders(entries: &[Entry]) -> impl Iterator<Item = &Path> {
    entries.iter().filter_map(|entry| match entry {
        Entry::Session { cwd, .. } | Entry::Moved { cwd } => Some(cwd.as_path()),
        _ => None,
    })
}

/// The entries since the last `/clear`, each with its line.
pub fn since_clear(entries: &[Entry]) -> impl DoubleEndedIterator<Item = (usize, &Entry)> {
    entries.iter().enumerate().skip(after_last_clear(entries))
}

/// The subfolders' rules that are in the model's context, each with its line.
pub fn nested_rules(entries: &[Entry]) -> impl Iterator<Item = (usize, &str)> {
    let live = entries.iter().enumerate().skip(View::of(entries).from);
    live.filter_map(|(line, entry)| match entry {
        Entry::Rules { name, .. } => Some((line, name.as_str())),
        _ => None,
    })
}

/// The first line of the side conversation that is under way, if one is.
pub fn open_task(entries: &[Entry]) -> Option<usize> {
    let start = after_last_clear(entries);
    matches!(entries.get(start)?, Entry::TaskBegan { .. }).then_some(start)
}

/// The model's latest plan.
pub fn plan(entries: &[Entry]) -> &[Step] {
    for (_, entry) in since_clear(entries).rev() {
        if let Entry::Plan { steps } = entry {
            return steps;
        }
    }
    &[]
}

/// The lines of the prompts that are not sent again.
pub fn dropped_prompts(entries: &[Entry]) -> Vec<usize> {
    let lines = entries.iter().filter_map(|entry| match entry {
        Entry::Dropped { line } => Some(*line),
        _ => None,
    });
    lines.collect()
}

/// The last prompt and its line, if the model has not replied to it yet.
pub fn unanswered_prompt(entries: &[Entry]) -> Option<(usize, &Prompt)> {
    for (line, entry) in entries.iter().enumerate().rev() {
        match entry {
            Entry::User(prompt) => return Some((line, prompt)),
            Entry::Reply(_) | Entry::TaskBegan { .. } => break,
            _ => {}
        }
    }
    None
}

/// The lines of the images that the model has read since its last reply, and that are still sent.
pub fn unanswered_images(entries: &[Entry]) -> Vec<usize> {
    let dropped = dropped_prompts(entries);
    let newest_first = entries.iter().enumerate().rev();
    newest_first
        .take_while(|(_, entry)| !matches!(entry, Entry::Reply(_)))
        .filter(|(line, entry)| matches!(entry, Entry::Image(_)) && !dropped.contains(line))
        .map(|(line, _)| line)
        .collect()
}

/// The calls of the last reply that have no result, because the process died.
pub fn unanswered_calls(entries: &[Entry]) -> &[Call] {
    let mut results = 0;
    for entry in entries.iter().rev() {
        match entry {
            Entry::Result { .. } => results += 1,
            Entry::Reply(reply) => return reply.calls.get(results..).unwrap_or_default(),
            _ => {}
        }
    }
    &[]
}

/// Every call that the model has made.
pub fn calls(entries: &[Entry]) -> impl Iterator<Item = &Call> {
    entries.iter().flat_map(|entry| match entry {
        Entry::Reply(reply) => reply.calls.as_slice(),
        _ => &[],
    })
}

/// How often the history was changed other than at its end. Each time costs the prompt cache.
pub fn epoch(entries: &[Entry]) -> usize {
    let mut rewrites = 0;
    let mut prefixes: usize = 0;
    for entry in entries {
        match entry {
            Entry::Prefix(_) => prefixes += 1,
            Entry::Pruned { .. } | Entry::Summary { .. } => rewrites += 1,
            Entry::Cleared | Entry::Dropped { .. } => rewrites += 1,
            _ => {}
        }
    }
    rewrites + prefixes.saturating_sub(1)
}
