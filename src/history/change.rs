//! A write to a file, stored as the one splice that reverses it.

use std::path::PathBuf;

use do_something_launcher::units::digest;
use serde::{Deserialize, Serialize};

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct Change {
    pub path: PathBuf,
    /// The digest of the exact text before the write. A new file has none.
    pub before: Option<String>,
    /// The digest of the exact text after the write.
    pub after: String,
    /// The offset of the first byte that differs.
    pub at: usize,
    pub removed: String,
    /// How many bytes took the place of the removed ones.
    pub inserted: usize,
}

impl Change {
    pub fn between(path: PathBuf, old: Option<&str>, new: &str) -> Self {
        let old_text = old.unwrap_or_default();
        let head = common_head(old_text, new);
        let tail = common_tail(&old_text[head..], &new[head..]);
        Self {
            path,
            before: old.map(digest),
            after: digest(new),
            at: head,
            removed: old_text[head..old_text.len() - tail].to_owned(),
            inserted: new.len() - tail - head,
        }
    }

    /// Gives the text from before the write, given the text from after it.
    pub fn reverse(&self, text: &str) -> Option<String> {
        let head = text.get(..self.at)?;
        let tail = text.get(self.at.checked_add(self.inserted)?..)?;
        Some([head, &self.removed, tail].concat())
    }
}

/// The length of the whole characters that both texts begin with.
fn common_head(one: &str, other: &str) -> usize {
    let pairs = one.bytes().zip(other.bytes());
    let bytes = pairs.take_while(|(a, b)| a == b).count();
    other.floor_char_boundary(bytes)
}

/// The length of the whole characters that both texts end with.
fn common_tail(one: &str, other: &str) -> usize {
    let pairs = one.bytes().rev().zip(other.bytes().rev());
    let bytes = pairs.take_while(|(a, b)| a == b).count();
    other.len() - other.ceil_char_boundary(other.len() - bytes)
}
