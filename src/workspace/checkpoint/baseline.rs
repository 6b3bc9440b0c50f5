//! A copy of the project as it was last seen.

use crate::host::system::Spelling;
use std::collections::{BTreeMap, HashMap};
use std::ffi::OsString;
use std::path::{Path, PathBuf};
use std::sync::Arc;
use std::time::{Duration, Instant, SystemTime};

use anyhow::Result;

use super::Witness;
use super::difference::{Delta, Difference, Known};
use super::ignored;
use super::outputs::Outputs;
use super::pack::Pack;
use super::repositories::Repositories;
use super::scan::{Found, Listing, Role, Stamp, scan};
use super::version::{MAX_FILE, Version, metadata_of};
use crate::host::Host;
use crate::workspace::files::walk;
use crate::workspace::git::{hooks, tracked};
use crate::workspace::is_secret;
use crate::workspace::sandbox::{Author, Deeds};

/// The most that the copy may take, and the most of that for ignored files.
const MAX_COPY: u64 = 1 << 30;
const MAX_COPY_OF_IGNORED: u64 = 128 << 20;
/// The copy takes at most one of this many parts of the disk's free space.
const PARTS_OF_FREE_SPACE: u64 = 4;
/// How long one scan may spend on copying. The next scan goes on with what is left.
const MAX_COPY_TIME: Duration = Duration::from_secs(10);
/// Each path that is named as having no copy costs a confined command a mount.
const MAX_UNCOPIED: usize = 100;
/// An ignored folder with more such files is named in their place.
const MAX_UNCOPIED_IN_FOLDER: usize = 10;

pub struct Baseline {
    project: PathBuf,
    host: Arc<Host>,
    excluded: Vec<PathBuf>,
    pack: Pack,
    known: HashMap<OsString, Known>,
    scanned_at: SystemTime,
    /// The files that git tracks although they are named as ignored, as of this state of its index.
    tracked: (Option<Stamp>, Vec<PathBuf>),
    outputs: Outputs,
    /// The tops of the repositories that the last scan found.
    tops: Vec<PathBuf>,
    repositories: Repositories,
}

/// What one scan may still spend on copying.
struct Allowance {
    deadline: Instant,
    pack_length: u64,
    ignored_bytes: u64,
}

impl Baseline {
    pub fn new(project: PathBuf, host: Arc<Host>) -> Result<Self> {
        let paths = &host.paths;
        let pack = Pack::temporary(&paths.sessions)?;
        let ours = [&paths.data, &paths.sessions].map(|folder| folder.real_path().ok());
        Ok(Self {
            project,
            excluded: ours.into_iter().flatten().collect(),
            host,
            pack,
            known: HashMap::new(),
            scanned_at: SystemTime::UNIX_EPOCH,
            tracked: (None, Vec::new()),
            outputs: Outputs::default(),
            tops: Vec::new(),
            repositories: Repositories::default(),
        })
    }

    fn longest_pack(&self) -> u64 {
        MAX_COPY.min(self.pack.room() / PARTS_OF_FREE_SPACE)
    }

    /// The same with an empty copy.
    pub fn emptied(self) -> Result<Self> {
        Ok(Self {
            outputs: self.outputs,
            ..Self::new(self.project, self.host)?
        })
    }

    /// Whether the pack is filling up with versions that no file has any more.
    pub fn is_mostly_stale(&self) -> bool {
        let copies = self.known.values().filter_map(|known| known.copy);
        self.pack.length > self.longest_pack() / 2
            && copies.map(|span| span.length).sum::<u64>() < self.pack.length / 2
    }

    /// Takes in what has changed since the last scan, which was not a command's doing.
    pub fn refreshed(mut self) -> Result<Self> {
        self.follow_gits_index();
        let mut outputs = std::mem::take(&mut self.outputs);
        let is_first_scan = self.known.is_empty();
        self.rescan(&mut |delta| {
            if !is_first_scan {
                outputs.note_other_writer(&delta.path);
            }
        })?;
        self.repositories
            .rescan(&self.tops, None, &self.project, &self.host);
        Ok(Self { outputs, ..self })
    }

    fn follow_gits_index(&mut self) {
        let top = walk::repository_top(&self.project);
        let git_folder = top.and_then(|top| hooks::git_folders(top).pop());
        let index = git_folder.and_then(|folder| Stamp::at(&folder.join("index")));
        if index != self.tracked.0 {
            let files = tracked::despite_ignore_files(&self.project, &self.host);
            self.tracked = (index, files);
        }
    }

    /// What has changed since the last scan. What was replaced is synced to the session's pack.
    pub fn difference(&mut self, witness: &Witness, session_folder: &Path) -> Result<Difference> {
        let began = self.scanned_at;
        let deeds = match witness {
            Witness::Journal(deeds) if deeds.is_complete => Some(deeds),
            _ => None,
        };
        if let Some(deeds) = deeds {
            self.take_in_preserved(deeds);
        }
        let mut deltas = Vec::new();
        self.rescan(&mut |delta| deltas.push(delta))?;
        let mut shared = Vec::new();
        deltas.retain(|delta| {
            let author = deeds.map_or(Author::Command, |deeds| deeds.author_of(&delta.path));
            if author != Author::Command {
                self.outputs.note_other_writer(&delta.path);
            }
            shared.extend(
                (author == Author::Both && !delta.is_ignored()).then(|| delta.path.clone()),
            );
            author == Author::Command
        });
        self.outputs.remove_from(&mut deltas, began);
        // A new file needs no copy to be taken back, even if it is named like a secret.
        for delta in deltas.iter_mut().filter(|it| it.old.is_none()) {
            let is_unread = |new: &&mut Known| new.version.is_none() && new.stamp.size <= MAX_FILE;
            if let Some(new) = delta.new.as_mut().filter(is_unread)
                && is_secret(&delta.path)
            {
                new.version = Version::of_existing(&delta.path).ok().map(|it| it.0);
            }
        }
        let parts = self
            .repositories
            .rescan(&self.tops, Some(witness), &self.project, &self.host);

        let mut difference = Difference::of(deltas, parts, began, &self.pack, session_folder)?;
        difference.uncovered.extend(shared);
        for change in &mut difference.changes {
            change.is_witnessed = deeds.is_some();
        }
        Ok(difference)
    }

    /// What the user saved before the command replaced it is what an undo must bring back.
    fn take_in_preserved(&mut self, deeds: &Deeds) {
        for (path, copy) in &deeds.preserved {
            let known_folder = path.parent().and_then(|it| self.known.get(it.as_os_str()));
            let role = match self.known.get(path.as_os_str()).or(known_folder) {
                Some(known) => known.role,
                None if path.parent() == Some(&self.project) => Role::Work,
                None => continue,
            };
            let stand_in = copy.as_ref().unwrap_or(&self.project);
            let Ok(metadata) = stand_in.metadata() else {
                continue;
            };
            let (version, content) = copy
                .as_ref()
                .and_then(|it| Version::of_existing(it).ok())
                .unzip();
            let mut stamp = Stamp::of(stand_in, &metadata);
            // A file that was written in place is still the same file.
            stamp.inode = path
                .symlink_metadata()
                .map_or(0, |it| Stamp::of(path, &it).inode);
            let known = Known {
                stamp,
                role,
                version,
                copy: content.and_then(|content| self.pack.append(&content).ok()),
            };
            self.outputs.note_other_writer(path);
            self.known.insert(path.into(), known);
        }
    }

    /// What could not be brought back if a command changed it, the largest first. Secrets are not
    /// listed, since a confined command cannot see them.
    pub fn uncopied(&self) -> Vec<PathBuf> {
        let mut by_folder: BTreeMap<&Path, Vec<(u64, &Path)>> = BTreeMap::new();
        for (path, known) in &self.known {
            let size = match known.role {
                Role::Crowd => u64::MAX,
                _ if known.copy.is_some() || !known.stamp.is_file => continue,
                _ => known.stamp.size,
            };
            let path = Path::new(path);
            if !is_secret(path) && !self.outputs.contains(path) {
                let group = by_folder.entry(self.outermost_ignored(path)).or_default();
                group.push((size, path));
            }
        }
        let mut all = Vec::new();
        for (folder, files) in by_folder {
            if files.len() > MAX_UNCOPIED_IN_FOLDER {
                all.push((u64::MAX, folder));
            } else {
                all.extend(files);
            }
        }
        all.sort_by(|one, other| other.cmp(one));
        let largest = all.into_iter().take(MAX_UNCOPIED);
        largest.map(|(_, path)| path.to_owned()).collect()
    }

    fn outermost_ignored<'a>(&self, path: &'a Path) -> &'a Path {
        let is_ignored = |above: &&Path| {
            let known = self.known.get(above.as_os_str());
            known.is_some_and(Known::is_ignored)
        };
        let ignored = path.ancestors().take_while(is_ignored);
        ignored.last().unwrap_or(path)
    }

    fn list(&mut self) -> Result<Listing> {
        let mut listing = scan(&self.project, &self.excluded)?;
        self.tops = ignored::add_to(&mut listing, &self.project, &self.excluded);
        self.tops
            .extend(walk::repository_top(&self.project).map(Path::to_owned));
        for path in &self.tracked.1 {
            if let Ok(Some(metadata)) = metadata_of(path) {
                listing.insert(path.into(), Found::work(path, &metadata));
            }
        }
        Ok(listing)
    }

    /// Brings the copy up to date, and reports each path that differs from the last scan.
    fn rescan(&mut self, report: &mut dyn FnMut(Delta)) -> Result<()> {
        let started = SystemTime::now();
        let mut listing = self.list()?;
        self.account_for_missing(&mut listing, report);

        let mut to_read = Vec::new();
        let mut allowance = Allowance {
            deadline: Instant::now() + MAX_COPY_TIME,
            pack_length: self.longest_pack(),
            ignored_bytes: MAX_COPY_OF_IGNORED,
        };
        for (path, found) in listing {
            match self.known.get_mut(&path) {
                Some(known) if known.is_surely_unchanged(&found, self.scanned_at) => {
                    known.role = found.role;
                    if let Some(copy) = known.copy.filter(|_| known.is_ignored()) {
                        allowance.ignored_bytes =
                            allowance.ignored_bytes.saturating_sub(copy.length);
                    }
                }
                _ => to_read.push((path, found)),
            }
        }
        // If time or room runs out, it is the ignored and the largest files that are left out.
        to_read.sort_by_key(|(_, found)| (found.role, found.stamp.size));
        for (path, found) in to_read {
            let old = self.known.remove(&path);
            let new = self.take_in(path.as_ref(), found, old.as_ref(), &mut allowance);
            self.known.insert(path.clone(), new.clone());
            if old.as_ref().is_none_or(|old| old.differs_from(&new)) {
                let (path, new) = (path.into(), Some(new));
                report(Delta { path, old, new });
            }
        }
        self.scanned_at = started;
        Ok(())
    }

    /// A path that the scan did not find is gone, unless it now lies in a folder that is not listed.
    fn account_for_missing(&mut self, listing: &mut Listing, report: &mut dyn FnMut(Delta)) {
        self.known.retain(|path, known| {
            if listing.contains_key(path) {
                return true;
            }
            match metadata_of(path.as_ref()) {
                Ok(Some(metadata)) => {
                    let (stamp, role) = (Stamp::of(path.as_ref(), &metadata), known.role);
                    listing.insert(path.clone(), Found { stamp, role });
                }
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

    /// Reads and copies one path, as far as the limits allow.
    fn take_in(
        &mut self,
        path: &Path,
        Found { stamp, role }: Found,
        old: Option<&Known>,
        allowance: &mut Allowance,
    ) -> Known {
        let mut known = Known {
            stamp,
            role,
            version: None,
            copy: None,
        };
        let is_wanted = match role {
            Role::Crowd => false,
            _ if stamp.is_folder => true,
            _ if stamp.size > MAX_FILE || is_secret(path) => false,
            Role::Ignored => stamp.size <= allowance.ignored_bytes,
            Role::Work => true,
        };
        if !is_wanted || Instant::now() > allowance.deadline {
            return known;
        }
        let Ok((version, content)) = Version::of_existing(path) else {
            return known;
        };
        if let Some(digest) = version.digest() {
            let same =
                old.filter(|old| old.version.as_ref().and_then(Version::digest) == Some(digest));
            known.copy = same.and_then(|old| old.copy);
            if known.copy.is_none() && self.pack.length + stamp.size <= allowance.pack_length {
                known.copy = self.pack.append(&content).ok();
            }
            if known.is_ignored() {
                allowance.ignored_bytes -= stamp.size;
            }
        }
        known.version = Some(version);
        known
    }
}
