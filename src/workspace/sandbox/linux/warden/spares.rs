//! Empty files and folders that Landlock lets a command execute from.
//!
//! Landlock grants rights to inodes, before the command starts. A folder with a secret in it gets
//! none, so a program that is built there could not be run. The warden therefore grants a few
//! spare inodes, and moves one into place when the command creates something in such a folder.

use std::os::fd::{AsFd, AsRawFd, BorrowedFd, OwnedFd};
use std::path::{Path, PathBuf};

use rustix::fs::{self, AtFlags, CWD, Mode, OFlags, RenameFlags};
use tempfile::TempDir;

use crate::workspace::sandbox::enter::Orders;
use crate::workspace::sandbox::layout::{Access, Level};

const FILES: usize = 32;
const FOLDERS: usize = 16;

#[derive(Default)]
pub struct Spares {
    /// They have no name yet.
    files: Vec<OwnedFd>,
    folders: Vec<(PathBuf, OwnedFd)>,
    _store: Option<TempDir>,
}

impl Spares {
    pub fn make(orders: &Orders) -> Self {
        let (layout, project) = (&orders.layout, &orders.layout.project);
        let is_needed = orders.level == Level::Landlock
            && layout.access_to(project) == Access::Write
            && layout.holds_less(project, Access::Read);
        if !is_needed {
            return Self::default();
        }
        let device = |path: &Path| fs::stat(path).ok().map(|stat| stat.st_dev);
        let mut places = [&orders.folder].into_iter().chain(&layout.git_folders);
        let place = places.find(|place| device(place) == device(project));
        let store = place.and_then(|it| TempDir::with_prefix_in("tmp_spares", it).ok());
        let folder = |number: usize| {
            let path = store.as_ref()?.path().join(number.to_string());
            fs::mkdir(&path, Mode::RWXU).ok()?;
            let open = fs::open(&path, OFlags::CLOEXEC, Mode::empty()).ok()?;
            Some((path, open))
        };
        Self {
            files: (0..FILES).map_while(|_| nameless_file(project)).collect(),
            folders: (0..FOLDERS).map_while(folder).collect(),
            _store: store,
        }
    }

    pub fn descriptors(&self) -> Vec<BorrowedFd<'_>> {
        let folders = self.folders.iter().map(|(_, open)| open);
        self.files.iter().chain(folders).map(AsFd::as_fd).collect()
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
