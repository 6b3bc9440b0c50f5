//! A copy of the project as it was last seen, and the difference to how it is now.

use std::collections::{HashMap, HashSet};
use std::ffi::OsString;
use std::path::{Path, PathBuf};
use std::time::{Duration, Instant, SystemTime};

use anyhow::Result;

use super::pack::{Pack, Span};
use super::scan::{Stamp, scan};
use super::version::{FileChange, MAX_FILE, Version, metadata_of};
use crate::workspace::is_secret;

/// The most that the copy of the project may take, and the most that a session keeps.
const MAX_PACK: u64 = 1 << 30;
/// How long one scan may spend on copying. The next scan goes on with what is left.
const MAX_COPY_TIME: Duration = Duration::from_secs(10);

/// What a command did.
#[derive(Default)]
pub struct Difference {
    pub changes: Vec<FileChange>,
    /// These have changed too, and cannot be put back.
    pub uncovered: Vec<PathBuf>,
}

pub struct Baseline {
    project: PathBuf,
    excluded: Vec<PathBuf>,
    pack: Pack,
    known: HashMap<OsString, Known>,
    scanned_at: SystemTime,
}

#[derive(Clone)]
struct Known {
    stamp: Stamp,
    /// It is missing if the file was not read.
    version: Option<Version>,
    /// It is missing if the file was not copied.
    copy: Option<Span>,
}

/// One path that differs between two scans. `None` means that nothing was there.
struct Delta {
    path: PathBuf,
    old: Option<Known>,
    new: Option<Known>,
}

impl Baseline {
    pub fn new(project: PathBuf, excluded: Vec<PathBuf>, pack: Pack) -> Self {
        Self {
            project,
            excluded,
            pack,
            known: HashMap::new(),
            scanned_at: SystemTime::UNIX_EPOCH,
        }
    }

    /// Whether the pack is filling up with versions that no file has any more.
    pub fn is_mostly_stale(&self) -> bool {
        let copies = self.known.values().filter_map(|known| known.copy);
        self.pack.length > MAX_PACK / 2
            && copies.map(|span| span.length).sum::<u64>() < self.pack.length / 2
    }

    /// Takes in what has changed since the last scan, which was not a command's doing.
    pub fn refreshed(mut self) -> Result<Self> {
        self.rescan(&mut drop)?;
        Ok(self)
    }

    /// What has changed since the last scan. What was replaced is synced to the session's pack.
    pub fn difference(&mut self, session_folder: &Path) -> Result<Difference> {
        let began = self.scanned_at;
        let mut deltas = Vec::new();
        self.rescan(&mut |delta| deltas.push(delta))?;
        let mut difference = Difference::default();
        if deltas.is_empty() {
            return Ok(difference);
        }
        deltas.sort_by(|one, other| one.path.cmp(&other.path));
        let mut kept = Pack::of_session(session_folder)?;
        let changes: Vec<_> = deltas
            .iter()
            .map(|delta| self.keep(delta, &mut kept))
            .collect();
        kept.sync()?;

        let mut restorable = HashSet::new();
        let mut has_lost_a_file = false;
        for (delta, change) in deltas.iter().zip(&changes) {
            match (&delta.old, change) {
                (Some(old), Some(_)) => drop(restorable.insert(old.stamp.inode)),
                (Some(_), None) => has_lost_a_file |= delta.new.is_none(),
                (None, _) => {}
            }
        }
        for (delta, change) in deltas.into_iter().zip(changes) {
            // An undo must not remove what may be the only copy of something that it cannot
            // restore. That is an old file at a new path, or any new file once one is lost.
            let may_be_only_copy = delta.new.is_some_and(|Known { stamp, .. }| {
                let may_hold_lost_file = has_lost_a_file && delta.old.is_none();
                !restorable.contains(&stamp.inode)
                    && (may_hold_lost_file || !stamp.was_born_since(began))
            });
            match change.filter(|_| !may_be_only_copy) {
                Some(change) => difference.changes.push(change),
                None => difference.uncovered.push(delta.path),
            }
        }
        Ok(difference)
    }

    /// The change as the log holds it, or `None` if it could not be reversed.
    fn keep(&self, delta: &Delta, kept: &mut Pack) -> Option<FileChange> {
        delta.path.to_str()?;
        let version = |side: &Option<Known>| match side {
            Some(known) => known.version.clone(),
            None => Some(Version::Absent),
        };
        let mut change = FileChange {
            path: delta.path.clone(),
            before: version(&delta.old)?,
            after: version(&delta.new)?,
            kept: None,
            is_edit: false,
        };
        if change.before.digest().is_some() {
            let copy = delta
                .old
                .as_ref()?
                .copy
                .filter(|_| kept.length < MAX_PACK)?;
            change.kept = Some(kept.append(&self.pack.read(copy).ok()?).ok()?);
        }
        Some(change)
    }

    /// Brings the copy up to date, and reports each path that differs from the last scan.
    fn rescan(&mut self, report: &mut dyn FnMut(Delta)) -> Result<()> {
        let started = SystemTime::now();
        let mut stamps = scan(&self.project, &self.excluded)?;
        self.account_for_missing(&mut stamps, report);

        let mut to_read: Vec<(OsString, Stamp)> = stamps
            .into_iter()
            .filter(|(path, stamp)| !self.is_surely_unchanged(path, stamp))
            .collect();
        // If time or room runs out, it is the largest files that are left out.
        to_read.sort_by_key(|(_, stamp)| stamp.size);
        let deadline = Instant::now() + MAX_COPY_TIME;
        for (path, stamp) in to_read {
            let old = self.known.remove(&path);
            let new = self.take_in(path.as_ref(), stamp, old.as_ref(), deadline);
            self.known.insert(path.clone(), new.clone());
            if old.as_ref().is_none_or(|old| differs(old, &new)) {
                let (path, new) = (path.into(), Some(new));
                report(Delta { path, old, new });
            }
        }
        self.scanned_at = started;
        Ok(())
    }

    /// A path that the scan did not find is gone, unless an ignore file has begun to name it.
    fn account_for_missing(
        &mut self,
        stamps: &mut HashMap<OsString, Stamp>,
        report: &mut dyn FnMut(Delta),
    ) {
        self.known.retain(|path, known| {
            if stamps.contains_key(path) {
                return true;
            }
            match metadata_of(path.as_ref()) {
                Ok(Some(metadata)) => drop(stamps.insert(path.clone(), Stamp::of(&metadata))),
                Ok(None) => {
                    let (path, old) = (path.into(), Some(known.clone()));
                    report(Delta {
                        path,
                        old,
                        new: None,
                    });
                    return false;
                }
                // Its folder can no longer be entered.
                Err(_) => {}
            }
            true
        });
    }

    fn is_surely_unchanged(&self, path: &OsString, stamp: &Stamp) -> bool {
        self.known.get(path).is_some_and(|known| {
            known.stamp == *stamp && known.version.is_some() && !stamp.is_fresh_at(self.scanned_at)
        })
    }

    /// Reads and copies one path, as far as the limits allow.
    fn take_in(
        &mut self,
        path: &Path,
        stamp: Stamp,
        old: Option<&Known>,
        deadline: Instant,
    ) -> Known {
        let mut known = Known {
            stamp,
            version: None,
            copy: None,
        };
        let is_wanted = stamp.size <= MAX_FILE && (!is_secret(path) || path.is_dir());
        if !is_wanted || Instant::now() > deadline {
            return known;
        }
        let Ok((version, content)) = Version::of_existing(path) else {
            return known;
        };
        if let Some(digest) = version.digest() {
            let same =
                old.filter(|old| old.version.as_ref().and_then(Version::digest) == Some(digest));
            known.copy = same.and_then(|old| old.copy);
            if known.copy.is_none() && self.pack.length + stamp.size <= MAX_PACK {
                known.copy = self.pack.append(&content).ok();
            }
        }
        known.version = Some(version);
        known
    }
}

fn differs(old: &Known, new: &Known) -> bool {
    match (&old.version, &new.version) {
        (Some(before), Some(after)) => before != after,
        _ => old.stamp != new.stamp,
    }
}
