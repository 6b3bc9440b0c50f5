//! Tells what other threads have written to files since some moment, by their logs.

use std::collections::HashMap;
use std::fs::{self, File};
use std::io::{self, BufReader, Seek, SeekFrom};
use std::path::{Path, PathBuf};

use super::entry::{Entry, parse};

/// The length of every other thread's log at one moment.
pub struct OtherThreads {
    own_log: PathBuf,
    lengths: HashMap<PathBuf, u64>,
}

pub type Writes = HashMap<PathBuf, Write>;

pub enum Write {
    /// An edit or an undo put there the content with this digest, or no file.
    Certain(Option<String>),
    /// It changed during a command of that thread's, but may as well be the work of ours.
    Doubtful,
}

impl OtherThreads {
    pub fn beside(own_log: PathBuf) -> Self {
        Self {
            lengths: logs_beside(&own_log).collect(),
            own_log,
        }
    }

    pub fn writes_since(&self) -> Writes {
        let mut writes = Writes::new();
        for (log, length) in logs_beside(&self.own_log) {
            let earlier = self.lengths.get(&log).copied().unwrap_or(0);
            if length > earlier {
                let entries = entries_from(&log, earlier).into_iter().flatten();
                writes.extend(entries.filter_map(write_in));
            }
        }
        writes
    }
}

fn logs_beside(own_log: &Path) -> impl Iterator<Item = (PathBuf, u64)> {
    let folder = own_log.parent().and_then(|it| fs::read_dir(it).ok());
    let files = folder.into_iter().flatten().flatten();
    files.filter_map(move |file| {
        let path = file.path();
        let is_other_log = path.extension() == own_log.extension() && path != own_log;
        let metadata = is_other_log.then(|| file.metadata())?.ok()?;
        Some((path, metadata.len()))
    })
}

fn entries_from(log: &Path, offset: u64) -> io::Result<impl Iterator<Item = Entry> + use<>> {
    let mut file = File::open(log)?;
    file.seek(SeekFrom::Start(offset))?;
    Ok(parse(BufReader::new(file)))
}

fn write_in(entry: Entry) -> Option<(PathBuf, Write)> {
    match entry {
        Entry::Change(change) => Some((change.path, Write::Certain(Some(change.after)))),
        Entry::Undone {
            reversal: Some(change),
            ..
        } => Some((change.path, Write::Certain(change.after.digest().cloned()))),
        Entry::FileChange(change) => Some((change.path, Write::Doubtful)),
        _ => None,
    }
}
