//! Empty files and folders that Landlock lets a command execute from.
//!
//! Landlock grants rights to inodes, before the command starts. A folder with a secret in it gets
//! none, and nor does `/tmp`, so a program that is built there could not be run. The warden therefore grants a few
//! spare inodes, and moves one into place when the command creates something in such a folder.

use std::os::fd::{AsFd, AsRawFd, BorrowedFd, OwnedFd};
use std::path::{Path, PathBuf};

use rustix::fs::{self, AtFlags, CWD, Mode, OFlags, RenameFlags};
use tempfile::TempDir;

use crate::workspace::sandbox::enter::Orders;
use crate::workspace::sandbox::layout::{Access, Layout, Level, TEMPORARY};

/// How many files and how many folders there are for each place.
const FOR_PROJECT: usize = 24;
const FOR_TEMPORARY: usize = 6;

#[derive(Default)]
pub struct Spares {
    project: Pool,
    temporary: Pool,
}

/// The spares on one file system.
#[derive(Default)]
pub struct Pool {
    /// They have no name yet.
    files: Vec<OwnedFd>,
    folders: Vec<(PathBuf, OwnedFd)>,
    _store: Option<TempDir>,
}

impl Spares {
    pub fn make(orders: &Orders) -> Self {
        let (layout, mut spares) = (&orders.layout, Self::default());
        if orders.level != Level::Landlock || layout.access_to(&layout.project) != Access::Write {
            return spares;
        }
        spares.temporary = Pool::beside(TEMPORARY.as_ref(), FOR_TEMPORARY, orders);
        if layout.holds_less(&layout.project, Access::Read) {
            spares.project = Pool::beside(&layout.project, FOR_PROJECT, orders);
        }
        spares
    }

    pub fn descriptors(&self) -> Vec<BorrowedFd<'_>> {
        let all = [&self.project, &self.temporary]
            .into_iter()
            .flat_map(|pool| {
                let folders = pool.folders.iter().map(|(_, open)| open);
                pool.files.iter().chain(folders)
            });
        all.map(AsFd::as_fd).collect()
    }

    /// The spares to use for a new path, if its folder has no rights of its own.
    pub fn for_path(&mut self, path: &Path, layout: &Layout) -> Option<&mut Pool> {
        let folder = path.parent()?;
        if folder == Path::new(TEMPORARY) {
            return Some(&mut self.temporary);
        }
        let is_in_project = layout.rule_for(folder).0 == layout.project;
        (is_in_project && layout.holds_less(folder, Access::Read)).then_some(&mut self.project)
    }
}

impl Pool {
    fn beside(target: &Path, count: usize, orders: &Orders) -> Self {
        let device = |path: &Path| fs::stat(path).ok().map(|stat| stat.st_dev);
        let mut places = [&orders.journal]
            .into_iter()
            .chain(&orders.layout.git_folders);
        let place = places.find(|place| device(place) == device(target));
        let store = place.and_then(|it| TempDir::with_prefix_in("tmp_spares", it).ok());
        let folder = |number: usize| {
            let path = store.as_ref()?.path().join(number.to_string());
            fs::mkdir(&path, Mode::RWXU).ok()?;
            let open = fs::open(&path, OFlags::CLOEXEC, Mode::empty()).ok()?;
            Some((path, open))
        };
        Self {
            files: (0..count).map_while(|_| nameless_file(target)).collect(),
            folders: (0..count).map_while(folder).collect(),
            _store: store,
        }
    }

    /// Says whether the name, which was free, is now an empty file that its owner can write.
    pub fn place_file(&mut self, folder: &OwnedFd, name: &Path) -> bool {
        self.files.pop().is_some_and(|file| {
            let source = format!("/proc/self/fd/{}", file.as_raw_fd());
            fs::linkat(CWD, source, folder, name, AtFlags::SYMLINK_FOLLOW).is_ok()
        })
    }

    /// Says whether the name, which was free, is now an empty folder.
    pub fn place_folder(&mut self, folder: &OwnedFd, name: &Path, mode: Mode) -> bool {
        self.folders.pop().is_some_and(|(path, open)| {
            fs::renameat_with(CWD, path, folder, name, RenameFlags::NOREPLACE).is_ok()
                && fs::fchmod(open, mode).is_ok()
        })
    }
}

fn nameless_file(folder: &Path) -> Option<OwnedFd> {
    let flags = OFlags::TMPFILE | OFlags::WRONLY | OFlags::CLOEXEC;
    fs::open(folder, flags, Mode::RUSR | Mode::WUSR).ok()
}
