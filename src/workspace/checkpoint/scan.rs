//! Lists what a checkpoint covers, without reading any file.

use std::collections::HashMap;
use std::ffi::OsString;
use std::fs::Metadata;
use std::path::{Path, PathBuf};
use std::sync::Mutex;
use std::time::{Duration, Instant, SystemTime};

use anyhow::{Result, ensure};
use ignore::{DirEntry, WalkState};

use crate::host::unix;
use crate::workspace::files::walk;

const MAX_ENTRIES: usize = 300_000;
const MAX_TIME: Duration = Duration::from_secs(30);
/// History and caches, which are left out even where no ignore file names them.
const SKIPPED: &[&str] = &[".git", ".hg", ".jj", "__pycache__"];
/// File times come from a clock that runs up to this much behind.
const CLOCK_TICK: Duration = Duration::from_millis(20);
/// The same on a file system that keeps only whole seconds.
const COARSE_CLOCK_TICK: Duration = Duration::from_secs(2);

/// Tells one version of a file from the next.
#[derive(Clone, Copy, PartialEq)]
pub struct Stamp {
    pub inode: u64,
    pub size: u64,
    pub mode: u32,
    /// Unlike the time of modification, no program can set this.
    changed: SystemTime,
    /// The time of the last change stands in where a file system does not keep this.
    born: SystemTime,
}

impl Stamp {
    pub fn of(metadata: &Metadata) -> Self {
        let changed = unix::changed_at(metadata);
        Self {
            inode: unix::inode(metadata),
            size: metadata.len(),
            mode: unix::whole_mode(metadata),
            changed,
            born: metadata.created().unwrap_or(changed),
        }
    }

    /// Whether the file changed so near this time that another change could leave the same stamp.
    pub fn is_fresh_at(&self, time: SystemTime) -> bool {
        self.changed + self.tick() >= time
    }

    pub fn was_born_since(&self, time: SystemTime) -> bool {
        self.born + self.tick() >= time
    }

    fn tick(&self) -> Duration {
        let since_epoch = self.changed.duration_since(SystemTime::UNIX_EPOCH);
        match since_epoch.unwrap_or_default().subsec_nanos() {
            0 => COARSE_CLOCK_TICK,
            _ => CLOCK_TICK,
        }
    }
}

/// Every file, link and folder that is not ignored, by its whole path.
pub fn scan(project: &Path, excluded: &[PathBuf]) -> Result<HashMap<OsString, Stamp>> {
    let deadline = Instant::now() + MAX_TIME;
    let found = Mutex::new(Vec::new());
    walk::builder(project, project).build_parallel().run(|| {
        Box::new(|entry| {
            let Ok(entry) = entry else {
                return WalkState::Continue;
            };
            if entry.depth() == 0 {
                return WalkState::Continue;
            }
            if is_skipped(&entry, excluded) {
                return WalkState::Skip;
            }
            let Ok(metadata) = entry.metadata() else {
                return WalkState::Continue;
            };
            let mut found = found.lock().unwrap();
            found.push((entry.into_path().into_os_string(), Stamp::of(&metadata)));
            if found.len() > MAX_ENTRIES || Instant::now() > deadline {
                return WalkState::Quit;
            }
            WalkState::Continue
        })
    });
    let found = found.into_inner().unwrap();
    ensure!(
        found.len() <= MAX_ENTRIES && Instant::now() <= deadline,
        "the project has too many files that no ignore file names"
    );
    Ok(found.into_iter().collect())
}

fn is_skipped(entry: &DirEntry, excluded: &[PathBuf]) -> bool {
    entry.file_type().is_some_and(|kind| kind.is_dir())
        && (SKIPPED.iter().any(|name| entry.file_name() == *name)
            || excluded.iter().any(|folder| folder == entry.path())
            || entry.path().join("CACHEDIR.TAG").exists())
}
