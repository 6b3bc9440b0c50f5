//! Writes down which of the project's files the command changes, and tells those changes from the
//! saves that the user makes meanwhile.

use std::collections::{HashMap, HashSet};
use std::fs::{self, Metadata};
use std::os::fd::AsRawFd;
use std::path::{Path, PathBuf};
use std::time::{Duration, Instant, SystemTime};

use anyhow::Result;
use do_something_launcher::units::digest;
use rustix::fs::{Mode, OFlags};

use crate::host::system;
use crate::workspace::files::sensitive;
use crate::workspace::sandbox::enter::Orders;
use crate::workspace::sandbox::journal::{Event, JournalWriter, Mark, Refusal};
use crate::workspace::sandbox::layout::Layout;
use crate::workspace::sandbox::survey;

/// A call that the warden has let through is surely done after this long.
const SETTLING_TIME: Duration = Duration::from_millis(300);
/// The most that is copied of what the user saves during one command.
const MAX_PRESERVED: u64 = 256 << 20;

pub struct Record<'a> {
    layout: &'a Layout,
    journal: JournalWriter,
    copies: PathBuf,
    began: SystemTime,
    /// The paths that the command has changed. Each has a mark once the command is done with it.
    changed: HashMap<PathBuf, Option<Mark>>,
    /// The folders in which all counts as changed.
    trees: HashSet<PathBuf>,
    unsettled: HashMap<PathBuf, Instant>,
    settled_at: Instant,
    preserved_bytes: u64,
    refused: HashSet<Refusal>,
}

impl<'a> Record<'a> {
    pub fn new(orders: &'a Orders) -> Result<Self> {
        Ok(Self {
            layout: &orders.layout,
            journal: JournalWriter::open(&orders.journal)?,
            copies: orders.journal.clone(),
            began: SystemTime::now(),
            changed: HashMap::new(),
            trees: HashSet::new(),
            unsettled: HashMap::new(),
            settled_at: Instant::now(),
            preserved_bytes: 0,
            refused: HashSet::new(),
        })
    }

    pub fn note_refusal(&mut self, refusal: Refusal) {
        if self.refused.insert(refusal.clone()) {
            self.journal.write(&Event::Refused(refusal));
        }
    }

    pub fn note_unseen(&mut self) {
        self.journal.write(&Event::Unseen);
    }

    /// Call this before git replaces a protected file.
    pub fn note_checkout(&mut self, path: &Path) {
        let is_untouched = !self.has_changed(path);
        let content = is_untouched.then(|| fs::read(path).ok()).flatten();
        let (path, replaced) = (path.to_owned(), content.map(digest));
        self.journal.write(&Event::CheckedOut { path, replaced });
    }

    /// Call this before the change is made. `is_tree` says that all below the path changes too.
    pub fn note_change(&mut self, path: &Path, old: Option<&Metadata>, is_tree: bool) {
        let mut git_folders = self.layout.git_folders.iter();
        let is_gits = git_folders.any(|folder| path.starts_with(folder));
        if !is_gits && !path.starts_with(&self.layout.project) {
            return;
        }
        let packages = survey::package_folder_above(path, &self.layout.project);
        if let Some(tree) = packages.or(is_tree.then_some(path)) {
            if self.trees.insert(tree.to_owned()) || packages.is_none() {
                self.journal.write(&Event::ChangedTree(tree.to_owned()));
            }
            return;
        }
        if !is_gits {
            if let Some(old) = old.filter(|old| self.is_foreign(path, old)) {
                self.preserve(path, old);
            }
            self.unsettled.insert(path.to_owned(), Instant::now());
        }
        if self.changed.insert(path.to_owned(), None) != Some(None) {
            self.journal.write(&Event::Changed(path.to_owned()));
        }
    }

    pub fn has_changed(&self, path: &Path) -> bool {
        self.changed.contains_key(path)
    }

    /// Whether someone else has written this file since the command began.
    fn is_foreign(&self, path: &Path, now: &Metadata) -> bool {
        if !now.is_file() || system::Marks::of(path, now).changed <= self.began {
            return false;
        }
        match self.changed.get(path) {
            Some(mark) => mark
                .as_ref()
                .is_some_and(|mark| *mark != Mark::of(path, now)),
            None => !path.ancestors().any(|above| self.trees.contains(above)),
        }
    }

    /// Whether this is a secret that the user has saved since the command began.
    pub fn is_new_secret(&self, path: &Path, now: &Metadata) -> bool {
        path.starts_with(&self.layout.project)
            && self.is_foreign(path, now)
            && survey::package_folder_above(path, &self.layout.project).is_none()
            && sensitive::is_secret(path)
    }

    /// The checkpoint has no copy of this version, which the command is about to replace.
    fn preserve(&mut self, path: &Path, old: &Metadata) {
        self.preserved_bytes += old.len();
        let copy = self
            .copies
            .join(digest(path.as_os_str().as_encoded_bytes()));
        let _ = fs::remove_file(&copy);
        let is_copied = self.preserved_bytes <= MAX_PRESERVED && fs::copy(path, &copy).is_ok();
        let (path, copy) = (path.to_owned(), is_copied.then_some(copy));
        self.journal.write(&Event::Preserved { path, copy });
    }

    pub fn has_unsettled(&self) -> bool {
        !self.unsettled.is_empty()
    }

    /// Marks the files that the command has finished with. Any later change is someone else's.
    pub fn settle(&mut self) {
        if self.settled_at.elapsed() < SETTLING_TIME / 3 {
            return;
        }
        let is_done = |path: &PathBuf, since: &mut Instant| {
            since.elapsed() >= SETTLING_TIME && !is_being_written(path)
        };
        for (path, _) in self.unsettled.extract_if(is_done) {
            let mark = Mark::at(&path);
            self.changed.insert(path.clone(), Some(mark.clone()));
            self.journal.write(&Event::Settled { path, mark });
        }
        self.settled_at = Instant::now();
    }
}

/// Linux grants a lease on a file only if nobody has it open for writing. In doubt this says yes.
fn is_being_written(path: &Path) -> bool {
    if !path.symlink_metadata().is_ok_and(|it| it.is_file()) {
        return false;
    }
    let flags = OFlags::NONBLOCK | OFlags::NOFOLLOW | OFlags::CLOEXEC;
    let Ok(file) = rustix::fs::open(path, flags, Mode::empty()) else {
        return true;
    };
    // SAFETY: the request takes a number. The lease ends when the file is closed.
    unsafe { libc::fcntl(file.as_raw_fd(), libc::F_SETLEASE, libc::F_RDLCK) != 0 }
}
