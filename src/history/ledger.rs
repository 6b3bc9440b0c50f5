//! The part of the log that a tool may use: files seen, files changed, and the plan.

use std::collections::HashMap;
use std::path::Path;

use anyhow::Result;

use super::change::Change;
use super::entry::Entry;
use super::log::Log;
use super::view::View;
use super::{query, transcript};
use crate::event::Step;
use crate::model::{Image, Message};
use crate::text;
use crate::workspace::checkpoint::FileChange;
use crate::workspace::instructions::rules::Rules;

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

/// What else must stay in the model's context for a sighting to count.
#[derive(Clone, Copy)]
pub enum Basis {
    Itself,
    /// The pages that this one follows.
    EarlierPages,
    /// The text that the model has just changed.
    KnownText,
}

struct Sighting<'a> {
    line: usize,
    /// The line of the oldest sighting that this one builds on.
    since: usize,
    path: &'a Path,
    seen: SeenFile<'a>,
}

impl<'a> Sighting<'a> {
    fn of(line: usize, entry: &'a Entry) -> Option<Self> {
        let Entry::Seen {
            path,
            fingerprint,
            lines,
            since,
        } = entry
        else {
            return None;
        };
        let extent = lines.map_or(Extent::Whole, Extent::FirstLines);
        Some(Self {
            line,
            since: since.unwrap_or(line),
            path,
            seen: SeenFile {
                fingerprint,
                extent,
            },
        })
    }
}

impl<'a> Ledger<'a> {
    pub fn new(log: &'a mut Log) -> Self {
        Self { log }
    }

    /// The version of a file that was last given to the model, if it is still in its context.
    /// The extent is that of the latest run of pages.
    pub fn seen(&self, file: &Path) -> Option<SeenFile<'_>> {
        Some(self.last_sighting(file)?.seen)
    }

    /// The version of a file that the model knew when it wrote the reply that is being answered.
    /// A read in that same reply does not count, since the model wrote the reply blind.
    /// A text that the model itself has just written does.
    pub fn known(&self, file: &Path) -> Option<SeenFile<'_>> {
        Some(self.known_sighting(file)?.seen)
    }

    /// What [`Ledger::seen`] gives for each file, from one pass over the log.
    pub fn all_seen(&self) -> HashMap<&Path, SeenFile<'_>> {
        let mut files = HashMap::new();
        for sighting in self.sightings() {
            files.entry(sighting.path).or_insert(sighting.seen);
        }
        files
    }

    fn last_sighting(&self, file: &Path) -> Option<Sighting<'_>> {
        self.sightings().find(|sighting| sighting.path == file)
    }

    /// A look at one part of a file does not make the model forget the whole.
    fn known_sighting(&self, file: &Path) -> Option<Sighting<'_>> {
        let fingerprint = self.seen(file)?.fingerprint;
        self.sightings()
            .filter(|sighting| sighting.path == file)
            .take_while(|sighting| sighting.seen.fingerprint == fingerprint)
            .filter(|sighting| self.was_known(sighting.line))
            .min_by_key(|sighting| sighting.seen.extent != Extent::Whole)
    }

    fn was_known(&self, line: usize) -> bool {
        let earlier = &self.log.entries()[..line];
        let wrote_it = matches!(earlier.last(), Some(Entry::Change(_)));
        wrote_it || self.has_replied_since(line)
    }

    /// The sightings that are still wholly in the model's context, newest first.
    fn sightings(&self) -> impl Iterator<Item = Sighting<'_>> {
        let entries = self.log.entries();
        let view = View::of(entries);
        let first_intact = view.from.max(view.pruned_before);
        let newest_first = entries.iter().enumerate().skip(first_intact).rev();
        newest_first
            // An earlier file may have come with the prompt that was dropped.
            .take_while(|(_, entry)| !matches!(entry, Entry::Dropped { .. }))
            .filter_map(|(line, entry)| Sighting::of(line, entry))
            .filter(move |sighting| sighting.since >= first_intact)
    }

    /// All that the model had read or written, and still holds, when it wrote its last reply.
    pub fn known_text(&self) -> String {
        let mut messages = transcript::messages(self.log.entries());
        let last_reply = messages
            .iter()
            .rposition(|it| matches!(it, Message::Assistant(_)));
        messages.truncate(last_reply.unwrap_or(0));
        let mut texts = Vec::new();
        for message in &messages {
            match message {
                Message::User { text, .. } | Message::Result { text, .. } => {
                    texts.push(text.as_str())
                }
                Message::Assistant(reply) => {
                    let arguments = reply.calls.iter().flat_map(|call| call.arguments.values());
                    texts.extend(arguments.filter_map(|value| value.as_str()));
                }
            }
        }
        texts.join("\n")
    }

    pub fn record_seen(&mut self, file: &Path, seen: SeenFile<'_>, basis: Basis) -> Result<()> {
        let lines = match seen.extent {
            Extent::Whole => None,
            Extent::FirstLines(count) => Some(count),
        };
        let earlier = match basis {
            Basis::Itself => None,
            Basis::EarlierPages => self.last_sighting(file),
            Basis::KnownText => self.known_sighting(file),
        };
        self.log.record(Entry::Seen {
            path: file.to_owned(),
            fingerprint: seen.fingerprint.to_owned(),
            lines,
            since: earlier.map(|sighting| sighting.since),
        })
    }

    /// The log is synced, since it may be about to hold the only copy of the old text.
    pub async fn record_change(&mut self, change: Change) -> Result<()> {
        self.log.record(Entry::Change(change))?;
        self.log.sync().await
    }

    /// Says that the write which was just recorded has failed.
    pub fn withdraw_change(&mut self) -> Result<()> {
        let changes = vec![self.log.entries().len() - 1];
        self.log.record(Entry::Spared { changes })
    }

    pub async fn record_file_changes(&mut self, changes: Vec<FileChange>) -> Result<()> {
        if changes.is_empty() {
            return Ok(());
        }
        for change in changes {
            self.log.record(Entry::FileChange(change))?;
        }
        self.log.sync().await
    }

    /// Gives the model each of these rules that it lacks. It says whether the model knew them all
    /// when it wrote its last reply.
    pub fn record_rules(&mut self, all: Vec<Rules>, most_bytes: usize) -> Result<bool> {
        let mut knew_all = true;
        for Rules { name, text } in all {
            let given = query::nested_rules(self.log.entries()).find(|(_, given)| *given == name);
            match given {
                Some((line, _)) => knew_all &= self.has_replied_since(line),
                None => {
                    knew_all = false;
                    let text = text::clip(&text, most_bytes).into_owned();
                    self.log.record(Entry::Rules { name, text })?;
                }
            }
        }
        Ok(knew_all)
    }

    fn has_replied_since(&self, line: usize) -> bool {
        let later = &self.log.entries()[line..];
        later.iter().any(|entry| matches!(entry, Entry::Reply(_)))
    }

    pub fn session(&self) -> &str {
        &self.log.id
    }

    pub fn record_image(&mut self, image: Image) -> Result<()> {
        self.log.record(Entry::Image(image))
    }

    pub fn record_uncovered(&mut self, text: String) -> Result<()> {
        self.log.record(Entry::Uncovered { text })
    }

    pub fn record_plan(&mut self, steps: Vec<Step>) -> Result<()> {
        self.log.record(Entry::Plan { steps })
    }
}
