//! The process whose system call waits: its memory, and where its paths really lead.

use std::collections::HashMap;
use std::ffi::{OsStr, OsString};
use std::fs;
use std::io::IoSliceMut;
use std::os::unix::ffi::OsStrExt;
use std::path::{Component, Path, PathBuf};

use nix::sys::uio::{RemoteIoVec, process_vm_readv};
use nix::unistd::Pid;
use rustix::fs::{FileType, Stat, lstat};
use rustix::io::{Errno, Result};

use crate::workspace::sandbox::enter::Orders;
use crate::workspace::sandbox::layout::{Access, Level};

/// No read crosses a multiple of this, since the next page may not be there.
const PAGE: usize = 4096;
const MAX_LINKS: u32 = 40;

/// How the command's file system differs from ours.
pub struct View<'a> {
    orders: &'a Orders,
    /// The paths that rules name, by device and inode. A file system may take other spellings.
    spellings: HashMap<(u64, u64), &'a Path>,
}

impl<'a> View<'a> {
    pub fn new(orders: &'a Orders) -> Self {
        let mut spellings = HashMap::new();
        if orders.level == Level::Landlock {
            for path in orders.layout.rules.keys().flat_map(|it| it.ancestors()) {
                spellings.extend(lstat(path).map(|stat| (identity(&stat), path)));
            }
        }
        Self { orders, spellings }
    }

    /// Our name for what the command calls this.
    fn outside(&self, path: &Path) -> PathBuf {
        match self.orders.level {
            Level::Bubblewrap(_) => self.orders.layout.behind_mounts(path),
            _ => path.to_owned(),
        }
    }

    fn spelling(&self, path: &Path, stat: &Stat) -> Option<&Path> {
        let known = *self.spellings.get(&identity(stat))?;
        let is_same = || lstat(known).is_ok_and(|now| identity(&now) == identity(stat));
        (known != path && known.parent() == path.parent() && is_same()).then_some(known)
    }
}

fn identity(stat: &Stat) -> (u64, u64) {
    (stat.st_dev, stat.st_ino)
}

pub struct Caller<'a> {
    pid: u32,
    view: &'a View<'a>,
}

/// Whether a symlink at the end of a path is followed.
#[derive(Clone, Copy, PartialEq)]
pub enum Follow {
    Yes,
    No,
}

impl<'a> Caller<'a> {
    pub fn new(pid: u32, view: &'a View<'a>) -> Self {
        Self { pid, view }
    }

    fn in_proc(&self, name: &str) -> PathBuf {
        format!("/proc/{}/{name}", self.pid).into()
    }

    pub fn descriptor(&self, number: i32) -> PathBuf {
        self.in_proc(&format!("fd/{number}"))
    }

    pub fn bytes(&self, address: u64, length: usize) -> Result<Vec<u8>> {
        let mut bytes = vec![0; length];
        let remote = RemoteIoVec {
            base: address as usize,
            len: length,
        };
        let pid = Pid::from_raw(self.pid as i32);
        match process_vm_readv(pid, &mut [IoSliceMut::new(&mut bytes)], &[remote]) {
            Ok(count) if count == length => Ok(bytes),
            Ok(_) => Err(Errno::FAULT),
            Err(error) => Err(Errno::from_raw_os_error(error as i32)),
        }
    }

    pub fn text(&self, address: u64) -> Result<OsString> {
        let mut text = Vec::new();
        while text.len() < libc::PATH_MAX as usize {
            let at = address.wrapping_add(text.len() as u64);
            let piece = self.bytes(at, PAGE - at as usize % PAGE)?;
            let end = memchr::memchr(0, &piece);
            text.extend_from_slice(&piece[..end.unwrap_or(piece.len())]);
            if end.is_some() {
                return Ok(OsStr::from_bytes(&text).into());
            }
        }
        Err(Errno::NAMETOOLONG)
    }

    /// The real path of an open file. A pipe, a socket or a deleted file has none.
    pub fn open_file(&self, number: i32) -> Result<Option<PathBuf>> {
        let link = self.link_of(number)?;
        Ok(is_name(&link).then(|| self.view.outside(&link)))
    }

    fn link_of(&self, number: i32) -> Result<PathBuf> {
        let link = match number {
            libc::AT_FDCWD => self.in_proc("cwd"),
            _ => self.descriptor(number),
        };
        link.read_link().map_err(|error| match error.kind() {
            std::io::ErrorKind::PermissionDenied => Errno::PERM,
            _ => Errno::BADF,
        })
    }

    /// Where a path leads that starts at an open folder. Only its last part may be missing.
    pub fn resolve(&self, folder: i32, path: &OsStr, follow: Follow) -> Result<PathBuf> {
        if path.is_empty() {
            return Err(Errno::NOENT);
        }
        let mut real = match Path::new(path).is_absolute() {
            true => PathBuf::from("/"),
            false => self.link_of(folder)?,
        };
        let must_be_folder = path.as_bytes().ends_with(b"/") || path.as_bytes().ends_with(b"/.");
        let mut pending = parts_in_reverse(Path::new(path));
        let mut links_left = MAX_LINKS;
        while let Some(part) = pending.pop() {
            if part == ".." {
                real.pop();
                continue;
            }
            real.push(part);
            if real == Path::new("/proc/self") || real == Path::new("/proc/thread-self") {
                real = self.in_proc("");
            }
            let (outside, is_last) = (self.view.outside(&real), pending.is_empty());
            let stat = match lstat(&outside) {
                Err(Errno::NOENT) if is_last => break,
                other => other?,
            };
            let kind = FileType::from_raw_mode(stat.st_mode);
            if kind.is_symlink() && (!is_last || follow == Follow::Yes) {
                links_left = links_left.checked_sub(1).ok_or(Errno::LOOP)?;
                let target = outside.read_link().map_err(|_| Errno::NOENT)?;
                // `/dev/stderr` may lead to a pipe, which only the kernel can follow.
                if is_last && real.parent() == Some(&self.in_proc("fd")) && !is_name(&target) {
                    break;
                }
                pending.extend(parts_in_reverse(&target));
                real.pop();
            } else if !kind.is_dir() && (!is_last || must_be_folder) {
                return Err(Errno::NOTDIR);
            } else if let Some(known) = self.view.spelling(&real, &stat) {
                real = known.to_owned();
            }
        }
        Ok(self.view.outside(&real))
    }

    pub fn umask(&self) -> u32 {
        const USUAL: u32 = 0o022;
        let status = fs::read_to_string(self.in_proc("status")).unwrap_or_default();
        let field = status.lines().find_map(|line| line.strip_prefix("Umask:"));
        let umask = field.and_then(|digits| u32::from_str_radix(digits.trim(), 8).ok());
        umask.unwrap_or(USUAL)
    }

    /// Whether it is still bubblewrap, whose paths mean something else while it builds the sandbox.
    pub fn is_setting_up(&self) -> bool {
        let level = &self.view.orders.level;
        matches!(level, Level::Bubblewrap(program) if self.program().as_ref() == Some(program))
    }

    /// Whether it is a git that no command can have changed.
    pub fn is_git(&self) -> bool {
        self.program().is_some_and(|program| {
            let access = self.view.orders.layout.access_to(&program);
            program.ends_with("git") && access == Access::Read
        })
    }

    fn program(&self) -> Option<PathBuf> {
        self.in_proc("exe").read_link().ok()
    }

    /// Whether it has the controlling end of the pseudo-terminal with this number.
    pub fn owns_terminal(&self, number: &OsStr) -> bool {
        let line = format!("tty-index:\t{}\n", number.display());
        let descriptors = fs::read_dir(self.in_proc("fdinfo")).into_iter().flatten();
        descriptors
            .flatten()
            .any(|entry| fs::read_to_string(entry.path()).is_ok_and(|it| it.contains(&line)))
    }
}

/// Whether the link of a descriptor gives a path.
fn is_name(link: &Path) -> bool {
    link.is_absolute() && !link.as_os_str().as_bytes().ends_with(b" (deleted)")
}

fn parts_in_reverse(path: &Path) -> Vec<OsString> {
    let parts = path.components().rev();
    let parts = parts.filter(|part| *part != Component::CurDir);
    parts.map(|part| part.as_os_str().to_owned()).collect()
}
