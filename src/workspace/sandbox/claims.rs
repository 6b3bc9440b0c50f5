//! What a thread's commands have made in places that Landlock cannot give them a private copy of.
//!
//! Each claim is an empty file, so that the wardens of all those commands share them.

use std::fs;
use std::path::{Path, PathBuf};

use do_something_launcher::units::digest;

const SHARED_FOLDERS: [&str; 2] = ["/tmp", "/dev/shm"];

pub struct Claims(PathBuf);

impl Claims {
    pub fn of_thread(own_folder: &Path) -> Self {
        Self(own_folder.to_owned())
    }

    /// The entry of a shared folder under which a path lies.
    pub fn top_of(path: &Path) -> Option<PathBuf> {
        SHARED_FOLDERS.iter().find_map(|folder| {
            let first = path.strip_prefix(folder).ok()?.iter().next()?;
            Some(Path::new(folder).join(first))
        })
    }

    pub fn has(&self, top: &Path) -> bool {
        self.file_for(top).exists()
    }

    /// A claim that cannot be stored only costs a refusal.
    pub fn set(&self, top: &Path, is_claimed: bool) {
        let _ = match is_claimed {
            true => fs::write(self.file_for(top), ""),
            false => fs::remove_file(self.file_for(top)),
        };
    }

    #[cfg(target_os = "linux")]
    pub fn has_socket(&self, inode: u64) -> bool {
        self.has(inode.to_string().as_ref())
    }

    #[cfg(target_os = "linux")]
    pub fn add_socket(&self, inode: u64) {
        self.set(inode.to_string().as_ref(), true);
    }

    fn file_for(&self, top: &Path) -> PathBuf {
        let name = digest(top.as_os_str().as_encoded_bytes());
        self.0.join(format!("claim-{name}"))
    }
}
