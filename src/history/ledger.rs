//! The part of the log that a tool may use: files seen, files changed, and the plan.

use std::collections::HashMap;
use std::path::Path;

use anyhow::Result;

use super::change::Change;
use super::entry::Entry;
use super::log::Log;
use super::view::View;
use crate::event::Step;

pub struct Ledger<'a> {
    log: &'a mut Log,
}

/// The version of a file that the model has been shown.
#[derive(Clone, Copy)]
pub struct SeenFile<'a> {
    pub fingerprint: &'a str,
    pub extent: Extent,
}

/// How much of a file the model has been shown.
#[derive(Clone, Copy, Debug, PartialEq)]
pub enum Extent {
    Whole,
    FirstLines(usize),
}

impl<'a> Ledger<'a> {
    pub fn new(log: &'a mut Log) -> Self {
        Self { log }
    }

    /// The version of a file that was last given to the model, if it is still in its context.
    pub fn seen(&self, file: &Path) -> Option<SeenFile<'_>> {
        let (_, seen) = self.last_seen(file)?;
        Some(seen)
    }

    /// The version of a file that the model knew when it wrote the reply that is being answered.
    /// A read in that same reply does not count, since the model wrote the reply blind.
    /// A text that the model itself has just written does.
    pub fn known(&self, file: &Path) -> Option<SeenFile<'_>> {
        let (line, seen) = self.last_seen(file)?;
        let (earlier, later) = self.log.entries().split_at(line);
        let wrote_it = matches!(earlier.last(), Some(Entry::Change(_)));
        let replied_since = later.iter().any(|entry| matches!(entry, Entry::Reply(_)));
        (wrote_it || replied_since).then_some(seen)
    }

    /// What [`Ledger::seen`] gives for each file, from one pass over the log.
    pub fn all_seen(&self) -> HashMap<&Path, SeenFile<'_>> {
        let mut files = HashMap::new();
        for (_, path, seen) in self.sightings() {
            files.entry(path).or_insert(seen);
        }
        files
    }

    /// Finds the last sighting of a file in the model's context, with its line in the log.
    fn last_seen(&self, file: &Path) -> Option<(usize, SeenFile<'_>)> {
        let (line, _, seen) = self.sightings().find(|(_, path, _)| *path == file)?;
        Some((line, seen))
    }

    /// Each file's sightings that are still in the model's context, newest first, with their lines.
    fn sightings(&self) -> impl Iterator<Item = (usize, &Path, SeenFile<'_>)> {
        let entries = self.log.entries();
        let view = View::of(entries);
        let first_intact = view.from.max(view.pruned_before);
        let newest_first = entries.iter().enumerate().skip(first_intact).rev();
        newest_first
            // An earlier file may have come with the prompt that was dropped.
            .take_while(|(_, entry)| !matches!(entry, Entry::Dropped { .. }))
            .filter_map(|(line, entry)| match entry {
                Entry::Seen {
                    path,
                    fingerprint,
                    lines,
                } => {
                    let extent = lines.map_or(Extent::Whole, Extent::FirstLines);
                    Some((
                        line,
                        path.as_path(),
                        SeenFile {
                            fingerprint,
                            extent,
                        },
                    ))
                }
                _ => None,
            })
    }

    /// What the user typed to begin this turn.
    pub fn prompt(&self) -> &str {
        let prompt = self
            .log
            .entries()
            .iter()
            .rev()
            .find_map(|entry| match entry {
                Entry::User(prompt) => Some(prompt.text.as_str()),
                _ => None,
            });
        prompt.unwrap_or_default()
    }

    /// Whether the model has had exactly this result in this turn, and has replied since.
    pub fn has_told(&self, result: &str) -> bool {
        let newest_first = self.log.entries().iter().rev();
        newest_first
            .skip_while(|entry| !matches!(entry, Entry::Reply(_)))
            .take_while(|entry| !matches!(entry, Entry::User(_)))
            .any(|entry| matches!(entry, Entry::Result { text, .. } if text == result))
    }

    pub fn record_seen(&mut self, file: &Path, seen: SeenFile<'_>) -> Result<()> {
        let lines = match seen.extent {
            Extent::Whole => None,
            Extent::FirstLines(count) => Some(count),
        };
        self.log.record(Entry::Seen {
            path: file.to_owned(),
            fingerprint: seen.fingerprint.to_owned(),
            lines,
        })
    }

    pub fn record_change(&mut self, change: Change) -> Result<()> {
        self.log.record(Entry::Change(change))
    }

    pub fn record_plan(&mut self, steps: Vec<Step>) -> Result<()> {
        self.log.record(Entry::Plan { steps })
    }
}
