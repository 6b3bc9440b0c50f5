//! What the warden has seen one command do. It is written before each deed, a line of JSON at a time.

use std::collections::{HashMap, HashSet};
use std::fs::{self, Metadata};
use std::path::{Path, PathBuf};
use std::time::SystemTime;

use serde::{Deserialize, Serialize};

use crate::host::system;

/// The journal's name in the command's own folder.
const FILE: &str = "journal";

#[derive(Serialize, Deserialize)]
pub enum Event {
    Changed(PathBuf),
    /// All below this folder counts as changed.
    ChangedTree(PathBuf),
    /// The command has finished with this path, and left it so.
    Settled {
        path: PathBuf,
        mark: Mark,
    },
    /// Someone else had written this file since the command began. `copy` holds that version.
    Preserved {
        path: PathBuf,
        copy: Option<PathBuf>,
    },
    /// Git changes a protected file. `replaced` is the digest of what it held before the command.
    CheckedOut {
        path: PathBuf,
        replaced: Option<String>,
    },
    Refused(Refusal),
    /// A process that cannot be read has changed something.
    Unseen,
}

#[derive(Clone, Debug, PartialEq, Eq, PartialOrd, Ord, Hash, Serialize, Deserialize)]
pub enum Refusal {
    /// With its port, unless that is a usual one.
    Host(String),
    Write(PathBuf),
    Read(PathBuf),
}

/// Tells whether a file has been written or replaced. A folder, or nothing, has no details.
#[derive(Clone, PartialEq, Serialize, Deserialize)]
pub struct Mark(Option<(u64, u64, Option<SystemTime>)>);

impl Mark {
    pub fn at(path: &Path) -> Self {
        let metadata = path.symlink_metadata();
        metadata.map_or(Self(None), |it| Self::of(path, &it))
    }

    pub fn of(path: &Path, metadata: &Metadata) -> Self {
        let inode = system::Marks::of(path, metadata).inode;
        let details = (inode, metadata.len(), metadata.modified().ok());
        Self((!metadata.is_dir()).then_some(details))
    }
}

#[cfg(target_os = "linux")]
pub struct JournalWriter(fs::File);

#[cfg(target_os = "linux")]
impl JournalWriter {
    pub fn open(folder: &Path) -> std::io::Result<Self> {
        let mut options = fs::File::options();
        let file = options.create(true).append(true).open(folder.join(FILE));
        file.map(Self)
    }

    /// JSON cannot hold every path. An event that cannot be written makes the journal incomplete.
    pub fn write(&mut self, event: &Event) {
        use std::io::Write;

        let line = serde_json::to_string(event).or_else(|_| serde_json::to_string(&Event::Unseen));
        let _ = self
            .0
            .write_all((line.unwrap_or_default() + "\n").as_bytes());
    }
}

/// All that a journal says.
#[derive(Clone, Default)]
pub struct Deeds {
    /// Each has a mark if the command had finished with it.
    changed: HashMap<PathBuf, Option<Mark>>,
    trees: HashSet<PathBuf>,
    /// The versions that others wrote and the command then replaced, each with its copy.
    pub preserved: HashMap<PathBuf, Option<PathBuf>>,
    /// The protected files that git has changed, each with the digest of what it held before.
    pub checked_out: HashMap<PathBuf, Option<String>>,
    pub refusals: Vec<Refusal>,
    /// No change is missing.
    pub is_complete: bool,
}

/// Who has changed a path.
#[derive(Clone, Copy, Debug, PartialEq)]
pub enum Author {
    Command,
    Other,
    /// Someone else has written it after the command did.
    Both,
}

impl Deeds {
    /// A command that had no warden has no journal, and nothing is known of it.
    pub fn read(folder: &Path) -> Self {
        let Ok(journal) = fs::read_to_string(folder.join(FILE)) else {
            return Self::default();
        };
        let mut deeds = Self {
            is_complete: true,
            ..Self::default()
        };
        for line in journal
            .split_inclusive('\n')
            .filter(|it| it.ends_with('\n'))
        {
            deeds.add(serde_json::from_str(line).unwrap_or(Event::Unseen));
        }
        deeds
    }

    fn add(&mut self, event: Event) {
        match event {
            Event::Changed(path) => drop(self.changed.insert(path, None)),
            Event::Settled { path, mark } => drop(self.changed.insert(path, Some(mark))),
            Event::ChangedTree(folder) => {
                self.changed.retain(|path, _| !path.starts_with(&folder));
                self.trees.insert(folder);
            }
            Event::Preserved { path, copy } => drop(self.preserved.insert(path, copy)),
            Event::CheckedOut { path, replaced } => {
                self.checked_out.entry(path).or_insert(replaced);
            }
            Event::Refused(refusal) => self.refusals.push(refusal),
            Event::Unseen => self.is_complete = false,
        }
    }

    /// What the agent renames, because the command has planted it, is the command's doing.
    pub fn add_held(&mut self, path: &Path) {
        self.add(Event::ChangedTree(path.to_owned()));
        self.add(Event::ChangedTree(super::survey::held_name(path)));
    }

    /// Who has made the path what it is now. In doubt it is the command.
    pub fn author_of(&self, path: &Path) -> Author {
        match self.changed.get(path) {
            _ if !self.is_complete => Author::Command,
            Some(Some(mark)) if *mark != Mark::at(path) => Author::Both,
            Some(_) => Author::Command,
            None if path.ancestors().any(|it| self.trees.contains(it)) => Author::Command,
            None => Author::Other,
        }
    }

    /// Whether the command has changed this path, or anything below it.
    pub fn has_touched(&self, path: &Path) -> bool {
        let mut all = self.changed.keys().chain(&self.trees);
        self.author_of(path) != Author::Other || all.any(|changed| changed.starts_with(path))
    }
}
