//! What the log shows that the present turn has really done. Pure.

use std::collections::{BTreeMap, BTreeSet};
use std::path::Path;

use crate::event::{Kind, Status};
use crate::history::{Change, Entry, query};
use crate::tools::{RUN_SHELL, STILL_RUNNING};
use crate::workspace::checkpoint::Version;

/// The line of the prompt that began the turn.
pub fn start_of_turn(entries: &[Entry]) -> usize {
    let line = entries
        .iter()
        .rposition(|entry| matches!(entry, Entry::User(_)));
    line.unwrap_or(0)
}

/// The turn's writes that succeeded, each with its line.
pub fn changes(entries: &[Entry]) -> impl DoubleEndedIterator<Item = (usize, &Change)> {
    let turn = entries.iter().enumerate().skip(start_of_turn(entries));
    turn.filter_map(|(line, entry)| match entry {
        // A change is logged before the write, and the call's result after it.
        Entry::Change(change) if next_result_is_done(&entries[line..]) => Some((line, change)),
        _ => None,
    })
}

fn next_result_is_done(entries: &[Entry]) -> bool {
    let status = entries.iter().find_map(|entry| match entry {
        Entry::Result { card, .. } => Some(card.status),
        _ => None,
    });
    status == Some(Status::Done)
}

/// The files that the turn's edits and commands have left different from how it found them.
pub fn changed_files(entries: &[Entry]) -> Vec<&Path> {
    let mut first_and_last: BTreeMap<&Path, (&Change, &Change)> = BTreeMap::new();
    for (_, change) in changes(entries) {
        let (_, last) = first_and_last
            .entry(&change.path)
            .or_insert((change, change));
        *last = change;
    }
    first_and_last.retain(|_, (first, last)| first.before.as_ref() != Some(&last.after));
    let mut files: BTreeSet<&Path> = first_and_last.into_keys().collect();
    files.extend(changed_by_commands(&entries[start_of_turn(entries)..]));
    files.into_iter().collect()
}

/// The files, but not the folders, that commands have left different from how they found them.
fn changed_by_commands(entries: &[Entry]) -> impl Iterator<Item = &Path> {
    let mut first_and_last: BTreeMap<&Path, (&Version, &Version)> = BTreeMap::new();
    for entry in entries {
        if let Entry::FileChange(change) = entry {
            let versions = (&change.before, &change.after);
            first_and_last.entry(&change.path).or_insert(versions).1 = &change.after;
        }
    }
    let is_folder = |version: &Version| matches!(version, Version::Folder { .. });
    first_and_last
        .retain(|_, (first, last)| first != last && !is_folder(first) && !is_folder(last));
    first_and_last.into_keys()
}

/// Whether the log shows any change to a file or a folder in this turn.
pub fn has_changed_files(entries: &[Entry]) -> bool {
    let mut turn = entries[start_of_turn(entries)..].iter();
    turn.any(|entry| matches!(entry, Entry::FileChange(_) | Entry::Uncovered { .. }))
        || !changed_files(entries).is_empty()
}

/// Whether the turn has edited a file, or run a command or an MCP tool that may have.
pub fn may_have_changed_files(entries: &[Entry]) -> bool {
    let has_acted = entries[start_of_turn(entries)..].iter().any(|entry| {
        matches!(entry, Entry::Result { card, .. }
            if card.status == Status::Done && matches!(card.kind, Kind::Execute | Kind::Other))
    });
    has_acted || !changed_files(entries).is_empty()
}

/// Whether, within these entries, the model ran exactly this command with success.
pub fn has_succeeded(command: &str, entries: &[Entry]) -> bool {
    let mut runs = query::calls(entries).filter(|call| {
        call.name == RUN_SHELL
            && call
                .arguments
                .get("command")
                .is_some_and(|ran| ran == command)
    });
    runs.any(|call| {
        entries.iter().any(|entry| {
            matches!(entry, Entry::Result { id, card, text }
                if *id == call.id && card.status == Status::Done && !text.contains(STILL_RUNNING))
        })
    })
}
