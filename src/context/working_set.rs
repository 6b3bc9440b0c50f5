//! Finds the files that the model is working with, which a compaction must not take from it.

use std::collections::HashSet;
use std::path::Path;

use crate::event::{Kind, Status};
use crate::history::{Entry, query};

/// A file is in use if the model has read it within this many replies.
const RECENT_REPLIES: usize = 12;
/// Only the latest are kept. One that is not needed again costs as much as one that is.
const MOST_FILES: usize = 2;
const SKILL_FILE: &str = "SKILL.md";

pub struct InUse<'a> {
    /// As the editor knows it.
    pub path: &'a Path,
    /// The result of that call.
    pub last_read: &'a str,
}

/// The skills that were read since the last prompt but one, and then the files, the latest first.
pub fn of(entries: &[Entry]) -> Vec<InUse<'_>> {
    let (mut replies, mut prompts) = (0, 0);
    let mut listed = HashSet::new();
    let mut files = Vec::new();
    for (_, entry) in query::since_clear(entries).rev() {
        match entry {
            Entry::Reply(_) => replies += 1,
            Entry::User(_) => prompts += 1,
            Entry::Result { card, text, .. } if card.status == Status::Done => {
                let is_recent = replies < RECENT_REPLIES && listed.len() < MOST_FILES;
                let is_in_use =
                    |path: &&Path| is_recent || (prompts <= 2 && path.ends_with(SKILL_FILE));
                if card.kind == Kind::Read
                    && let Some(path) = card.path.as_deref().filter(is_in_use)
                    && listed.insert(path)
                {
                    files.push(InUse {
                        path,
                        last_read: text,
                    });
                }
            }
            _ => {}
        }
    }
    files.sort_by_key(|file| !file.path.ends_with(SKILL_FILE));
    files
}
